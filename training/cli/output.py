"""Results on standard output, as JSON or as Markdown tables that also read well in a terminal."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from awb.cli.output import print_json

if TYPE_CHECKING:
    from training.comparison import Comparison


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Floats get two decimals."""
    lines = [
        header,
        *([f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for first, *rest in lines:
        print("|", " | ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]), "|")


def save_report(comparison: Comparison, args: Namespace) -> None:
    if args.report:
        from training.report.page import write_report

        write_report(args.report, comparison)


def show(comparison: Comparison, args: Namespace, **details: object) -> None:
    """`details` are for the JSON."""
    from training.metrics import COLUMNS

    if args.json:
        print_json(comparison.as_json() | details)
    else:
        print(comparison.title, *comparison.remarks, sep="\n", end="\n\n")
        tables = {"Error in degrees": comparison.summaries, "By camera": comparison.by_camera()}
        for title, summaries in tables.items():
            if len(summaries) > 1:
                print_table([title, *COLUMNS], ([name, *row.columns()] for name, row in summaries.items()))
                print()
    save_report(comparison, args)
    if args.report and not args.json:
        print(f"Wrote {args.report}")
