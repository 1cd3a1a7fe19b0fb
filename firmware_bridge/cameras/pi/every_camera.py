"""Hearing of each Picamera2 that an unchanged program opens and closes."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Any

from picamera2 import Picamera2

from firmware_bridge.cameras.pi.joined import TuningSource

Join = Callable[[Any, TuningSource | None], Callable[[], None]]  # a camera and its tuning, to what closes it


def join_every_camera(join: Join) -> None:
    """Changes the class itself, so subclasses are heard of too."""
    open_, close = Picamera2.__init__, Picamera2.close
    opened: dict[int, tuple[TuningSource | None, Callable[[], None]]] = {}

    @wraps(open_)
    def open_and_join(picam2: Any, *args: Any, **kwargs: Any) -> None:
        open_(picam2, *args, **kwargs)
        tuning = signature(open_).bind(picam2, *args, **kwargs).arguments.get("tuning")
        if opened:  # libcamera read its tuning as the first of them opened
            tuning, _ = next(iter(opened.values()))
        opened[id(picam2)] = tuning, join(picam2, tuning)

    @wraps(close)
    def leave_and_close(picam2: Any) -> None:
        if joined := opened.pop(id(picam2), None):
            joined[1]()
        close(picam2)

    Picamera2.__init__, Picamera2.close = open_and_join, leave_and_close
