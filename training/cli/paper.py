"""Rerun the experiments of Funt and Xiong's paper."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from awb.cli.options import add_json
from awb.cli.output import print_json
from firmware_bridge.errors import InputError
from firmware_bridge.support.storage import write_atomically
from training.cli import options
from training.cli.output import print_table

EXPERIMENTS = ("settings", "table-2", "table-3", "table-4", "table-5", "table-6")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, help="holds photos/ and spectra/, as docs/background/svr-paper.md lists them"
    )
    parser.add_argument("--only", nargs="+", choices=EXPERIMENTS, default=EXPERIMENTS, help="default: all")
    parser.add_argument(
        "--max-scenes",
        type=options.whole_number(8),
        default=1024,
        metavar="N",
        help="the largest synthetic set (default: 1024, as in the paper)",
    )
    parser.add_argument(
        "--figure", type=options.output_file(".svg"), metavar="FILE.svg", help="draw Figure 1"
    )
    options.add_seed_option(parser)
    add_json(parser)


def run(args: Namespace) -> None:
    from training.experiments import real, synthetic
    from training.report.plots import learning_curves

    if args.figure and "table-2" not in args.only:
        raise InputError("Figure 1 is drawn from Table 2: add table-2 to --only")
    experiments = {
        "settings": lambda: real.settings(args.folder, args.seed),
        "table-2": lambda: synthetic.table_2(args.folder, args.seed, args.max_scenes),
        "table-3": lambda: synthetic.table_3(args.folder, args.seed, args.max_scenes),
        "table-4": lambda: real.table_4(args.folder, args.seed),
        "table-5": lambda: real.table_5(args.folder, args.seed),
        "table-6": lambda: real.table_6(args.folder, args.seed),
    }
    results = {}
    for name in args.only:
        results[name] = result = experiments[name]()
        if name == "table-2" and args.figure:
            write_atomically(args.figure, learning_curves(result.rows))
        if not args.json:
            print(result.title, end="\n\n")
            print_table(list(result.rows[0]), (list(row.values()) for row in result.rows))
            print(flush=True)
    if args.json:
        print_json({name: result._asdict() for name, result in results.items()})
