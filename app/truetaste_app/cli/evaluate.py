"""The command that measures the product beside its peers."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from truetaste_app.cli import transfer
from truetaste_app.files.options import Observer, ReadOptions

_GENERATED = "Without a file"


def evaluate(
    file: Annotated[Path | None, typer.Argument(help="Ratings, as for `import`.")] = None,
    out: Annotated[Path, typer.Option(help="Where to save the curves.")] = Path("evaluation"),
    columns: transfer.Columns = None,
    skip_invalid: transfer.SkipInvalid = False,
    header: transfer.Header = None,
    encoding: transfer.Encoding = None,
    date_order: transfer.Order = None,
    decimal: transfer.Mark = None,
    sheet: transfer.Sheet = None,
    plays: Annotated[
        int, typer.Option(min=1, max=500, help="Attacks tried for the price of a slot.")
    ] = 8,
    rounds: Annotated[int, typer.Option(min=10, max=10_000, rich_help_panel=_GENERATED)] = 300,
    people: Annotated[int, typer.Option(min=2, max=200, rich_help_panel=_GENERATED)] = 10,
) -> None:
    """Ranking quality and regret, clean and attacked, on your ratings or a generated world."""
    from truetaste_app.evaluation import data, list_attacks, measures, report

    options = ReadOptions(columns, skip_invalid, header, encoding, date_order, decimal, sheet)
    with transfer.progress_bars() as observer:
        ratings = data.from_file(file, options, observer) if file else data.generated()
    console = Console(width=max(Console().width, 100), markup=False, highlight=False)
    console.print(*ratings.remarks(), "", sep="\n")

    def regret(ratings: data.Ratings, observer: Observer) -> measures.Figures:
        observer.progress("replaying", 0, None)
        curves = (
            measures.replayed_regret(ratings) if file else measures.generated_regret(rounds, people)
        )
        out.mkdir(parents=True, exist_ok=True)
        report.save_curves(curves, out)
        observer.note(f"The curves are in {out / 'regret.png'} and {out / 'regret.csv'}")
        return measures.final_regret(curves)

    questions: dict[str, Callable[[data.Ratings, Observer], measures.Figures]] = {
        "Ranking quality": measures.ranking_quality,
        "Fake rows in real accounts": list_attacks.fake_rows,
        "Fake accounts": measures.campaign_damage,
        "The price of a slot": partial(list_attacks.slot_price, plays=plays),
        "Regret": regret,
    }
    verdicts = []
    for number, (title, measure) in enumerate(questions.items(), 1):
        try:
            with transfer.progress_bars() as observer:
                observer.note(f"measuring {number} of {len(questions)}: {title.lower()}")
                figures = measure(ratings, observer)
        except measures.Unmeasurable as why:
            verdicts.append(f"- {title} cannot be measured: {why}.")
        else:
            console.print(report.as_table(figures), "")
            verdicts.append(f"- {title}. {figures.verdict}")
    console.print("Verdict", *verdicts, sep="\n")
