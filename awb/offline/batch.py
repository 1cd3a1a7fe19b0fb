"""Measuring files, on every core. One bad file never loses the others' results."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from awb.config import Config
from awb.control.tracking.evidence import Evidence
from awb.control.tracking.oddities import darkness
from awb.control.tracking.view import BlockImage
from awb.estimation.estimate import Estimate
from awb.estimation.estimator import Estimator, exposure_problem, load_predictor
from awb.estimation.metering import Meter
from awb.estimation.thumbnail import sample
from awb.offline.advice import Advice
from awb.offline.series import Series
from firmware_bridge.errors import InputError
from firmware_bridge.files.images import ImageFile, ReadOptions, UnknownSensorError, read_image
from firmware_bridge.files.results import ResultFolder
from firmware_bridge.frames.rendering import render
from firmware_bridge.sensor import Sensor
from firmware_bridge.support.command import describe_for

T = TypeVar("T")
Results = Iterator[tuple[Path, T | str]]  # a line of words stands in for each file that failed


class Batch:
    def __init__(self, options: ReadOptions, config: Config, jobs: int | None = None) -> None:
        self._options, self._config = options, config
        self.advice = Advice()
        self._metering = config.settings.metering
        self._predictor = load_predictor(config.model) if config.model else None
        self._jobs = jobs or (
            len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        )

    def measure(self, path: Path) -> tuple[ImageFile, Estimate]:
        file, estimator = self._open(path)
        meter = Meter(estimator, self._metering)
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
            file, estimate = self.measure(path)
            if pictures:
                pictures.save(path, render(file.image, file.sensor, estimate.gains))
            return estimate

        return self._each(work, paths)

    def series(self, paths: list[Path], window: float, folder: Path | None = None) -> Results[Estimate]:
        """The files as one timelapse. A dark one takes its neighbours' gains, with no confidence."""
        series, shots = Series(), list[tuple[Path, Estimate, Sensor]]()
        for path, result in self._each(self._shoot, paths):
            if isinstance(result, str):
                yield path, result
                continue
            estimate, view, sensor, time_s = result
            series.add(None if estimate.problem else Evidence.of(view, estimate), time_s)
            shots.append((path, estimate, sensor))
        if not (lights := series.lights(window)):
            raise InputError(
                "no picture of the series can be judged: it needs one that is neither dark nor saturated"
            )
        smooth = {
            path: Estimate.of(light, sensor, estimate.confidence, estimate.problem)
            for (path, estimate, sensor), light in zip(shots, lights, strict=True)
        }
        pictures = folder and ResultFolder(folder, paths)

        def work(path: Path) -> Estimate:
            if pictures:
                file, _ = self._open(path)
                # No automatic exposure, which would flicker.
                pictures.save(path, render(file.image, file.sensor, smooth[path].gains, exposure=1.0))
            return smooth[path]

        yield from self._each(work, smooth)

    def _shoot(self, path: Path) -> tuple[Estimate, BlockImage, Sensor, float | None]:
        file, estimator = self._open(path)
        meter = Meter(estimator, self._metering)
        view = BlockImage.of(meter.sample(file.image).cells)
        try:
            estimate = meter.measure(file.image)
        except InputError as error:
            estimate = estimator.no_estimate(str(error))
        if not (estimate.problem or self._metering.grey) and (problem := darkness(view, None)):
            estimate = estimator.no_estimate(problem)
        self.advice.consider(path, file, meter, estimate)
        return estimate, view, estimator.sensor, file.time_s

    def _open(self, path: Path) -> tuple[ImageFile, Estimator]:
        try:
            file = read_image(path, self._options)
        except UnknownSensorError as error:
            # Naming the sensor would not help a picture that is black or white all over.
            if error.frame and (problem := exposure_problem(sample(error.frame, Sensor.uncalibrated()))):
                raise InputError(f"{path}: {problem}") from error
            raise
        return file, Estimator(self._config.calibrated(file.sensor), self._predictor)

    def _each(self, work: Callable[[Path], T], paths: Iterable[Path]) -> Results[T]:
        """In order, with few files in memory at once. LibRaw, Numba and ONNX Runtime all release the GIL."""

        def attempt(path: Path) -> tuple[Path, T | str]:
            try:
                return path, work(path)
            except (InputError, OSError) as error:
                return path, describe_for(path, error)

        with ThreadPoolExecutor(self._jobs) as pool:
            pending: deque[Future[tuple[Path, T | str]]] = deque()
            for path in paths:
                pending.append(pool.submit(attempt, path))
                if len(pending) > 2 * self._jobs:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
