"""Plain NumPy versions of what the compiled decoders do, and a DNG writer."""

import numpy as np
import tifffile

from firmware_bridge.frames.formats import Packing

ORDERS = ("RGGB", "GRBG", "GBRG", "BGGR")
DEPTHS = ("8", "10", "12", "16", "10_CSI2P", "12_CSI2P", "14_CSI2P")
FORMATS = [f"S{order}{depth}" for order in ORDERS for depth in DEPTHS] + [f"{o}_PISP_COMP1" for o in ORDERS]

CANON_5D = [[0.6347, -0.0479, -0.0972], [-0.8297, 1.5954, 0.2480], [-0.1968, 0.2131, 0.7649]]


def decode(frame):
    (width, height), packing = frame.size, frame.layout.packing
    data = frame.buffer[:height, : frame.layout.row_bytes(width)].astype(np.int64)
    if packing == Packing.BYTES:
        pixels = data
    elif packing == Packing.WORDS:
        pixels = data[:, ::2] + 256 * data[:, 1::2]
    elif packing == Packing.CSI2_10:
        groups = data.reshape(height, -1, 5)
        pixels = 4 * groups[..., :4] + groups[..., 4:] // 4 ** np.arange(4) % 4
    elif packing == Packing.CSI2_12:
        groups = data.reshape(height, -1, 3)
        pixels = 16 * groups[..., :2] + groups[..., 2:] // 16 ** np.arange(2) % 16
    elif packing == Packing.CSI2_14:
        groups = data.reshape(height, -1, 7)
        low = groups[..., 4:] @ 256 ** np.arange(3)
        pixels = 64 * groups[..., :4] + low[..., None] // 64 ** np.arange(4) % 64
    else:
        pixels = _comp1(data.reshape(height, -1, 2, 4) @ 256 ** np.arange(4)).swapaxes(2, 3)
    return pixels.reshape(height, -1)[:, :width]


def _comp1(word):
    mode, a, b, c, d = word % 4, word // 4 % 512, word // 2**11 % 128, word // 2**18 % 128, word // 2**25
    special = (mode == 2) & (a >= 384)
    q1 = np.where(special, a, a + np.maximum(0, 64 - b))
    q2 = np.where(special, b + 384, a + np.maximum(0, b - 64))
    cap = np.where(mode == 2, 384, 10**6)
    narrow = [np.clip(q1 - 64, 0, cap) + c, q1, q2, np.clip(q2 - 64, 0, cap) + d]
    halves = word // 4 % 2**15, word // 2**17
    wide = [code for h in halves for code in (h % 16 + 16 * (h // 256 // 11), h // 16 % 176)]
    q, mode = np.stack(np.where(mode == 3, wide, narrow), axis=-1), mode[..., None]
    levels = [np.maximum(16 * q, 32 * (q - 160)), 64 * q, 128 * q, np.maximum(256 * q, 512 * (q - 47))]
    return np.minimum(np.choose(mode, levels) + 2048, 65535)


def mosaic(rgb, order):
    pixels = np.empty(rgb.shape[:2])
    for site, colour in enumerate(order):
        pixels[site // 2 :: 2, site % 2 :: 2] = rgb[site // 2 :: 2, site % 2 :: 2, "RGB".index(colour)]
    return pixels


def write_dng(
    path,
    rgb,
    *,
    order="RGGB",
    make="Canon",
    model="Test",
    matrix=CANON_5D,
    orientation=1,
    time=None,
    bits=12,
    extra=(),
):
    """A DNG of linear RGB, with a black level of a sixteenth of white. Without an `order` it is demosaiced."""
    black, white = 2 ** (bits - 4), 2**bits - 1
    values = mosaic(rgb, order) if order else rgb
    pixels = np.round(black + values.clip(0, 1) * (white - black)).astype(np.uint16)
    tags = [
        (271, "s", 0, make),
        (272, "s", 0, model),
        (274, "H", 1, orientation),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50714, "H", 1, black),
        (50717, "H", 1, white),
        (50721, "2i", 9, [part for value in np.ravel(matrix) for part in (round(value * 10000), 10000)]),
        (50778, "H", 1, 21),
        *extra,
    ]
    if order:
        tags += [(33421, "H", 2, (2, 2)), (33422, "B", 4, ["RGB".index(colour) for colour in order])]
    kind = {"photometric": "cfa"} if order else {"photometric": "linear_raw", "planarconfig": "contig"}
    tifffile.imwrite(path, pixels, extratags=tags, metadata=None, datetime=time, subfiletype=0, **kind)
    return path
