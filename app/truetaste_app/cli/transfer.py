"""The commands that move data between files and the database."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TaskID

from truetaste.settings import Settings
from truetaste_app.files.options import DateOrder, DecimalMark, Kind, Observer, ReadOptions

if TYPE_CHECKING:
    from truetaste.store.sql.database import Database

SAMPLED_USERS = 5_000

Columns = Annotated[
    str | None,
    typer.Option(
        help="The file's columns in order, with _ to skip one (user_id,item_id,_,rating), "
        "or by name (user_id=reviewerID,item_id=asin)."
    ),
]
EventType = Annotated[
    str | None, typer.Option("--type", help="The type of every event, such as purchase.")
]
SkipInvalid = Annotated[bool, typer.Option("--skip-invalid", help="Load the rows that are valid.")]
_SELDOM = "Only where the file does not settle it"
Header = Annotated[
    bool | None,
    typer.Option(help="Whether the first row names the columns.", rich_help_panel=_SELDOM),
]
Encoding = Annotated[str | None, typer.Option(help="Such as cp1251.", rich_help_panel=_SELDOM)]
Order = Annotated[
    DateOrder | None, typer.Option(help="How to read 03/04/2026.", rich_help_panel=_SELDOM)
]
Mark = Annotated[
    DecimalMark | None, typer.Option(help="How to read 1,234.", rich_help_panel=_SELDOM)
]
Sheet = Annotated[str | None, typer.Option(help="A workbook's sheet.", rich_help_panel=_SELDOM)]


def import_rows(
    kind: Kind,
    file: Path,
    columns: Columns = None,
    event_type: EventType = None,
    skip_invalid: SkipInvalid = False,
    header: Header = None,
    encoding: Encoding = None,
    date_order: Order = None,
    decimal: Mark = None,
    sheet: Sheet = None,
) -> None:
    """Load CSV and the like, JSON Lines, Parquet or xlsx, with a server running or not."""
    from truetaste_app.files.importing import import_file
    from truetaste_workers.stores import open_database

    _collect_garbage_seldom()
    settings = Settings()
    options = ReadOptions(
        columns, skip_invalid, header, encoding, date_order, decimal, sheet, event_type
    )
    with open_database(settings) as database, progress_bars() as observer:
        accepted, duplicates, skipped = import_file(
            file, kind, options, settings, database, observer
        )
        if kind is Kind.RATINGS and accepted + duplicates:
            observer.note(_meaning_of_ratings(database, settings))
    others = {
        "rows merged" if kind is Kind.ITEMS else "already stored or outdated": duplicates,
        "skipped": skipped,
    }
    asides = "".join(f", {count:,} {what}" for what, count in others.items() if count)
    typer.echo(f"imported {accepted:,} {kind}{asides}")


def export_feedback(
    context: typer.Context,
    file: Path,
    since: Annotated[
        str | None, typer.Option(help="Only rows of this time or later, such as 2026-03-01.")
    ] = None,
) -> None:
    from truetaste_app.fields import to_microseconds

    try:
        seconds = None if since is None else to_microseconds(since) / 1e6
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--since") from None
    _export(context, file, seconds)


def export_rows(context: typer.Context, file: Path) -> None:
    _export(context, file, since=None)


def _export(context: typer.Context, file: Path, since: float | None) -> None:
    from truetaste_app.files.exporting import export_file
    from truetaste_workers.stores import open_database

    kind = Kind(context.info_name or "")
    _collect_garbage_seldom()
    with open_database(Settings(), create=False) as database, progress_bars() as observer:
        written = export_file(file, kind, database, observer, since)
    typer.echo(f"exported {written:,} {kind} to {file}")


def _meaning_of_ratings(database: "Database", settings: Settings) -> str:
    """What the next refit will conclude, judged by a sample of all the users."""
    import numpy as np

    from truetaste.model.scale import learn_scale
    from truetaste.store.feedback import histories
    from truetaste.store.sql import tables

    with database.read() as connection:
        keys = connection.scalars(tables.users.select().with_only_columns(tables.users.c.key)).all()
        sample = np.random.default_rng(0).permutation(keys)[:SAMPLED_USERS]
        rows = histories.of_users(connection, sample.tolist())
    return learn_scale(rows, settings.rating_scale).describe()


def _collect_garbage_seldom() -> None:
    """Rows hold no cycles, and looking for them would take a fifth of the time."""
    gc.freeze()
    gc.set_threshold(50_000)


@contextmanager
def progress_bars() -> Iterator[Observer]:
    """On standard error; the bars show only on a terminal."""
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bars:
        yield _Bars(bars)


class _Bars(Observer):
    def __init__(self, bars: Progress) -> None:
        self._bars = bars
        self._tasks: dict[str, TaskID] = {}

    def note(self, message: str) -> None:
        self._bars.console.out(message, highlight=False)  # as text, never as Rich's markup

    def progress(self, stage: str, done: int, total: int | None) -> None:
        if stage not in self._tasks:
            self._tasks[stage] = self._bars.add_task(stage, total=total)
        self._bars.update(self._tasks[stage], completed=done)
