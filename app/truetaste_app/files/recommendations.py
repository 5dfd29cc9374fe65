"""A list for every user, as a file: for e-mail, and for whatever else is sent in bulk."""

from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from truetaste.errors import TrueTasteError
from truetaste.serving.model_cache import ModelCache
from truetaste.serving.tastes import Tastes
from truetaste.settings import Settings
from truetaste.store.feedback import users
from truetaste.store.live.memory import MemoryLive
from truetaste.store.sql import counts
from truetaste.store.sql.database import Database
from truetaste_app.files.exporting import Rows, read_pages, write_file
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

    def rows() -> Rows:
        Trainer(settings, database, live, model_cache).learn_imports()
        for everyone in read_pages(database, partial(users.page, max_rows=ROWS_PER_READ)):
            snapshot = model_cache.sync()
            tastes = Tastes(snapshot.model)
            with database.read() as connection:
                tastes.load(connection, everyone)
            for first in range(0, len(everyone), BATCH_SIZE):
                some = everyone[first : first + BATCH_SIZE]
                solved = zip(some, tastes.profiles([user.key for user in some]), strict=True)
                found = [Found(snapshot, user.revision, profile) for user, profile in solved]
                asks = [ask._replace(user_id=user.id) for user in some]
                for user, answer in zip(some, recommender.answer(asks, found), strict=True):
                    if isinstance(answer, TrueTasteError):
                        raise answer
                    for position, item in enumerate(answer["items"], 1):
                        yield user.id, position, *map(item.get, LISTED), answer["recommendation_id"]
            journal.flush()

    with database.read() as connection:
        total = counts.totals(connection).users * ask.n
    with threadpool_limits(1):
        return write_file(path, SCHEMA, rows(), total, observer)
