"""`awb calibrate` and `--grey chart`, as a user types them."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import awb
from awb.cli import main
from firmware_bridge.colour import angle_deg
from firmware_bridge.files.dng_writing import dng_bytes
from firmware_bridge.files.exif import Exposure
from firmware_bridge.sensor import Sensor
from firmware_bridge.simulator.imager import Mode
from tests.calibration_bench import Lens, chart_view, field, save_dng, shots, stock
from tests.libcamera_stand_in import Module, fixtures

pi = fixtures.pi

MODE, LENS = Mode((512, 384), "SBGGR12"), Lens((0.2, 0.05, 0.08), (0.1, 0.05))
SENSOR = stock("imx477", "vc4")[0]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(name, world, count=1):
    Path(name).mkdir(exist_ok=True)
    frames = shots(SENSOR, world, count, MODE)
    return [
        str(save_dng(Path(name, f"{number}.dng"), frame, "imx477")) for number, frame in enumerate(frames)
    ]


@pytest.fixture
def run(capsys):
    def run(*words):
        status, (out, err) = main(list(map(str, words))), capsys.readouterr()
        return status, json.loads(out) if "--json" in words and not status else out, err

    return run


def test_the_warning_leads_to_the_cure_and_a_second_lamp_adds_to_it(run):
    warm, cool = saved("warm", field(SENSOR, LENS, 3000), 3), saved("cool", field(SENSOR, LENS, 6000), 3)
    assert "awb calibrate field" in run("measure", warm[0], "--grey", "all")[2]

    status, out, _ = run("calibrate", "field", "warm", "-o", "my lens.json")
    assert status == 0
    assert f"--tuning-file '{Path('my lens.json').absolute()}'" in out
    assert Image.open("my lens-field.png").width > 1000
    assert "calibrate" not in run("measure", warm[0], "--grey", "all", "--tuning", "my lens.json")[2]

    first = Path("my lens.json").read_bytes()
    _, result, err = run("calibrate", "field", *cool, "-o", "my lens.json", "--json")
    assert "was added to" in err
    assert Path(result["former"]).read_bytes() == first
    assert [step["frames"] for step in result["steps"]] == [3]
    _, both, _ = run("calibrate", "field", "warm", "cool", "-o", "both.json", "--json")
    assert Sensor.from_tuning("both.json").tuning == Sensor.from_tuning("my lens.json").tuning
    assert len(both["steps"]) == 2


def test_another_file_is_replaced_only_when_asked_and_then_kept(run):
    saved("blank", field(SENSOR, LENS))
    Path("lens.json").write_text("mine")
    Path("lens-field.png").write_text("mine too")
    status, _, err = run("calibrate", "field", "blank", "-o", "lens.json")
    assert (status, Path("lens.json").read_text()) == (1, "mine")
    assert "--replace" in err
    assert run("calibrate", "field", "blank", "-o", "lens.json", "--replace")[0] == 0
    assert (Path("lens-former.json").read_text(), Path("lens-field.png").read_text()) == ("mine", "mine too")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("field blank dark", "dark/0.dng: the field is too dark"),
        ("field blank --frames 3", "leave out --frames"),
        ("field blank --strength nan", "0 to 1"),
        ("field blank --white 1,1,1", "leave out --white"),
        ("field blank --tint 0.01", "give both"),
        ("field blank --preset daylight", "looks like"),
        ("field empty", "no raw files"),
        ("chart blank --corners 10,10,90,10,90,60,10,60", "fractions"),
        ("chart blank --corners .1,.1,.9,.1,.9,.6,.1,.6", "no whole ColorChecker"),
        ("field --camera http://127.0.0.1:9 --streamer spyglass --sensor imx477", "needs raw ones"),
    ],
)
def test_a_refusal_is_one_line_and_writes_nothing(run, words, cause):
    for name, level in (("blank", 0.7), ("dark", 0.01)):
        if name in words:
            saved(name, field(SENSOR, LENS, 2900, level))
    Path("empty").mkdir()
    status, out, err = run("calibrate", *words.split(), "-o", "lens.json")
    assert (status, out) == (1, "")
    assert cause in err
    assert err.count("\n") == 1
    assert not list(Path().glob("lens*"))


def test_a_chart_in_known_light_and_then_as_the_grey_patch(run):
    world = chart_view(SENSOR, "tungsten")
    (path,) = saved("chart", world)
    _, result, _ = run("calibrate", "chart", path, "-o", "unit.json", "--preset", "tungsten", "--json")
    (step,) = result["steps"]
    assert step["changed"] == ["white", "matrix"]
    assert step["after"]["delta_e"] < step["before"]["delta_e"]
    for command in (["measure"], ["estimate"], ["estimate", "--smooth"]):
        assert angle_deg(run(*command, path, "--grey", "chart", "--json")[1]["illuminant"], world.light) < 0.3
    assert "no ColorChecker" in run("measure", path, "--grey", "chart", "--mask", "0,0,0.5,1")[2]


@pytest.mark.parametrize("pi", ["vc4"], indirect=True)
def test_from_a_flipped_camera_and_back_through_its_isp(pi, run):
    optics = Sensor.named("imx219", pi.platform)
    blank = field(optics, LENS)
    pi.plug_in(Module("imx219", speed=4, world=lambda _: blank))
    status, result, _ = run("calibrate", "field", "--hflip", "--frames", 4, "-o", "lens.json", "--json")
    assert (status, result["platform"]) == (0, pi.platform)
    spreads = []
    for tuning in ((), ("--tuning", "lens.json")):
        assert run("still", "blank.png", "--size", "640x480", "--grey", "all", *tuning)[0] == 0
        blocks = np.asarray(Image.open("blank.png").resize((16, 12), Image.Resampling.BOX), float)
        spreads.append(np.ptp(blocks, axis=(0, 1)).max())
    assert spreads[1] <= 6 < 20 < spreads[0]


@pytest.mark.parametrize("pi", ["pisp"], indirect=True)
def test_a_program_follows_a_chart_and_holds_when_it_is_taken_away(pi):
    optics = Sensor.named("imx708", pi.platform)
    lamp, wall = chart_view(optics, "fluorescent"), field(optics, LENS, 6500)
    pi.module.world = lambda _: lamp
    with pi.Picamera2() as picam2, awb.attach(picam2, grey="chart") as balance:
        picam2.start()
        assert balance.wait_until_settled(60)
        assert angle_deg(balance.status.gains.illuminant, lamp.light) < 0.6
        assert angle_deg(balance.measure("chart").illuminant, lamp.light) < 0.6
        found = balance.status.gains
        pi.module.world = lambda _: wall
        fixtures.wait_until(lambda: "no ColorChecker" in balance.status.reason)
        assert balance.status.gains == pytest.approx(found, rel=0.01)


def test_measuring_through_a_wrong_lens_warns_once(pi, run, caplog):
    blank = field(SENSOR, Lens(), 3400)
    pi.plug_in(Module("imx477", speed=4, world=lambda _: blank))
    status, _, err = run("measure", "--grey", "all", "--size", "320x240")
    assert (status, (err + caplog.text).count("awb calibrate field")) == (0, 1)


@pytest.mark.parametrize("target", ["field", "chart"])
def test_a_dng_that_was_taken_with_a_calibration_asks_for_it(run, target):
    world = field(SENSOR, LENS) if target == "field" else chart_view(SENSOR, "tungsten")
    light = ["--kelvin", 3200] * (target == "chart")
    assert run("calibrate", target, *saved("in", world), "-o", "mine.json", *light)[0] == 0
    for name, tuning in (("mine.dng", Sensor.from_tuning("mine.json")), ("usual.dng", SENSOR)):
        exposure = Exposure(make="Raspberry Pi", model="imx477")
        Path(name).write_bytes(
            dng_bytes(shots(SENSOR, world, 1, MODE)[0], tuning, world.light.gains, exposure)
        )
    commands = ["mine.dng"], ["mine.dng", "--tuning", "mine.json"], ["usual.dng"]
    assert ["another tuning" in run("estimate", *words)[2] for words in commands] == [True, False, False]
