"""The commands that run the service."""

import logging
import os
import threading
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from truetaste.errors import TrueTasteError
from truetaste.settings import Settings

log = logging.getLogger(__name__)

Host = Annotated[str, typer.Option(help="Any address but loopback needs both keys.")]
Port = Annotated[int, typer.Option(min=0, max=65_535)]
STARTING = "starting (the first start compiles the numerical kernels, and takes longer)"


def serve(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Migrate the database, then serve the API. With no Redis URL the workers run inside it."""
    from truetaste_app import server

    settings = Settings()
    with server.claim_address(settings, host, port) as listener:
        log.info(STARTING)
        from truetaste_app.api import create_app
        from truetaste_app.service.service import open_service

        with open_service(settings) as service:
            app = create_app(service)
            listener.listen()
            log.info("serving; the dashboard is at %s/dashboard", server.address_of(listener))
            server.run(app, listener)


def worker() -> None:
    """Learn, refit and judge for a cluster. Start as many as you like."""
    settings = Settings()
    if not settings.redis_url:
        raise TrueTasteError("set TRUETASTE_REDIS_URL; without it, `serve` runs its own workers")
    log.info(STARTING)
    from truetaste_workers.stores import open_database, open_live
    from truetaste_workers.warm_up import warm_up
    from truetaste_workers.worker import following, working

    with open_database(settings) as database, open_live(settings, database) as live:
        warm_up()
        with (
            following(settings, database, live) as model_cache,
            working(settings, database, live, model_cache),
        ):
            log.info("working")
            threading.Event().wait()


def migrate() -> None:
    """Bring the database's schema up to date. The other commands also do so by themselves."""
    from truetaste_workers.stores import open_database

    with open_database(Settings()):
        log.info("the database is up to date")


def leave_cluster() -> None:
    """Let a server with no Redis URL use a cluster's database. Stop the cluster first."""
    from truetaste.store.sql import modes
    from truetaste_workers.stores import open_database

    with open_database(Settings(), create=False) as database:
        modes.leave_cluster(database)
    log.info("`truetaste serve` may now run on this database with no Redis URL")


def backup(file: Annotated[Path, typer.Argument(help="A new file.")]) -> None:
    """Copy an SQLite database whole, while the service runs. For PostgreSQL, use pg_dump."""
    from truetaste_workers.stores import open_as_it_is

    if file.exists():
        raise TrueTasteError(f"{file} exists already")
    with open_as_it_is(Settings()) as database, database.read() as connection:
        if not database.is_sqlite:
            raise TrueTasteError("back up PostgreSQL with pg_dump")
        # Private to its owner, and given its name only once it is whole.
        with TemporaryDirectory(dir=file.parent, prefix=".truetaste-") as folder:
            (copy := Path(folder, "copy")).touch(mode=0o600)
            connection.exec_driver_sql("VACUUM INTO ?", (str(copy),))
            with copy.open("rb+") as written:
                os.fsync(written)
            copy.rename(file)
