"""The paper's method from end to end: choose its settings, fit, and export."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import msgspec

from awb.estimation.estimator import load_predictor
from awb.estimation.models.model_file import ModelMetadata
from awb.estimation.models.paper_histograms import NO_GROWING, HistogramSettings, RegionGrowing
from awb.estimation.models.paper_model import PaperFeatures, TrainedSensor
from awb.estimation.models.predictor import Predictor
from firmware_bridge.errors import InputError
from training.export import export, provenance
from training.paper.converter import to_onnx
from training.paper.kernels import PAPER_KERNELS, PENALTIES, Kernel, scaled_kernels
from training.paper.samples import Samples, histogram_settings, make_samples, sizes
from training.paper.search import Trial, search
from training.paper.svr import BinarySvr
from training.shots import Shots, count, sample_of

MAX_SAMPLES = 250_000  # histograms, copies included

PAPER_GROWING = RegionGrowing()
GROWINGS = (PAPER_GROWING, RegionGrowing(min_cells=1), RegionGrowing(0.02, 0.2, 2), NO_GROWING)
_GROWING_SHOTS = 600  # enough to tell the region settings apart


@dataclass(frozen=True)
class Options:
    """Whatever is left as None is chosen by k-fold selection."""

    dimensions: Literal[2, 3]
    growing: RegionGrowing | None = None
    kernel: str | None = None  # of these, selection tries rbf and polynomial
    parameter: float | None = None  # of `kernel`
    penalty: float | None = None
    paper_grid: bool = False  # try only the paper's 32 candidates
    copies: int = 0  # subsampled histograms for each shot
    seed: int = 0

    def __post_init__(self) -> None:
        if self.penalty is not None and not 0 < self.penalty < math.inf:
            raise InputError(f"the penalty must be a number above zero, not {self.penalty:g}")
        if self.paper_grid and self.kernel in ("linear", "sigmoid"):
            raise InputError(f"the paper's grid has no {self.kernel} kernel: leave out --paper-grid")
        if self.parameter is not None and not Kernel(self.kernel or "", self.parameter).is_sound:
            raise InputError(
                "--kernel-parameter goes with --kernel: γ above zero for rbf, "
                "a degree of 1 to 5 for polynomial, or an offset for sigmoid"
            )

    def kernels(self, samples: Samples) -> list[Kernel]:
        if self.kernel and self.parameter is not None:
            return [Kernel(self.kernel, self.parameter)]
        scaled = [] if self.paper_grid else scaled_kernels(float(sizes(samples.histograms).mean()))
        names = [self.kernel] if self.kernel else ["rbf", "polynomial"]
        return [kernel for kernel in (*PAPER_KERNELS, *scaled) if kernel.name in names]

    def trials(self, samples: Samples) -> list[Trial]:
        return search(
            samples, self.kernels(samples), [self.penalty] if self.penalty else PENALTIES, self.seed
        )


class Selection(NamedTuple):
    settings: HistogramSettings
    samples: Samples
    trials: list[Trial]  # the best first
    growings_tried: dict[RegionGrowing, Trial]  # the best trial of each, if they were compared

    def as_json(self) -> dict[str, Any]:
        in_paper_grid = (trial.as_json() for trial in self.trials if trial.kernel in PAPER_KERNELS)
        return self.trials[0].as_json() | {
            "growing": msgspec.to_builtins(self.settings.growing),
            "histograms": len(self.samples.targets),
            "best_of_paper_grid": next(in_paper_grid, None),
            "growings_tried": [
                msgspec.to_builtins(growing) | trial.as_json()
                for growing, trial in self.growings_tried.items()
            ],
        }


def select(shots: Sequence[Shots], options: Options) -> Selection:
    """Choose the region growing on some of the shots, then the kernel and penalty on all the samples."""
    if count(shots) * (1 + options.copies) > MAX_SAMPLES:
        raise InputError(
            f"that makes over {MAX_SAMPLES:,} histograms: use fewer images or a lower --subsample"
        )

    def attempt(chosen: Sequence[Shots], growing: RegionGrowing, copies: int) -> Selection:
        settings = histogram_settings(chosen, options.dimensions, growing)
        samples = make_samples(chosen, settings, copies, options.seed)
        return Selection(settings, samples, options.trials(samples), {})

    if options.growing:
        return attempt(shots, options.growing, options.copies)
    some = sample_of(shots, _GROWING_SHOTS, options.seed)
    attempts = [attempt(some, growing, 0) for growing in GROWINGS]
    best = min(attempts, key=lambda selection: selection.trials[0].rms_distance)
    if options.copies or count(some) < count(shots):
        best = attempt(shots, best.settings.growing, options.copies)
    return best._replace(growings_tried={s.settings.growing: s.trials[0] for s in attempts})


def fit(shots: Sequence[Shots], options: Options) -> bytes:
    """A model file."""
    selection = select(shots, options)
    samples, (_, kernel, penalty) = selection.samples, selection.trials[0]
    svr = BinarySvr(kernel, penalty, seed=options.seed).fit(
        samples.histograms, samples.targets, samples.shots
    )
    sensors = tuple(dict.fromkeys(TrainedSensor.of(part.sensor) for part in shots))
    metadata = ModelMetadata(
        kind="paper",
        features=msgspec.to_builtins(PaperFeatures(selection.settings, sensors)),
        provenance=provenance(shots, f"paper-{options.dimensions}d", options.seed)
        | {"selection": selection.as_json()},
    )
    return export(to_onnx(svr), metadata)


def fit_predictor(shots: Sequence[Shots], options: Options) -> Predictor:
    return load_predictor(fit(shots, options))
