"""A command that cannot work says why in one line, and leaves nothing misleading behind."""

import resource
import signal
import sqlite3
import stat
import sys
from contextlib import closing
from importlib.metadata import version

import psycopg
import pytest

from tests.deployment import Deployment
from truetaste_app import cli


@pytest.fixture
def truetaste(tmp_path, monkeypatch):
    """Runs a command in this process, and gives its complaint."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(*arguments, **settings):
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as ended:
            patch.setattr(sys, "argv", ["truetaste", *arguments])
            for name, value in settings.items():
                patch.setenv(f"TRUETASTE_{name.upper()}", value)
            cli.main()
        assert "\n" not in str(ended.value.code)
        return ended.value.code or ""

    return run


def test_the_version(truetaste, capsys):
    assert not truetaste("--version")
    assert capsys.readouterr().out == f"truetaste {version('truetaste')}\n"


def test_no_right_to_create_or_read_tables(truetaste, postgres):
    postgres.execute("CREATE ROLE guest LOGIN")
    owner = postgres.new_database()
    with psycopg.connect(owner) as connection:
        connection.execute("REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    guest = owner.replace("truetaste@", "guest@")
    assert "permission denied for schema" in truetaste("migrate", database_url=guest)
    assert not truetaste("migrate", database_url=owner)
    assert "permission denied for table" in truetaste("migrate", database_url=guest)


def test_another_programs_table_is_named_and_left_alone(truetaste, postgres, tmp_path):
    url = postgres.new_database()
    for address, connection in (
        (url, psycopg.connect(url, autocommit=True)),
        ("sqlite:///theirs.db", sqlite3.connect(tmp_path / "theirs.db", isolation_level=None)),
    ):
        with closing(connection):
            connection.execute("CREATE TABLE users AS SELECT 'ann' AS name")
            complaint = truetaste("migrate", database_url=address)
            assert "users" in complaint and "of its own" in complaint
            assert connection.execute("SELECT * FROM users").fetchall() == [("ann",)]


def test_a_truncated_sqlite_file(truetaste, tmp_path):
    assert not truetaste("migrate", data_dir=".")
    file = tmp_path / "truetaste.db"
    file.write_bytes(file.read_bytes()[:10_000])
    assert "malformed" in truetaste("migrate", data_dir=".")


@pytest.mark.parametrize("command", [("export", "ratings", "out.csv"), ("backup", "out.db")])
def test_a_mistyped_place_is_not_taken_for_an_empty_one(truetaste, postgres, tmp_path, command):
    assert "TRUETASTE_DATA_DIR" in truetaste(*command, data_dir="dta")
    assert "TRUETASTE_DATABASE_URL" in truetaste(*command, database_url=postgres.new_database())
    assert not list(tmp_path.iterdir())


def test_a_backup_is_private_and_appears_only_whole(truetaste, tmp_path):
    assert not truetaste("migrate")
    with Deployment(tmp_path) as deployment:
        full_disk = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40_000,) * 2)}
        failed = deployment.spawn("backup", "copy.db", **full_disk)
        assert failed.popen.wait() == 1
    assert failed.log.read_text().startswith("error: the database failed")
    assert {path.name for path in tmp_path.iterdir()} == {"truetaste-data", failed.log.name}
    assert not truetaste("backup", "copy.db")
    assert stat.S_IMODE((tmp_path / "copy.db").stat().st_mode) == 0o600
    assert not truetaste("export", "ratings", "out.csv", database_url="sqlite:///copy.db")
