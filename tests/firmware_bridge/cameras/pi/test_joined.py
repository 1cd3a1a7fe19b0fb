"""The adapter under the real picamera2, without the estimator."""

from dataclasses import replace

import numpy as np
import pytest

from firmware_bridge.colour import Gains, angle_deg
from firmware_bridge.errors import CameraError, InputError
from firmware_bridge.frames.rendering import to_srgb8
from firmware_bridge.simulator.scenes import Studio
from tests.camera_checks import Watcher, gap_deg, mean_colour
from tests.libcamera_stand_in import Module
from tests.libcamera_stand_in.fixtures import tuning_document, wait_until

OURS, THEIRS = Gains(1.25, 3.0), Gains(2.5, 1.5)


def join(picam2, tuning=None):
    from firmware_bridge.cameras.pi.joined import JoinedCamera

    camera = JoinedCamera(picam2, tuning)
    return camera, Watcher(camera)


def stock_is_in_charge(picam2):
    return picam2.camera.pipeline.isp.automatic


@pytest.mark.parametrize(
    ("model", "raw", "on_vc4", "on_pisp"),
    [
        ("imx708", {"size": (2304, 1296)}, "SBGGR10_CSI2P", "BGGR_PISP_COMP1"),
        ("imx477", {"size": (2028, 1520), "format": "SRGGB12"}, "SBGGR12", "SBGGR16"),
        ("imx219", {"size": (1640, 1232), "format": "SRGGB8"}, "SBGGR8", "SBGGR16"),
    ],
)
def test_frames_show_the_true_light(pi, model, raw, on_vc4, on_pisp):
    pi.plug_in(Module(model, speed=8))
    picam2 = pi.Picamera2()
    picam2.start(
        picam2.create_video_configuration({"size": (raw["size"][0] // 4, raw["size"][1] // 4)}, raw=raw)
    )
    camera, watcher = join(picam2)
    capture, thumbnail = watcher.next(3)
    assert capture.raw.format == {"vc4": on_vc4, "pisp": on_pisp}[pi.platform]
    assert angle_deg(mean_colour(thumbnail), picam2.camera.pipeline.light) < 0.5
    assert (camera.sensor.name, camera.sensor.platform, capture.lux) == (model, pi.platform, 400)
    assert camera.gain_limits[1] > 15


@pytest.mark.parametrize(("model", "hflip", "vflip"), [("imx219", 0, 0), ("imx219", 1, 0), ("ov5647", 0, 1)])
def test_the_thumbnail_is_what_the_picture_shows_under_any_crop_and_flip(pi, model, hflip, vflip):
    from libcamera import Transform

    pi.plug_in(Module(model, speed=8, scene="patches"))
    picam2 = pi.Picamera2()
    camera, watcher = join(picam2)
    raw, transform = {"size": (1920, 1080), "format": "SRGGB10"}, Transform(hflip=hflip, vflip=vflip)
    camera.set_gains(OURS)
    crop = {"ScalerCrop": (800, 750, 1200, 700)}
    picam2.start(
        picam2.create_preview_configuration({"size": (64, 48)}, raw=raw, transform=transform, controls=crop)
    )
    picture, (capture, thumbnail) = picam2.capture_array()[..., :3], watcher.next()
    ours = to_srgb8(thumbnail, capture.gains, camera.sensor.to_srgb(capture.raw.temperature_k))
    assert np.corrcoef(picture.ravel(), ours.ravel())[0, 1] > 0.9

    blank = Studio(camera.sensor).view("blank", 4000)
    camera.set_gains(blank.light.gains)
    pi.module.world = lambda _: replace(blank, exposure=1.2)
    cells = watcher.next(8).thumbnail.reshape(6, 8, 8, 8, 3).mean(axis=(1, 3))
    assert (
        angle_deg(cells, picam2.camera.pipeline.light).max() < 0.3
    )  # a wrong flip or area would leave shading


def test_gains_set_before_the_start_are_in_the_first_frame(pi):
    picam2 = pi.Picamera2()
    camera, watcher = join(picam2)
    camera.set_gains(OURS)
    picam2.start()
    watcher.next()
    assert watcher.frames[0].capture.gains == OURS


def test_callbacks_stay_the_applications(pi):
    picam2, calls = pi.Picamera2(), []
    picam2.pre_callback = lambda _: calls.append("early")
    camera, watcher = join(picam2)
    picam2.start()
    wait_until(lambda: calls)
    earlier = picam2.pre_callback
    picam2.pre_callback = chaining = lambda request: (earlier(request), calls.append("late"))
    watcher.next(3)
    picam2.stop()
    assert calls[-2:] == ["early", "late"]
    assert len(watcher.frames) == calls.count("early")
    camera.leave()
    assert picam2.pre_callback is chaining


def test_failing_callbacks_are_logged_once_and_frames_keep_coming(pi, caplog):
    picam2 = pi.Picamera2()
    _, watcher = join(picam2)
    watcher.on_frame = lambda capture: 1 / 0
    picam2.pre_callback = lambda request: [][0]
    picam2.start()
    picam2.drop_frames(3, wait=60)
    picam2.switch_mode(picam2.create_video_configuration(), wait=60)
    assert len(caplog.records) == 2


@pytest.mark.parametrize(
    "extra", [{}, {"raw": None}, {"controls": {"ColourGains": THEIRS, "AwbEnable": True}}]
)
def test_a_still_in_another_mode_carries_the_very_latest_gains(pi, extra):
    picam2 = pi.Picamera2()
    picam2.configure(picam2.create_preview_configuration(controls={"ColourGains": THEIRS}))
    camera, watcher = join(picam2)
    picam2.start()
    watcher.next()
    still = picam2.create_still_configuration({"size": (2304, 1296)}, **extra)
    camera.set_gains(OURS)
    _, metadata = picam2.switch_mode_and_capture_arrays(still, wait=60)
    assert metadata["ColourGains"] == OURS
    assert watcher.next().capture.gains == OURS
    assert not watcher.overrides
    assert any("no raw stream" in frame.capture.problem for frame in watcher.frames) == ("raw" in extra)


def test_gains_in_a_cancelled_request_survive_a_stop(pi):
    picam2 = pi.Picamera2()
    camera, watcher = join(picam2)
    picam2.start()
    with picam2.captured_request():
        pi.module.stalled = True
        camera.set_gains(OURS)
    picam2.stop()
    pi.module.stalled = False
    picam2.start()
    assert picam2.capture_metadata()["ColourGains"] == OURS
    assert not watcher.overrides


def test_the_applications_own_controls_are_reported_and_win(pi):
    picam2 = pi.Picamera2()
    camera, watcher = join(picam2)
    picam2.start()
    camera.set_gains(OURS)
    picam2.set_controls({"ExposureTime": 10000, "ColourGains": THEIRS})
    assert watcher.overrides == [THEIRS]
    picam2.switch_mode(picam2.create_preview_configuration(controls={"ColourGains": THEIRS}))
    assert watcher.next(6).capture.gains == THEIRS

    camera.set_gains(OURS)
    picam2.controls.AwbEnable = True
    wait_until(lambda: stock_is_in_charge(picam2))
    assert watcher.overrides[-1] is None

    picam2.set_controls({"ColourGains": THEIRS})
    camera.leave()
    picam2.drop_frames(8)
    assert picam2.capture_metadata()["ColourGains"] == THEIRS


def test_our_own_writes_are_never_taken_for_the_applications(pi):
    pi.module.speed = 100
    picam2 = pi.Picamera2()
    camera, watcher = join(picam2)
    picam2.start()
    switches = [picam2.switch_mode(picam2.create_preview_configuration(), wait=False) for _ in range(5)]
    while len(watcher.frames) < 10:
        camera.set_gains(Gains(1 + len(watcher.frames) / 100, 2))
    picam2.wait(switches[-1], 60)
    assert not watcher.overrides


@pytest.mark.parametrize("then", ["run on", "stop", "reconfigure"])
def test_leaving_restores_the_stock_white_balance(pi, then):
    picam2 = pi.Picamera2()
    camera, watcher = join(picam2)
    camera.set_gains(THEIRS)
    picam2.start()
    watcher.next()
    if then != "run on":
        picam2.stop()
    camera.leave()
    count = len(watcher.frames)
    picam2.start(picam2.create_preview_configuration() if then == "reconfigure" else None)
    picam2.drop_frames(8)
    assert gap_deg(picam2.capture_metadata()["ColourGains"], picam2.camera.pipeline.light) < 5
    assert len(watcher.frames) <= count + 1
    picam2.close()
    camera.leave()
    camera.set_gains(OURS)


def test_one_guest_at_a_time(pi):
    picam2 = pi.Picamera2()
    first, _ = join(picam2)
    with pytest.raises(CameraError, match="already being balanced"):
        join(picam2)
    first.leave()
    second, watcher = join(picam2)
    second.set_gains(OURS)
    picam2.start()
    assert watcher.next(6).capture.gains == OURS
    second.leave()
    _, watcher = join(picam2)  # before the return to the stock white balance has been sent
    watcher.next(8)
    assert stock_is_in_charge(picam2)
    assert not watcher.overrides


def test_multi_exposure_hdr_gives_one_steady_exposure(pi):
    picam2 = pi.Picamera2()
    _, watcher = join(picam2)
    picam2.start(picam2.create_preview_configuration(controls={"HdrMode": 1}))
    watcher.next(5)
    levels = [frame.thumbnail.mean() for frame in watcher.frames[1:]]
    assert max(levels) < 1.1 * min(levels)
    picam2.set_controls({"HdrMode": 0})
    wait_until(lambda: watcher.next().thumbnail.mean() > 1.5 * levels[0])


def test_sensor_hdr_is_named_and_not_measured(pi):
    pi.plug_in(Module(sensor_hdr=True, speed=4))
    picam2 = pi.Picamera2()
    _, watcher = join(picam2)
    picam2.start()
    capture = watcher.next().capture
    assert capture.raw is None
    assert "HDR" in capture.problem


def test_the_tuning_in_use_is_found_or_asked_for(pi, tmp_path):
    path, document = tuning_document("imx708_noir", pi.platform, tmp_path)
    with pi.Picamera2(tuning=str(path)) as picam2:
        assert join(picam2)[0].sensor.source == str(path)
    with pi.Picamera2(tuning=document) as picam2:
        with pytest.raises(InputError, match="tuning=tuning"):
            join(picam2)
        assert join(picam2, document)[0].sensor.white is None


@pytest.mark.parametrize(("kind", "message"), [("mono", "mono"), ("usb", "USB"), ("colour", "no raw stream")])
def test_cameras_without_colour_raw_frames_are_refused(pi, kind, message):
    pi.plug_in(Module("imx296", kind))
    picam2 = pi.Picamera2()
    picam2.configure(picam2.create_preview_configuration(raw=None))
    with pytest.raises(CameraError, match=message):
        join(picam2)


def test_leaving_between_picamera2s_two_reads_of_the_callback_kills_no_event_loop(pi):
    from firmware_bridge.cameras.pi.joined import JoinedCamera

    picam2, seen = pi.Picamera2(), []
    Watcher(camera := JoinedCamera(picam2))

    def leave_and_read(request):
        camera.leave()
        seen.append(picam2.pre_callback)

    picam2.post_callback = leave_and_read
    picam2.start()
    assert callable(wait_until(lambda: seen)[0])
    assert picam2.pre_callback is None
