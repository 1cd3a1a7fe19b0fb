"""Getting gains into the ISP. Controls arrive late and can be lost, so frames' metadata is the only proof."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from firmware_bridge.cameras.interface import Camera
from firmware_bridge.colour import Gains

_RESEND_FRAMES = 4  # harmless if the first is merely late, since the latest value wins
_IGNORED_FRAMES = 60
_UNREPORTED_FRAMES = 10  # the longest delay, for a camera whose metadata lacks its gains
_EXACT, _SLACK, _CLOSE = 0.0025, 0.008, 0.015


class Delivery:
    def __init__(self, camera: Camera, *, is_costly: bool = False) -> None:
        """Where a write `is_costly`, tracked gains are sent only once they have moved visibly."""
        self._camera, self._slack = camera, _SLACK * is_costly
        self._wanted: Gains | None = None
        self._applied: Gains | None = None
        self.controls: Mapping[str, Any] = {}
        self._since_sent = self._since_close = 0
        self._near = _CLOSE

    @property
    def arrived(self) -> bool:
        """Whether the latest frame had the wanted gains. Tracked ones need only look the same."""
        if self._applied is None:
            return self._wanted is not None and self._since_sent >= _UNREPORTED_FRAMES
        return self._wanted is not None and _within(self._applied, self._wanted, self._near)

    @property
    def ignored(self) -> bool:
        return self._since_close > _IGNORED_FRAMES

    def want(self, gains: Gains | None, exactly: bool = True) -> None:
        """None leaves the camera alone."""
        self._near = _EXACT if exactly else _CLOSE
        if (
            self._slack
            and gains
            and self._wanted
            and not exactly
            and _within(gains, self._wanted, self._slack)
        ):
            return
        if gains != self._wanted:
            if not (gains and self._wanted and _within(gains, self._wanted, _CLOSE)):
                self._since_close = 0
            self._wanted = gains
            self._send()

    def want_controls(self, controls: Mapping[str, Any]) -> None:
        if controls != self.controls:
            self._camera.set_controls(controls)
            self.controls = controls

    def start_again(self, camera: Camera) -> None:
        """The camera has forgotten what it was sent."""
        self._camera, self._wanted, self._applied, self.controls = camera, None, None, {}

    def observe(self, applied: Gains | None) -> None:
        """Call for every frame, with the gains in its metadata."""
        self._applied = applied
        self._since_sent += 1
        if applied and self._wanted:
            self._since_close = 0 if _within(applied, self._wanted, _CLOSE) else self._since_close + 1
            if self._since_sent >= _RESEND_FRAMES and not _within(applied, self._wanted, _EXACT):
                self._send()

    def _send(self) -> None:
        self._since_sent = 0
        if self._wanted:
            self._camera.set_gains(self._wanted)


def _within(applied: Gains, wanted: Gains, share: float) -> bool:
    """A Pi 4 cuts gains to thousandths."""
    return all(abs(got - asked) <= 0.001 + share * asked for got, asked in zip(applied, wanted, strict=True))
