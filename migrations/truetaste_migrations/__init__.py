"""Alembic migrations of the SQL record."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection

from truetaste.errors import TrueTasteError
from truetaste.store.sql.database import Database

MIGRATION_LOCK = 0x7472_7565_0002


def configure(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def upgrade(database: Database) -> None:
    """Bring the schema up to date, in one transaction. Safe to run from many processes at once."""
    with database.write() as connection:
        if not database.is_sqlite:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK})")
        try:
            command.upgrade(configure(connection), "head")
        except CommandError as error:
            raise TrueTasteError(f"the database is from a later TrueTaste: {error}") from error
