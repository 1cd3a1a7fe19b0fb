import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from firmware_bridge.errors import InputError
from firmware_bridge.frames.formats import parse_format
from firmware_bridge.frames.raw import RawFrame
from firmware_bridge.region import Region
from firmware_bridge.sensor import Sensor
from tests.raw_reference import FORMATS, decode


def random_frame(random, name, width, height, padding=0, **details):
    buffer = random.integers(
        256, size=(height, parse_format(name).row_bytes(width) + padding), dtype=np.uint8
    )
    return RawFrame(buffer, name, (width, height), **details)


@pytest.mark.parametrize("name", FORMATS)
def test_unpack_equals_plain_numpy_at_any_size_and_stride(name):
    random = np.random.default_rng(len(name))
    for width in (8, 4104, *random.integers(8, 200, 8)):
        frame = random_frame(random, name, int(width), int(random.integers(2, 12)), int(random.integers(9)))
        np.testing.assert_array_equal(frame.unpacked(), decode(frame))


@pytest.mark.parametrize("name", FORMATS)
def test_gathered_rows_give_the_sample_after_the_buffer_is_reused(name):
    random, sensor = np.random.default_rng(len(name)), Sensor.named("imx708")
    for _ in range(12):
        width, height = map(int, random.integers((8, 2), (1400, 500)))
        frame = random_frame(random, name, width, height, int(random.integers(9)))
        frame.buffer[:] >>= 1
        area = Region(*random.uniform(0, 0.5, 2), *random.uniform(0.1, 0.7, 2) ** 2)
        expected, later = frame.sample(sensor, area), frame.gather(sensor, area)
        frame.buffer[:] = 0
        np.testing.assert_array_equal(later().cells, expected.cells)
        assert later()[1:] == expected[1:]


def test_comp1_known_blocks():
    buffer = np.frombuffer(bytes.fromhex("00020281 9101fa7c 42064121 47238a46"), np.uint8).reshape(2, 8)
    assert RawFrame(buffer, "RGGB_PISP_COMP1", (8, 2)).unpacked().tolist() == [
        [4096, 8320, 4096, 8448, 4096, 8448, 4096, 8320],
        [55296, 2304, 53248, 50176, 55296, 15616, 49152, 11264],
    ]


@pytest.mark.parametrize(
    ("buffer", "name", "details", "cause"),
    [
        (np.zeros((4, 19), np.uint8), "SRGGB10_CSI2P", {}, "too short"),
        (np.zeros((3, 20), np.uint8), "SRGGB10_CSI2P", {}, "too short"),
        (np.zeros((4, 16), np.uint16), "SRGGB10", {}, "uint8"),
        (np.zeros(80, np.uint8), "SRGGB8", {}, "shape"),
        (np.zeros((4, 32), np.uint8), "YUV420", {}, "unknown raw format"),
        (np.zeros((4, 32), np.uint8), "SRGGB8_CSI2P", {}, "unknown raw format"),
        (np.zeros((4, 32), np.uint8), "MONO_PISP_COMP1", {}, "mono"),
        (np.zeros((4, 32), np.uint8), "SRGGB8", {"black_levels": (1, 2)}, "four numbers"),
        (np.zeros((4, 32), np.uint8), "SRGGB8", {"black_levels": (np.nan,) * 4}, "four numbers"),
        (np.zeros((4, 32), np.uint8), "SRGGB8", {"crop": (0.5, 0, 0.6, 1)}, "not inside"),
        (np.zeros((4, 32), np.uint8), "SRGGB8", {"crop": (0, 0, np.nan, 1)}, "not inside"),
    ],
)
def test_a_frame_that_does_not_add_up_is_refused(buffer, name, details, cause):
    with pytest.raises(InputError, match=cause):
        RawFrame(buffer, name, (16, 4), **details)


def read_frames_between_guard_pages():
    """Each buffer ends at an unreadable page, and then starts at one: a stray read kills the process."""
    import ctypes
    import mmap

    from awb.estimation.thumbnail import make_thumbnail

    page, inner = mmap.PAGESIZE, 1 << 20
    memory = np.frombuffer(mmap.mmap(-1, inner + 2 * page), np.uint8)
    for start in (0, page + inner):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + start), page, 0) == 0
    random, sensor = np.random.default_rng(0), Sensor.named("imx219")
    for _ in range(1500):
        name = random.choice(FORMATS)
        width, height = (int(2 ** random.uniform(low, high)) for low, high in ((3, 11), (1, 7.9)))
        stride = parse_format(name).row_bytes(width) + random.choice([0, 0, 1, 7])
        size = random.choice([1e-9, 1.0, *random.random(2)], 2)
        corner = (1 - size) * random.choice([0.0, 1.0, random.random()], 2)
        for start in (page, page + inner - height * stride):
            buffer = memory[start : start + height * stride].reshape(height, stride)
            frame = RawFrame(buffer, name, (width, height), crop=(*corner, *size))
            assert make_thumbnail(frame, sensor).size > 0
            assert frame.unpacked().sum() >= 0


@pytest.mark.skipif(sys.platform == "win32", reason="needs mprotect")
def test_no_size_stride_or_crop_reads_outside_the_buffer():
    code = f"import runpy; runpy.run_path({__file__!r})['read_frames_between_guard_pages']()"
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[3])}
    assert subprocess.run([sys.executable, "-c", code], env=environment).returncode == 0
