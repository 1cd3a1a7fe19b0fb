"""The descriptors of each method, by name."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from awb.scenes.paper_descriptors import paper_descriptors
from awb.scenes.texture import COLOURS, binary_patterns, colour_bins, edge_histograms
from firmware_bridge.colour import Floats

Descriptors = dict[str, NDArray[np.float32]]  # of one picture, or stacked with a row for each

LAYOUT_WEIGHTS = np.array(
    [2, 2, 2, 1, 1, 1, 2, 1, 1, 4, 2, 2], np.float32
)  # MPEG-7's, on squared differences
STANDARD_PIXELS = 384 * 256


def describe_as_paper(picture: Image.Image) -> Descriptors:
    return paper_descriptors(np.asarray(picture))._asdict()


def describe(picture: Image.Image) -> Descriptors:
    """Eight descriptors of an RGB picture, each made so that plain Euclidean distance suits it."""
    picture = _standard_size(picture)
    rgb, hsv, layout = paper_descriptors(np.asarray(picture))
    grey, half = picture.convert("L"), picture.reduce(2)
    greys = [np.array(grey.reduce(factor)) for factor in (1, 2, 4)]
    chromas = [np.array(c.reduce(factor)) for c in half.convert("YCbCr").split()[1:] for factor in (1, 2)]
    colours = colour_bins(np.array(half.convert("HSV")))
    height, width = colours.shape
    middle = colours[height // 4 : -height // 4, width // 4 : -width // 4]
    regions = colours[: height // 3], middle, colours[-height // 3 :]
    return {
        "rgb": _roots(rgb),
        "hsv": _roots(hsv),
        "layout": layout * np.sqrt(LAYOUT_WEIGHTS),
        "regions": _roots(*(np.bincount(region.ravel(), minlength=COLOURS) for region in regions)),
        "patterns": _roots(*(binary_patterns(plane, 0) for plane in greys)),
        "strong-patterns": _roots(*(binary_patterns(plane, 8) for plane in greys)),
        "colour-patterns": _roots(*(binary_patterns(plane, 1) for plane in chromas)),
        "edges": _roots(edge_histograms(greys[1])),
    }


def squared_distances(first: Floats, second: Floats) -> Floats:
    """(m, n), between the rows of two arrays."""
    lengths = np.einsum("ij,ij->i", first, first)[:, None] + np.einsum("ij,ij->i", second, second)
    return np.asarray(np.maximum(lengths - 2 * (first @ second.T), 0))


def _standard_size(picture: Image.Image) -> Image.Image:
    """Texture depends on scale, so every picture gets the same number of pixels."""
    scale = (STANDARD_PIXELS / (picture.width * picture.height)) ** 0.5
    width, height = (min(max(round(side * scale), 96), 1024) for side in picture.size)
    return picture.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=2)


def _roots(*histograms: Floats | NDArray[np.intp]) -> NDArray[np.float32]:
    """Between square roots of shares, Euclidean distance is Hellinger's: no large bin drowns the others."""
    shares = np.concatenate([histogram.ravel() / histogram.sum() for histogram in histograms])
    return np.asarray(np.sqrt(shares / len(histograms)), np.float32)
