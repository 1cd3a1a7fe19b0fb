import itertools
from dataclasses import replace

import pytest

from awb.config import Config
from awb.live.loop import Loop
from firmware_bridge.colour import Gains
from firmware_bridge.sensor import Sensor
from firmware_bridge.simulator.camera import SimulatedCamera
from firmware_bridge.simulator.scenes import Studio

# Far from right, so that a recogniser that saw our own gains would lose the scene at once.
PROFILES = {"warm": {"gains": Gains(3.5, 1.0)}, "cool": {"gains": Gains(1.0, 3.5)}}


def test_the_loop_switches_profile_once_for_each_change_of_lamp_or_view():
    sensor = Sensor.named("imx708")
    studio = Studio(sensor)
    bench, ceiling, other = (
        studio.view("temple", 2800),
        studio.view("temple", 4000),
        studio.view("flower", 2800),
    )
    camera = SimulatedCamera(bench, sensor, frame_rate=15)
    loop = Loop(camera, Config(profiles=PROFILES), remember=False)
    loop.start()

    def show(view, seconds):
        """Each (scene, profile) in turn, and the gains of the last frame."""
        camera.world, states = (lambda _: view), []
        for _ in range(round(15 * seconds)):
            capture = camera.step()
            states.append((loop.status.scene, loop.status.profile))
        return [state for state, _ in itertools.groupby(states)], capture.gains

    for view, name, profile in [(bench, "bench lamp", "warm"), (ceiling, "ceiling", "cool")]:
        show(view, 0.2)
        loop.scenes.teach(name, loop.thumbnail, profile)
    at_bench, at_ceiling, unknown = ("bench lamp", "warm"), ("ceiling", "cool"), (None, None)
    assert show(ceiling, 1)[0][-1] == at_ceiling
    assert show(bench, 1) == ([at_ceiling, at_bench], pytest.approx(PROFILES["warm"]["gains"], rel=0.01))
    assert show(replace(bench, exposure=bench.exposure / 2, gain=4), 3)[0] == [at_bench]
    assert show(ceiling, 1) == ([at_bench, at_ceiling], pytest.approx(PROFILES["cool"]["gains"], rel=0.01))
    assert show(other, 3)[0] == [at_ceiling, unknown]
    assert loop.status.source == "tracker"
