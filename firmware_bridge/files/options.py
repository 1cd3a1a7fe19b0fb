"""What a user can say of files that don't describe themselves."""

from __future__ import annotations

from dataclasses import dataclass

from firmware_bridge.errors import InputError
from firmware_bridge.sensor import Sensor


@dataclass(frozen=True)
class ReadOptions:
    """Levels are in the file's own units."""

    sensor: Sensor | str | None = None
    black_level: float | None = None
    white_level: float | None = None
    format: str | None = None  # this and the next two describe a mosaic
    size: tuple[int, int] | None = None
    stride: int | None = None
    platform: str | None = None  # the ISP that the gains are for: "pisp" or "vc4"
    module: str | None = None  # the camera's name, for its modes, when `sensor` is a tuning of one's own

    def __post_init__(self) -> None:
        tuned_for = self.sensor.platform if isinstance(self.sensor, Sensor) else None
        if self.platform and tuned_for and self.platform != tuned_for:
            raise InputError(f"the tuning is for {tuned_for}, not {self.platform}: leave out --platform")
        if not (
            0 <= (self.black_level or 0) < 1e30 and (self.white_level is None or 0 < self.white_level < 1e30)
        ):
            raise InputError("a black level must be 0 or more, and a white level above 0: correct them")
        if self.stride is not None and self.stride <= 0:
            raise InputError(f"a stride is a number of bytes above zero, not {self.stride}")
