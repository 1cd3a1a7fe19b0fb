"""Score a model on labelled images, beside the baselines."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from awb.cli.options import add_json
from training.cli import options
from training.cli.output import show


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, metavar="MODEL.onnx", help="instead of the default one")
    options.add_report_option(parser)
    add_json(parser)
    options.add_data_options(parser)


def run(args: Namespace) -> None:
    from awb.estimation.estimator import load_predictor
    from awb.estimation.models.model_file import DEFAULT_MODEL, ModelFile
    from training.comparison import Comparison, baselines
    from training.evaluation import predict
    from training.progress import progress
    from training.shots import family_of

    predictor = load_predictor(args.model) if args.model else None
    shots = options.load_data(args)
    name = args.model.name if args.model else "default model"
    estimates = {name: [predict(predictor, part) for part in progress(shots, "estimating")]}

    notes = []
    trained_on = ModelFile.open(args.model or DEFAULT_MODEL).metadata.provenance.get("images", ())
    families = {family_of(title.partition("/")[0]) for title in trained_on}
    if seen := sorted({part.set_name for part in shots if part.family in families}):
        notes.append(
            f"The model was fitted to {', '.join(seen)}, which flatters it: cross-validate is the fair test."
        )
    if not args.model and (unknown := sorted({part.title for part in shots if part.sensor.white is None})):
        notes.append(
            f"{', '.join(unknown)} has no calibration, so it gets the grey world: "
            "add --sensor or --white, or fit a model to it."
        )
    title = f"{args.model.name if args.model else 'The default model'} on {options.describe(shots)}"
    show(Comparison(title, shots, estimates | baselines(shots), notes), args)
