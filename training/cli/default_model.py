"""The default model's own subcommands of awb-train. Heavy imports wait until one runs."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace, _SubParsersAction
from pathlib import Path

from awb.cli.options import add_json
from awb.cli.output import print_json
from firmware_bridge.support.storage import write_atomically
from training.cli import options
from training.cli.output import print_table


def add_commands(subparsers: _SubParsersAction[ArgumentParser]) -> None:
    summary = "Adapt the default model to one camera, from about 20 labelled shots."
    adapt = subparsers.add_parser("adapt", help=summary, description=summary)
    options.add_output_option(adapt, "model", ".onnx")
    adapt.add_argument(
        "--model", type=Path, metavar="BASE.onnx", help="start from this, not the shipped model"
    )
    add_json(adapt)
    options.add_data_options(adapt)
    adapt.set_defaults(run=_adapt)

    summary = "Regenerate the model card's tables. This fits the default model without each set."
    assess = subparsers.add_parser("assess", help=summary, description=summary)
    assess.add_argument("--spectra", type=Path, metavar="DIR", help="the model card's spectra, to test lamps")
    assess.add_argument("--each-fold", action="store_true", help="also fit it without each fold of every set")
    assess.add_argument(
        "--two-lights",
        type=Path,
        metavar="DATA",
        help="shots under two lights, to see how often that is said",
    )
    assess.add_argument(
        "--models", type=Path, metavar="DIR", help="keep the models here, and reuse any there"
    )
    assess.add_argument(
        "--failures",
        type=options.output_file(".png"),
        metavar="PICTURE.png",
        help="draw the worst estimates of the openly licensed sets",
    )
    add_json(assess)
    options.add_data_options(assess)
    assess.set_defaults(run=_assess)


def _adapt(args: Namespace) -> None:
    from awb.estimation.models.model_file import DEFAULT_MODEL, ModelFile
    from training.default.adapt import MIN_SHOTS, adapt

    shots = options.load_data(args, MIN_SHOTS)
    model = adapt(shots, args.model or DEFAULT_MODEL, args.seed)
    write_atomically(args.output, model)
    record = ModelFile.open(model).metadata.provenance["adaptation"]
    if args.json:
        print_json(record | {"model": str(args.output)})
    else:
        print(
            f"Mean error on shots left out: {record['before_deg']:.2f}° before, {record['after_deg']:.2f}° after"
        )
        print(f"Wrote {args.output}, adapted to {options.describe(shots)}")


def _assess(args: Namespace) -> None:
    from training.datasets import load
    from training.default import assessment, behaviour
    from training.default.carried import on_pi_sensors
    from training.default.cluttered import cluttered
    from training.default.failures import draw_failures
    from training.default.lamps import LampTest

    bench = assessment.Bench(options.load_data(args, options.MIN_IMAGES), args.seed, args.models)
    lamps = LampTest.read(args.spectra) if args.spectra else None
    mixed = load([args.two_lights]) if args.two_lights else []
    unseen = bench.by_sets()
    folds = bench.by_folds() if args.each_fold or not unseen else []
    trials = unseen or folds
    model, reported = trials[-1].model, assessment.reported(trials) or trials
    tables = [
        assessment.accuracy("The whole set unseen", unseen),
        assessment.accuracy("Each fold held out", folds),
        assessment.confidence(reported),
        cluttered(reported),
        on_pi_sensors(reported),
        *([behaviour.under_two_lights(model, mixed)] if mixed else []),
        behaviour.hopeless(model),
        behaviour.steadiness(reported),
        *([lamps.table(reported)] if lamps else []),
        behaviour.adapting(assessment.reported(unseen)),
    ]
    if args.failures:
        draw_failures(trials, args.failures)
    if args.json:
        print_json(
            {title: [dict(zip(header, row, strict=True)) for row in rows] for title, header, rows in tables}
        )
        return
    for title, header, rows in tables:
        if rows:
            print(f"\n{title}\n")
            print_table(header, rows)
