from dataclasses import replace

import numpy as np
import pytest

from awb.estimation.area import Metering
from awb.estimation.estimator import Estimator
from awb.estimation.metering import Meter
from awb.estimation.thumbnail import make_thumbnail, sample
from firmware_bridge.colour import angle_deg
from firmware_bridge.errors import InputError
from firmware_bridge.frames.encoding import encode_rgb, pack
from firmware_bridge.frames.formats import parse_format
from firmware_bridge.frames.raw import RawFrame
from firmware_bridge.region import Region
from firmware_bridge.sensor import Sensor
from firmware_bridge.simulator.imager import Imager, Mode
from tests.photographs import enlarged, view
from tests.raw_reference import FORMATS, decode

PLAIN = Sensor.uncalibrated()


def patch_colour(image, sensor, patch):
    return Meter(Estimator(sensor), Metering(grey=patch)).measure(image).illuminant


@pytest.mark.parametrize("name", FORMATS)
def test_raw_cells_equal_plain_numpy(name):
    """At 512×384 a cell's samples are all of its 8×8 pixels."""
    layout, random = parse_format(name), np.random.default_rng(1)
    pixels = (random.uniform(0.05, 0.982, (384, 512)) * 2**layout.bits).astype(np.uint16)
    black = np.array([4000, 4100, 4200, 4300])
    frame = RawFrame(pack(pixels, name, 64), name, (512, 384), tuple(black))

    decoded = decode(frame) * 2.0 ** (16 - layout.bits)
    red = layout.order.index("R")
    sites = [decoded[(red ^ n) // 2 :: 2, (red ^ n) % 2 :: 2].reshape(48, 4, 64, 4) for n in range(4)]
    r, gr, gb, b = (
        (site.mean((1, 3)) - level) / (frame.white - 4000) for site, level in zip(sites, black, strict=True)
    )
    expected = np.stack([r, (gr + gb) / 2, b], axis=-1)
    step = 2 ** (16 - layout.bits)
    clipped = np.max(sites, axis=(0, 2, 4)) >= 0.98 * frame.white // step * step
    expected[clipped] = 0

    cells, share, *_ = sample(frame, PLAIN)
    np.testing.assert_allclose(cells, expected, atol=1e-6)
    assert 0 < share == clipped.mean() < 1


@pytest.mark.parametrize("size", [(4608, 2592), (1456, 1088), (640, 480), (200, 100)])
def test_only_the_visible_crop_is_sampled(size):
    crop = Region(0.31, 0.22, 0.4, 0.5)
    rgb = np.full((size[1], size[0], 3), 0.9, np.float32)
    rgb[crop.slices(*rgb.shape[:2])] = 0.1, 0.2, 0.3
    cells = make_thumbnail(replace(encode_rgb(rgb, "SGRBG12_CSI2P"), crop=crop), PLAIN)
    assert abs(cells - (0.1, 0.2, 0.3)).max() < 0.001


@pytest.mark.parametrize(
    "geometry", [{}, {"hflip": True, "vflip": True}, {"sensor_area": Region(0.2, 0.3, 0.6, 0.4)}]
)
def test_shading_is_undone(geometry):
    sensor = Sensor.named("imx219")
    blank = view(3000.0, "blank", sensor=sensor)
    frame = Imager(sensor, noise=0).expose(blank, Mode(format="SRGGB12", **geometry))
    assert angle_deg(make_thumbnail(frame, sensor), blank.light).max() < 0.5
    assert angle_deg(make_thumbnail(frame, PLAIN), blank.light).max() > 2


def test_shadows_that_comp1_cannot_hold_are_masked():
    rgb = np.tile([0.1, 0.2, 0.1], (384, 512, 1))
    rgb[:192] /= 20
    cells = make_thumbnail(encode_rgb(rgb, "GBRG_PISP_COMP1", black_level=1024), PLAIN)
    assert not cells[:24].any()
    assert angle_deg(cells[24:], (1, 2, 1)).max() < 0.2


def test_shading_never_lifts_a_good_cell_to_white():
    cells = make_thumbnail(encode_rgb(np.full((384, 512, 3), 0.95), "SRGGB10"), Sensor.named("imx219"))
    assert 0 < cells.min() <= cells.max() < 1


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("factor", [1, 3, 10])
def test_arrays_lose_clipped_and_non_finite_cells(dtype, factor):
    image = np.random.default_rng(0).uniform(0.1, 0.9, (48, 64, 3)).astype(dtype)
    expected = image.astype(np.float32)
    image[0, :5, 1] = np.nan, np.inf, -np.inf, 1.0, 7.0
    image[1, 0] = 0
    expected[0, :5] = expected[1, 0] = 0
    cells, clipped, *_ = sample(enlarged(image, factor), PLAIN)
    np.testing.assert_allclose(cells, expected, rtol=1e-5)
    assert clipped == 2 / (48 * 64)


@pytest.mark.parametrize("shape", [(1, 1), (1, 5000), (5000, 1), (65, 65), (900, 300)])
def test_arrays_of_any_shape_fit_in_a_thumbnail(shape):
    cells = make_thumbnail(np.full((*shape, 3), 0.5)[::-1], PLAIN)
    assert cells.size <= 3 * 4096
    assert (cells == 0.5).all()


@pytest.mark.parametrize(
    "image", [np.ones((4, 4)), np.ones((4, 4, 4)), np.ones((0, 4, 3)), np.ones((4, 4, 3), "u1"), "a.dng"]
)
def test_what_is_not_an_image_is_refused(image):
    with pytest.raises(InputError, match="an image must be"):
        make_thumbnail(image, PLAIN)


@pytest.mark.parametrize(("left", "width"), [(0, 10), (2, 10), (6, 4), (2, 16), (6, 30)])
def test_a_patch_smaller_than_a_cell_is_measured_from_its_own_pixels(left, width):
    rgb = np.full((960, 1280, 3), 0.8)
    rgb[480:490, 320 + left : 320 + left + width] = 0.2, 0.4, 0.1
    frame = replace(encode_rgb(rgb, "SBGGR10_CSI2P"), crop=Region(0.25, 0.5, 0.5, 0.5))
    assert (
        angle_deg(patch_colour(frame, PLAIN, Region(left / 640, 0, width / 640, 10 / 480)), (2, 4, 1)) < 0.1
    )


@pytest.mark.parametrize(
    ("rgb", "cause"), [((0.5, 1, 0.5), "clipped"), ((0.002,) * 3, "too dark"), ((0.5, 0.5, 0), "blue")]
)
def test_a_clipped_or_dark_patch_is_refused(rgb, cause):
    image = np.tile(np.array(rgb, float), (64, 64, 1))
    for picture in (image, encode_rgb(image, "SRGGB10")):
        with pytest.raises(InputError, match=cause):
            patch_colour(picture, PLAIN, Region(0.2, 0.2, 0.5, 0.5))
