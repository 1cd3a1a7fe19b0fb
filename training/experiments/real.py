"""Training on photographs: the worth of the paper's settings, and Tables 4 to 6."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from awb.estimation.models.paper_histograms import NO_GROWING
from training.datasets import load
from training.evaluation import predict
from training.experiments import DIMENSIONS, Result, Row, measures
from training.metrics import score
from training.paper.leave_one_out import leave_one_out
from training.paper.method import PAPER_GROWING, Options, fit_predictor
from training.progress import progress
from training.protocols import Fit, by_fold, by_shot, cross_validate
from training.rivals.trained import NETWORK, trained_rivals
from training.shots import Shots, count, hold_out, sample_of

ASSORTED = 900  # images, as in Cardei's set
COPIES = 49  # of each, which makes the paper's 45,000 histograms

_PAPER_S, _CHOSEN = "the paper's", "chosen"


def _folds(method: Fit, shots: Sequence[Shots]) -> Row:
    return measures(score(cross_validate(method, shots, by_fold(shots)), shots))


def _left_out(options: Options, shots: Sequence[Shots]) -> Row:
    return measures(score(leave_one_out(shots, [], options), shots))


def settings(folder: Path, seed: int) -> Result:
    shots = load([folder / "photos/gehler_shi"])
    rows = [
        {
            "Histogram": f"{dimensions}D",
            "Region growing": _PAPER_S if growing else _CHOSEN,
            "Candidates": "the paper's 32" if grid else "with scaled γ",
        }
        | _folds(
            partial(fit_predictor, options=Options(dimensions, growing, paper_grid=grid, seed=seed)), shots
        )
        for dimensions, growing, grid in product(DIMENSIONS, (PAPER_GROWING, None), (True, False))
    ]
    literature = Options(3, NO_GROWING, "rbf", 0.025, 0.1)  # the paper's kernel for its largest real set
    rows.append(
        {"Histogram": "3D", "Region growing": "none", "Candidates": "only γ=0.025, C=0.1"}
        | _folds(partial(fit_predictor, options=literature), shots)
    )
    return Result(
        f"The paper's settings beside chosen ones: {count(shots)} Gehler-Shi images, three folds", rows
    )


def table_4(folder: Path, seed: int) -> Result:
    shots = load([folder / "photos/gehler_shi/Canon5D.npz"])
    papers = {2: Options(2, PAPER_GROWING, "rbf", 0.05, 0.01), 3: Options(3, PAPER_GROWING, "rbf", 0.2, 1.0)}
    rows = [
        {"Histogram": f"{dimensions}D", "Settings": name} | _left_out(options, shots)
        for dimensions in DIMENSIONS
        for name, options in ((_PAPER_S, papers[dimensions]), (_CHOSEN, Options(dimensions, seed=seed)))
    ]
    return Result(f"Table 4: leave-one-out on {count(shots)} images of one camera", rows)


def assorted(folder: Path, seed: int) -> list[Shots]:
    """ASSORTED images, evenly from 13 cameras."""
    cameras = load(folder / "photos" / name for name in ("cube_plus", "gehler_shi", "intel_tau", "nus8"))
    shares = map(len, np.array_split(np.arange(ASSORTED), len(cameras)))
    return [
        sample_of([part], share, seed + i)[0]
        for i, (part, share) in enumerate(zip(cameras, shares, strict=True))
    ]


def table_5(folder: Path, seed: int) -> Result:
    """The network, and the SVR with subsampling, are too slow to fit 900 times: they are tested by folds."""
    shots, rivals = assorted(folder, seed), trained_rivals(seed)
    rows = []

    def add(method: str, protocol: str, row: Row) -> None:
        rows.append({"Method": method, "Protocol": protocol} | row)

    for dimensions in progress(DIMENSIONS, "table 5"):
        papers = Options(dimensions, PAPER_GROWING, "polynomial", 3, 0.1)
        for name, options in ((_PAPER_S, papers), (_CHOSEN, Options(dimensions, seed=seed))):
            add(f"SVR {dimensions}D, {name} settings", "leave-one-out", _left_out(options, shots))
    name = "Color by Correlation, MMSE"
    add(name, "leave-one-out", measures(score(cross_validate(rivals[name], shots, by_shot(shots)), shots)))
    add(NETWORK, "three folds", _folds(rivals[NETWORK], shots))
    for name, options in (
        ("SVR 2D", Options(2)),
        ("SVR 3D", Options(3)),
        ("SVR 3D, subsampled", Options(3, copies=COPIES)),
    ):
        add(name, "three folds", _folds(partial(fit_predictor, options=replace(options, seed=seed)), shots))
    return Result(f"Table 5: {count(shots)} images of {len(shots)} cameras, without their calibrations", rows)


def table_6(folder: Path, seed: int) -> Result:
    """The set names no places, but is in the order of shooting: runs of it stand in for them."""
    (shots,) = load([folder / "photos/intel_tau/NikonD810.npz"])
    place = np.arange(len(shots)) / len(shots)
    tests = {
        "the last twentieth": place >= 0.95,
        "the second half": place >= 0.5,
        "the first half": place < 0.5,
    }
    methods = {_PAPER_S: Options(3, PAPER_GROWING, "rbf", 0.025, 0.1), _CHOSEN: Options(3, seed=seed)}
    rows = []
    for (tested, mask), (name, options) in progress(list(product(tests.items(), methods.items())), "table 6"):
        training, test = hold_out([shots], [mask])
        errors = score([predict(fit_predictor(training, options), test[0])], test)
        rows.append({"Tested on": tested, "Settings": name} | measures(errors))
    return Result(f"Table 6: SVR 3D on {len(shots):,} images of one camera, trained on the rest", rows)
