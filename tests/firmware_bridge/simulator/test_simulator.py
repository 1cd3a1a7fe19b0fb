from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import tifffile
from PIL import Image

from awb.estimation.thumbnail import make_thumbnail
from firmware_bridge.colour import Gains, angle_deg
from firmware_bridge.errors import CameraError, InputError
from firmware_bridge.frames.rendering import to_srgb8
from firmware_bridge.region import Region
from firmware_bridge.sensor import Sensor
from firmware_bridge.sensor.isp import tone_curve
from firmware_bridge.simulator.camera import Faults, SimulatedCamera
from firmware_bridge.simulator.imager import Imager, Mode
from firmware_bridge.simulator.isp import VirtualIsp
from firmware_bridge.simulator.scenes import SCENES, Photograph, Studio
from tests.camera_checks import Watcher, cast_deg, gap_deg, mean_colour

SENSOR = Sensor.named("imx219", "pisp")  # the strongest colour shading
GAINS = Gains(1.5, 2.5)


@cache
def view(scene="chart", light="tungsten"):
    return Studio(SENSOR).view(scene, light, card=True)


@pytest.mark.parametrize(("name", "platform"), [("imx708", "pisp"), ("imx477", "vc4"), ("ov5647", "vc4")])
def test_lights_agree_with_the_sensors_calibration(name, platform):
    sensor = Sensor.named(name, platform)
    studio = Studio(sensor)
    for kelvin in (2500, 3200, 5000, 8000):
        assert angle_deg(studio.light(kelvin), sensor.illuminant_at(kelvin)) < 0.05
    assert sensor.temperature_and_tint(studio.light("cloudy"))[0] == pytest.approx(6500, abs=300)
    assert sensor.temperature_and_tint(studio.light("greenish LED"))[1] > 0.02


@pytest.mark.parametrize("scene", SCENES)
def test_the_true_gains_make_every_scenes_card_grey(scene):
    camera = SimulatedCamera(view(scene), SENSOR)
    camera.set_gains(view(scene).light.gains)
    camera.step()
    assert cast_deg(camera.picture().pixels) < 0.5


def test_the_chart_comes_out_in_its_own_colours():
    camera = SimulatedCamera(view("chart", "cloudy"), SENSOR)
    camera.set_gains(view("chart", "cloudy").light.gains)
    camera.step()
    published = {12: (56, 61, 150), 13: (70, 148, 73), 14: (175, 54, 60), 15: (231, 199, 31)}
    for patch, srgb in published.items():
        region = Region((10 + 26 * (patch % 6)) / 160, 68 / 120, 10 / 160, 10 / 120)
        as_srgb = np.interp(
            mean_colour(camera.picture().pixels, region), tone_curve(SENSOR.tuning.contrast), tone_curve(None)
        )
        assert angle_deg(as_srgb, srgb) < 15


def test_a_noir_sensor_sees_daylight_pink_and_infrared_without_colour():
    studio, filtered = Studio(Sensor.named("imx219_noir")), Studio(SENSOR).light("daylight")
    assert studio.light("daylight").r > 1.2 * filtered.r
    night = studio.view("flower", "infrared")
    assert np.percentile(angle_deg(night.image, night.light), 99) < 1


@pytest.mark.parametrize(
    "mode",
    [
        Mode(),
        Mode(format="BGGR_PISP_COMP1", hflip=True, vflip=True, sensor_bits=10),
        Mode((640, 480), "SGRBG16", sensor_area=Region(0.1, 0.3, 0.4, 0.4), hflip=True),
        Mode(format="SGBRG12_CSI2P", crop=Region(0.5, 0, 0.5, 0.5), vflip=True),
    ],
)
def test_shading_is_real_and_the_tuning_removes_it(mode):
    blank = Studio(SENSOR).view("blank", 3000)
    frame = replace(Imager(SENSOR, noise=0).expose(blank, mode), temperature_k=3000)
    assert angle_deg(make_thumbnail(frame, Sensor.uncalibrated()), blank.light).max() > 3
    assert angle_deg(make_thumbnail(frame, SENSOR), blank.light).mean() < 0.25


def test_a_large_picture_has_no_seams():
    frame = Imager(SENSOR).expose(view(), Mode((1024, 770), crop=Region(0.1, 0.13, 0.8, 0.8)))
    isp = VirtualIsp(SENSOR)
    isp.set_gains(GAINS)
    whole = to_srgb8(
        frame.linear_rgb(SENSOR, isp.temperature_k),
        GAINS,
        SENSOR.to_srgb(isp.temperature_k),
        1.0,
        SENSOR.tuning.contrast,
    )
    banded = isp.picture(frame, GAINS, whole.shape[1::-1])
    assert abs(banded.astype(int) - whole).max() <= 2


def test_noise_follows_the_light_and_pixels_clip():
    sensor, mode = Sensor.uncalibrated(), Mode(format="SGRBG12")
    flat = replace(view(), image=np.full((1, 1, 3), 0.4))

    def pixels(**changes):
        return Imager(sensor).expose(replace(flat, **changes), mode).unpacked() / 4095

    assert pixels().std() == pytest.approx(np.sqrt(0.4 / 6000), rel=0.05)
    assert pixels(exposure=1 / 4, gain=4).std() == pytest.approx(2 * pixels().std(), rel=0.05)
    assert pixels(exposure=10).min() == 1


def test_a_units_sensitivity_moves_its_truth_with_its_pixels():
    camera = SimulatedCamera(view(), SENSOR, imager=Imager(SENSOR, sensitivity=(1.05, 0.95)))
    card = mean_colour(make_thumbnail(replace(camera.step().raw, temperature_k=2856), SENSOR))
    assert angle_deg(card, camera.true_light) < 0.3 < 1 < angle_deg(card, view().light)


@pytest.mark.parametrize("delay", [1, 3, 8])
def test_gains_come_late_and_leaving_restores_the_stock_white_balance(delay):
    camera = SimulatedCamera(view(), SENSOR, delay_frames=delay)
    stock = [camera.step().gains for _ in range(3)][-1]
    assert gap_deg(stock, view().light) < 4
    camera.set_gains(GAINS)
    assert [camera.step().gains == GAINS for _ in range(10)].index(True) + 1 == delay
    camera.leave()
    assert gap_deg([camera.step().gains for _ in range(120)][-1], stock.illuminant) < 0.3


def test_faults_lose_controls_and_frames_in_the_same_way_each_run():
    def run():
        faults = Faults(lost_controls=1, dropped_frames=0.3, stalls=((1.0, 2.0),))
        camera = SimulatedCamera(view(), SENSOR, mode=Mode((64, 48)), faults=faults, duration_s=3)
        watcher = Watcher(camera)
        while not camera.finished:
            camera.set_gains(GAINS)
            camera.step()
        return [(frame.capture.time_s, frame.capture.gains) for frame in watcher.frames]

    frames = run()
    assert frames == run()
    assert 30 < len(frames) < 55
    assert not any(1 <= time_s < 2 or gains == GAINS for time_s, gains in frames)


def test_started_it_gives_pictures_whatever_the_listener_does():
    class Broken:
        def on_frame(self, capture):
            raise RuntimeError

    camera = SimulatedCamera(view(), SENSOR, frame_rate=100)
    with pytest.raises(CameraError, match="no frame"):
        camera.take_picture(0.01)
    camera.watch(Broken())
    camera.start()
    assert [camera.take_picture(60).pixels.shape for _ in range(2)] == [(384, 512, 3)] * 2
    camera.close()


def test_scenes_from_an_array_and_from_a_file(tmp_path):
    studio, taken_in = Studio(SENSOR), (0.5, 0.4, 0.1)
    image = np.ones((8, 8, 1)) * taken_in
    image[0, 0] = 0
    relit = studio.view(Photograph.from_linear(image, taken_in), "shade")
    assert not relit.image[0, 0].any()
    assert angle_deg(relit.image[1:], relit.light).max() < 0.01

    Image.new("RGB", (8, 8), (120, 120, 120)).save(path := tmp_path / "grey.png")
    assert angle_deg(studio.view(path, "shade").image, relit.light).max() < 0.05
    tifffile.imwrite(linear := tmp_path / "linear.tiff", (image * 65535).astype(np.uint16))
    assert (
        angle_deg(studio.view(Photograph.from_file(linear, taken_in), "shade").image[1:], relit.light).max()
        < 0.05
    )
    path.write_text("no picture")
    with pytest.raises(InputError, match="can't be a scene"):
        studio.view(path, "shade")
