"""Keeping stray frames out: a sudden change counts only once it has lasted."""

from __future__ import annotations

from awb.control.tracking.view import NOTICEABLE

CONFIRM_S = 0.06  # the third frame, at 30 fps
SLOW_FRAME_S = 2.0  # frames this far apart are each believed: the next is too long to wait for
_PATIENCE_S = 0.5  # with a picture that never holds still
_INCOMPARABLE = complex(9, 9)  # a jolt beyond any light's
_ALIKE = 0.25  # the share of a jolt by which the next frame's may differ


class Gate:
    def __init__(self) -> None:
        self.stray_frames = 0
        self._waited_s = self._steady_s = 0.0
        self._waiting = 0
        self._accepted = self._last = 0j

    def admits(self, jolt: complex | None, elapsed_s: float) -> bool:
        """`jolt` is how the frame's colour differs from what was expected, or None if it can't be compared."""
        jolt = _INCOMPARABLE if jolt is None else jolt
        if _alike(jolt, self._accepted):
            self.stray_frames += self._waiting
        elif elapsed_s < SLOW_FRAME_S:
            self._steady_s = self._steady_s + elapsed_s if self._waiting and _alike(jolt, self._last) else 0.0
            self._waited_s = self._waited_s + elapsed_s if self._waiting else 0.0
            self._last = jolt
            if self._steady_s < CONFIRM_S and (self._waited_s < _PATIENCE_S or self._waiting < 3):
                self._waiting += 1
                return False
        self._waiting, self._accepted = 0, jolt
        return True

    def caught_up(self) -> None:
        """The admitted frame is now what is expected."""
        self._accepted = 0j


def _alike(jolt: complex, other: complex) -> bool:
    return abs(jolt - other) < NOTICEABLE + _ALIKE * abs(other)
