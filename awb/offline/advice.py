"""What a batch of files shows about the set-up that took them."""

from __future__ import annotations

import itertools
from pathlib import Path

from awb.control.advice import advice
from awb.control.tracking.view import BlockImage
from awb.estimation.advice import on_estimated
from awb.estimation.estimate import Estimate
from awb.estimation.metering import Meter
from awb.estimation.thumbnail import make_thumbnail
from firmware_bridge.files.dng_writing import had_another_tuning
from firmware_bridge.files.images import ImageFile
from firmware_bridge.frames.raw import RawFrame

# A wrong tuning shows in every picture, so a long series need not have each one searched for it.
_FIRST_FILES, _THEN_EVERY = 12, 100
_ANOTHER_TUNING = (
    "it was taken with another tuning than this sensor's usual one, so its colours are off: give that as --tuning "
    "(awb status --json names a calibration that was kept from the page)"
)


class Advice:
    """Each sentence once, with the first file that called for it. Threads may share it."""

    def __init__(self) -> None:
        self._first: dict[str, Path] = {}
        self._seen, self._opened = itertools.count(), itertools.count()

    def consider(self, path: Path, file: ImageFile, meter: Meter, estimate: Estimate) -> None:
        sentences, number = [*file.notes, meter.estimator.mismatch], next(self._seen)
        if not (estimate.problem or meter.metering.infrared):
            on_picture = ""
            if number < _FIRST_FILES or number % _THEN_EVERY == 0:
                on_picture = advice(BlockImage.of(make_thumbnail(file.image, meter.sensor)), meter.sensor)
            sentences.append(on_picture or on_estimated(estimate.gains, meter.sensor))
        for sentence in filter(None, sentences):
            self._first[sentence] = min(path, self._first.get(sentence, path))

    def check_tuning(self, path: Path, file: ImageFile) -> None:
        """For a file that is read with its sensor's usual tuning."""
        is_due = next(self._opened) % _THEN_EVERY == 0
        if is_due and isinstance(file.image, RawFrame) and had_another_tuning(path, file.image, file.sensor):
            self._first.setdefault(_ANOTHER_TUNING, path)

    def lines(self) -> list[str]:
        return [f"{path}: {sentence}" for sentence, path in self._first.items()]
