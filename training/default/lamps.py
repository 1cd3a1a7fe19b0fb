"""The model against the stock AWB under LED and fluorescent lamps, which have a tint, on Pi sensors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from awb.estimation.models.predictor import Predictor
from firmware_bridge.sensor import REFERENCE_K, Sensor
from firmware_bridge.simulator.spectra import Spectra, black_bodies, light_colours, render
from training.default.assessment import Table, Trial
from training.evaluation import predict
from training.metrics import errors_deg
from training.rivals.stock import StockAwb
from training.shots import Shots
from training.spectra_files import read_sensor_curves, read_spectra
from training.synthesis import synthesize
from training.tables import read_table

SENSORS = ("imx219", "imx296", "imx477", "imx708")
LUX = 400.0

Tested = tuple[Predictor, Shots]


class LampTest(NamedTuple):
    lights: Spectra
    surfaces: Spectra
    curves: dict[str, Spectra]

    @classmethod
    def read(cls, folder: Path) -> LampTest:
        """The lamps of IES TM-30, less the CIE's own: those light the rendered training scenes."""
        info = folder / "lights/ies_tm30_318_info.csv"
        table = read_table(info, {"column", "name", "type"}.issubset, "list of lamps", "column,name,type")
        lamps = [dict(zip(table.header, row.cells, strict=False)) for row in table.rows]
        wanted = [lamp for lamp in lamps if lamp["type"].startswith(("LED", "Fluorescent"))]
        columns = [lamp["column"] for lamp in wanted if not lamp["name"].startswith("CIE")]
        return cls(
            read_spectra(folder / "lights/ies_tm30_318.csv").select(*columns),
            read_spectra(folder / "surfaces/sfu_1995.csv"),
            {name: read_sensor_curves(folder / f"sensors/{name}.csv") for name in SENSORS},
        )

    def table(self, trials: Sequence[Trial]) -> Table:
        """Every sensor meets every lamp once for each set of photographs, and once in a scene of patches."""
        usable = [trial for trial in trials if trial.shots.sensor.locus and not trial.shots.lacks_tint]
        largest = {trial.shots.family: trial for trial in sorted(usable, key=lambda trial: len(trial.shots))}
        photographs: list[Tested] = []
        patches: list[Tested] = []
        for name, curves in self.curves.items():
            sensor = Sensor.named(name, "pisp")
            photographs += [(own.model, self._relit(own.shots, curves, sensor)) for own in largest.values()]
            for light in map(self.lights.select, self.lights.names):
                patches.append(
                    (trials[0].model, synthesize(1, self.surfaces, light, curves, sensor, len(patches)))
                )
        rows = []
        for name, tested in (("Photographs, relit", photographs), ("Patches of matt surfaces", patches)):
            if tested:
                ours, stock = _mean_error(tested), _mean_error([(StockAwb(), shots) for _, shots in tested])
                rows.append([name, ours, stock, f"{1 - ours / stock:.0%}"])
        title = f"Under {len(self.lights)} LED and fluorescent lamps"
        return Table(title, ["Scenes", "Ours", "Stock AWB", "Lower by"], rows)

    def _relit(self, shots: Shots, curves: Spectra, sensor: Sensor) -> Shots:
        """A photograph for each lamp, its colours moved as the surfaces' move from daylight to that lamp."""
        daylight, whites = black_bodies([REFERENCE_K]), light_colours(self.lights, curves)
        before = render(daylight, self.surfaces, curves)[0] / light_colours(daylight, curves)
        to_sensor = np.linalg.solve(sensor.to_srgb(), shots.sensor.to_srgb())
        chosen = shots.subset(np.arange(len(whites)) * len(shots) // len(whites))
        pictures = []
        for index, after in enumerate(render(self.lights, self.surfaces, curves)):
            mixing = np.linalg.lstsq(before, after, rcond=None)[0]
            balanced = chosen.thumbnails[index] / chosen.illuminants[index] @ to_sensor.T
            relit = np.maximum(balanced @ (mixing * whites[index] / mixing.sum(axis=0)), 0)
            pictures.append((0.9 * relit / relit.max()).astype(np.float32))
        lights = whites / whites.sum(axis=1, keepdims=True)
        return replace(chosen, sensor=sensor, thumbnails=pictures, illuminants=lights)


def _mean_error(tested: Sequence[Tested]) -> float:
    lit = [(model, replace(shots, lux=np.full(len(shots), LUX))) for model, shots in tested]
    return float(np.concatenate([errors_deg(predict(model, shots), shots) for model, shots in lit]).mean())
