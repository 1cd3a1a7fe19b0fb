import numpy as np
import pytest

from awb.estimation.thumbnail import make_thumbnail
from firmware_bridge.colour import angle_deg
from firmware_bridge.frames.encoding import encode_rgb, pack
from firmware_bridge.frames.formats import parse_format
from firmware_bridge.frames.raw import RawFrame
from firmware_bridge.sensor import Sensor
from tests.libcamera_stand_in import plug_in
from tests.libcamera_stand_in.fixtures import require_picamera2

LOSSLESS = ["SRGGB8", "SGRBG10", "SGBRG10_CSI2P", "SBGGR12", "SRGGB12_CSI2P", "SBGGR16"]
COMP1 = "RGGB_PISP_COMP1"


def picamera2_decodes(buffer):
    require_picamera2()
    return plug_in("pisp").request.Helpers(None).decompress(buffer).view(np.uint16)


@pytest.mark.parametrize("name", LOSSLESS)
@pytest.mark.parametrize(("width", "multiple"), [(8, 1), (26, 1), (2028, 64)])
def test_lossless_formats_round_trip(name, width, multiple):
    pixels = np.random.default_rng(width).integers(
        2 ** parse_format(name).bits, size=(6, width), dtype=np.uint16
    )
    buffer = pack(pixels, name, multiple)
    assert buffer.shape[1] % multiple == 0
    assert np.array_equal(RawFrame(buffer, name, (width, 6)).unpacked(), pixels)


def test_csi2_bytes_are_laid_out_as_the_standard_says():
    pixels = np.array([[0x3FF, 0x001, 0x202, 0x100] * 2], np.uint16)
    assert pack(pixels, "SRGGB10_CSI2P")[0, :5].tolist() == [0xFF, 0x00, 0x80, 0x40, 0b00_10_01_11]
    assert pack(np.array([[0xABC, 0x123] * 4], np.uint16), "SRGGB12_CSI2P")[0, :3].tolist() == [
        0xAB,
        0x12,
        0x3C,
    ]


def test_our_comp1_decoder_equals_picamera2s_on_random_bytes():
    buffer = np.random.default_rng(0).integers(256, size=(512, 2048), dtype=np.uint8)
    assert np.array_equal(RawFrame(buffer, COMP1, (2048, 512)).unpacked(), picamera2_decodes(buffer))


@pytest.mark.parametrize(("spread", "worst"), [(100, 64), (3000, 256), (30000, 256)])
def test_picamera2_decodes_our_comp1_closely_and_without_bias(spread, worst):
    random = np.random.default_rng(spread)
    levels = np.linspace(2048, 65535, 256)[:, None] + random.normal(0, spread, (256, 512))
    pixels = levels.clip(2048, 65535).astype(np.uint16) & 0xFFC0
    errors = picamera2_decodes(pack(pixels, COMP1)).astype(int) - pixels
    assert abs(errors).max() <= worst
    assert abs(errors[pixels < 65000].mean()) < 8


@pytest.mark.parametrize("name", [*LOSSLESS, COMP1])
def test_an_encoded_colour_comes_back(name):
    frame = encode_rgb(np.full((32, 64, 3), (0.3, 0.6, 0.2)), name, stride_multiple=64)
    assert angle_deg(make_thumbnail(frame, Sensor.uncalibrated()), (0.3, 0.6, 0.2)).max() < 0.2
