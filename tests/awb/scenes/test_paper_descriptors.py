import cv2
import numpy as np
import pytest
from scipy.fft import dctn

from awb.scenes.paper_descriptors import paper_descriptors
from firmware_bridge.errors import InputError


def assert_histograms_are_opencvs(pixels):
    rgb = cv2.calcHist([pixels], [0, 1, 2], None, [8, 8, 4], [0, 256] * 3)
    hsv_pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV)
    hsv = cv2.calcHist([hsv_pixels], [0, 1, 2], None, [16, 4, 4], [0, 180, 0, 256, 0, 256])
    ours = paper_descriptors(pixels)
    np.testing.assert_array_equal(np.rint(ours.rgb * rgb.sum()), rgb.ravel())
    np.testing.assert_array_equal(np.rint(ours.hsv * hsv.sum()), hsv.ravel())


def plain_layout(pixels):
    """MPEG-7's definition, step by step in floating point."""
    r, g, b = pixels.transpose(2, 0, 1) / 256
    luma = 0.299 * r + 0.587 * g + 0.114 * b
    planes = 16 + 219 * luma, 128 + 224 * 0.564 * (b - luma), 128 + 224 * 0.713 * (r - luma)
    y, x = np.indices(r.shape)
    block = (8 * y // r.shape[0] * 8 + 8 * x // r.shape[1]).ravel()
    levels = []
    for plane, kept in zip(planes, (6, 3, 3), strict=True):
        means = np.bincount(block, np.rint(plane).ravel()) // np.bincount(block)
        terms = np.ceil(dctn(means.reshape(8, 8), norm="ortho").round(6) - 0.5)
        dc, *ac = terms[[0, 0, 1, 2, 1, 0], [0, 1, 0, 0, 1, 2]][:kept]
        if kept == 6:
            levels.append(np.interp(dc // 8, [0, 64, 96, 160, 192, 256], [0, 16, 32, 96, 112, 128]) // 2)
            ac = np.trunc(np.divide(ac, 2))
        else:
            levels.append(
                np.interp(dc // 8, [64, 96, 112, 144, 160, 192], [0, 8, 16, 48, 56, 64]).clip(0, 63)
            )
        ac = np.clip(ac, -256, 239)
        levels += list(
            (np.sign(ac) * np.floor(np.interp(abs(ac), [0, 64, 128, 256], [0, 64, 96, 128])) + 132) // 8
        )
    return np.floor(levels)


def test_every_one_of_the_16_million_colours_falls_in_opencvs_bins():
    for red in range(256):
        assert_histograms_are_opencvs(
            np.dstack(np.broadcast_arrays(red, *np.mgrid[:256, :256])).astype(np.uint8)
        )


@pytest.mark.parametrize("size", [(1, 1), (1, 37), (7, 3), (9, 8), (33, 67)])
def test_every_pixel_is_counted_whatever_the_size(size):
    assert_histograms_are_opencvs(np.random.default_rng(0).integers(256, size=(*size, 3), dtype=np.uint8))


@pytest.mark.parametrize(
    ("left", "right", "levels"),
    [
        (128, 128, [30, 16, 16, 16, 16, 16, 32, 16, 16, 32, 16, 16]),
        ((255, 0, 0), (255, 0, 0), [12, 16, 16, 16, 16, 16, 6, 16, 16, 63, 16, 16]),
        (0, 255, [30, 0, 16, 16, 16, 16, 32, 16, 16, 32, 16, 16]),
    ],
)
@pytest.mark.parametrize("size", [(1, 2), (256, 384)])
def test_layout_matches_the_mpeg7_reference_software(left, right, levels, size):
    pixels = np.empty((*size, 3), np.uint8)
    pixels[:, : size[1] // 2], pixels[:, size[1] // 2 :] = left, right
    assert paper_descriptors(pixels).layout.tolist() == levels


def test_layout_matches_a_plain_implementation():
    rng = np.random.default_rng(1)
    differences = []
    for _ in range(200):
        coarse = rng.integers(256, size=(*rng.integers(1, 5, 2), 3), dtype=np.uint8)
        pixels = cv2.resize(coarse, rng.integers(8, 90, 2).tolist())
        differences.append(paper_descriptors(pixels).layout - plain_layout(pixels))
    assert np.abs(differences).max() <= 1
    assert np.count_nonzero(differences) <= 2  # a pixel within rounding of a half


def test_a_view_of_an_array_is_described_like_its_copy():
    pixels = np.random.default_rng(2).integers(256, size=(40, 50, 3), dtype=np.uint8)[::2, ::-1, ::-1]
    np.testing.assert_equal(paper_descriptors(pixels), paper_descriptors(pixels.copy()))


@pytest.mark.parametrize(
    "pixels", [np.zeros((9, 9, 3)), *(np.zeros(s, np.uint8) for s in [(9, 9), (0, 9, 3)])]
)
def test_other_arrays_are_refused(pixels):
    with pytest.raises(InputError, match="uint8"):
        paper_descriptors(pixels)
