"""`awb estimate` on the files that people bring: whose they are, what is guessed, and what is never lost."""

import json
import os
import resource
import subprocess
import sys

import numpy as np
import pytest
import tifffile

from awb.cli import main
from firmware_bridge.region import WHOLE, Region
from firmware_bridge.sensor import Sensor
from firmware_bridge.sensor.shading import Framing, shading_gains
from tests.libcamera_stand_in.fixtures import tuning_document
from tests.photographs import view
from tests.raw_reference import write_dng

MIDDLE_OF_IMX219 = Region(680 / 3280, 692 / 2464, 1920 / 3280, 1080 / 2464)


@pytest.fixture
def estimate(capsys):
    """Gives the results, and what was said on standard error."""

    def estimate(*arguments):
        main(["estimate", "--json", *map(str, arguments)])
        out, err = capsys.readouterr()
        return [json.loads(line) for line in out.splitlines()], err

    return estimate


def blank_field(path, sensor, model, size=(128, 96), area=WHOLE, kelvin=5500):
    lens = shading_gains(sensor.tuning.alsc, size[::-1], kelvin, Framing(area))
    rgb = 1.5 * np.array(sensor.illuminant_at(kelvin)) / lens
    return write_dng(path, rgb, order="BGGR", make="Raspberry Pi", model=model)


@pytest.mark.parametrize("model", ["imx219", "PiDNG / PiCamera2"])
@pytest.mark.parametrize("name", ["imx219.json", "lens.json", "imx708.json"])
def test_a_sensors_modes_do_not_depend_on_its_tunings_name(estimate, tmp_path, model, name):
    sensor = Sensor.named("imx219", "vc4")
    shot = blank_field(tmp_path / "a.dng", sensor, model, (1920, 1080), MIDDLE_OF_IMX219)
    tuning = tuning_document("imx219", "vc4", tmp_path)[0].rename(tmp_path / name)
    (result,), said = estimate(shot, "--tuning", tuning, "--grey", "all")
    assert (result["gains"], said) == (pytest.approx(sensor.white.gains, rel=0.003), "")


def test_a_tuning_that_is_all_ones_own_asks_for_the_sensor(estimate, tmp_path):
    sensor = Sensor.named("imx219", "vc4")
    shot = blank_field(tmp_path / "a.dng", sensor, "PiDNG", (1920, 1080), MIDDLE_OF_IMX219)
    tuning, document = tuning_document("imx219", "vc4", tmp_path)
    document["algorithms"] = [part for part in document["algorithms"] if "rpi.ccm" not in part]
    document["algorithms"][0]["rpi.awb"]["ct_curve"] = sensor.tuning.awb.ct_curve[3:]
    (tuning := tmp_path / "lens.json").write_text(json.dumps(document))
    assert "add --sensor" in estimate(shot, "--tuning", tuning)[1]
    (result,), said = estimate(shot, "--tuning", tuning, "--sensor", "imx219", "--grey", "all")
    assert (result["gains"], said) == (pytest.approx(sensor.white.gains, rel=0.003), "")


def test_a_sensor_with_no_built_in_profile_gets_its_installed_tuning_or_asks(estimate, tmp_path, monkeypatch):
    sensor = Sensor.named("imx477", "vc4")
    shot = blank_field(tmp_path / "a.dng", sensor, "/base/soc/i2c@1/imx4620@1a")
    assert "--tuning with libcamera's imx4620.json" in estimate(shot)[1]
    (folder := tmp_path / "rpi/vc4").mkdir(parents=True)
    tuning_document("imx477", "vc4", folder)[0].rename(folder / "imx4620.json")
    monkeypatch.setenv("LIBCAMERA_IPA_CONFIG_PATH", str(tmp_path))
    (result,), _ = estimate(shot, "--grey", "all")
    assert result["gains"] == pytest.approx(sensor.white.gains, rel=0.003)


def test_the_platform_of_a_12_bit_dng_is_stated_once_or_given(estimate, tmp_path):
    for name in ("a.dng", "b.dng"):
        blank_field(tmp_path / name, Sensor.named("imx477", "pisp"), "imx477")
    assert estimate(tmp_path)[1].count("Pi 4 or earlier") == 1
    (result, _), said = estimate(tmp_path, "--platform", "pisp", "--grey", "all")
    assert (result["temperature_k"], said) == (pytest.approx(5500, abs=30), "")
    tuning, _ = tuning_document("imx477", "vc4", tmp_path)
    assert "tuning is for vc4" in estimate(tmp_path, "--platform", "pisp", "--tuning", tuning)[1]


@pytest.mark.parametrize("more", [[], ["--smooth"]])
def test_a_pink_picture_gets_advice(estimate, tmp_path, more):
    noir = view("tungsten", sensor=Sensor.named("imx219_noir"))
    tifffile.imwrite(tmp_path / "a.tif", noir.image.astype(np.float32), photometric="rgb")
    assert "imx219_noir" in estimate(tmp_path, "--sensor", "imx219", "--black-level", 0, *more)[1]
    assert "looks pink" not in estimate(tmp_path, "--sensor", "imx219_noir", "--black-level", 0, *more)[1]


@pytest.mark.parametrize(
    ("light", "advice"),
    [((0.5, 0.5, 0.5), "already balanced"), ((0.7, 0.5, 0.1), "under 1"), ((0.3, 0.6, 0.4), "")],
)
def test_odd_gains_get_a_word(estimate, tmp_path, light, advice):
    np.save(tmp_path / "a.npy", np.full((6, 8, 3), light))
    _, said = estimate(tmp_path / "a.npy", "--sensor", "imx219", "--grey", "all")
    assert advice in said
    assert bool(advice) == bool(said)


def test_a_result_is_replaced_only_from_its_own_source(estimate, tmp_path):
    def results():
        return {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}

    for folder in "ab":
        (tmp_path / folder).mkdir()
        write_dng(tmp_path / folder / "1.dng", view("tungsten" if folder == "a" else "shade").image)
    estimate(tmp_path / "a", "-o", tmp_path / "out")
    first = results()
    estimate(tmp_path / "b", "-o", tmp_path / "out")
    assert results().items() > first.items()
    estimate(tmp_path / "b", tmp_path / "a", "-o", tmp_path / "out", "--region", "0,0,1,0.3")
    again = results()
    assert again.keys() == {"1-balanced.jpg", "1-balanced-2.jpg"}
    assert again["1-balanced.jpg"] != first["1-balanced.jpg"]

    (tmp_path / "out/1-balanced-3.jpg").write_bytes(b"someone else's")
    os.utime(write_dng(tmp_path / "a/1.dng", view("daylight").image), (1, 1))  # another shot of that name
    estimate(tmp_path / "a", "-o", tmp_path / "out")
    assert results().items() > (again | {"1-balanced-3.jpg": b"someone else's"}).items()


def large_tiff(path, side):
    """Only its top rows take room on the disk, or hold a picture."""
    tifffile.memmap(path, shape=(side, side, 3), dtype=np.uint16, photometric="rgb")[:400] = (
        9000,
        18000,
        12000,
    )
    return path


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on a process's memory")
def test_under_a_cap_on_memory_each_file_gets_a_result_or_one_line(tmp_path):
    small = write_dng(tmp_path / "small.dng", view("tungsten").image)
    largest, over = large_tiff(tmp_path / "160.tif", 12640), large_tiff(tmp_path / "161.tif", 12700)
    with (tmp_path / "long.dng").open("wb") as long:
        long.truncate((1 << 30) + 1)

    def capped(*arguments):
        return subprocess.run(
            [sys.executable, "-m", "awb", "estimate", "-j", "1", *map(str, arguments)],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2 << 30,) * 2),
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            capture_output=True,
            text=True,
        )

    done = capped(largest, over, long.name, small, "--grey", "0,0,1,0.03")
    assert f"{largest}: gains 2.000,1.500" in done.stdout
    assert f"{small}: gains" in done.stdout
    assert ["limit of" in line for line in done.stderr.splitlines()] == [True, True]
    done = capped(largest, small, "-o", tmp_path / "out")
    assert ["free memory" in line for line in done.stderr.splitlines()] == [True]
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["small-balanced.jpg"]


@pytest.mark.parametrize("option", [["--window", 5], ["--csv"], ["--size", "64x48"], ["--stride", 80]])
def test_an_option_that_would_do_nothing_is_refused(estimate, tmp_path, option):
    results, said = estimate(write_dng(tmp_path / "a.dng", view("tungsten").image), *option)
    assert (results, option[0] in said) == ([], True)
