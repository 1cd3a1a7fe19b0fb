import struct

import numpy as np
import pytest
import tifffile

from firmware_bridge.colour import angle_deg
from firmware_bridge.files.images import read_image
from firmware_bridge.region import WHOLE, Region
from tests.mutations import mutations, outcomes
from tests.raw_reference import write_dng

LIGHT, HEIGHT, WIDTH = np.array([0.4, 0.8, 0.5]), 576, 768


def lens(rows, columns):
    """The gains that undo a lens whose red fades to one corner, and its blue to one side."""
    y, x = np.mgrid[0 : 1 : rows * 1j, 0 : 1 : columns * 1j]
    return (1 + x * y)[..., None] * np.stack([1 + 0.4 * x * y, np.ones_like(x), 1.3 - 0.3 * x], axis=-1)


def opcode(top, left, planes, pitch, points):
    fields = (top, left, HEIGHT, WIDTH, 0, planes, pitch, pitch, 13, 17, 1 / 12, 1 / 16, 0, 0, planes)
    body = struct.pack(">10I4dI", *fields) + points.astype(">f4").tobytes()
    return struct.pack(">4I", 9, 0x01030000, 0, len(body)) + body


def phone_dng(path, order, code, orientation=1):
    if order and code == 51009:
        maps = [
            opcode(*divmod(site, 2), 1, 2, lens(13, 17)[..., "RGB".index(c)]) for site, c in enumerate(order)
        ]
    else:
        maps = [opcode(0, 0, 3, 1, lens(13, 17))]
    another = struct.pack(">4I2I", 4, 0x01030000, 1, 8, 0, 0)  # FixBadPixelsConstant
    opcodes = struct.pack(">I", len(maps) + 1) + another + b"".join(maps)
    extra = [(code, 7, len(opcodes), opcodes)]
    return write_dng(path, LIGHT / lens(HEIGHT, WIDTH), order=order, orientation=orientation, extra=extra)


@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize(
    ("order", "code"), [("RGGB", 51009), ("GBRG", 51009), ("RGGB", 51022), (None, 51009)]
)
def test_a_grey_wall_is_one_colour_from_corner_to_corner(tmp_path, order, code, orientation):
    file = read_image(phone_dng(tmp_path / "a.dng", order, code, orientation))
    for area in (WHOLE, Region(0.8, 0.8, 0.2, 0.2), Region(0, 0.7, 0.3, 0.3)):
        cells = file.image.sample(file.sensor, area).shaded(file.sensor).cells
        assert angle_deg(cells.mean(axis=(0, 1)), LIGHT) < 0.15
        assert angle_deg(cells, LIGHT).max() < 0.4
    np.testing.assert_allclose(file.image.linear_rgb(file.sensor, None) / LIGHT, 1, atol=0.02)


@pytest.mark.parametrize(("top", "left"), [(1, 1), (0, 3), (2, 2)])
def test_maps_count_from_the_corner_of_the_active_area(tmp_path, top, left):
    with tifffile.TiffFile(phone_dng(tmp_path / "a.dng", "RGGB", 51009)) as file:
        page = file.pages.first
        pixels = np.pad(page.asarray(), ((top, top), (left, left)))
        tags = [(t.code, t.dtype, t.count, t.value) for t in page.tags if t.code > 33000]
    tags.append((50829, "I", 4, (top, left, top + HEIGHT, left + WIDTH)))
    tifffile.imwrite(tmp_path / "b.dng", pixels, photometric="cfa", extratags=tags, subfiletype=0)
    file = read_image(tmp_path / "b.dng")
    assert angle_deg(file.image.sample(file.sensor).cells, LIGHT).max() < 0.4


def test_a_damaged_map_is_applied_or_refused(tmp_path):
    def thumbnail(path):
        file = read_image(path)
        return file.image.sample(file.sensor).cells

    whole = phone_dng(tmp_path / "a.dng", "RGGB", 51009).read_bytes()
    start = whole.index(struct.pack(">2I", 9, 0x01030000)) - 28
    versions = (whole[:start] + rest for rest in mutations(whole[start:], 100, within=140))
    thumbnails = outcomes(tmp_path / "a.dng", versions, thumbnail)
    assert thumbnails
    assert all(0 <= cells.min() <= cells.max() < 1 for cells in thumbnails)
