"""`awb bench`: this machine's own figures. It needs no camera."""

from __future__ import annotations

import argparse
import platform
import resource
import sys
import time

from awb.cli import options
from awb.cli.output import print_json
from awb.config import Config
from firmware_bridge.cameras.settings import CameraSettings
from firmware_bridge.errors import InputError

_FORMATS = ("SRGGB10_CSI2P", "SRGGB12_CSI2P", "SRGGB16", "RGGB_PISP_COMP1")
_SIZE = (2304, 1296)
_MAX_PIXELS = 20_000_000
_SECONDS_EACH = 1.0
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format", help="one raw format, such as SRGGB10_CSI2P (default: the four usual ones)"
    )
    options.add_json(parser)
    options.add_sensor(parser)


def run(args: argparse.Namespace) -> None:
    size = CameraSettings(size=args.size).size or _SIZE  # which checks it
    if size[0] * size[1] > _MAX_PIXELS:
        raise InputError(
            f"frames over {_MAX_PIXELS / 1e6:g} megapixels need too much memory: give a smaller --size"
        )
    start_s = time.perf_counter()
    from awb.estimation.estimator import Estimator
    from awb.live.warm_up import warm_up
    from awb.simulation.timing import FRAME_RATE, measure_costs
    from firmware_bridge.sensor import Sensor
    from firmware_bridge.simulator.imager import Mode

    sensor = Sensor.from_tuning(args.tuning) if args.tuning else Sensor.named(args.sensor or "imx708")
    estimator = Estimator(Config(white=args.white).calibrated(sensor), args.model)
    warm_up()
    start_up_s = time.perf_counter() - start_s
    memory_mib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_UNIT / 2**20
    costs = {
        name: measure_costs(estimator, Mode(size, name), _SECONDS_EACH)
        for name in ([args.format] if args.format else _FORMATS)
    }

    if args.json:
        formats = {name: cost._asdict() for name, cost in costs.items()}
        print_json({"size": size, "start_up_s": start_up_s, "memory_mib": memory_mib, "formats": formats})
        return
    print(f"{sensor.name} at {size[0]}×{size[1]}, simulated, on one {platform.machine()} core; times in ms")
    print(f"{'':16}  callback  to gains    steady  one copy  load at {FRAME_RATE} fps")
    for name, cost in costs.items():
        times = "".join(f"{1e3 * time_s:10.3f}" for time_s in cost)
        print(f"{name:16}{times}{cost.steady_s * FRAME_RATE:16.1%}")
    print(f"start-up took {start_up_s:.1f} s and {memory_mib:.0f} MiB")
