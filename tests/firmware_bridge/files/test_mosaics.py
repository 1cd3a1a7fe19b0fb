import io
import struct
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from firmware_bridge.errors import InputError
from firmware_bridge.files.images import ReadOptions, list_images, read_image
from firmware_bridge.frames.encoding import pack
from firmware_bridge.sensor import Sensor
from tests.mutations import mutations, outcomes

PIXELS = np.random.default_rng(0).integers(64, 1024, (48, 72), dtype=np.uint16)


def save_fits(path, array):
    """As astropy does: FITS has no unsigned words, so they are stored less 32768."""
    zero = 32768 if array.dtype == np.uint16 else 0
    cards = {"SIMPLE": "T", "BITPIX": 8 * array.itemsize, "NAXIS": 2}
    cards |= {"NAXIS1": array.shape[1], "NAXIS2": len(array), "BZERO": zero}
    header = "".join(f"{key:8}= {value:>20} / a remark".ljust(80) for key, value in cards.items()) + "END"
    stored = (array.astype(int) - zero).astype(">i2") if zero else array
    Path(path).write_bytes(header.ljust(2880).encode() + stored.tobytes())


SAVERS = {
    "a.npy": np.save,
    "fortran.npy": lambda path, array: np.save(path, np.asfortranarray(array)),
    "a.npz": lambda path, array: np.savez_compressed(path, exposure=20000, raw=array),
    "a.png": cv2.imwrite,
    "colour.png": lambda path, array: cv2.imwrite(path, np.dstack([array] * 3)),
    "a.tif": tifffile.imwrite,
    "lzw.tiff": cv2.imwrite,
    "a.pgm": cv2.imwrite,
    "a.fits": save_fits,
}


def read(path, format="SRGGB10_CSI2P", **options):
    return read_image(path, ReadOptions("imx219", format=format, **options))


@pytest.mark.parametrize("name", SAVERS)
@pytest.mark.parametrize(
    ("array", "format"),
    [
        (pack(PIXELS, "SRGGB10_CSI2P", 32), "SRGGB10_CSI2P"),
        (pack(PIXELS, "SRGGB10", 64), "SRGGB10"),
        (pack(PIXELS, "SRGGB10", 64).view(np.uint16), "SRGGB10"),
        (PIXELS, "SRGGB10_CSI2P"),
    ],
    ids=["packed", "bytes of words", "words", "unpacked by its owner"],
)
def test_a_mosaic_is_the_same_in_any_container(tmp_path, name, array, format):
    SAVERS[name](str(tmp_path / name), array)
    for size in (None, (72, 48)):
        np.testing.assert_array_equal(read(tmp_path / name, format, size=size).image.unpacked(), PIXELS)
    if name != "colour.png":  # which could as well be a picture
        with pytest.raises(InputError, match="--format"):
            read(tmp_path / name, None)


@pytest.mark.parametrize("greatest", [1023, 4095, 65535])
def test_a_pgms_values_are_not_stretched_to_its_maximum(tmp_path, greatest):
    header = f"P5\n# a remark\n72 48\n{greatest}\n".encode()
    (tmp_path / "a.pgm").write_bytes(header + PIXELS.astype(">u2").tobytes())
    np.testing.assert_array_equal(read(tmp_path / "a.pgm").image.unpacked(), PIXELS)


@pytest.mark.parametrize(
    ("format", "pixels"),
    [
        ("SRGGB8", PIXELS >> 2),
        ("SRGGB10_CSI2P", PIXELS),
        ("SRGGB12_CSI2P", PIXELS << 2),
        ("RGGB_PISP_COMP1", PIXELS << 6),
    ],
)
def test_a_packed_buffer_may_be_viewed_as_words_or_unpacked(tmp_path, format, pixels):
    np.save(tmp_path / "a.npy", buffer := pack(pixels, format, 32))
    expected = read(tmp_path / "a.npy", format, size=(72, 48)).image.sample(Sensor.named("imx219")).cells
    for array in (buffer.view(np.uint16), read(tmp_path / "a.npy", format, size=(72, 48)).image.unpacked()):
        np.save(tmp_path / "b.npy", array.astype(np.uint16))
        found = read(tmp_path / "b.npy", format, size=(72, 48)).image.sample(Sensor.named("imx219")).cells
        np.testing.assert_array_equal(found, expected)


def test_numpys_header_is_never_taken_for_pixels(tmp_path):
    buffer = pack(PIXELS, "SRGGB10_CSI2P", 32)
    for array in (buffer, buffer.ravel(), PIXELS.astype(float), PIXELS.astype(">i4")):
        with (tmp_path / "a.raw").open("wb") as file:
            np.save(file, array)
        np.testing.assert_array_equal(read(tmp_path / "a.raw", size=(72, 48)).image.unpacked(), PIXELS)
    (tmp_path / "b.raw").write_bytes(b"some other header" + buffer.tobytes())
    with pytest.raises(InputError, match="header"):
        read(tmp_path / "b.raw", size=(72, 48), stride=96)


def test_a_sensors_own_width_is_found_under_any_padding(tmp_path):
    np.save(tmp_path / "a.npy", np.full((1232, 2080), 90, np.uint8))
    assert read(tmp_path / "a.npy").image.size == (1640, 1232)
    for wrong in ({"size": (1920, 1080)}, {"size": (640, 480)}, {"stride": 2050}):
        with pytest.raises(InputError, match="leave out"):
            read(tmp_path / "a.npy", **wrong)


def test_a_pi_5s_words_are_16_bits_whatever_was_asked_for(tmp_path):
    np.save(tmp_path / "a.npy", PIXELS << 6)
    file = read(tmp_path / "a.npy", "SRGGB10")
    assert (file.image.format, file.sensor.platform) == ("SRGGB16", "pisp")


def test_a_pickle_is_not_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}]))
    with pytest.raises(InputError, match="can't be decoded"):
        read(tmp_path / "a.npy")


def raspistill(pixels, bits, order, model):
    """A JPEG, a header of 32 KiB, and rows padded to 32 bytes and to a multiple of 16."""
    jpeg, exif, header = io.BytesIO(), Image.Exif(), bytearray(32768)
    exif[272] = model
    Image.new("RGB", (64, 48)).save(jpeg, "JPEG", exif=exif, comment=b"BRCM, by chance")
    header[:4] = b"BRCM"
    header[208:212] = struct.pack("<2H", *pixels.shape[::-1])
    header[244:246] = ["RGGB", "GBRG", "BGGR", "GRBG"].index(order), {10: 3, 12: 4}[bits]
    rows = pack(pixels, f"S{order}{bits}_CSI2P", 32)
    return jpeg.getvalue() + header + np.pad(rows, ((0, 16), (0, 0))).tobytes()


@pytest.mark.parametrize(
    ("bits", "order", "model", "sensor"),
    [(10, "GBRG", "RP_ov5647", "ov5647"), (12, "BGGR", "RP_testc", "imx477")],
)
def test_raspistills_raw_frame_is_read_from_its_jpeg(tmp_path, bits, order, model, sensor):
    (tmp_path / "a.jpg").write_bytes(whole := raspistill(PIXELS, bits, order, model))
    Image.new("RGB", (64, 48)).save(tmp_path / "plain.jpg")
    (file,) = map(read_image, list_images(tmp_path))
    assert (file.sensor.name, file.sensor.platform, file.image.layout.order) == (sensor, "vc4", order)
    np.testing.assert_array_equal(file.image.unpacked(), PIXELS)
    (tmp_path / "cut.jpg").write_bytes(whole[:-3000])
    with pytest.raises(InputError, match="truncated"):
        read_image(tmp_path / "cut.jpg")


def test_arrays_beside_raw_files_are_not_taken_for_pictures(tmp_path):
    (tmp_path / "notes.npy").touch()
    assert [path.name for path in list_images(tmp_path)] == ["notes.npy"]
    (tmp_path / "a.dng").touch()
    assert [path.name for path in list_images(tmp_path)] == ["a.dng"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.tif", "lzw.tiff", "a.pgm", "a.fits", "a.jpg"])
def test_a_damaged_container_is_read_or_refused(tmp_path, name):
    path = tmp_path / name
    if name == "a.jpg":
        path.write_bytes(raspistill(PIXELS, 10, "BGGR", "RP_imx219"))
    else:
        SAVERS[name](str(path), PIXELS)
    versions = mutations(
        path.read_bytes(), 120, within=1100 if name == "a.jpg" else 250, pieces=(b"\0", b"9", b"\xff")
    )
    files = outcomes(path, versions, read)
    assert files
    assert all(file.image.sample(file.sensor).cells.max() < 1 for file in files)


def test_any_description_of_a_dump_stays_inside_it(tmp_path):
    random, formats = np.random.default_rng(0), ["SRGGB8", "SBGGR12", "SGRBG14_CSI2P", "RGGB_PISP_COMP1"]

    def described(path):
        size, stride = tuple(random.integers(1, 40, 2).tolist()), random.choice([None, 1, 32, 64])
        file = read(path, random.choice(formats), size=size, stride=stride)
        return file.image.sample(file.sensor).cells

    thumbnails = outcomes(
        tmp_path / "a.raw", (random.bytes(64 * n) for n in random.integers(0, 50, 400)), described
    )
    assert len(thumbnails) > 20
    assert all(0 <= cells.min() <= cells.max() < 1 for cells in thumbnails)
