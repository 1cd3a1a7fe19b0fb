import json
import subprocess

import numpy as np
import pytest
import rawpy

from firmware_bridge.colour import Gains
from firmware_bridge.files.dng import read_tags
from firmware_bridge.files.dng_writing import dng_bytes
from firmware_bridge.files.exif import Exposure, exif_bytes, read_exposure
from firmware_bridge.files.gain_maps import gain_grid
from firmware_bridge.files.images import read_image
from firmware_bridge.frames.rendering import encode_picture
from firmware_bridge.simulator.imager import Imager, Mode
from tests.photographs import SENSOR, view
from tests.raw_reference import decode
from tests.timelapses import NOON, needs

GAINS = Gains(2.1, 1.6)
EXPOSURE = Exposure(NOON.replace(microsecond=250_000).astimezone(), 30.5, 800, None, "Raspberry Pi", "imx708")


def written(path, name="SBGGR10_CSI2P"):
    frame = Imager(SENSOR).expose(view(), Mode((200, 150), name))
    path.write_bytes(dng_bytes(frame, SENSOR, GAINS, EXPOSURE))
    return frame


@pytest.mark.parametrize("name", ["SBGGR10_CSI2P", "SGRBG12", "RGGB_PISP_COMP1"])
def test_libraw_and_we_read_back_what_was_written(tmp_path, name):
    frame = written(path := tmp_path / "a.dng", name)
    scale = 2 ** (16 - frame.layout.bits)
    with rawpy.imread(str(path)) as raw:
        assert (raw.raw_image_visible == decode(frame)).all()
        assert "".join("RGBG"[colour] for colour in raw.raw_pattern.flat) == frame.layout.order
        assert (raw.black_level_per_channel, raw.white_level) == ([4096 // scale] * 4, frame.white // scale)
        assert raw.camera_whitebalance[:3] == pytest.approx((GAINS.red, 1, GAINS.blue), rel=1e-4)
    file = read_image(path)
    assert (file.sensor.name, file.sensor.platform, file.notes) == ("imx708", SENSOR.platform, ())
    assert (read_exposure(path), file.as_shot) == (EXPOSURE, pytest.approx(GAINS, rel=1e-4))
    shading = frame.shading(SENSOR, frame.temperature_k or SENSOR.temperature_and_tint(GAINS.illuminant)[0])
    assert (
        abs(np.log(gain_grid(*read_tags(path).opcodes, (150, 200), frame.layout.order) / shading)).mean()
        < 0.01
    )


@needs("exiftool")
def test_exiftool_reads_our_dng_and_jpeg(tmp_path):
    written(tmp_path / "a.dng")
    exif = exif_bytes(EXPOSURE, GAINS, 5000)
    (tmp_path / "b.jpg").write_bytes(encode_picture(np.zeros((8, 8, 3), np.uint8), ".jpg", exif=exif))
    files = json.loads(subprocess.check_output(["exiftool", "-json", "-n", *sorted(tmp_path.iterdir())]))
    for tags in files:
        wanted = {
            "Model": "imx708",
            "ExposureTime": 30.5,
            "ISO": 800,
            "DateTimeOriginal": "2026:06:01 12:00:00",
        }
        assert ({key: tags[key] for key in wanted}, tags.get("Warning")) == (wanted, None)
        assert tags["ImageDescription"].startswith("ColourGains=2.1000,1.6000 ColourTemperature=")
    assert [float(n) for n in files[0]["AsShotNeutral"].split()] == pytest.approx(
        (1 / 2.1, 1, 1 / 1.6), rel=1e-4
    )
