"""The command that measures the product beside its peers."""

from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from truetaste_app.cli import transfer
from truetaste_app.files.options import ReadOptions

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
    rounds: Annotated[int, typer.Option(min=10, max=10_000, rich_help_panel=_GENERATED)] = 300,
    people: Annotated[int, typer.Option(min=2, max=200, rich_help_panel=_GENERATED)] = 10,
) -> None:
    """Ranking quality and regret, clean and attacked, on your ratings or a generated world."""
    from truetaste.simulation.regret.replayed import can_replay
    from truetaste_app.evaluation import data, measures, report

    options = ReadOptions(columns, skip_invalid, header, encoding, date_order, decimal, sheet)
    with transfer.progress_bars() as observer:
        ratings = data.from_file(file, options, observer) if file else data.generated()
    out.mkdir(parents=True, exist_ok=True)
    console = Console(width=max(Console().width, 100), markup=False, highlight=False)
    with console.status("ranking beside the peers"):
        console.print(report.as_table(measures.ranking_quality(ratings)), "")
    with console.status("adding fake accounts"):
        console.print(report.as_table(measures.campaign_damage(ratings)), "")
    with console.status("measuring regret"):
        if file is None:
            curves = measures.generated_regret(rounds, people)
        elif can_replay(ratings.rows):
            curves = measures.replayed_regret(ratings)
        else:
            console.print("Regret is left out: too few users have ten ratings to replay.")
            return
    console.print(report.as_table(measures.final_regret(curves)), "")
    report.save_curves(curves, out)
    console.print(f"The curves are in {out / 'regret.png'} and {out / 'regret.csv'}")
