"""The model card's other figures: steadiness, pictures that say nothing, two lights and adapting."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from awb.estimation.estimator import Estimator
from awb.estimation.models.default_model import Cascade
from awb.estimation.models.predictor import Predictor
from awb.estimation.thumbnail import make_thumbnail
from firmware_bridge.colour import Floats, angle_deg
from firmware_bridge.frames.sample import Thumbnail
from firmware_bridge.sensor import REFERENCE_K, Sensor
from firmware_bridge.simulator.imager import Imager, Mode
from firmware_bridge.simulator.world import View
from training.default.adapt import fit_adaptation
from training.default.assessment import Table, Trial, all_errors, by_set, second_lights
from training.evaluation import predict
from training.metrics import errors_deg
from training.shots import Shots, with_label_whites

ADAPTING_SHOTS, ADAPTING_DRAWS = 20, 5

_EVERY = 8  # one photograph in so many is varied
_IMX219 = Sensor.named("imx219", "pisp")
_MEAN_LEVEL, _GAIN = 0.16, 16

Change = Callable[[Thumbnail], Floats]


def steadiness(trials: Sequence[Trial]) -> Table:
    """How far the answer moves from the first picture of each pair to the second, and what that costs."""
    pairs: dict[str, tuple[Change, Change]] = {
        "4 stops less exposure": (np.copy, lambda cells: cells / 16),
        "Mirrored": (np.copy, np.fliplr),
        "Sideways": (np.copy, np.rot90),
        "Upside down": (np.copy, lambda cells: np.rot90(cells, 2)),
        "64×64 to 32×32 zones": (np.copy, _zones),
        "64×64 to the device's 64×48": (np.copy, lambda cells: _sampled(cells, None)),
        "32×32 zones to the device's 64×48": (_zones, lambda cells: _sampled(cells, None)),
        "Noise at 16× gain": (lambda cells: _sampled(cells, 0), lambda cells: _sampled(cells, 1)),
    }
    few = [
        trial._replace(shots=trial.shots.subset(np.arange(0, len(trial.shots), _EVERY)))
        for trial in trials
        if trial.shots.thumbnails[0].shape[:2] == (64, 64)
    ]

    def changed(change: Change) -> list[Trial]:
        pictures = ([np.ascontiguousarray(change(cells)) for cells in t.shots.thumbnails] for t in few)
        return [trial.again(thumbnails=own) for trial, own in zip(few, pictures, strict=True)]

    rows = []
    for name, changes in pairs.items() if few else ():
        before, after = map(changed, changes)
        moved = np.concatenate([angle_deg(a.lights, b.lights) for a, b in zip(before, after, strict=True)])
        rows.append([name, float(moved.mean()), float(all_errors(after).mean() - all_errors(before).mean())])
    return Table("The same scene", ["Change", "Moves the answer", "Adds to the error"], rows)


def _zones(cells: Thumbnail) -> Thumbnail:
    """As an ISP's statistics: the mean of whatever is unmasked."""
    blocks = cells.reshape(32, 2, 32, 2, 3)
    counts = blocks.any(axis=4, keepdims=True).sum(axis=(1, 3))
    return np.asarray(blocks.sum(axis=(1, 3)) / np.maximum(counts, 1), np.float32)


def _sampled(cells: Thumbnail, noise: float | None) -> Thumbnail:
    """Through a simulated sensor's raw frame. With a `noise`, even of 0, at a high gain and a fixed level."""
    exposure = 0.9 if noise is None else _MEAN_LEVEL / cells.mean()
    masked = ~cells.any(axis=2, keepdims=True)  # shown as clipped, so that they stay masked
    view = View(
        np.where(masked, 100, cells * exposure), _IMX219.illuminant_at(REFERENCE_K), None, 1 / _GAIN, _GAIN
    )
    frame = Imager(_IMX219, noise=noise or 0).expose(view, Mode(format="SRGGB12"))
    return make_thumbnail(replace(frame, temperature_k=REFERENCE_K), _IMX219)


def hopeless_pictures(model: Predictor, count: int = 200) -> dict[str, Floats]:
    """The confidences of pictures that can't tell their light."""
    rng, estimator = np.random.default_rng(0), Estimator(Sensor.named("imx708", "pisp"), model)
    y, x = np.mgrid[-1:1:48j, -1:1:64j, 0:1][:2]

    def colour() -> Floats:
        return rng.uniform(0.05, 0.5, 3)

    def spot() -> Floats:
        beam = np.exp(-((x - rng.uniform(-0.5, 0.5)) ** 2 + y**2) / rng.uniform(0.05, 1))
        return np.asarray(beam * rng.permutation([0.8, 0.06, 0.01]) * rng.uniform(0.3, 1, (48, 64, 1)))

    makers: dict[str, Callable[[], Floats]] = {
        "One flat colour": lambda: colour() * rng.normal(1, rng.choice([0, 0.01]), (48, 64, 3)),
        "One colour, unevenly lit": lambda: colour() * (1 + rng.uniform(0, 0.7) * x),
        "A laser": spot,
        "Pure noise": lambda: rng.random((48, 64, 3)) * rng.uniform(0.02, 0.9),
    }
    return {
        name: np.array([estimator.estimate(make()).confidence for _ in range(count)])
        for name, make in makers.items()
    }


def hopeless(model: Predictor) -> Table:
    rows = [[name, float(np.median(own)), float(own.max())] for name, own in hopeless_pictures(model).items()]
    return Table("Confidence without evidence", ["Picture", "Median", "Highest"], rows)


def under_two_lights(model: Predictor, shots: Sequence[Shots]) -> Table:
    trials = [Trial.of(model, part) for part in with_label_whites(shots)]
    rows = [[name, second_lights(own)] for name, own in by_set(trials)]
    return Table("Under two lights", ["Set", "Two lights"], rows)


def adapting(unseen: Sequence[Trial]) -> Table:
    """Adapt to shots of one fold of a camera, and test on its other folds. A refusal leaves the model as it was."""
    rng, rows = np.random.default_rng(0), []
    for _, trials in by_set(unseen):
        for trial in trials:
            assert isinstance(trial.model, Cascade)
            shots, folds = trial.shots, np.unique(trial.shots.folds)
            before, after = [], []
            for draw in range(ADAPTING_DRAWS * len(folds)):
                known = shots.folds == folds[draw % len(folds)]
                taught = shots.subset(rng.permutation(np.flatnonzero(known))[:ADAPTING_SHOTS])
                result = fit_adaptation(trial.model, taught)
                model = result.applied_to(trial.model) if result.helps else trial.model
                before.append(trial.errors[~known].mean())
                after.append(errors_deg(predict(model, shots.subset(~known)), shots.subset(~known)).mean())
            gain = 1 - np.mean(after) / np.mean(before)
            rows.append([shots.title, float(np.mean(before)), float(np.mean(after)), f"{gain:.0%}"])
    return Table(f"Adapting with {ADAPTING_SHOTS} shots", ["Camera", "Before", "After", "Lower by"], rows)
