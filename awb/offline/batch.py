"""Measuring files, on every core. One bad file never loses the others' results."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from awb.config import Config
from awb.control.limits import limited
from awb.estimation.estimate import Estimate
from awb.estimation.estimator import Estimator, exposure_problem, load_predictor
from awb.estimation.metering import Meter
from awb.estimation.thumbnail import sample
from awb.offline.advice import Advice
from firmware_bridge.colour import Illuminant
from firmware_bridge.errors import InputError
from firmware_bridge.files.exif import exif_bytes, read_exposure
from firmware_bridge.files.images import ImageFile, ReadOptions, UnknownSensorError, read_image
from firmware_bridge.files.results import ResultFolder
from firmware_bridge.frames.rendering import render
from firmware_bridge.sensor import Sensor
from firmware_bridge.support.command import describe_for

T = TypeVar("T")
Results = Iterator[tuple[Path, T | str]]  # a line of words stands in for each file that failed


class Rendered(NamedTuple):
    pixels: NDArray[np.uint8]
    exif: bytes
    colour_profile: bytes = b""


def rendered(path: Path, file: ImageFile, estimate: Estimate, exposure: float | None = None) -> Rendered:
    """It keeps its source's time and exposure."""
    exif = exif_bytes(read_exposure(path), estimate.gains, estimate.temperature_k)
    return Rendered(render(file.image, file.sensor, estimate.gains, exposure), exif)


def with_light(estimate: Estimate, light: Illuminant, sensor: Sensor) -> Estimate:
    """All else that the picture said is kept."""
    temperature_k, tint = sensor.temperature_and_tint(light)
    return estimate._replace(illuminant=light, temperature_k=temperature_k, tint=tint)


class Batch:
    def __init__(self, options: ReadOptions, config: Config, jobs: int | None = None) -> None:
        self.options, self._config = options, config
        self.advice = Advice()
        self.settings = config.settings
        self._predictor = load_predictor(config.model) if config.model else None
        self.jobs = jobs or (
            len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        )

    def measure(self, path: Path) -> tuple[ImageFile, Estimate]:
        file, estimator = self.open(path)
        meter = Meter(estimator, self.settings.metering)
        try:
            estimate = meter.measure(file.image)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        self.advice.consider(path, file, meter, estimate)
        return file, estimate

    def singles(self, paths: list[Path], folder: Path | None = None) -> Results[Estimate]:
        """Each file on its own. With a `folder`, the balanced pictures are written there."""
        pictures = folder and ResultFolder(folder, paths)

        def work(path: Path) -> Estimate:
            if self.settings.temperature_k:  # the picture need not be fit to judge
                file, estimator = self.open(path)
                estimate = estimator.no_estimate("")
            else:
                file, estimate = self.measure(path)
            estimate = self.as_asked(estimate, self._config.calibrated(file.sensor))
            if pictures:
                pictures.save(path, *rendered(path, file, estimate))
            return estimate

        return self.each(work, paths, "estimating")

    def as_asked(self, estimate: Estimate, sensor: Sensor) -> Estimate:
        """Under the settings' fixed light, warmth and kelvin range."""
        if gains := self.settings.fixed_gains(sensor):
            return Estimate.of(gains.illuminant, sensor, 1.0)
        light = limited(estimate.illuminant, self.settings, sensor)
        return estimate if light is estimate.illuminant else with_light(estimate, light, sensor)

    def open(self, path: Path) -> tuple[ImageFile, Estimator]:
        try:
            file = read_image(path, self.options)
        except UnknownSensorError as error:
            # Naming the sensor would not help a picture that is black or white all over.
            if error.frame and (problem := exposure_problem(sample(error.frame, Sensor.uncalibrated()))):
                raise InputError(f"{path}: {problem}") from error
            raise
        if self.options.sensor is None:
            self.advice.check_tuning(path, file)
        return file, Estimator(self._config.calibrated(file.sensor), self._predictor)

    def each(self, work: Callable[[Path], T], paths: Collection[Path], doing: str) -> Results[T]:
        """In order, with few files in memory at once. LibRaw, Numba and ONNX Runtime all release the GIL."""

        def attempt(path: Path) -> tuple[Path, T | str]:
            try:
                return path, work(path)
            except (InputError, OSError) as error:
                return path, describe_for(path, error)

        def in_order() -> Results[T]:
            with ThreadPoolExecutor(self.jobs) as pool:
                pending: deque[Future[tuple[Path, T | str]]] = deque()
                for path in paths:
                    pending.append(pool.submit(attempt, path))
                    if len(pending) > 2 * self.jobs:
                        yield pending.popleft().result()
                while pending:
                    yield pending.popleft().result()

        yield from tqdm(in_order(), doing, len(paths), leave=False, unit=" files", disable=None, delay=1)
