import gc
import io
import os
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from firmware_bridge.cameras.settings import CameraSettings
from firmware_bridge.colour import angle_deg
from firmware_bridge.errors import CameraError, InputError
from firmware_bridge.opening import open_camera
from firmware_bridge.region import WHOLE, Region
from firmware_bridge.sensor import Sensor
from tests.camera_checks import CARD, Watcher, cast_deg, decoded, mean_colour
from tests.libcamera_stand_in import Module
from tests.libcamera_stand_in.fixtures import tuning_document, wait_until


def resources():
    gc.collect()
    return len(list(Path("/proc/self/fd").iterdir())), threading.active_count()


@pytest.mark.parametrize(
    ("model", "settings", "mode", "picture"),
    [
        ("imx708", {}, (2304, 1296), (1280, 720)),
        ("imx708", {"frame_rate": 100, "size": (640, 360)}, (1536, 864), (640, 360)),
        ("imx219", {"size": (1920, 1080)}, (1640, 1232), (1920, 1080)),
        ("imx477", {"size": (640, 480)}, (2028, 1520), (640, 480)),
        ("imx219", {"still": True}, (3280, 2464), (3280, 2464)),
    ],
)
def test_the_sensor_mode_keeps_the_full_view_unless_speed_forbids(pi, model, settings, mode, picture):
    pi.plug_in(Module(model))
    config = open_camera(CameraSettings(**settings)).picam2.camera_config
    assert (config["raw"]["size"], config["main"]["size"], config["sensor"]["bit_depth"] > 8) == (
        mode,
        picture,
        True,
    )


def test_pictures_have_our_gains_flips_and_controls(pi):
    camera = open_camera(CameraSettings(size=(320, 180), hflip=True, controls={"ExposureTime": 250_000}))
    camera.set_gains(gains := camera.picam2.camera.pipeline.light.gains)
    assert not camera.exposure_settled
    pi.module.speed = 30
    camera.start()
    picture = camera.take_picture(60)
    assert picture.gains == pytest.approx(gains)
    assert cast_deg(picture.pixels, Region(1 - CARD.left - CARD.width, *CARD[1:])) < 0.7
    assert camera.picam2.capture_metadata()["FrameDuration"] == 250_000
    wait_until(lambda: camera.exposure_settled)


def test_a_full_size_camera_streams_and_records_a_smaller_picture(pi, tmp_path):
    pi.plug_in(Module("imx296", speed=4))
    camera, jpegs = open_camera(CameraSettings(still=True)), []
    camera.set_gains(camera.picam2.camera.pipeline.light.gains)
    camera.stream_jpegs(jpegs.append)
    camera.record(str(tmp_path / "v.mp4"))
    camera.start()
    assert camera.take_picture(60).pixels.shape == (1088, 1456, 3)
    wait_until(lambda: len(jpegs) > 1)
    camera.close()
    picture = Image.open(io.BytesIO(jpegs[-1]))
    assert picture.size == (1280, 956)
    assert max(cast_deg(picture), cast_deg(decoded(tmp_path / "v.mp4")[-1])) < 1


def test_an_ov5647_keeps_its_shadows(pi):
    """A Pi 5's compression would lift everything below 2048, twice this sensor's black level."""
    pi.plug_in(Module("ov5647", speed=4))
    camera = open_camera(CameraSettings())
    dim = replace(camera.picam2.camera.pipeline.view, exposure=0.1)
    pi.module.world, watcher = lambda _: dim, Watcher(camera)
    camera.start()
    capture, thumbnail = watcher.next(3)
    assert capture.raw.sensor_area == WHOLE
    assert angle_deg(mean_colour(thumbnail), camera.picam2.camera.pipeline.light) < 1


def test_a_tuning_file_reaches_both_libcamera_and_the_sensor(pi, tmp_path):
    path, _ = tuning_document("imx477", pi.platform, tmp_path)
    camera = open_camera(CameraSettings(tuning=str(path)))
    assert camera.sensor.source == str(path)
    assert camera.picam2.camera.pipeline.sensor.tuning == camera.sensor.tuning
    assert camera.sensor.white == Sensor.named("imx477", pi.platform).white
    other, _ = tuning_document("imx708", {"vc4": "pisp", "pisp": "vc4"}[pi.platform], tmp_path)
    with pytest.raises(InputError, match=f"this Pi is {pi.platform}"):
        open_camera(CameraSettings(tuning=str(other)))


@pytest.mark.parametrize(
    ("modules", "settings", "message"),
    [
        ([], {}, "there is no camera 0"),
        ([{}], {"source": 1}, r"no camera 1 \(1 found\)"),
        ([{"busy": True}], {}, "busy"),
        ([{"kind": "mono", "model": "imx296"}], {}, "mono"),
        ([{"kind": "usb"}], {}, "USB"),
        ([{}], {"controls": {"ExposureTim": 1}}, "the nearest is ExposureTime"),
        ([{}], {"controls": {"ColourGains": (1, 1)}}, "choose a mode"),
        ([{}], {"controls": {"ExposureTime": "20000"}}, "ExposureTime can't be '20000'"),
        ([{}], {"controls": {"FrameRate": 0}}, "FrameRate can't be 0"),
        ([{}], {"sensor": "imx999"}, "no tuning named"),
    ],
)
def test_a_failure_to_open_is_one_line_and_leaks_nothing(pi, modules, settings, message, caplog):
    pi.plug_in(*(Module(**fields) for fields in modules))
    before = resources()
    with pytest.raises((CameraError, InputError), match=message) as failure:
        open_camera(CameraSettings(**settings))
    assert "\n" not in str(failure.value)
    assert not caplog.records
    del failure
    assert resources() <= before


def test_a_camera_that_is_plugged_in_later_is_found(pi):
    import libcamera

    pi.plug_in()
    with pytest.raises(CameraError):
        open_camera(CameraSettings())
    libcamera.CameraManager.modules.append(Module())
    assert open_camera(CameraSettings()).identity.model == "imx708"


def test_a_stall_times_out_and_closes_without_a_leak(pi):
    before = resources()
    camera = open_camera(CameraSettings(size=(320, 180)))
    camera.stream_jpegs(len)
    camera.start()
    camera.take_picture(60)
    pi.module.stalled = True
    with pytest.raises(CameraError, match="no frame"):  # noqa: PT012
        for _ in range(10):  # the frames that were on their way
            camera.take_picture(0.2)
    camera.close()
    camera.close()
    del camera
    assert resources() == before

    pi.module.stalled = False
    camera = open_camera(CameraSettings(size=(320, 180)))
    camera.start()
    assert camera.take_picture(60).pixels.shape == (180, 320, 3)


@pytest.mark.parametrize("settings", [{"size": (641, 480)}, {"size": (0, 0)}, {"frame_rate": 0}])
def test_impossible_settings_are_refused(settings):
    with pytest.raises(InputError):
        CameraSettings(**settings)


@pytest.mark.parametrize("variable", ["LIBCAMERA_IPA_CONFIG_PATH", "LIBCAMERA_RPI_TUNING_FILE"])
def test_libcameras_own_tuning_is_used_with_adaptive_shading_off(pi, tmp_path, monkeypatch, variable):
    (folder := tmp_path / "rpi" / pi.platform).mkdir(parents=True)
    path, _ = tuning_document("imx708", pi.platform, folder)
    monkeypatch.setenv(variable, str(tmp_path if variable.endswith("PATH") else path))
    before = os.environ["LIBCAMERA_RPI_TUNING_FILE"]
    camera = open_camera(CameraSettings(size=(320, 180)))
    assert (camera.sensor.source, os.environ.get("LIBCAMERA_RPI_TUNING_FILE", "")) == (str(path), before)
    camera.set_gains(camera.picam2.camera.pipeline.light.gains)
    camera.start()
    assert camera.picam2.camera.pipeline.lift == (1, 1)
    assert cast_deg(np.mean([camera.take_picture(60).pixels for _ in range(8)], axis=0)) < 0.2


def test_a_tuning_under_which_libcamera_takes_no_gains_is_refused(pi, tmp_path):
    path, _ = tuning_document("imx708", pi.platform, tmp_path)
    path.write_text(path.read_text().replace('"rpi.awb": {', '"rpi.awb": {"enabled": false,'))
    with pytest.raises(InputError, match=r"enable rpi\.awb"):
        open_camera(CameraSettings(tuning=str(path)))


def test_a_size_beyond_the_hardware_encoder_is_streamed_smaller(pi, tmp_path, caplog):
    camera, jpegs = open_camera(CameraSettings(size=(2304, 1296))), []
    camera.stream_jpegs(jpegs.append)
    camera.start()
    assert camera.take_picture(60).pixels.shape == (1296, 2304, 3)
    size = {"vc4": (1920, 1080), "pisp": (2304, 1296)}[pi.platform]
    assert Image.open(io.BytesIO(wait_until(lambda: jpegs)[0])).size == size
    camera.record(str(tmp_path / "v.mp4"))
    camera.close()
    assert ("recording is 1920×1080" in caplog.text) == (pi.platform == "vc4")


@pytest.mark.parametrize("pi", ["vc4"], indirect=True)
def test_an_encoder_that_fails_to_start_leaves_nothing_running(pi, tmp_path, monkeypatch):
    monkeypatch.setattr("tests.libcamera_stand_in.encoders._Hardware.is_taken", True)
    camera = open_camera(CameraSettings())
    before = resources()
    for start in (lambda: camera.stream_jpegs(len), lambda: camera.record(str(tmp_path / "v.mp4"))):
        with pytest.raises(CameraError, match="encoder did not start"):
            start()
    assert (resources(), list(tmp_path.iterdir())) == (before, [])


@pytest.mark.parametrize(
    ("own_gain", "exposure", "gain"), [({}, 1, 1), ({}, 0.01, 8), ({"AnalogueGain": 2}, 1, 2)]
)
def test_a_long_exposure_starts_with_no_dropped_frame(pi, monkeypatch, own_gain, exposure, gain):
    pi.module.speed = 100
    camera = open_camera(CameraSettings(size=(320, 180), controls={"ExposureTime": 30_000_000} | own_gain))
    pipeline, starts = camera.picam2.camera.pipeline, []
    lit, start = replace(pipeline.view, exposure=exposure), pipeline.start
    pi.module.world = lambda _: lit
    monkeypatch.setattr(pipeline, "start", lambda sent: (starts.append(sent), start(sent)))
    Watcher(camera).on_frame = lambda _: camera.set_gains(lit.light.gains)
    camera.start()
    assert camera.take_picture(60).gains == pytest.approx(lit.light.gains)
    trial, real = starts
    assert (pipeline.dropped, real["ExposureTime"]) == (0, 30_000_000)
    assert trial["ExposureTime"] <= 2_000_000
    assert real["FrameDurationLimits"][1] >= 30_000_000
    assert real["AnalogueGain"] == pytest.approx(gain, abs=0.5)
