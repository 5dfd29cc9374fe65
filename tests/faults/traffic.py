"""Writers that keep going through a fault, and the audit of what became of their ratings."""

import random
import threading
import time
from collections import defaultdict
from contextlib import ExitStack, closing

import httpx

from tests.servers import eventually
from tests.service.calls import NOON, rating, status, stored, user
from truetaste.model.taste.profile import read_profile
from truetaste.serving.model_cache import ModelCache
from truetaste.serving.tastes import ENVELOPE
from truetaste.store.feedback import users
from truetaste.store.live.redis import RedisLive
from truetaste.store.sql.database import Database

USERS, ITEMS = 60, 400


class Traffic:
    """Each batch is retried until acknowledged, as a careful client would."""

    def __init__(self):
        self.acknowledged = {}
        self.failures = 0
        self._batches = 0
        self._random = random.Random(0)

    def start(self, urls):
        self._stopping = False
        self._thread = threading.Thread(target=self._write, args=(urls,), daemon=True)
        self._thread.start()
        self.continues()

    def continues(self):
        target = self._batches + 5

        def has_advanced():
            assert self._batches >= target

        eventually(has_advanced)

    def stop(self):
        self._stopping = True
        self._thread.join(60)
        assert not self._thread.is_alive()

    def _write(self, urls):
        with httpx.Client(timeout=20) as client:
            while not self._stopping:
                rows = [self._next_rating(n) for n in range(8)]
                while not self._send(client, self._random.choice(urls), rows):
                    self.failures += 1
                    time.sleep(0.05)
                self.acknowledged |= {(r["user_id"], r["item_id"]): r["rating"] for r in rows}
                self._batches += 1
                time.sleep(0.01)

    def _next_rating(self, position):
        draw = self._random.randrange
        when = NOON + 600 * (8 * self._batches + position)
        return rating(f"u{draw(USERS)}", f"i{draw(ITEMS)}", draw(1, 6), timestamp=when)

    def _send(self, client, url, rows):
        try:
            response = client.post(f"{url}/v1/ratings", json=rows)
        except httpx.TransportError:
            return False
        assert response.status_code in (200, 503), response.text
        return response.status_code == 200


def items_by_user(ratings):
    rated = defaultdict(set)
    for name, item in ratings:
        rated[name].add(item)
    return rated


def audit_api(url, ratings):
    """Exactly these ratings are stored, and all are learnt."""
    with httpx.Client(base_url=url) as api:
        assert (status(api)["pending"], status(api)["ratings"]) == (0, len(ratings))
        assert stored(api) == ratings
        for name, items in items_by_user(ratings).items():
            assert user(api, name)["ratings"] == len(items)


def audit_redis(database_url, redis_url, ratings):
    """Redis itself holds every user's model, whole and current: the API could mask a gap."""
    rated = items_by_user(ratings)
    with closing(Database(database_url)) as database, ExitStack() as stack:
        model_cache = ModelCache(database)
        edition, model, *_ = model_cache.sync()
        live = stack.enter_context(closing(RedisLive(redis_url, model_cache.stored.origin)))
        with database.read() as connection:
            revisions = {each.id: each.revision for each in users.by_id(connection, rated)}
        for name, sealed in zip(rated, live.profiles(list(rated))[0], strict=True):
            assert sealed and ENVELOPE.unpack_from(sealed) == (edition.stamp, revisions[name])
            profile = read_profile(model, sealed[ENVELOPE.size :])
            assert profile.ratings == len(rated[name])
            assert {model_cache.catalogue.ids[key] for key in profile.seen} == rated[name]
