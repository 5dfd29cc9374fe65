"""Opening the stores that the settings name."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import URL, make_url

import truetaste_migrations
from truetaste.errors import TrueTasteError
from truetaste.settings import Settings
from truetaste.store.live.interface import Live
from truetaste.store.live.memory import MemoryLive
from truetaste.store.live.redis import RedisLive
from truetaste.store.sql.database import Database
from truetaste.store.sql.modes import KEEP_SECONDS, ClusterMember, SoleServer
from truetaste.store.sql.origin import read_origin
from truetaste_workers.loops import Loops


@contextmanager
def open_database(settings: Settings, *, create: bool = True) -> Iterator[Database]:
    """The database, migrated to the current schema."""
    if create and not settings.database_url:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with closing(Database(_url(settings))) if create else open_as_it_is(settings) as database:
        truetaste_migrations.upgrade(database)
        yield database


@contextmanager
def open_as_it_is(settings: Settings) -> Iterator[Database]:
    """For commands that only read, to which a mistyped place must not look like an empty one."""
    url = _url(settings)
    with closing(Database(url)) as database:
        is_missing = database.is_sqlite and not Path(url.database or "").is_file()
        if is_missing or not truetaste_migrations.has_tables(database):
            setting = "DATABASE_URL" if settings.database_url else "DATA_DIR"
            raise TrueTasteError(
                f"{url.database} is not a TrueTaste database; is TRUETASTE_{setting} right?"
            )
        yield database


@contextmanager
def open_live(settings: Settings, database: Database) -> Iterator[Live]:
    redis_url, loops = settings.redis_url, Loops()
    with closing(ClusterMember(database) if redis_url else SoleServer(database)) as mode:
        mode.keep()
        with database.read() as connection:
            origin = read_origin(connection)
        live = RedisLive(redis_url.get_secret_value(), origin) if redis_url else MemoryLive()
        loops.start("mode", mode.keep, KEEP_SECONDS)
        try:
            yield live
        finally:
            loops.stop()
            live.close()


def _url(settings: Settings) -> URL:
    if settings.database_url:
        return make_url(settings.database_url.get_secret_value())
    return URL.create("sqlite", database=str(settings.data_dir.resolve() / "truetaste.db"))
