"""The `awb-train` command. Each subcommand imports its heavy dependencies only when it runs."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from functools import partial

from firmware_bridge.errors import require_extra
from firmware_bridge.support.command import Parser, run_command
from training.cli import cross_validate, evaluate, fit, paper, synthesize
from training.cli.default_model import add_commands

_COMMANDS = {
    "fit": fit,
    "cross-validate": cross_validate,
    "evaluate": evaluate,
    "synthesize": synthesize,
    "paper": paper,
}


def main(argv: Sequence[str] | None = None) -> int:
    parser: ArgumentParser = Parser(
        prog="awb-train", description="Fit, test and compare white balance models."
    )
    subparsers = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
        command = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    add_commands(subparsers)
    for command in subparsers.choices.values():
        command.set_defaults(run=partial(_with_extra, command.get_default("run")))
    return run_command(parser, argv)


def _with_extra(run: Callable[[Namespace], int | None], args: Namespace) -> int | None:
    require_extra("train", "joblib", "matplotlib", "onnx", "scipy", "skl2onnx", "sklearn")
    return run(args)
