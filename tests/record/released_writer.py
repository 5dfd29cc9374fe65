"""Run on the released code, not this: fills the database at a URL, and prints what it holds."""

import json
import random
import sys

import numpy as np
from truetaste.store.database import Database
from truetaste.store.recording import Recorder

import migrations
from truetaste.fraud import Incident
from truetaste.store import counts, erasure, folding, histories, incidents, items, listing, users

NOON, UNTIMED = 1_750_000_000_123_457, -1_000_000
database, draw = Database(sys.argv[1]), random.Random(0)
migrations.upgrade(database)
recorder, folder = Recorder(database, {"view": 0.25, "click": 1.0}), folding.Folder(database)
sent = []


def write_and_label():
    entries = []
    for _ in range(400):
        pair = {"user_id": f"茶{draw.randrange(30)}", "item_id": f"i{draw.randrange(25)}"}
        what = draw.choice([{"rating": draw.random()}, {"type": "click"}, {"type": "view"}, {}])
        when = draw.choice([NOON + draw.randrange(10**12), UNTIMED, None]) if what else None
        named = {"event_id": f"event-{draw.random()}"} if what and when is None else {}
        answer = {"recommendation_id": f"r{draw.random()}"} if what and draw.random() < 0.3 else {}
        entries.append(pair | what | {"timestamp": when} | named | answer)
    recorder.commit([recorder.draft(entries)], partitions=1)
    sent.extend(each for each in entries if "event_id" in each or (each["timestamp"] or 0) > 0)
    with database.write() as connection:
        rows = histories.everything(connection)[draw.randrange(5) :: 5].copy()
        rows["reason"] = [draw.randrange(6) for _ in rows]
        histories.label(connection, rows)


with database.write() as connection:
    items.save(connection, [{"item_id": "i3", "title": "Tea", "tags": ["a"], "vector": [0.5, 1]}])
write_and_label()
while folder.step():
    pass
write_and_label()
write_and_label()
with database.write() as connection:
    erasure.erase(connection, "茶7")
    (first,) = users.by_id(connection, ["茶1"])
    members = np.array([[first.key, 0]])
    chart = {"title": "The target's events over time"}
    found = Incident(None, "push", None, [0], [first.key], members, 1.0, 2.0, ["Why."], chart)
    incidents.replace(connection, [found])
    incidents.set_verdict(connection, 1, "fraud")
usual, histories.ROWS_PER_READ = histories.ROWS_PER_READ, 100
folder.step()  # a fold that has reached some users and not others
histories.ROWS_PER_READ = usual
write_and_label()

with database.read() as connection:
    everybody = users.page(connection, -1, 10**6)
    back = histories.for_looking_back(connection, [user.key for user in everybody])
    held = {
        "rows": [listing.page(connection, events=e, limit=10**6) for e in (False, True)],
        "users": [user[:3] for user in everybody],
        "looking_back": back[["user", "item", "kind", "revision", "served"]].tolist(),
        "totals": counts.totals(connection),
        "outbox": connection.exec_driver_sql("SELECT count(*) FROM outbox").scalar(),
        "retries": [each for each in sent if each["user_id"] != "茶7"],
    }
print(
    json.dumps(held, default=lambda value: list(value) if isinstance(value, tuple) else str(value))
)
