"""The files that a camera's pictures become, through the real picamera2."""

import json
import tracemalloc

import numpy as np
import pytest
import tifffile
from PIL import Image

from awb.cli import main
from firmware_bridge.cameras.interface import Picture
from firmware_bridge.cameras.stills import still_bytes
from firmware_bridge.files.exif import read_exposure
from firmware_bridge.files.images import read_image
from firmware_bridge.frames.rendering import render
from firmware_bridge.simulator.imager import Imager, Mode
from tests.libcamera_stand_in import fixtures
from tests.photographs import SENSOR, view

pi = fixtures.pi


def test_a_jpeg_and_its_dng_are_one_shot(pi, tmp_path, capsys):
    arguments = "--size", "640x360", "--raw", "--control", "ExposureTime=12500", "--json"
    assert main(["still", str(tmp_path / "a.jpg"), *arguments]) == 0
    gains, file = json.loads(capsys.readouterr().out)["gains"], read_image(tmp_path / "a.dng")
    assert (file.sensor.name, file.sensor.platform, file.notes) == ("imx708", pi.platform, ())
    assert file.as_shot == pytest.approx(gains, rel=1e-4)
    exposure = read_exposure(tmp_path / "a.jpg")
    assert (exposure, exposure.duration_s) == (read_exposure(tmp_path / "a.dng"), 0.0125)
    assert (exposure.make, exposure.iso >= 100, exposure.taken.year > 2024) == ("Raspberry Pi", True, True)
    jpeg = Image.open(tmp_path / "a.jpg")
    assert jpeg.getexif()[270].startswith(f"ColourGains={gains[0]:.4f},{gains[1]:.4f} ColourTemperature=")
    shown, developed = (
        np.mean(each, axis=(0, 1)) for each in (jpeg, render(file.image, file.sensor, file.as_shot, 1))
    )
    assert shown / shown[1] == pytest.approx(developed / developed[1], abs=0.03)


def test_a_tiff_has_16_real_bits_and_says_that_it_is_srgb(tmp_path):
    assert main(["still", str(tmp_path / "a.tiff"), "--camera", "sim", "--raw"]) == 0
    with tifffile.TiffFile(tmp_path / "a.tiff") as tiff:
        pixels, has_profile = tiff.asarray(), "InterColorProfile" in tiff.pages.first.tags
    assert (pixels.dtype, has_profile, len(np.unique(pixels)) > 10_000) == (np.uint16, True, True)
    file = read_image(tmp_path / "a.dng")
    assert abs(pixels / 257 - render(file.image, file.sensor, file.as_shot, 1)).max() < 2


@pytest.mark.parametrize(
    ("more", "names"), [(["--raw"], {".jpg", ".dng"}), (["--timelapse-format", "dng"], {".dng"})]
)
def test_a_timelapse_of_dngs_can_be_finished(tmp_path, more, names):
    shooting = "--camera", "sim", "--port", "0", "--duration", "2", "--interval-s", "0.3", "--timelapse"
    assert main(["run", *shooting, str(tmp_path), *more]) == 0
    pictures = sorted(tmp_path.glob("sim_0*"))
    assert ({path.suffix for path in pictures}, len(pictures) % len(names)) == (names, 0)
    assert all(read_exposure(path).taken for path in pictures)
    assert main(["estimate", str(tmp_path), "--smooth"]) == 0


def test_a_streamer_has_no_raw_frames(tmp_path, capsys):
    camera = "--camera", "http://127.0.0.1:1", "--streamer", "spyglass", "--sensor", "imx708"
    assert main(["still", str(tmp_path / "a.dng"), *camera]) == 1
    assert "no raw frames" in capsys.readouterr().err


def test_a_tiff_is_the_only_whole_copy_of_its_picture():
    frame = Imager(SENSOR).expose(view(), Mode((2048, 1536)))
    picture = Picture(np.zeros((0, 0, 3), np.uint8), view().light.gains, raw=frame)
    still_bytes(picture, SENSOR, ".tif")  # for its imports and kernels
    tracemalloc.start()
    try:
        size, (_, peak) = len(still_bytes(picture, SENSOR, ".tif")), tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 1.5 * size
