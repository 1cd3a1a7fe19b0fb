"""The control loop on a simulated camera, stepped in simulated time."""

from awb.config import Config
from awb.live.loop import Loop
from awb.simulation.trace import Trace
from awb.validation import convert
from firmware_bridge.colour import angle_deg
from firmware_bridge.simulator.camera import SimulatedCamera
from tests.photographs import SENSOR


class Rig:
    """`config` is a dict like the configuration file; other keywords go to the camera."""

    def __init__(self, world, config=None, *, sensor=SENSOR, remember=False, **camera):
        self.camera = SimulatedCamera(world, sensor, **camera)
        self.loop = Loop(self.camera, convert(config or {}, Config), remember=remember)
        self.loop.start()

    def run(self, seconds, world=None):
        self.camera.world = world or self.camera.world
        return Trace.record(self.camera, seconds, self.loop)

    @property
    def status(self):
        return self.loop.status

    @property
    def light(self):
        return self.status.gains.illuminant

    @property
    def error_deg(self):
        return angle_deg(self.light, self.camera.true_light)


def largest_step_deg(lights):
    return angle_deg(lights[1:], lights[:-1]).max()
