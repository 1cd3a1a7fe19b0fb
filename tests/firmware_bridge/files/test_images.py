import struct
import zlib

import cv2
import numpy as np
import pytest
import rawpy
import tifffile
from PIL import Image, ImageCms

from firmware_bridge.colour import Gains
from firmware_bridge.errors import InputError
from firmware_bridge.files.images import ReadOptions, list_images, read_image
from firmware_bridge.files.raw import read_raw
from firmware_bridge.frames.rendering import render
from tests.mutations import mutations, outcomes
from tests.raw_reference import CANON_5D, ORDERS, write_dng

_Y, _X = np.mgrid[0:1:48j, 0:1:64j]
RAMPS = np.stack([0.1 + 0.5 * _X, 0.2 + 0.6 * _Y, 0.4 - 0.3 * _X * _Y], axis=-1)


def pixels(path, options=None):
    file = read_image(path, options or ReadOptions())
    return file.image.linear_rgb(file.sensor, None)


@pytest.mark.parametrize("order", [*ORDERS, None])
@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, 3), (8, 1)])
def test_a_dng_comes_back_the_right_way_up(tmp_path, order, orientation, turns):
    file = read_image(write_dng(tmp_path / "a.DNG", RAMPS, order=order, orientation=orientation))
    np.testing.assert_allclose(file.sensor.xyz_to_camera, CANON_5D)
    inner = np.s_[2:-2, 2:-2]
    np.testing.assert_allclose(
        file.image.linear_rgb(file.sensor, None)[inner], np.rot90(RAMPS, turns)[inner], atol=1e-3
    )


def test_a_pi_dngs_matrix_is_no_calibration(tmp_path):
    named = write_dng(tmp_path / "a.dng", RAMPS, make="Raspberry Pi", model="/base/soc/i2c@1/imx708_wide@1a")
    sensor = read_image(named).sensor
    assert (sensor.name, sensor.platform, sensor.xyz_to_camera) == ("imx708_wide", "vc4", None)
    assert read_image(named, ReadOptions("imx219")).sensor.name == "imx219"
    with pytest.raises(InputError, match="--sensor"):
        read_image(write_dng(tmp_path / "b.dng", RAMPS, make="RaspberryPi", model="PiDNG / PiCamera2"))


def test_a_pi_dng_that_is_read_in_place_equals_libraws_reading(data, tmp_path):
    made = write_dng(tmp_path / "a.dng", RAMPS, order="GBRG", make="Raspberry Pi", model="imx219")
    for path in (made, data / "raw/imx296_rpicam_still_checkerboard.dng"):
        frame, tags = read_raw(path, None, None)
        with rawpy.imread(str(path)) as raw:
            assert tags.plain.order == "".join("RGBG"[colour] for colour in raw.raw_pattern.ravel())
            assert (frame.black_levels, frame.white) == (tuple(raw.black_level_per_channel), raw.white_level)
            np.testing.assert_array_equal(frame.unpacked(), raw.raw_image_visible)


def test_png_and_tiff_keep_all_their_bits(tmp_path):
    words = np.round(RAMPS * 65535).astype(np.uint16)
    cv2.imwrite(str(tmp_path / "a.png"), words[..., ::-1])
    tifffile.imwrite(tmp_path / "b.tif", words, photometric="rgb", compression="zlib")
    tifffile.imwrite(
        tmp_path / "c.TIFF", words.transpose(2, 0, 1), photometric="rgb", planarconfig="separate"
    )
    tifffile.imwrite(tmp_path / "d.tif", RAMPS.astype(np.float32), photometric="rgb")
    cv2.imwrite(str(tmp_path / "lzw.tif"), words[..., ::-1], [cv2.IMWRITE_TIFF_COMPRESSION, 5])
    assert len(list_images(tmp_path)) == 5
    for path in list_images(tmp_path):
        np.testing.assert_allclose(pixels(path), RAMPS, atol=1e-5)


def test_numbers_that_would_be_misread_are_refused(tmp_path):
    words = np.round(RAMPS * 65535).astype(np.uint16)
    tifffile.imwrite(tmp_path / "lab.tif", words, photometric="cielab")
    tifffile.imwrite(tmp_path / "a.dng", words.transpose(2, 0, 1), photometric=34892, planarconfig="separate")
    np.save(tmp_path / "a.npy", words.astype(float))
    for name, cause in (("lab.tif", "CIELAB"), ("a.dng", "planes"), ("a.npy", "--white-level")):
        with pytest.raises(InputError, match=cause):
            read_image(tmp_path / name)
    np.testing.assert_allclose(pixels(tmp_path / "a.npy", ReadOptions(white_level=65535)), RAMPS, atol=1e-5)


def test_twelve_bits_stored_in_sixteen_clip_at_4095(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.round((RAMPS * 2).clip(0, 1) * 4095).astype(np.uint16))
    assert pixels(tmp_path / "a.png").max() == 1


def test_a_black_level_that_was_left_in_is_noticed(data):
    for path in list_images(data / "folders/simplecube/PNG"):
        with pytest.raises(InputError, match="--black-level"):
            read_image(path)
        assert pixels(path, ReadOptions(black_level=2048)).mean() < 0.05
    assert all(pixels(path).shape == (256, 384, 3) for path in list_images(data / "folders/imx135"))


def test_a_dump_takes_its_stride_from_its_length(tmp_path):
    (path := tmp_path / "a.raw").write_bytes(bytes(96 * 48))
    for level in (64, 4096):
        frame = read_image(path, ReadOptions(None, level, format="srggb10_csi2p", size=(64, 48))).image
        assert (frame.buffer.shape, frame.black_levels) == ((48, 96), (4096,) * 4)
    for options, cause in [
        (ReadOptions(), "--format"),
        (ReadOptions(format="SRGGB8", size=(64, 48)), "--sensor or --black-level"),
        (ReadOptions("imx219", format="SRGGB10", size=(64, 48)), "too short"),
        (ReadOptions("imx219", format="SRGGB8", size=(64, 50)), "not one frame"),
    ]:
        with pytest.raises(InputError, match=cause):
            read_image(path, options)


def test_gamma_encoded_pictures_are_refused(tmp_path):
    for name in ("a.jpg", "a.png", "a.tif"):
        Image.fromarray((RAMPS * 255).astype(np.uint8)).save(tmp_path / name)
        with pytest.raises(InputError, match="gamma-encoded"):
            read_image(tmp_path / name)
    assert pixels(tmp_path / "a.png", ReadOptions(white_level=255)) == pytest.approx(RAMPS, abs=0.005)


@pytest.mark.parametrize("name", ["a.dng", "a.png", "a.tif"])
def test_a_file_cut_short_anywhere_gets_one_clear_error(tmp_path, name, capfd):
    path, words = tmp_path / name, np.round(RAMPS * 65535).astype(np.uint16)
    write_dng(path, RAMPS) if name == "a.dng" else cv2.imwrite(
        str(path), words, [cv2.IMWRITE_TIFF_COMPRESSION, 1]
    )
    whole, _ = path.read_bytes(), capfd.readouterr()
    for length in (0, 3, 9, 40, 200, len(whole) // 2, len(whole) * 9 // 10):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=name):
            read_image(path)
    assert capfd.readouterr().err == ""


def test_an_oversized_picture_is_refused_before_it_is_decoded(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", shape=(13000, 13000, 3), dtype=np.uint16, photometric="rgb")
    with pytest.raises(InputError, match="megapixels"):
        read_image(tmp_path / "a.tif")


def test_files_sort_by_their_numbers(tmp_path):
    for name in ("img10.dng", "img9.DNG", "._img9.dng", "notes.txt"):
        (tmp_path / name).touch()
    assert [path.name for path in list_images(tmp_path)] == ["img9.DNG", "img10.dng"]


def test_rendering_makes_the_light_grey_and_clipped_highlights_white(tmp_path):
    rgb = np.tile([0.1, 0.2, 0.08], (48, 64, 1))
    rgb[:16] = 1
    file = read_image(write_dng(tmp_path / "a.dng", rgb))
    picture = render(file.image, file.sensor, Gains(2, 2.5))
    assert picture[4, 4].tolist() == [255, 255, 255]
    assert picture[30, 30] == pytest.approx([124] * 3, abs=1)


def profile(is_linear):
    """sRGB's; or the same, still under that name, with a gamma of 1 in place of its curve."""
    data = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    if is_linear:
        at = data.index(b"para")
        data[at + 8 : at + 16] = struct.pack(">HHI", 0, 0, 1 << 16)
    return bytes(data)


@pytest.mark.parametrize("is_linear", [False, True])
@pytest.mark.parametrize("mark", [b"iCCP", b"cICP", b"gAMA", b"TIFF"])
def test_a_16_bit_picture_is_believed_about_its_gamma(tmp_path, mark, is_linear):
    words, path = (
        np.round(RAMPS * 65535).astype(np.uint16),
        tmp_path / ("a.tif" if mark == b"TIFF" else "a.png"),
    )
    if mark == b"TIFF":
        tifffile.imwrite(path, words, photometric="rgb", iccprofile=profile(is_linear))
    else:
        body = {
            b"iCCP": b"name\0\0" + zlib.compress(profile(is_linear)),
            b"cICP": bytes([1, 8 if is_linear else 13, 0, 1]),
            b"gAMA": struct.pack(">I", 100000 if is_linear else 45455),
        }[mark]
        plain = cv2.imencode(".png", words[..., ::-1])[1].tobytes()
        chunk = struct.pack(">I", len(body)) + mark + body + struct.pack(">I", zlib.crc32(mark + body))
        path.write_bytes(plain[:33] + chunk + plain[33:])
    if is_linear:
        assert pixels(path) == pytest.approx(RAMPS, abs=1e-4)
    else:
        with pytest.raises(InputError, match="gamma-encoded"):
            read_image(path)


@pytest.mark.parametrize("kind", [{}, {"order": None}, {"make": "Raspberry Pi", "model": "imx219"}])
def test_a_dng_with_damaged_tags_is_read_or_refused(tmp_path, kind):
    def thumbnail(path):
        file = read_image(path)
        return file.image.sample(file.sensor).cells

    whole = write_dng(tmp_path / "a.dng", RAMPS, **kind).read_bytes()
    thumbnails = outcomes(tmp_path / "a.dng", mutations(whole, 150, within=500), thumbnail)
    assert len(thumbnails) > 10
    assert all(0 <= cells.min() <= cells.max() < 1 for cells in thumbnails)
