"""Which gains a streamer's picture has. Pictures are late and carry no metadata, so they must show it themselves.

Only one write is on its way at a time. It has arrived when the picture's colour jumps by about as much as
the gains did. If something else changes meanwhile, pictures are set aside until the write must have come.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from firmware_bridge.cameras.streamers.look import fitted_look
from firmware_bridge.colour import Gains
from firmware_bridge.frames.finished import FinishedFrame, FinishedPicture, Look
from firmware_bridge.frames.sample import Thumbnail
from firmware_bridge.sensor import Sensor

LONGEST_DELAY_S = 4.0  # pictures may be 3 s late, and controls take some frames more

# Distances in log-chroma, where a degree is about 0.035.
_VISIBLE = 0.008  # a smaller change of gains can't be told from noise, and does no harm if it is misplaced
_HARMLESS = 0.03  # nor does one this small, for a few seconds
_TELLING = 0.06  # a change this large shows the contrast and the saturation that the picture was made with
_NUDGE = 1.06  # makes a repeated write visible, in case the first one did arrive
_RETRY_S = 5.0
_DIM = 0.002  # of white: a channel below this is mostly rounding


@dataclass
class _Write:
    gains: Gains
    due_s: float
    is_obscured: bool = False
    before: FinishedFrame | None = None  # the last picture that surely did not have it


class Ledger:
    """No clock and no network: the camera tells it what happened, and asks it what to do."""

    def __init__(self, sensor: Sensor, wanted: Gains) -> None:
        self.wanted = wanted
        # It rises when earlier pictures prove to have been misread, as the first are if their gains were far off.
        self.epoch = 0
        self._sensor, self._first, self._look = sensor, wanted, Look()
        self.forget()

    def forget(self) -> None:
        """The streamer was away, and may be back with its own white balance."""
        self.gains: Gains | None = None  # of the latest picture, as far as is known
        self._write: _Write | None = None
        self._last: FinishedPicture | None = None
        self._earlier: FinishedFrame | None = None  # from before a large write that has just arrived
        self._anchor: Thumbnail | None = None  # the first picture since the last write
        self._has_moved = False  # its colour, since then
        self._failures, self._retry_s, self._eager_until_s = 0, -math.inf, -math.inf
        self._quiet_until_s = -math.inf  # for small writes

    def is_eager(self, time_s: float) -> bool:
        """Whether the next picture is worth having soon."""
        return (
            self._last is None
            or (self._write is not None and not self._failures)
            or time_s < self._eager_until_s
        )

    def next_write(self, time_s: float) -> Gains | None:
        """Gains to send now. They are repeated when the colour moves, in case a restart has dropped them."""
        write = self._write
        if (
            write
            and self.gains
            and _step(write.gains, self.gains) < _HARMLESS < _step(self.wanted, write.gains) / 2
        ):
            self.gains, self._write = write.gains, None  # a large step does not wait behind a small one
        if self._write or self._earlier or self._last is None or time_s < self._retry_s:
            return None
        if self.wanted == self.gains and not self._has_moved:
            return None
        if self.gains and 0 < _step(self.wanted, self.gains) < _HARMLESS:
            # Noise can pass for a small write's arrival. Pictures are then misread, and must not cause the next.
            if time_s < self._quiet_until_s:
                return None
            self._quiet_until_s = time_s + LONGEST_DELAY_S
        gains = self.wanted._replace(red=self.wanted.red * _NUDGE ** (self._failures % 2))
        if self.gains and _step(gains, self.gains) < _VISIBLE:
            self.gains = gains
        else:
            self._write = _Write(
                gains, time_s + LONGEST_DELAY_S, before=self.gains and FinishedFrame(self._last, self.gains)
            )
        self._anchor, self._has_moved = None, False
        return gains

    def judge(self, picture: FinishedPicture, time_s: float) -> FinishedFrame | None:
        """The picture with its gains; or None, if they are in doubt. `time_s` is when it was asked for."""
        if self._earlier and self.gains:  # a picture later, so that a video encoder has caught up
            look = fitted_look(self._earlier, FinishedFrame(picture, self.gains, self._look), self._sensor)
            self.epoch += look != self._look or not self.epoch
            self._look, self._earlier = look, None
        known, write = self.gains or self._first, self._write
        now, before = self._cells(picture, known), self._cells(self._last or picture, known)
        self._last, jump = picture, _shift(now, before)
        if write is None:
            self._anchor = now if self._anchor is None else self._anchor
            self._has_moved = abs(_shift(now, self._anchor) or 0) > _HARMLESS
            if jump and abs(jump) > _HARMLESS:  # a change of light counts once a second picture bears it out
                self._eager_until_s = time_s + 1
        elif self._has_arrived(write, jump, _shift(self._cells(picture, write.gains), before), time_s):
            if not write.is_obscured and _step(write.gains, known) > _TELLING:
                self._earlier = write.before
            self.gains, self._write, self._failures = write.gains, None, 0
            self._eager_until_s = time_s + 0.5
        elif time_s >= write.due_s:
            self._write, self._failures, self._retry_s = None, self._failures + 1, time_s + _RETRY_S
        elif write.is_obscured:
            return None
        frame = self.gains and FinishedFrame(picture, self.gains, self._look)
        if self._write:
            self._write.before = frame
        return None if self._earlier else frame

    def _has_arrived(self, write: _Write, jump: complex | None, rest: complex | None, time_s: float) -> bool:
        """`jump` is the light's move if the write has not arrived, and `rest` if it has."""
        if self.gains is None:  # it replaces unknown gains, which may be much the same
            return time_s >= write.due_s or abs(jump or 0) > _HARMLESS
        step = _step(write.gains, self.gains)
        if jump and rest is not None and jump != rest:
            shown = jump / (jump - rest)  # the share of the step; contrast and saturation scale it
            if 0.4 < shown.real < 2 and abs(shown.imag) < shown.real / 2:
                return True
        write.is_obscured |= jump is None or abs(jump) > min(step / 4, _HARMLESS)
        return write.is_obscured and (step < _HARMLESS or time_s >= write.due_s)

    def _cells(self, picture: FinishedPicture, gains: Gains) -> Thumbnail:
        return FinishedFrame(picture, gains, self._look).sample(self._sensor).cells[::2, ::2].reshape(-1, 3)


def _step(gains: Gains, other: Gains) -> float:
    return math.dist(gains.illuminant.log_chroma, other.illuminant.log_chroma)


def _shift(now: Thumbnail, before: Thumbnail) -> complex | None:
    """The mean change of colour, less that of the cells that stray most; None if too little can be compared."""
    if now.shape != before.shape:
        return None
    usable = np.minimum(now, before).min(axis=1) > _DIM
    if np.count_nonzero(usable) < len(usable) / 50:
        return None
    ratios = np.log(now[usable] / before[usable])
    ordered, trim = np.sort(ratios[:, ::2] - ratios[:, 1:2], axis=0), len(ratios) // 6
    return complex(*ordered[trim : len(ordered) - trim].mean(axis=0))
