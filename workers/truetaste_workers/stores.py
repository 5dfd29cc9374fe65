"""Opening the stores that the settings name."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from sqlalchemy import URL

import truetaste_migrations
from truetaste.settings import Settings
from truetaste.store.live.interface import Live
from truetaste.store.live.memory import MemoryLive
from truetaste.store.live.redis import RedisLive
from truetaste.store.sql.database import Database


@contextmanager
def open_database(settings: Settings) -> Iterator[Database]:
    """The database, migrated to the current schema."""
    url: str | URL
    if settings.database_url:
        url = settings.database_url.get_secret_value()
    else:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        url = URL.create("sqlite", database=str(settings.data_dir.resolve() / "truetaste.db"))
    with closing(Database(url)) as database:
        truetaste_migrations.upgrade(database)
        yield database


@contextmanager
def open_live(settings: Settings, database: Database) -> Iterator[Live]:
    if settings.redis_url:
        with closing(RedisLive(settings.redis_url.get_secret_value())) as live:
            yield live
    else:
        with database.sole_server(), closing(MemoryLive()) as live:
            yield live
