"""`truetaste export recommendations`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from truetaste.settings import Settings
from truetaste_app.cli.transfer import progress_bars


class Seen(StrEnum):
    EXCLUDE = "exclude"
    INCLUDE = "include"
    ONLY = "only"


def export_lists(
    file: Path,
    n: Annotated[int, typer.Option(help="Items for each user.")] = 10,
    filter: Annotated[str | None, typer.Option(help='Such as "price < 10 AND in_stock".')] = None,
    seen: Annotated[Seen | None, typer.Option(help="What the user has had before.")] = None,
    diversity: Annotated[float, typer.Option(help="From 0 to 1.")] = 0.0,
    label: Annotated[str | None, typer.Option(help="For the dashboard's tallies.")] = None,
) -> None:
    """A list for every user, with a row for each item."""
    from truetaste_app.files.recommendations import export_recommendations
    from truetaste_app.inputs import invalid
    from truetaste_app.routes.list_requests import Paged
    from truetaste_workers.stores import open_database

    options = {"n": n, "filter": filter, "seen": seen, "diversity": diversity, "label": label}
    try:
        ask = Paged.model_validate(options).ask()
    except ValidationError as error:
        raise invalid(error) from None
    settings = Settings()
    with open_database(settings) as database, progress_bars() as observer:
        written = export_recommendations(file, ask, settings, database, observer)
    typer.echo(f"exported {written:,} recommendations to {file}")
