"""A list for every user, as a file: for e-mail, and for whatever else is sent in bulk."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from truetaste.errors import TrueTasteError
from truetaste.serving.model_cache import ModelCache
from truetaste.serving.tastes import Tastes
from truetaste.settings import Settings
from truetaste.store.feedback import users
from truetaste.store.live.memory import MemoryLive
from truetaste.store.sql import counts
from truetaste.store.sql.database import Database
from truetaste_app.files.exporting import write_file
from truetaste_app.files.options import SILENT, Observer
from truetaste_app.service.asks import Ask
from truetaste_app.service.journal import Journal
from truetaste_app.service.profiles import Found, Profiles
from truetaste_app.service.recommender import BATCH_SIZE, Recommender
from truetaste_workers.trainer import Trainer

ROWS_PER_READ = 50_000
LISTED = {"item_id": "VARCHAR", "title": "VARCHAR", "score": "DOUBLE", "predicted_rating": "DOUBLE"}
SCHEMA = {"user_id": "VARCHAR", "position": "INTEGER", **LISTED, "recommendation_id": "VARCHAR"}


def export_recommendations(
    path: Path, ask: Ask, settings: Settings, database: Database, observer: Observer = SILENT
) -> int:
    """Ask `ask` for each user. It needs no server, and takes no part in a running one's queues."""
    ask = ask._replace(source="export", explore=False)
    model_cache, live, journal = ModelCache(database), MemoryLive(), Journal(database, 0)
    recommender = Recommender(
        database, Profiles(database, live, model_cache, lambda _: 0), journal, 0
    )

    def pages() -> Iterator[list[tuple[Any, ...]]]:
        Trainer(settings, database, live, model_cache).learn_imports()
        for everyone in _users(database):
            snapshot = model_cache.sync()
            tastes = Tastes(snapshot.model)
            with database.read() as connection:
                tastes.load(connection, everyone)
            for first in range(0, len(everyone), BATCH_SIZE):
                some = everyone[first : first + BATCH_SIZE]
                solved = zip(some, tastes.profiles([user.key for user in some]), strict=True)
                found = [Found(snapshot, user.revision, profile) for user, profile in solved]
                answers = recommender.answer(
                    [ask._replace(user_id=user.id) for user in some], found
                )
                yield from map(_rows, some, answers)
            journal.flush()

    with database.read() as connection:
        total = counts.totals(connection).users * ask.n
    with threadpool_limits(1):
        return write_file(path, SCHEMA, pages(), total, observer)


def _users(database: Database) -> Iterator[list[users.User]]:
    after = -1
    while True:
        with database.read() as connection:
            page = users.page(connection, after, ROWS_PER_READ)
        if not page:
            return
        after = page[-1].key
        yield page


def _rows(user: users.User, answer: dict[str, Any] | TrueTasteError) -> list[tuple[Any, ...]]:
    if isinstance(answer, TrueTasteError):
        raise answer
    return [
        (user.id, position, *map(item.get, LISTED), answer["recommendation_id"])
        for position, item in enumerate(answer["items"], 1)
    ]
