"""`awb estimate`, `measure`, `profiles` and `simulate`."""

import ast
import csv
import io
import json
import shlex
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import awb
from awb.cli import main
from firmware_bridge.colour import angle_deg
from firmware_bridge.simulator.scenes import GREY_CARD
from tests.photographs import view
from tests.raw_reference import CANON_5D, write_dng

CANON = awb.Sensor.from_colour_matrix(CANON_5D)
CARD = ",".join(map(str, GREY_CARD))


@pytest.fixture
def run(capsys):
    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


def shot(light="tungsten"):
    return view(light, card=True, sensor=CANON)


def test_estimate_gives_a_json_line_and_a_picture_for_each_file_and_a_bad_one_loses_nothing(run, tmp_path):
    (tmp_path / "other").mkdir()
    paths = [write_dng(tmp_path / name, shot().image) for name in ("a.dng", "cut.dng", "other/a.dng")]
    paths[1].write_bytes(paths[1].read_bytes()[:5000])
    status, out, err = run(
        "estimate", *paths, tmp_path / "missing.dng", "--json", "--output", tmp_path / "out"
    )
    results = [json.loads(line) for line in out.splitlines()]
    assert (status, [result["file"] for result in results]) == (1, [str(paths[0]), str(paths[2])])
    assert set(results[0]) >= {"illuminant", "gains", "temperature_k", "tint", "confidence"}
    assert angle_deg(results[0]["illuminant"], shot().light) < 4
    assert [("truncated" in line, "missing.dng" in line) for line in err.splitlines()] == [
        (True, False),
        (False, True),
    ]
    assert len(list((tmp_path / "out").iterdir())) == 2
    picture = np.asarray(Image.open(tmp_path / "out/a-balanced.jpg"))
    assert np.ptp(picture[GREY_CARD.slices(*picture.shape[:2])].mean(axis=(0, 1))) < 30


def test_real_pi_files_get_an_answer_or_a_reason(run, data):
    raw, dump = data / "raw", ("--format", "SRGGB10_CSI2P", "--size", "1920x1080", "--sensor", "imx219")
    for arguments in [
        (raw / "imx296_rpicam_still_checkerboard.dng",),
        (raw / "imx296_picamera2_dim_surface.dng", "--sensor", "imx296"),
        (raw / "imx219_1920x1080_10bit_CSI2P_stride2400.raw", *dump),
    ]:
        result = json.loads(run("estimate", *arguments, "--json")[1])
        assert 2200 < result["temperature_k"] < 8000
        assert abs(result["tint"]) < 0.035
    for name, cause in (("dark", "too dark"), ("saturated", "saturated: lower"), ("dim_surface", "--sensor")):
        status, out, err = run("estimate", raw / f"imx296_picamera2_{name}.dng")
        assert (status, out, err.count("\n"), cause in err) == (1, "", 1, True)


def test_a_smooth_series_has_no_flicker_and_keeps_a_switched_lamp(run, tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    for n in range(24):
        image = shot("daylight" if n < 16 else "tungsten").image[::2, ::2].copy()
        image[random.integers(150) :, random.integers(250) :][:60, :60] *= random.uniform(0.3, 1, 3)
        write_dng(tmp_path / f"={n}.dng", image * (n != 5))
    monkeypatch.chdir(tmp_path)
    rows = list(csv.DictReader(io.StringIO(run("estimate", ".", "--smooth", "-o", "out")[1])))
    assert [row["file"] for row in rows] == [f"./={n}.dng" for n in range(24)]
    assert (float(rows[5]["confidence"]), len(list((tmp_path / "out").iterdir()))) == (0, 24)
    lights = np.array([awb.Gains(float(row["red_gain"]), float(row["blue_gain"])).illuminant for row in rows])
    steps = angle_deg(lights[1:], lights[:-1])
    assert (steps[15] > 10, np.delete(steps, 15).max() < 0.3) == (True, True)
    as_json = [
        json.loads(line)["illuminant"] for line in run("estimate", ".", "--smooth", "--json")[1].splitlines()
    ]
    assert angle_deg(as_json, lights).max() < 0.01


def test_measure_prints_gains_that_each_program_can_parse(run, tmp_path):
    arguments = "measure", write_dng(tmp_path / "a.dng", shot().image), "--grey", "0.75,0.75,0.1,0.1", "--for"
    parsers = {
        "picamera2": lambda line: ast.literal_eval(line.removeprefix("picam2.set_controls"))["ColourGains"],
        "rpicam-still": lambda line: line.removeprefix("--awbgains ").split(","),
        "MediaMTX": lambda line: json.loads(line.removeprefix("rpiCameraAWBGains: ")),
        "spyglass": lambda line: ast.literal_eval(shlex.split(line)[1].removeprefix("ColourGains=")),
        "camera-streamer": lambda line: line.removeprefix("--camera-options=ColourGains=").split(","),
    }
    for program, parse in parsers.items():
        gains = [float(gain) for gain in parse(run(*arguments, program)[1])]
        assert gains == pytest.approx(shot().light.gains, rel=0.005)


@pytest.mark.parametrize(("exposure", "cause"), [(10, "clipped"), (0.01, "too dark")])
def test_measure_refuses_a_bad_patch_and_saves_nothing(run, tmp_path, state_dir, exposure, cause):
    path = write_dng(tmp_path / "a.dng", shot().image * exposure)
    status, out, err = run("measure", path, "--grey", CARD, "--save", "card")
    assert (status, out, cause in err, list(state_dir.iterdir())) == (1, "", True, [])


def test_measure_from_a_camera_saves_a_profile_for_that_kind_of_camera(run):
    result = json.loads(
        run("measure", "--camera", "sim", "--grey", "0.75,0.75,0.1,0.1", "--save", "card", "--json")[1]
    )
    assert (result["file"], result["confidence"]) == (None, 1)
    assert json.loads(run("profiles", "--camera", "sim", "--json")[1])["settings"] == {
        "gains": result["gains"]
    }
    assert run("profiles", "--json")[1] == ""
    assert run("profiles", "--camera", "sim", "--delete", "CARD")[0] == 0
    assert run("profiles", "--camera", "sim", "--delete", "card")[0] == 1


def test_a_profile_can_be_measured_after_the_configuration_names_it(run, tmp_path):
    (tmp_path / "awb.toml").write_text('profile = "day"\n[day_night]\nnight = "day"')
    options = "--camera", "sim", "--config", tmp_path / "awb.toml"
    assert "awb measure --save" in run("run", *options, "--port", 0, "--duration", 0, "--json")[1]
    assert run("measure", *options, "--save", "day")[0] == 0
    assert json.loads(run("still", tmp_path / "a.jpg", *options, "--json")[1])["profile"] == "day"


def test_simulate_prints_the_error_and_writes_its_pictures(run, tmp_path, state_dir):
    result = json.loads(run("simulate", "lamp", "--size", "512x384", "--json", "-o", tmp_path)[1])
    assert result["error_deg"] < 4
    assert result["mean_error_deg"] < result["stock"]["mean_error_deg"]
    before, after = (
        np.asarray(Image.open(result["files"][name])).mean(axis=(0, 1)) for name in ("before", "after")
    )
    assert np.ptp(after) < np.ptp(before) / 3
    assert Image.open(result["files"]["plot"]).width > 500
    assert not list(state_dir.iterdir())


@pytest.mark.parametrize("program", ["awb.cli", "training.cli"])
@pytest.mark.parametrize("arguments", [["--help"], ["estimate", "--size", "big"], []])
def test_help_and_usage_errors_import_neither_numba_nor_onnx_runtime(program, arguments):
    script = f"import atexit, sys, {program} as cli; atexit.register(lambda: print(*sys.modules)); cli.main()"
    result = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert not {"numba", "onnxruntime"} & set(result.stdout.split())
    assert (result.returncode, result.stderr.count("\n")) == ((0, 0) if arguments == ["--help"] else (2, 1))
