"""One method's estimates beside those of its rivals, on the same shots."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from awb.estimation.models.grey_world import GreyWorld
from awb.estimation.models.predictor import Predictor
from firmware_bridge.colour import Floats
from training.evaluation import predict
from training.metrics import Summary, score
from training.progress import progress
from training.rivals.statistical import GreyEdge, ShadesOfGrey, WhitePatch
from training.rivals.stock import StockAwb
from training.shots import Shots

Estimates = list[Floats]  # (n, 3) for each part of the data

RECORDED_STOCK = "stock AWB, as recorded"
RENDERED_STOCK = "stock AWB, our rendering"


@dataclass(frozen=True)
class Comparison:
    title: str
    shots: Sequence[Shots]
    estimates: dict[str, Estimates]  # by method; the one under test comes first
    notes: Sequence[str] = ()

    @property
    def subject(self) -> str:
        return next(iter(self.estimates))

    @cached_property
    def summaries(self) -> dict[str, Summary]:
        return {name: score(estimates, self.shots) for name, estimates in self.estimates.items()}

    @cached_property
    def stock_gap(self) -> Summary | None:
        """How far our rendering of the stock AWB is from the real one, where shots record that."""
        if not self.estimates.keys() >= {RECORDED_STOCK, RENDERED_STOCK}:
            return None
        pairs = zip(self.shots, self.estimates[RECORDED_STOCK], strict=True)
        return score(
            self.estimates[RENDERED_STOCK], [replace(part, illuminants=real) for part, real in pairs]
        )

    @property
    def remarks(self) -> list[str]:
        """What to know before reading the table."""
        remarks = list(self.notes)
        if any(part.lacks_tint for part in self.shots):
            remarks.append("Labels in kelvin have no tint, so estimates are first moved onto their curve.")
        if gap := self.stock_gap:
            remarks.append(
                f"Our rendering of the stock AWB is {gap.mean:.2f}° from the recorded one on average "
                f"(median {gap.median:.2f}°)."
            )
        return remarks

    def by_camera(self) -> dict[str, Summary]:
        """The subject's errors for each set and camera."""
        names = np.array([part.title for part in self.shots])
        own = self.estimates[self.subject]
        rows = {name: np.flatnonzero(names == name).tolist() for name in names.tolist()}
        return {name: score([own[i] for i in at], [self.shots[i] for i in at]) for name, at in rows.items()}

    def as_json(self) -> dict[str, Any]:
        summaries = {name: summary.as_json() for name, summary in self.summaries.items()}
        return {
            **summaries.pop(self.subject),
            "method": self.subject,
            "baselines": summaries,
            "cameras": {name: summary.as_json() for name, summary in self.by_camera().items()},
            "stock_rendering_gap": self.stock_gap and self.stock_gap.as_json(),
            "notes": self.remarks,
        }


def baselines(shots: Sequence[Shots]) -> dict[str, Estimates]:
    """Every rival that needs no training and can serve all the shots."""
    rivals: dict[str, Predictor] = {
        "grey world": GreyWorld(),
        "white patch": WhitePatch(),
        "shades of grey": ShadesOfGrey(),
        "grey edge": GreyEdge(),
    }
    if all(StockAwb.serves(part.sensor) for part in shots):
        rivals[RENDERED_STOCK] = StockAwb()
    estimates = {
        name: [predict(rival, part) for part in shots]
        for name, rival in progress(rivals.items(), "baselines")
    }
    recorded = [part.stock_illuminants for part in shots if part.stock_illuminants is not None]
    return estimates | ({RECORDED_STOCK: recorded} if len(recorded) == len(shots) else {})
