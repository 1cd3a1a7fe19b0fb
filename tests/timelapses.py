"""Series with known flicker, and measures of what is left of it."""

import shutil
import subprocess
from datetime import datetime, timedelta

import numpy as np
import pytest
import tifffile
from PIL import Image

from firmware_bridge.colour import SRGB8_TO_LINEAR, Gains, angle_deg
from firmware_bridge.files.dng_writing import dng_bytes
from firmware_bridge.files.exif import Exposure
from firmware_bridge.frames.rendering import to_srgb8
from firmware_bridge.sensor.calibration import XYZ_TO_SRGB
from firmware_bridge.simulator.imager import Imager, Mode
from tests.photographs import SENSOR
from tests.raw_reference import write_dng

NOON = datetime(2026, 6, 1, 12)
STILL_PART = np.s_[:, -24:]  # where `with_subject` never goes


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def with_subject(image, n, other, share=0.5):
    """Something dark and coloured crosses the picture in eight shots, and then again."""
    image, width = image.copy(), image.shape[1] - 32
    start = round((n % 12 / 8 * (1 + share) - share) * width)
    part = np.s_[:, min(max(start, 0), width) : min(max(start + round(share * width), 0), width)]
    image[part] = np.roll(other, start, axis=1)[part] * (0.6, 0.35, 0.2)
    return image


def write_raws(folder, images, stops, **tags):
    folder.mkdir(exist_ok=True)
    random = np.random.default_rng(1)
    for n, (image, level) in enumerate(zip(images, stops, strict=True)):
        lit = image * 2.0**level
        write_dng(folder / f"{n:04d}.dng", lit + random.normal(0, 0.006, lit.shape) * np.sqrt(lit), **tags)
    return folder


def write_jpegs(folder, images, light, jumps):
    """As a Pi's ISP makes them, with its matrix and tone curve. `jumps` are (shots, 3) stops."""
    folder.mkdir(exist_ok=True)
    for n, (image, (red, green, blue)) in enumerate(zip(images, np.exp2(jumps), strict=True)):
        gains = Gains(light.gains.red * red / green, light.gains.blue * blue / green)
        pixels = to_srgb8(image, gains, SENSOR.to_srgb(), green, SENSOR.tuning.contrast)
        Image.fromarray(pixels).save(folder / f"{n:04d}.jpg", quality=90)
    return folder


def write_our_dng(path, view, sensor=SENSOR, gains=None, n=0):
    frame = Imager(sensor, noise=0).expose(view, Mode((512, 384), "SBGGR16"))
    exposure = Exposure(NOON + timedelta(minutes=n), 0.02, 200, None, "Raspberry Pi", sensor.name)
    path.write_bytes(dng_bytes(frame, sensor, gains or view.light.gains, exposure))
    return path


def write_picamera2_dng(path, view, sensor, gains):
    """With no shading, and a matrix that follows the gains that were in force."""
    frame = Imager(sensor, noise=0).expose(view, Mode((512, 384), "SBGGR16"))
    values = (frame.unpacked() - sensor.black_level) / (65535 - sensor.black_level)
    ccm = sensor.to_srgb(sensor.temperature_and_tint(gains.illuminant)[0])
    matrix = np.linalg.inv(ccm * (gains.red, 1, gains.blue)) @ XYZ_TO_SRGB
    neutral = (50728, "2I", 3, (10000, round(gains.red * 10000), 1, 1, 10000, round(gains.blue * 10000)))
    tags = {"make": "RaspberryPi", "model": sensor.name, "matrix": matrix, "bits": 16, "extra": [neutral]}
    return write_dng(path, np.dstack([values] * 3), order="BGGR", **tags)


def levels(folder, part=STILL_PART):
    """(shots, 3) stops, of linear R, G and B."""
    pictures = (np.asarray(Image.open(path))[part] for path in sorted(folder.glob("*.jpg")))
    return np.log2([SRGB8_TO_LINEAR[pixels].mean(axis=(0, 1)) for pixels in pictures])


def rms_step(stops):
    return float(np.sqrt(np.mean(np.diff(stops, axis=0) ** 2)))


def colours(stops):
    return stops[:, ::2] - stops[:, 1:2]


def developed(editor, path):
    """Linear sRGB, as the real editor makes it from the file and its sidecar."""
    out = path.with_name("developed.tif")
    out.unlink(missing_ok=True)
    commands = {
        "rawtherapee": ["rawtherapee-cli", "-q", "-o", out, "-S", "-t", "-b8", "-c", path],
        "darktable": [
            *("darktable-cli", path, f"{path}.xmp", out, "--core", "--configdir", path.parent / ".darktable"),
            *("--cachedir", path.parent / ".darktable", "--conf", "plugins/imageio/format/tiff/bpp=8"),
            *("--conf", "plugins/imageio/format/tiff/compress=0", "--disable-opencl"),
        ],
    }
    subprocess.run(commands[editor], check=True, capture_output=True)
    pixels = tifffile.imread(out)
    out.unlink()
    return SRGB8_TO_LINEAR[pixels]


def cast_deg(linear, region):
    return float(angle_deg(linear[region.slices(*linear.shape[:2])].mean(axis=(0, 1)), np.ones(3)))
