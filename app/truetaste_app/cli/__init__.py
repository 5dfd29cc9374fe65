"""The `truetaste` command. Each command imports what it needs when run, so that help is quick."""

import logging
import signal
import sys
from importlib import metadata
from typing import Annotated

import typer
from pydantic import ValidationError

from truetaste.errors import TrueTasteError
from truetaste_app.cli import demo, evaluate, recommendations, secrets, serving, transfer
from truetaste_app.files.options import Kind

cli = typer.Typer(
    help="An online recommender that learns what people really like when some ratings are fake.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print local variables, and so keys
)
cli.command()(demo.demo)
cli.command()(serving.serve)
cli.command()(serving.worker)
cli.command("import")(transfer.import_rows)
export = typer.Typer(
    help="Write .csv, .jsonl or .parquet; add .gz to compress.", no_args_is_help=True
)
for kind in Kind:
    export.command(kind, help=f"The {kind}, which `import` reads back whole.")(
        transfer.export_feedback if kind in (Kind.RATINGS, Kind.EVENTS) else transfer.export_rows
    )
export.command("recommendations")(recommendations.export_lists)
cli.add_typer(export, name="export")
cli.command()(evaluate.evaluate)
cli.command()(serving.migrate)
cli.command()(serving.backup)
cli.command()(serving.leave_cluster)
cli.add_typer(secrets.cli, name="secrets")


def _show_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(f"truetaste {metadata.version('truetaste')}")
        raise typer.Exit


@cli.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    for package in ("truetaste", "truetaste_app", "truetaste_workers"):
        logging.getLogger(package).setLevel(logging.INFO)
    # Unwind as on Ctrl-C, so that logs are flushed and leases handed over.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        cli()
    except ValidationError as error:
        if error.title != "Settings":
            raise
        problem = error.errors()[0]
        name = "".join(f"TRUETASTE_{str(field).upper()}: " for field in problem["loc"][:1])
        sys.exit(f"error: {name}{problem['msg'].removeprefix('Value error, ')}")
    except (TrueTasteError, OSError) as error:
        sys.exit(f"error: {error}")
