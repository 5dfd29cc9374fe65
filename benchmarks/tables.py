"""A benchmark whose parts each yield a table: a row of headings, and then the figures."""

import argparse
from collections.abc import Callable, Iterator, Sequence

from rich.console import Console
from rich.table import Table

FIRST_SEED = 1000
"""The defaults were tuned on seeds below this."""

Rows = Iterator[Sequence[str]]


def parser_of(
    description: str | None, parts: Sequence[Callable], seeds: int
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    names = [part.__name__ for part in parts]
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(names)}")
    parser.add_argument("--seeds", type=int, default=seeds)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    return parser


def print_parts(parser: argparse.ArgumentParser, parts: Sequence[Callable[..., Rows]]) -> None:
    """Each part is given the options, with `seeds` as a range."""
    options, by_name = parser.parse_args(), {part.__name__: part for part in parts}
    if unknown := set(options.parts) - set(by_name):
        parser.error(f"there is no part named {unknown.pop()}")
    options.seeds = range(options.first_seed, options.first_seed + options.seeds)
    for name in options.parts or by_name:
        rows = by_name[name](options)
        table = Table(*next(rows), title=name)
        for row in rows:
            table.add_row(*row)
        Console(width=160).print(table)
