"""Fit a model to labelled images, and export it."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from awb.cli.options import add_json
from awb.cli.output import print_json
from firmware_bridge.support.storage import write_atomically
from training.cli import options
from training.cli.cross_validate import compare
from training.cli.methods import add_method_options, fitter
from training.cli.output import print_table, save_report

if TYPE_CHECKING:
    from training.shots import Shots

_BASELINE_SHOTS = 2000


def add_arguments(parser: ArgumentParser) -> None:
    options.add_output_option(parser, "model", ".onnx")
    options.add_report_option(parser, "cross-validate too, and write a page about it")
    add_json(parser)
    options.add_data_options(parser)
    add_method_options(parser)


def run(args: Namespace) -> None:
    from awb.estimation.models.model_file import ModelFile
    from training.protocols import by_fold
    from training.shots import count, with_label_whites

    fit = fitter(args)
    shots = options.load_data(args, options.MIN_IMAGES)
    if args.report:
        by_fold(shots)  # refuses a single fold, before any fitting
    model = fit(with_label_whites(shots))
    provenance = ModelFile.open(model).metadata.provenance
    write_atomically(args.output, model)
    if args.report:
        save_report(compare(args, shots)[0], args)

    if args.json:
        print_json(provenance | {"model": str(args.output), "bytes": len(model), "count": count(shots)})
        return
    if selection := provenance.get("selection"):
        _print_selection(selection, shots)
    print(f"Wrote {args.output} ({len(model) / 1e3:,.0f} kB), fitted to {count(shots):,} images")
    if args.report:
        print(f"Wrote {args.report}")


def _print_selection(selection: dict[str, Any], shots: list[Shots]) -> None:
    import numpy as np

    from awb.estimation.models.grey_world import GreyWorld
    from training.evaluation import predict
    from training.metrics import summarise
    from training.paper.kernels import Kernel
    from training.shots import sample_of

    def growing(settings: dict[str, Any]) -> str:
        return "{chromaticity:g},{intensity:g},{min_cells}".format(**settings)

    def trial(chosen: dict[str, Any]) -> list[object]:
        kernel = Kernel(chosen["kernel"], chosen["parameter"])
        return [f"{kernel}, C={chosen['penalty']:g}", 100 * chosen["rms_distance"]]

    rows = [["chosen", growing(selection["growing"]), *trial(selection)]]
    if grid := selection["best_of_paper_grid"]:
        rows.append(["best of the paper's grid", growing(selection["growing"]), *trial(grid)])
    for index, tried in enumerate(selection["growings_tried"]):
        rows.append(
            ["other region growing" if index else "the paper's region growing", growing(tried), *trial(tried)]
        )
    some = sample_of(shots, _BASELINE_SHOTS, 0)
    estimates = np.concatenate([predict(GreyWorld(), part) for part in some])
    grey = summarise(estimates, np.concatenate([part.illuminants for part in some])).distance_rms
    print_table(
        ["Selection", "Growing", "Kernel", "RMS distance × 100"], [*rows, ["grey world", "", "", 100 * grey]]
    )
    print()
    if grey < selection["rms_distance"]:
        print("The grey world does better: this method needs hundreds of images. Try awb-train adapt.")
