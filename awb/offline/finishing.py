"""A timelapse, from its files to each shot's white balance and exposure, and on to its pictures."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from awb.control.tracking.evidence import Evidence
from awb.control.tracking.oddities import darkness
from awb.control.tracking.view import BlockImage
from awb.estimation.estimate import Estimate
from awb.estimation.metering import Meter, masked
from awb.offline import flicker
from awb.offline.batch import Batch, Rendered, rendered, with_light
from awb.offline.ratios import Levels
from awb.offline.response import Response
from awb.offline.series import Series
from firmware_bridge.colour import SRGB8_TO_LINEAR, Floats, Gains, Illuminant
from firmware_bridge.errors import InputError
from firmware_bridge.files import jpegs
from firmware_bridge.files.exif import read_exposure
from firmware_bridge.frames.interface import Frame
from firmware_bridge.frames.sample import Sample
from firmware_bridge.frames.stored import GainMappedFrame
from firmware_bridge.sensor import Sensor

_NO_SENSOR = Sensor.uncalibrated()


class Shot(NamedTuple):
    """What to do with one file. A JPEG's gains are corrections to the white balance that it has."""

    estimate: Estimate
    exposure_ev: float
    level: float  # its brightness as it was taken, in stops from white; NaN if that can't be told
    before: Gains | None  # what the shot alone suggests; for a JPEG, the gains that its colour moved by
    after: Gains  # the same, once it is steady


class _Seen(NamedTuple):
    sample: Sample
    settings: float  # the camera's exposure, in stops
    sensor: Sensor
    estimate: Estimate | None = None
    evidence: Evidence | None = None
    time_s: float | None = None


class Finisher:
    """The files are all raw or linear, or else all JPEGs. Few of them are in memory at once."""

    def __init__(self, batch: Batch, paths: list[Path]) -> None:
        self._batch, self._paths = batch, list(dict.fromkeys(paths))
        kinds = {jpegs.is_finished(path): path for path in self._paths}
        if len(kinds) > 1:
            raise InputError(f"{kinds[True]} is a JPEG and {kinds[False]} is not: give a series of one kind")
        self.is_jpeg = True in kinds
        self.shots: dict[Path, Shot] = {}
        self._kept: dict[Path, tuple[float, Sensor, Estimate | None]] = {}
        self._linear: Floats = SRGB8_TO_LINEAR  # the light that a JPEG's codes stand for

    def survey(self, window: float, lift: float | None) -> Iterator[str]:
        """Fills `shots`, and yields a line for each file that can't be read."""
        series, response, kept = Series(), Response(), self._kept
        yield from self._measure(self._paths, series, levels := Levels(response if self.is_jpeg else None))
        if (linear := response.improved(self._linear)) is not None:
            self._linear = linear
            yield from self._measure(list(kept), series, levels := Levels())
        stops, lights = levels.stops(), series.lights(window)
        settings = np.array([each[0] for each in kept.values()])
        known = np.isfinite(stops[:, 1])
        if not (lights or (known.any() and (self.is_jpeg or self._batch.settings.temperature_k))):
            raise InputError(
                "no picture of the series can be judged: it needs one that is neither dark nor saturated"
            )
        changes = self._changes(stops, settings, window, lift)
        for n, (path, (_, sensor, own)) in enumerate(kept.items()):
            if own:
                light = lights[n] if lights else own.illuminant
                estimate = self._batch.as_asked(with_light(own, light, sensor), sensor)
                before, after = None if own.problem else own.gains, estimate.gains
            else:
                estimate = Estimate(_light(-changes[n]), None, None, float(known[n]))
                moved = np.nan_to_num(stops[n] - stops[known.argmax()])
                before, after = _light(-moved).gains if known[n] else None, _light(-moved - changes[n]).gains
            self.shots[path] = Shot(estimate, float(changes[n, 1]), float(stops[n, 1]), before, after)

    def render(self, path: Path) -> Rendered:
        estimate, exposure_ev, *_ = self.shots[path]
        if self.is_jpeg:
            return Rendered(*jpegs.corrected(path, self._linear, estimate.gains, 2**exposure_ev))
        return rendered(path, self._batch.open(path)[0], estimate, 2**exposure_ev)

    def _changes(self, stops: Floats, settings: Floats, window: float, lift: float | None) -> Floats:
        """(shots, 3) stops to add to R, G and B. A shot without a level gets its neighbours' lift alone."""
        changes, known = np.zeros_like(stops), np.flatnonzero(np.isfinite(stops[:, 1]))
        if len(known):
            everywhere = np.arange(len(stops))
            green = stops[known, 1]
            least = flicker.FINISHED_LAMP_STOPS if self.is_jpeg else flicker.LAMP_STOPS
            cuts = flicker.switches(green, settings[known], least)
            steady = flicker.trend(green, cuts, window)
            wanted = flicker.lifted(steady, lift)
            wanted += 0 if self.is_jpeg or lift is not None else flicker.shortfall(steady)
            changes += np.interp(everywhere, known, wanted - steady)[:, None]
            changes[known] += (steady - green)[:, None]
            for channel in (0, 2):
                colour = stops[known, channel] - green
                changes[known, channel] += flicker.trend(colour, cuts, window) - colour
        return changes

    def _measure(self, paths: list[Path], series: Series, levels: Levels) -> Iterator[str]:
        self._kept.clear()
        look = self._look_at_jpeg if self.is_jpeg else self._look_at_raw
        for path, seen in self._batch.each(look, paths, "measuring"):
            if isinstance(seen, str):
                yield seen
                continue
            series.add(seen.evidence, seen.time_s)
            levels.add(seen.sample)
            self._kept[path] = seen.settings, seen.sensor, seen.estimate

    def _look_at_jpeg(self, path: Path) -> _Seen:
        sample = self._unshaded(jpegs.small_linear(path, self._linear), _NO_SENSOR)
        return _Seen(sample, read_exposure(path).stops, _NO_SENSOR)

    def _look_at_raw(self, path: Path) -> _Seen:
        file, estimator = self._batch.open(path)
        meter = Meter(estimator, self._batch.settings.metering)
        view = BlockImage.of(meter.sample(file.image).cells)
        try:
            estimate = meter.measure(file.image)
        except InputError as error:
            estimate = estimator.no_estimate(str(error))
        if not (estimate.problem or meter.metering.grey) and (problem := darkness(view, None)):
            estimate = estimator.no_estimate(problem)
        self._batch.advice.consider(path, file, meter, estimate)
        evidence = None if estimate.problem else Evidence.of(view, estimate)
        frame = file.image.frame if isinstance(file.image, GainMappedFrame) else file.image
        sample = self._unshaded(frame, estimator.sensor)
        return _Seen(sample, read_exposure(path).stops, estimator.sensor, estimate, evidence, file.time_s)

    def _unshaded(self, frame: Frame, sensor: Sensor) -> Sample:
        """Of the region, without the masks. A grey patch tells the colour, but is too small to tell the brightness."""
        metering = self._batch.settings.metering._replace(grey=None)
        return masked(frame.sample(sensor, metering.area), metering)


def _light(stops: Floats) -> Illuminant:
    return Illuminant.from_rgb(np.exp2(stops))
