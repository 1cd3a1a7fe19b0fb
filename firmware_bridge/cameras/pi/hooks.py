"""A way into a Picamera2 that belongs to someone else.

picamera2 has one slot for each callback, and says nothing when controls are set or thrown away. So
the object is given a subclass of its own class, which tells a guest of these events. The slots
stay the application's.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, Protocol

Callback = Callable[[Any], None]

# What we rely on beyond picamera2's documented interface.
PARTS: dict[str, type] = dict.fromkeys(("configure_", "start_", "_preview", "configure_count"), object)


class Guest(Protocol):
    def chained(self, callback: Callback | None) -> Callback | None:
        """What picamera2 should call for each frame, given the application's `pre_callback`."""

    def controls_set(self) -> None:
        """The application has just called `set_controls`."""

    def controls_taken(self, controls: Any) -> None:
        """These pending controls were just sent, or thrown away."""

    def configuring(self) -> AbstractContextManager[None]:
        """Surrounds a change of configuration, which replaces the pending controls with its own."""

    def starting(self) -> None:
        """The pending controls are about to apply to the very first frame."""

    def started(self) -> None:
        """The application's `start()` is about to return, and frames are being handled on another thread."""


def guest_of(picam2: Any) -> Guest | None:
    guest: Guest | None = vars(picam2).get("_awb_guest")
    return guest


def admit(picam2: Any, guest: Guest) -> None:
    """`guest` takes the place of any earlier one."""
    hooked = guest_of(picam2) is not None
    picam2._awb_guest = guest
    if not hooked:
        picam2.__class__ = _with_hooks(picam2.__class__)


@cache
def _with_hooks(base: Any) -> type:
    class Picamera2(base):  # type: ignore[misc]
        @property
        def pre_callback(self) -> Any:
            return self._awb_guest.chained(self.__dict__["pre_callback"])

        @pre_callback.setter
        def pre_callback(self, callback: Callback | None) -> None:
            self.__dict__["pre_callback"] = callback

        @property
        def controls(self) -> Any:
            return self.__dict__["controls"]

        @controls.setter
        def controls(self, controls: Any) -> None:
            taken, self.__dict__["controls"] = self.__dict__["controls"], controls
            self._awb_guest.controls_taken(taken)

        def set_controls(self, controls: Any) -> None:
            super().set_controls(controls)
            self._awb_guest.controls_set()

        def configure_(self, *args: Any, **kwargs: Any) -> None:
            with self._awb_guest.configuring():
                super().configure_(*args, **kwargs)

        def start_(self) -> None:
            if not self.started:
                self._awb_guest.starting()
            super().start_()

        def start(self, *args: Any, **kwargs: Any) -> None:
            super().start(*args, **kwargs)
            if self._preview is not None:  # or else frames wait for an event loop of the application's own
                self._awb_guest.started()

    Picamera2.__name__ = Picamera2.__qualname__ = base.__name__
    return Picamera2
