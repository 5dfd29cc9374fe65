"""Making a deployment's keys and passwords, and showing the keys."""

import os
import secrets
from pathlib import Path
from typing import Annotated

import typer

from truetaste.errors import TrueTasteError
from truetaste.settings import Settings

cli = typer.Typer(help="Keys and passwords, as Docker Compose uses them.", no_args_is_help=True)

PRIVATE = 0o600
SHARED = 0o644
"""For what PostgreSQL and Redis read, as each runs under an account of its own."""

Address = Annotated[str, typer.Option(metavar="HOST:PORT")]


@cli.command()
def create(folder: Path, postgres: Address, redis: Address) -> None:
    """Fill a folder for TRUETASTE_SECRETS_DIR. Keys and passwords already there are kept."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    _kept_or_new(folder / "truetaste_api_key", PRIVATE)
    _kept_or_new(folder / "truetaste_admin_key", PRIVATE)
    password = _kept_or_new(folder / "postgres_password", SHARED)
    url = f"postgresql://truetaste:{password}@{postgres}/truetaste"
    _write(folder / "truetaste_database_url", url, PRIVATE)
    password = _kept_or_new(folder / "redis_password", SHARED)
    _write(folder / "truetaste_redis_url", f"redis://:{password}@{redis}", PRIVATE)
    _write(folder / "redis.conf", f"requirepass {password}\n", SHARED)


@cli.command()
def show() -> None:
    """Print the API key and the admin key that are in force."""
    settings = Settings()
    keys = {"TRUETASTE_API_KEY": settings.api_key, "TRUETASTE_ADMIN_KEY": settings.admin_key}
    if not any(keys.values()):
        raise TrueTasteError("no key is set, so the service answers on loopback only")
    for name, key in keys.items():
        typer.echo(f"{name}={key.get_secret_value() if key else ''}")


def _kept_or_new(path: Path, mode: int) -> str:
    if not path.exists():
        _write(path, secrets.token_hex(32), mode)
    return path.read_text().strip()


def _write(path: Path, text: str, mode: int) -> None:
    """Whole or not at all: an empty password would be kept for ever."""
    draft = path.with_name(f".{path.name}")
    draft.touch(PRIVATE)
    with draft.open("w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.chmod(mode)
    draft.replace(path)
