"""Where the adapter must allow for what libcamera and picamera2 do, or did, without saying so."""

import json
from importlib import metadata
from types import SimpleNamespace

import numpy as np
import pytest

import awb
from firmware_bridge.cameras.pi.lift import lift_between
from firmware_bridge.cameras.settings import CameraSettings
from firmware_bridge.colour import Gains
from firmware_bridge.errors import CameraError
from firmware_bridge.opening import open_camera
from firmware_bridge.sensor.isp import LINEAR_LEVELS, tone_curve
from tests.camera_checks import CARD, Watcher, cast_deg, gap_deg
from tests.libcamera_stand_in import Module
from tests.libcamera_stand_in.fixtures import tuning_document, wait_until


def watch(picam2, tuning=None):
    from firmware_bridge.cameras.pi.joined import JoinedCamera

    return Watcher(JoinedCamera(picam2, tuning))


@pytest.mark.parametrize("lift", [(1.0, 1.0), (1.017, 1.012), (1.035, 1.005)])
def test_a_measured_card_is_neutral_in_the_isps_own_picture(pi, lift):
    pi.plug_in(Module(speed=8, lift=lift))
    picam2 = pi.Picamera2()
    with awb.attach(picam2) as balance:
        picam2.start(picam2.create_video_configuration({"size": (320, 180)}, raw={"size": (2304, 1296)}))
        balance.wait_until_settled(60)
        held = pytest.approx(balance.balance_on(CARD, 60).gains, abs=1.1e-3)
        wait_until(lambda: picam2.capture_metadata()["ColourGains"] == held)
        assert cast_deg(np.mean([picam2.capture_array() for _ in range(8)], axis=0)) < 0.2
        assert gap_deg(balance.status.gains, picam2.camera.pipeline.light) < 0.2


@pytest.mark.parametrize("pi", ["pisp"], indirect=True)
@pytest.mark.parametrize(
    ("format", "space"), [("RGB888", "Sycc"), ("XRGB8888", "Sycc"), ("YUV420", "Sycc"), ("YUV420", "Rec709")]
)
def test_the_lift_is_measured_in_any_usual_format(pi, format, space):
    from libcamera import ColorSpace

    pi.plug_in(Module(speed=8, lift=(1.03, 1.01)))
    picam2 = pi.Picamera2()
    watcher, main = watch(picam2), {"size": (600, 338), "format": format}
    picam2.start(picam2.create_video_configuration(main, colour_space=getattr(ColorSpace, space)()))
    assert watcher.next(10).capture.raw.lift == pytest.approx((1.03, 1.01), abs=0.004)


@pytest.mark.parametrize("stretch", [0.8, 1.0, 1.25])
def test_the_lift_is_found_through_contrast_that_the_tuning_does_not_state(stretch):
    random, matrix = (
        np.random.default_rng(0),
        np.array([[1.7, -0.5, -0.2], [-0.3, 1.6, -0.3], [0, -0.7, 1.7]]),
    )
    shades = np.linspace(0.12, 0.5, 64)[:, None]
    scene = shades * np.exp(random.normal((0.05, 0, -0.03), (0.1, 0, 0.1), (48, 64, 3)))
    picture = np.interp(
        (scene * (1.02, 1, 1.01) @ matrix.T).clip(0) ** stretch, LINEAR_LEVELS, tone_curve(None)
    )
    assert lift_between(scene, picture.round(), tone_curve(None), matrix).lift == pytest.approx(
        (1.02, 1.01), abs=0.002
    )
    assert lift_between(scene * (2, 1, 0.4), picture * (1.4, 1, 0.6), tone_curve(None), matrix) is None


def test_shading_follows_the_transform_and_not_the_mounting(pi):
    from libcamera import Transform

    picam2 = pi.Picamera2()
    assert picam2.camera_properties["Rotation"] == 180
    watcher = watch(picam2)
    picam2.start(picam2.create_preview_configuration(transform=Transform(hflip=True)))
    raw = watcher.next().capture.raw
    assert (raw.hflip, raw.vflip, raw.layout.order) == (True, False, "GBRG")


def test_reading_a_frame_syncs_no_buffer(pi, monkeypatch):
    from picamera2.allocators import dmaallocator

    syncs, counts = [], []
    monkeypatch.setattr(dmaallocator, "fcntl", SimpleNamespace(ioctl=lambda *call: syncs.append(call)))
    picam2 = pi.Picamera2()
    picam2.configure(picam2.create_preview_configuration(buffer_count=1, queue=False))
    picam2.pre_callback = lambda _: counts.append(len(syncs))
    picam2.start()
    wait_until(lambda: len(counts) > 3)
    watch(picam2).next(4)
    assert len(set(np.diff(counts))) == 1


@pytest.mark.parametrize("version", ["v0.5.2+99-bfd68f78", "v0.7.1+rpt20260429"])
@pytest.mark.parametrize("size", [(2304, 1296), (4608, 2592)])
@pytest.mark.parametrize("pi", ["vc4"], indirect=True)
def test_lux_is_true_in_every_mode_and_release(pi, monkeypatch, version, size):
    monkeypatch.setattr("libcamera.CameraManager.version", version)
    picam2 = pi.Picamera2()
    watcher = watch(picam2)
    picam2.start(picam2.create_preview_configuration(raw={"size": size}))
    assert watcher.next().capture.lux == 400


@pytest.mark.parametrize(("version", "has_shading"), [("v0.5.2", True), ("v0.7.0", False)])
def test_an_older_libcamera_ignores_the_switch_on_a_section(pi, monkeypatch, tmp_path, version, has_shading):
    monkeypatch.setattr("libcamera.CameraManager.version", version)
    text = tuning_document("imx708", pi.platform, tmp_path)[0].read_text()
    tuning = json.loads(text.replace('"rpi.alsc": {', '"rpi.alsc": {"enabled": false,'))
    assert bool(watch(pi.Picamera2(tuning=tuning), tuning).sensor.tuning.alsc.calibrations_Cr) == has_shading


def test_an_old_picamera2_is_named_with_its_cure(pi, monkeypatch, tmp_path):
    picam2 = pi.Picamera2()
    monkeypatch.setattr(metadata, "version", lambda _: "0.3.27")
    with pytest.raises(CameraError, match=r"picamera2 0\.3\.27 is too old.*0\.3\.31.*full-upgrade"):
        awb.attach(picam2)
    picam2.close()
    monkeypatch.setattr(metadata, "version", lambda _: "0.3.30")
    camera = open_camera(CameraSettings())
    camera.set_gains(Gains(2, 2))
    with pytest.raises(CameraError, match=r"0\.3\.30 is too old to record"):
        camera.record(str(tmp_path / "v.mp4"))
    assert not list(tmp_path.iterdir())


def test_a_picamera2_with_other_insides_is_refused_before_it_is_touched(pi):
    picam2 = pi.Picamera2()
    picam2.controls._controls = []
    with pytest.raises(CameraError, match=r"changed its controls\._controls"):
        awb.attach(picam2)
    assert type(picam2) is pi.Picamera2
