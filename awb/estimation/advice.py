"""A word on gains that seldom do what people expect."""

from firmware_bridge.colour import Gains
from firmware_bridge.sensor import Sensor

_NEAR = 0.03  # of 1: no sensor with an infrared filter needs such gains


def on_chosen(gains: Gains, sensor: Sensor) -> str:
    """For gains that the user set; or nothing."""
    if sensor.white and _is_unity(gains):
        return (
            "gains of 1, 1 leave the sensor's own green cast in the picture: "
            f"for daylight use {sensor.white.gains.in_words()}, or lock the gains that are found"
        )
    return _on_low(gains, sensor)


def on_estimated(gains: Gains, sensor: Sensor) -> str:
    """For gains that a file gave; or nothing."""
    if _is_unity(gains) and (sensor.white or not sensor.tuning):
        return (
            "gains of about 1, 1 suggest a picture that is already balanced, or one lit by infrared: "
            "for a camera's gains, use its raw file"
        )
    return _on_low(gains, sensor)


def _is_unity(gains: Gains) -> bool:
    return all(abs(gain - 1) < _NEAR for gain in gains)


def _on_low(gains: Gains, sensor: Sensor) -> str:
    if sensor.tuning and min(gains) < 1 - _NEAR:
        return (
            "a gain under 1 makes a Pi brighten every channel instead, so highlights clip sooner: "
            "lower the exposure if they do"
        )
    return ""
