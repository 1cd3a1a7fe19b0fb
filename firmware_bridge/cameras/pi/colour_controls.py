"""Whose colour controls reach the camera: ours, the application's, or none (the stock white balance)."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from firmware_bridge.colour import Gains
from firmware_bridge.errors import InputError

# Each of these changes the gains. A colour matrix and an AWB mode do not, so they reach the camera.
_NAMES = frozenset({"ColourGains", "ColourTemperature", "AwbEnable"})

# What we rely on beyond picamera2's documented interface.
PARTS: dict[str, type] = {"controls._controls": set, "request_lock": object}


class ColourControls:
    """picamera2 keeps controls pending until it recycles a request, and drops them when it reconfigures.

    We remember what we want, to send it again at each start. A colour control that we did not write
    is the application's, and ends our turn until we are next asked for gains.
    """

    def __init__(self, picam2: Any) -> None:
        self._picam2 = picam2
        self._lock = threading.RLock()  # taken after picamera2's request_lock, never before
        self._wanted: dict[str, object] = {}
        self._yielded = False  # whether the application's controls were the last
        self.awb_mode, self.awb_modes_set = 0, 0  # the application's latest, wherever it set it, and a count
        self._configuring = False
        self._overrides: list[Gains | None] = []  # the last one, until it has been reported

    def take_over(self) -> None:
        """Colour controls that were pending before we came are not meant to override us."""
        with self._picam2.request_lock, self._lock:
            self._yielded, self._overrides = False, []
            self._replace_pending(self._wanted)

    def set_gains(self, gains: Gains) -> None:
        # Under request_lock no write can fall between picamera2's reading and clearing of the controls.
        with self._picam2.request_lock, self._lock:
            self._notice(self._picam2.controls)
            if not self._overrides:  # else these gains were chosen in ignorance of the application's
                self._yielded = False
                self._want({"ColourGains": tuple(gains)})

    def leave(self, restore_stock_awb: bool) -> None:
        with self._picam2.request_lock, self._lock:
            self._notice(self._picam2.controls)
            if restore_stock_awb and not self._yielded:
                self._want({"AwbEnable": True})

    def report_override(self, on_override: Callable[[Gains | None], None]) -> None:
        """Pass on what the application last set, if that is news. Until this returns, we write nothing."""
        with self._lock:
            self._notice(self._picam2.controls)
            news = self._overrides
        if news:
            try:
                on_override(*news)
            finally:
                with self._lock:
                    if self._overrides is news:
                        self._overrides = []

    def taken(self, controls: Any) -> None:
        with self._lock:
            self._notice(controls)

    @contextmanager
    def configuring(self, in_charge: bool) -> Iterator[None]:
        """While we are in charge, a configuration's colour controls are stale: it may be long stored."""
        with self._lock:
            self._notice(self._picam2.controls)
            self._configuring = True
        try:
            yield
        finally:
            with self._lock:
                if in_charge and not self._yielded:
                    self._replace_pending(self._wanted)
                self._configuring = False

    def starting(self) -> None:
        """Controls that travelled with a request are lost when the camera stops."""
        with self._lock:
            self._notice(self._picam2.controls)
            if self._wanted:
                self._replace_pending(self._wanted)

    def _want(self, controls: dict[str, object]) -> None:
        self._wanted = controls
        if not self._configuring:
            self._replace_pending(controls)

    def _replace_pending(self, controls: dict[str, object]) -> None:
        if self._picam2.is_open:
            pending = self._picam2.controls
            with pending:
                pending._controls -= _NAMES
                for name, value in controls.items():
                    setattr(pending, name, value)
                pending._awb_known = controls

    def _notice(self, controls: Any) -> None:
        if "AwbMode" in controls._controls and (mode := int(vars(controls)["AwbMode"])) != vars(controls).get(
            "_awb_mode"
        ):
            self.awb_mode = controls._awb_mode = mode
            self.awb_modes_set += 1
        if self._configuring or _NAMES.isdisjoint(controls._controls):
            return
        with controls:
            pending = {name: vars(controls)[name] for name in _NAMES & controls._controls}
            known = vars(controls).get("_awb_known", {})  # ours, or already noticed
            theirs = {name: value for name, value in pending.items() if value is not known.get(name)}
            if not theirs:
                return
            # libcamera does not say which wins when our gains and their control travel together.
            controls._controls -= self._wanted.keys() - theirs.keys()
            controls._awb_known = pending
        self._wanted, self._yielded, self._overrides = {}, True, [_manual_gains(theirs)]


def _manual_gains(controls: dict[str, Any]) -> Gains | None:
    if "ColourTemperature" in controls:
        return None
    try:
        return Gains.checked(controls.get("ColourGains", ()))
    except InputError:
        return None
