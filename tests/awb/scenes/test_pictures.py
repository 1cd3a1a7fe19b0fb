import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from awb.scenes.descriptors import describe
from awb.scenes.evaluation import METHODS
from awb.scenes.pictures import describe_pictures, find_pictures, read_picture
from firmware_bridge.errors import InputError

RGB = np.random.default_rng(0).integers(256, size=(10, 14, 3), dtype=np.uint8)
GREY = RGB[..., 0]


def test_grey_and_16_bit_pictures_keep_their_tones(tmp_path):
    for name in ("a.png", "a.tif", "a.pgm"):
        for depth in (GREY, GREY * np.uint16(257)):
            cv2.imwrite(str(tmp_path / name), depth)
            np.testing.assert_array_equal(read_picture(tmp_path / name), np.dstack([GREY] * 3))
    for name in ("b.png", "b.tif"):
        cv2.imwrite(str(tmp_path / name), RGB[..., ::-1] * np.uint16(257))
        np.testing.assert_array_equal(read_picture(tmp_path / name), RGB)


@pytest.mark.parametrize(
    ("mode", "name"), [("P", "a.gif"), ("P", "a.png"), ("1", "a.bmp"), ("CMYK", "a.tif")]
)
def test_other_modes_become_rgb(tmp_path, mode, name):
    picture = Image.fromarray(RGB).convert(mode)
    picture.save(tmp_path / name)
    np.testing.assert_array_equal(read_picture(tmp_path / name), picture.convert("RGB"))


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_colours_hidden_by_transparency_do_not_count(tmp_path, mode):
    Image.new(mode, (4, 4), 0).save(tmp_path / "a.png", **({"transparency": 0} if mode == "P" else {}))
    assert np.asarray(read_picture(tmp_path / "a.png")).min() == 255


def test_a_picture_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(RGB)).save(tmp_path / "a.png", exif=exif)
    np.testing.assert_array_equal(read_picture(tmp_path / "a.png"), RGB)


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (5000, 1), (1, 5000), (900, 700)])
def test_any_size_is_described(size):
    descriptors = describe(Image.fromarray(RGB).resize(size))
    del descriptors["layout"]
    np.testing.assert_allclose([np.linalg.norm(vector) for vector in descriptors.values()], 1, rtol=1e-5)


def test_stray_and_hidden_files_are_passed_over(tmp_path):
    wanted = ["A.JPG", "b.Png", "deeper/c.jpeg"]
    for name in [
        *wanted,
        "notes.txt",
        "Thumbs.db",
        "._A.JPG",
        ".cache/d.jpg",
        "__MACOSX/e.jpg",
        "f.jpg/g.txt",
    ]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_pictures(tmp_path) == [tmp_path / name for name in wanted]


def test_damaged_pictures_are_named_and_skipped(tmp_path):
    Image.fromarray(RGB).resize((200, 200)).save(tmp_path / "good.jpg")
    whole = (tmp_path / "good.jpg").read_bytes()
    damaged = {"cut.jpg": whole[: len(whole) // 2], "empty.png": b"", "text.jpg": b"<html>"}
    for name, contents in damaged.items():
        (tmp_path / name).write_bytes(contents)
    paths, descriptors, skipped = describe_pictures(find_pictures(tmp_path), METHODS["default"].describe)
    assert paths == [tmp_path / "good.jpg"]
    assert len(descriptors["rgb"]) == 1
    assert all(name in message for name, message in zip(damaged, skipped, strict=True))


def test_a_picture_that_claims_too_many_pixels_is_refused(tmp_path):
    (tmp_path / "huge.pgm").write_bytes(b"P5 60000 60000 255 ")
    with pytest.raises(InputError, match="million pixels"):
        read_picture(tmp_path / "huge.pgm")


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("planar", [True, False])
@pytest.mark.parametrize(
    "pixels", [RGB, RGB * np.uint16(257), RGB / np.float32(255)], ids=["8", "16", "float"]
)
def test_a_tiff_is_the_same_picture_in_any_layout(tmp_path, pixels, planar, compression):
    tifffile.imwrite(
        tmp_path / "a.tif",
        pixels.transpose(2, 0, 1) if planar else pixels,
        photometric="rgb",
        planarconfig="separate" if planar else "contig",
        compression=compression,
        extratags=[(274, "H", 1, 3)],  # upside down
    )
    np.testing.assert_array_equal(read_picture(tmp_path / "a.tif"), RGB[::-1, ::-1])
