"""Writing a tuning where the user asked, without losing what was there."""

from __future__ import annotations

import itertools
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from awb.calibration.draft import Draft
from awb.calibration.outcome import Outcome
from firmware_bridge.errors import InputError
from firmware_bridge.frames.rendering import save_picture
from firmware_bridge.sensor import Sensor
from firmware_bridge.support.storage import write_atomically


class Saved(NamedTuple):
    tuning: Path
    picture: Path
    former: Path | None  # a copy of the file that was replaced


def starting_point(in_use: Draft, path: Path, *, may_replace: bool) -> Draft:
    """The tuning in use; or the file at `path`, if that is an earlier calibration of it."""
    if may_replace or not os.path.lexists(path):
        return in_use
    to_add = ""
    with suppress(InputError):
        if (there := Draft.of(Sensor.from_tuning(path))).record.steps:
            if there.continues(in_use):
                return there
            to_add = ", give it as --tuning to add to it"
    raise InputError(f"{path} exists already: choose another name{to_add}, or add --replace")


def save(outcomes: Sequence[Outcome], path: Path) -> Saved:
    """The last outcome's tuning, and the pictures of them all."""
    former = _free(path.with_stem(f"{path.stem}-former")) if path.is_file() else None
    if former:
        write_atomically(former, path.read_bytes(), mode=path.stat().st_mode & 0o777)
    write_atomically(path, outcomes[-1].draft.encoded())
    picture = _free(path.with_name(f"{path.stem}-{outcomes[-1].step.target}.png"))
    save_picture(np.vstack([np.asarray(outcome.picture) for outcome in outcomes]), picture)
    return Saved(path, picture, former)


def _free(path: Path) -> Path:
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(name for name in itertools.chain([path], numbered) if not os.path.lexists(name))
