"""Alembic migrations of the SQL record."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection, exc, inspect

from truetaste.errors import TrueTasteError
from truetaste.store.sql.database import Database, cause_of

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
        except exc.DBAPIError as error:
            cause = cause_of(error)
            if "already exists" in cause:
                cause += "; give TrueTaste a database or a schema of its own"
            raise TrueTasteError(f"cannot create or change the tables: {cause}") from error


def has_tables(database: Database) -> bool:
    with database.read() as connection:
        return inspect(connection).has_table("truetaste_version")
