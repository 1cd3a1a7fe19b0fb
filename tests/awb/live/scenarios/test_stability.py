"""Real photographs of one fold, relit, with a model that was fitted without that fold.

Each figure is the 90th percentile over the photographs. Run with -s to see them.
"""

import math
from dataclasses import replace

import numpy as np
import pytest

import awb
from awb.simulation import scenarios
from awb.simulation.trace import Trace
from firmware_bridge.colour import angle_deg
from firmware_bridge.simulator.camera import SimulatedCamera
from firmware_bridge.simulator.imager import Imager, Mode
from tests import stories
from tests.photographs import SENSOR, real_scenes, studio
from tests.rig import Rig, largest_step_deg

COUNT, FOLD = 20, 1
SETS = ("gehler_shi", "nus8")


@pytest.fixture(scope="module")
def scenes(data):
    return real_scenes(data, COUNT, FOLD, SETS)


@pytest.fixture(scope="module")
def config(data, tmp_path_factory):
    from training import datasets, default, shots

    training, _ = shots.split(datasets.load([data / "photos" / name for name in SETS]), FOLD, [])
    path = tmp_path_factory.mktemp("model") / "without-fold.onnx"
    path.write_bytes(default.fit(training, 0, effort=0.5))
    return {"model": str(path)}


def ninetieth(name, values):
    figure = np.percentile(values, 90)
    print(
        f"\n{name}: 90th percentile {figure:.3f} (median {np.median(values):.3f}, most {np.max(values):.3f})"
    )
    return figure


def tracked(frames, estimator):
    controller, time_s = awb.Controller(estimator), 0
    return np.array(
        [controller.update(image, time_s := time_s + gap_s).gains.illuminant for gap_s, image, _ in frames]
    )


def test_a_switched_lamp_is_followed_at_once(scenes, config):
    decided, applied, sooner, overshoot = [], [], [], []
    pairs = [
        ("daylight", "tungsten"),
        ("warm LED", "cloudy"),
        ("tungsten", "cool LED"),
        ("shade", "warm LED"),
    ]
    for n, scene in enumerate(scenes):
        before, after = (studio().view(scene, lamp) for lamp in pairs[n % 4])
        rig, twin = Rig(before, config, delay_frames=5), SimulatedCamera(before, SENSOR, delay_frames=5)
        start, _ = rig.run(0.6).applied[-1], Trace.record(twin, 0.6)
        twin.world = after
        ours, stock = rig.run(3, after), Trace.record(twin, 4)
        wanted = np.array([status.gains.illuminant for status in ours.statuses])
        decided.append(replace(ours, applied=wanted).settling_s())
        applied.append(ours.settling_s())
        sooner.append(-stock.settling_s() / ours.settling_s())
        overshoot.append(angle_deg(ours.applied, start).max() - angle_deg(ours.applied[-1], start))
    assert ninetieth("lamp: seconds to decide", decided) <= 0.2
    assert ninetieth("lamp: seconds to reach the frames", applied) <= 0.35
    assert ninetieth("lamp: minus times sooner than the stock filter", sooner) <= -5
    assert ninetieth("lamp: overshoot", overshoot) < 0.25


def test_stray_frames_move_nothing_and_are_counted(scenes, config, state_dir):
    for scene in scenes:
        rig = Rig(scenarios.stray_frames(studio(), scene), config, remember=True)
        rig.run(0.6)
        (path,) = state_dir.glob("*/state.json")
        saved, trace = path.read_bytes(), rig.run(1.4)
        assert trace.drift_deg() < 0.1
        assert rig.status.stray_frames == 2
        assert path.read_bytes() == saved
        path.unlink()


def test_noise_alone_moves_almost_nothing(scenes, config):
    spreads, writes = [], []
    for scene in scenes:
        rig = Rig(replace(studio().view(scene, "warm LED", 20), exposure=1 / 16, gain=16), config)
        rig.run(1)
        written, trace = rig.camera.controls_written, rig.run(4)
        spreads.append(np.sqrt(np.mean(angle_deg(trace.applied, trace.applied.mean(axis=0)) ** 2)))
        writes.append(rig.camera.controls_written - written)
    assert ninetieth("noise at 16x gain: RMS", spreads) < 0.1
    assert ninetieth("noise at 16x gain: writes in 120 frames", writes) <= 3


@pytest.mark.parametrize(("frame_rate", "seconds"), [(30, 4), (1 / 60, 3600), (30, 0)])
def test_an_orange_part_grows_to_fill_the_picture(scenes, config, frame_rate, seconds):
    drifts = []
    for scene in scenes:
        view = studio().view(scene, "cool LED")
        rig = Rig(view, config, frame_rate=frame_rate, delay_frames=1)
        rig.run(10 / frame_rate)
        start_s = rig.camera.time_s

        def growing(time_s, view=view, start_s=start_s):
            return scenarios.covered(view, 0.8 * (min((time_s - start_s) / seconds, 1) if seconds else 1))

        drifts.append(rig.run(seconds + 45 / frame_rate, growing).drift_deg())
    assert ninetieth(f"orange part, over {seconds} s: drift", drifts) < 1


@pytest.mark.parametrize("filament", stories.FILAMENTS)
def test_a_part_of_any_colour_grows_to_fill_the_picture(scenes, config, filament):
    estimator = awb.Estimator(SENSOR, config["model"])
    runs = (tracked(stories.growing_part(stories.Set(scenes, n), filament), estimator) for n in range(COUNT))
    drifts = [angle_deg(run, run[0]).max() for run in runs]
    assert np.median(drifts) < 0.5
    assert ninetieth(f"{filament} part: drift", drifts) < 1


def test_the_colour_heals_after_a_monitor_is_switched_off(scenes, config):
    estimator, gaps, steps = awb.Estimator(SENSOR, config["model"]), [], []
    for n in range(COUNT):
        frames = list(stories.monitor(stories.Set(scenes, n), on_s=1, off_s=10, frame_rate=30))
        lights = tracked(frames, estimator)
        gaps.append(angle_deg(lights[-1], tracked(frames[-15:], estimator)[-1]))
        steps.append(largest_step_deg(lights[15:]))
    assert ninetieth("monitor off: gap after 10 s", gaps) < 1
    assert ninetieth("monitor off: largest step", steps) < 1


def test_the_same_scene_gives_the_same_gains_on_every_run(scenes, config):
    estimator, spreads = awb.Estimator(SENSOR, config["model"]), []
    for n, scene in enumerate(scenes):
        view, imager, lights = studio().view(scene, "cool LED"), Imager(SENSOR, seed=n), []
        frames = [imager.expose(view, Mode()) for _ in range(40)]
        random = np.random.default_rng(n)
        for _ in range(100):
            controller, lux = awb.Controller(estimator), 400 * random.uniform(0.8, 1.2)
            for i, frame in enumerate(random.choice(40, 8, replace=False)):
                status = controller.update(frames[frame], i / 30, lux)
            lights.append(status.gains.illuminant)
        spreads.append(np.sqrt(np.mean(angle_deg(lights, np.mean(lights, axis=0)) ** 2)))
    assert ninetieth("100 runs: spread", spreads) < 0.2


@pytest.mark.parametrize("mode", ["auto", "timelapse"])
def test_clouds_give_the_same_curve_at_any_frame_rate(scenes, config, mode):
    """Eight minutes: a frame a minute, against one every two seconds with 20 s at 30 fps."""
    estimator, gaps = awb.Estimator(SENSOR, config["model"]), []
    fast = np.unique(np.concatenate([np.arange(0, 481, 2), np.arange(160 * 30, 180 * 30) / 30]))
    for scene in scenes:
        sun, shade, curves = studio().view(scene, "daylight"), studio().view(scene, "shade"), []
        for times in (fast, np.arange(9) * 60):
            controller, curve = awb.Controller(estimator, awb.Settings(mode=mode)), {}
            for time_s in times:
                image = scenarios.between(sun, shade, math.sin(time_s * math.pi / 400) ** 2).image
                curve[time_s] = controller.update(image, time_s).gains.illuminant
            curves.append([curve[time_s] for time_s in np.arange(9) * 60])
        gaps.append(angle_deg(*curves).max())
        assert angle_deg(curves[0], curves[0][0]).max() > 0.3
    assert ninetieth(f"clouds, {mode}: gap between frame rates", gaps) < 0.5


@pytest.mark.parametrize("has_lux", [True, False])
def test_an_all_sky_camera_at_dusk_with_a_new_process_for_every_frame(scenes, config, state_dir, has_lux):
    steps, drifts = [], []
    y, x = np.mgrid[-1:1:64j, -1:1:64j]
    for n, scene in enumerate(scenes):
        view, lights = studio().view(scene, "cloudy"), []
        view = replace(view, image=view.image * (np.hypot(x, y) < 1)[..., None])
        for frame, level in enumerate(np.logspace(0, -5, 16)):
            dim = replace(
                view, lux=1000 * level if has_lux else None, exposure=level, gain=min(1 / level, 16)
            )
            rig = Rig(dim, config, remember=True, seed=100 * n + frame)
            rig.camera.step()
            lights.append(rig.light)
            status = rig.status
            rig.loop.close()
        assert status.state == "holding"
        assert "dark" in status.reason
        steps.append(largest_step_deg(np.array(lights)))
        drifts.append(angle_deg(lights[0], lights[-1]))
        next(state_dir.glob("*/state.json")).unlink()
    assert ninetieth("dusk: largest step", steps) < 0.5
    assert ninetieth("dusk: drift", drifts) < 1


def test_hunting_exposure_and_mains_flicker_change_no_colour(scenes, config):
    drifts = []
    for scene in scenes:
        view = studio().view(scene, "fluorescent")

        def world(time_s, view=view):
            bands = 1 + 0.3 * np.sin(np.linspace(0, 20, len(view.image)) + 47 * time_s)
            return replace(view, image=view.image * bands[:, None, None], exposure=2 ** math.sin(5 * time_s))

        rig = Rig(view, config)
        rig.run(0.6)
        drifts.append(rig.run(3, world).drift_deg())
    assert ninetieth("hunting and flicker: drift", drifts) < 0.3


def test_a_bad_first_view_is_corrected_gently(scenes, config):
    gaps, steps = [], []
    for n, scene in enumerate(scenes):
        view = studio().view(scene, "cloudy")
        clear, blocked = Rig(view, config), Rig(scenarios.covered(view, (0.6, 0.8, 1.0)[n % 3]), config)
        clear.run(0.5), blocked.run(1)
        steps.append(largest_step_deg(blocked.run(6, view).applied))
        gaps.append(angle_deg(clear.light, blocked.light))
    assert ninetieth("bad first view: gap after 6 s", gaps) < 0.5
    assert ninetieth("bad first view: largest step", steps) < 1.5


def test_a_greenish_led_has_its_tint_corrected(scenes, config):
    ours, stock, tints = [], [], []
    for scene in scenes:
        lit = studio().view(scene, "greenish LED")
        rig = Rig(lit, config)
        ours.append(rig.run(0.4).errors_deg[-1])
        stock.append(Trace.record(SimulatedCamera(lit, SENSOR), 0.4).errors_deg[-1])
        tints.append(rig.status.tint)
    assert np.mean(ours) < np.mean(stock) / 2
    assert np.mean(tints) > SENSOR.temperature_and_tint(lit.light)[1] / 2


def test_tracking_is_no_less_accurate_than_single_frames(data, config):
    """Every five seconds the scene, the light or both change. Control delay counts against neither."""
    estimator, random = awb.Estimator(SENSOR, config["model"]), np.random.default_rng(0)
    scenes, imager = real_scenes(data, 120, FOLD, SETS), Imager(SENSOR)
    lamps = ["daylight", "cloudy", "shade", "tungsten", "fluorescent", "warm LED", "cool LED"]
    controller, tracked, single = awb.Controller(estimator), [], []
    scene, lamp = scenes[0], lamps[0]
    for stretch in range(180):
        change = random.integers(3)
        scene = scene if change == 0 else scenes[random.integers(len(scenes))]
        lamp = lamp if change == 1 else str(random.choice(lamps))
        view = studio().view(scene, lamp)
        frames = [imager.expose(view, Mode()) for _ in range(3)]
        single += [angle_deg(estimator.estimate(frame).illuminant, view.light) for frame in frames]
        for i in range(150):
            status = controller.update(frames[i % 3], 5 * stretch + i / 30)
            tracked.append((status.gains.illuminant, view.light))
    tracked = angle_deg(*np.swapaxes(tracked, 0, 1))
    print(f"\nmean error: tracked {tracked.mean():.3f}, single frames {np.mean(single):.3f}")
    assert tracked.mean() <= np.mean(single)
