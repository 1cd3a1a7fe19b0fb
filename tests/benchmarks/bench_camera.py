"""What the white balance costs on picamera2's own thread, and how quick the simulator is."""

import numpy as np

import awb
from firmware_bridge.simulator.camera import SimulatedCamera
from firmware_bridge.simulator.scenes import Studio
from tests.benchmarks.harness import Row, seconds, versus
from tests.libcamera_stand_in import Module, plug_in

CASES = [
    ("pisp", "SRGGB10_CSI2P", (1536, 864)),
    ("pisp", "SRGGB10_CSI2P", (2304, 1296)),
    ("pisp", "SRGGB10", (2304, 1296)),
    ("vc4", "SRGGB10_CSI2P", (2304, 1296)),
    ("vc4", "SRGGB10_CSI2P", (4608, 2592)),
]


def callback_row(platform, name, size):
    """The whole pre_callback: metadata, mapping the buffer and sampling. The worker is kept waiting."""
    module = Module()
    with plug_in(platform, module).Picamera2() as picam2, awb.attach(picam2) as balance:
        picam2.start(picam2.create_preview_configuration(raw={"format": name, "size": size}))
        balance.wait_until_settled(60)
        with picam2.captured_request() as request, balance._stepping:
            module.stalled = True
            buffer = request.make_array("raw")
            spare = np.empty_like(buffer)
            return versus(
                f"picamera2 callback, {size[0]}×{size[1]} {request.config['raw']['format']}",
                lambda: picam2.pre_callback(request),
                "one copy of the buffer",
                lambda: np.copyto(spare, buffer),
                "≥ 1×",
            )


def run():
    for case in CASES:
        yield callback_row(*case)
    sensor = awb.Sensor.named("imx708")
    camera = SimulatedCamera(Studio(sensor).view("temple", "daylight"), sensor)
    yield Row("simulator, one 512×384 frame", *seconds(camera.step))
