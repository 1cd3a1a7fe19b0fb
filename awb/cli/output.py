"""Results, for people and for other programs."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING

from firmware_bridge.errors import AwbError
from firmware_bridge.support.command import describe

if TYPE_CHECKING:
    from awb.estimation.estimate import Estimate


def print_json(result: Mapping[str, object]) -> None:
    print(json.dumps(result, allow_nan=False), flush=True)


def print_error(message: str) -> None:
    print(f"awb: {message}", file=sys.stderr)


def print_failure(outcome: str, error: Exception) -> None:
    """For commands that carry on whatever goes wrong with the white balance."""
    cause = describe(error) if isinstance(error, AwbError | OSError) else f"{error!r}; run awb doctor"
    print_error(f"{outcome} the camera's own white balance, because ours failed: {cause}")


def light_in_words(temperature_k: float | None, tint: float | None) -> str:
    return (
        "no kelvin without a calibrated sensor"
        if temperature_k is None
        else f"{temperature_k:.0f} K, tint {tint:+z.4f}"
    )


def estimate_in_words(estimate: Estimate) -> str:
    light = light_in_words(estimate.temperature_k, estimate.tint)
    words = f"gains {estimate.gains.in_words()}; {light}; confidence {estimate.confidence:.2f}"
    return f"{words}; {estimate.other_light_note}" if estimate.other_light else words
