"""Raw frames as DNGs, which carry the sensor's own calibration and its lens's shading."""

from __future__ import annotations

import io
import struct
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from firmware_bridge.colour import Floats, Gains
from firmware_bridge.files.dng import ILLUMINANT_K, PRIVATE, PRIVATE_MARK, read_tags
from firmware_bridge.files.exif import SOFTWARE, Exposure, balance_in_words
from firmware_bridge.files.gain_maps import gain_grid, gain_opcodes
from firmware_bridge.frames.raw import RawFrame
from firmware_bridge.sensor import Sensor
from firmware_bridge.sensor.calibration import SRGB_TO_D50

Tag = tuple[int, str, int, Any]  # its number, then its type, count and value as tifffile takes them

_LIGHTS = (17, 21)  # a household bulb and D65, as EXIF numbers them
_SAME = 0.03  # of a matrix's terms, or of the shading's colour: under a degree


def dng_bytes(frame: RawFrame, sensor: Sensor, gains: Gains | None, exposure: Exposure) -> bytes:
    """The pixels are not compressed, so that an estimate can read them in place."""
    import tifffile

    layout, (width, height) = frame.layout, frame.size
    scale, blacks = 2 ** (16 - layout.bits), np.empty(4)
    blacks[list(layout.sites)] = frame.black_levels or sensor.black_levels
    temperature_k = sensor.temperature_and_tint(gains.illuminant)[0] if gains else None
    private = PRIVATE_MARK + PRIVATE.pack(*frame.sensor_area, frame.hflip, frame.vflip)
    tags: list[Tag] = [
        *exposure_tags(exposure),
        (274, "H", 1, 1),  # Orientation
        (33421, "H", 2, (2, 2)),  # CFARepeatPatternDim, and CFAPattern
        (33422, "B", 4, ["RGB".index(colour) for colour in layout.order]),
        (50706, "B", 4, (1, 4, 0, 0)),  # DNGVersion, and DNGBackwardVersion
        (50707, "B", 4, (1, 1, 0, 0)),
        (50708, "s", 0, f"{exposure.make} {exposure.model}".encode()),  # UniqueCameraModel
        (50713, "H", 2, (2, 2)),  # BlackLevelRepeatDim, BlackLevel and WhiteLevel
        (50714, "H", 4, [round(level / scale) for level in blacks]),
        (50717, "H", 1, int(frame.white / scale)),
        (50740, "B", len(private), private),  # DNGPrivateData
        *colour_tags(sensor),
    ]
    if gains:
        tags.append(_fractions(50728, (1 / gains.red, 1, 1 / gains.blue), "2I"))  # AsShotNeutral
    if (shading := frame.shading(sensor, frame.temperature_k or temperature_k)).size > 3:
        opcodes = gain_opcodes(shading, (height, width), layout.order)
        tags.append((51009, 7, len(opcodes), opcodes))  # type: ignore[arg-type]
    data = io.BytesIO()
    tifffile.imwrite(
        data,
        frame.unpacked(),
        photometric="cfa",
        byteorder="<",
        rowsperstrip=height,
        subfiletype=0,
        description=balance_in_words(gains, temperature_k) or None,
        software=f"{SOFTWARE} ({sensor.platform})" if sensor.platform else SOFTWARE,
        metadata=None,
        extratags=[(*tag, True) for tag in tags],
    )
    return data.getvalue()


def exposure_tags(exposure: Exposure) -> list[Tag]:
    """For a TIFF's main directory, as TIFF/EP has them. tifffile writes Software itself."""
    main, details = exposure.tags()
    return [_tag(code, value) for code, value in (main | details).items() if value != SOFTWARE]


def colour_tags(sensor: Sensor) -> list[Tag]:
    """CalibrationIlluminant, ColorMatrix and ForwardMatrix, under two lights. They don't vary from shot to shot."""
    tags: list[Tag] = []
    for n, light in enumerate(_LIGHTS):
        tags += [
            (50778 + n, "H", 1, light),
            _fractions(50721 + n, _colour_matrix(sensor, ILLUMINANT_K[light])),
            _fractions(50964 + n, SRGB_TO_D50 @ sensor.to_srgb(ILLUMINANT_K[light])),
        ]
    return tags


def had_another_tuning(path: Path, frame: RawFrame, sensor: Sensor) -> bool:
    """Whether this is a DNG of ours, whose matrices or shading are not those of `sensor`."""
    if path.suffix.lower() != ".dng" or (tags := read_tags(path)).framing is None or sensor.tuning is None:
        return False
    if any(abs(own - _colour_matrix(sensor, kelvin)).max() > _SAME for kelvin, own in tags.calibrations):
        return True
    with suppress(ValueError, struct.error):  # a damaged map, which we don't apply anyway
        if (own := gain_grid(*tags.opcodes, frame.size[::-1], frame.layout.order)) is not None:
            kelvins = 1e6 / np.linspace(
                100, 450, 15
            )  # the file does not say which of its tables the ISP took
            ratios = (np.log(own / frame.shading(sensor, kelvin))[8:-8:8, 8:-8:8] for kelvin in kelvins)
            return all(
                np.ptp(ratio[..., ::2] - ratio[..., 1:2], axis=(0, 1)).max() > _SAME for ratio in ratios
            )
    return False


def _colour_matrix(sensor: Sensor, temperature_k: float) -> Floats:
    matrix = sensor.colour_matrix(temperature_k)
    return np.asarray(matrix / (matrix @ SRGB_TO_D50.sum(axis=1)).max())


def _fractions(code: int, values: ArrayLike, kind: str = "2i") -> Tag:
    return code, kind, np.size(values), [part for v in np.ravel(values) for part in (round(v * 10**6), 10**6)]


def _tag(code: int, value: Any) -> Tag:
    if isinstance(value, str):
        return code, "s", 0, value.encode()
    return (
        (code, "H", 1, value)
        if isinstance(value, int)
        else (code, "2I", 1, (value.numerator, value.denominator))
    )
