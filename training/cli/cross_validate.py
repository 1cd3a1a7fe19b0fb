"""Test a method on images that it was not fitted to, beside the baselines."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from awb.cli.options import add_json
from training.cli import options
from training.cli.methods import add_method_options, fitter, paper_options
from training.cli.output import show

if TYPE_CHECKING:
    from awb.estimation.models.predictor import Predictor
    from training.comparison import Comparison
    from training.shots import Shots


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--also",
        nargs="+",
        action="extend",
        default=[],
        type=Path,
        metavar="DATA",
        help="more data, for training only",
    )
    parser.add_argument(
        "--protocol",
        choices=("folds", "groups", "leave-one-out"),
        default="folds",
        help="what to hold out in each round (default: the data's own folds)",
    )
    parser.add_argument(
        "--rivals", action="store_true", help="also train Color by Correlation and the neural network"
    )
    options.add_report_option(parser)
    add_json(parser)
    options.add_data_options(parser)
    add_method_options(parser)


def run(args: Namespace) -> None:
    paper_options(args)  # a wrong setting is named before the images are read
    shots, also = options.load_data(args), options.load_also(args)
    options.require_images([*shots, *also], options.MIN_IMAGES, args)
    comparison, fits = compare(args, shots, also, args.protocol, args.rivals)
    show(comparison, args, protocol=args.protocol, seed=args.seed, fits=fits)


def compare(
    args: Namespace,
    shots: Sequence[Shots],
    also: Sequence[Shots] = (),
    protocol: str = "folds",
    rivals: bool = False,
) -> tuple[Comparison, list[dict[str, Any]]]:
    """The chosen method beside the others, and the provenance of each model that was made on the way."""
    from awb.estimation.estimator import load_predictor
    from awb.estimation.models.model_file import ModelFile
    from training import protocols
    from training.comparison import Comparison, baselines
    from training.paper.leave_one_out import leave_one_out
    from training.rivals.trained import trained_rivals
    from training.shots import count

    fit, fits = fitter(args), []

    def fit_and_record(training: Sequence[Shots]) -> Predictor:
        model = fit(training)
        fits.append(ModelFile.open(model).metadata.provenance)
        return load_predictor(model)

    split = {"folds": protocols.by_fold, "groups": protocols.by_group, "leave-one-out": protocols.by_shot}
    rounds = split[protocol](shots)
    if protocol == "leave-one-out" and (paper := paper_options(args)):
        estimates = {args.method: leave_one_out(shots, also, paper)}
    else:
        estimates = {args.method: protocols.cross_validate(fit_and_record, shots, rounds, also)}
    for name, rival in trained_rivals(args.seed).items() if rivals else ():
        estimates[name] = protocols.cross_validate(rival, shots, rounds, also)

    how = "one left out at a time" if protocol == "leave-one-out" else f"in {len(rounds)} {protocol}"
    notes = [f"Up to {count(also):,} other images joined the training."] if also else []
    title = f"The {args.method} method on {options.describe(shots)}, {how}"
    return Comparison(title, shots, estimates | baselines(shots), notes), fits
