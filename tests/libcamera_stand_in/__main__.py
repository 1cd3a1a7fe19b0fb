"""Run a script, or the awb command, on the stand-in."""

import argparse
import runpy
import sys
import threading

from tests.libcamera_stand_in import Module, plug_in

parser = argparse.ArgumentParser(prog="python -m tests.libcamera_stand_in", description=__doc__)
parser.add_argument("--platform", choices=["pisp", "vc4"], default="pisp")
parser.add_argument("--model", default="imx708")
parser.add_argument("--kind", choices=["colour", "mono", "usb"], default="colour")
parser.add_argument("--cameras", type=int, default=1, help="how many are plugged in")
parser.add_argument("--scene", default="temple")
parser.add_argument("--light", default="tungsten")
parser.add_argument("--speed", type=float, default=1.0, help="how much faster than real time frames come")
parser.add_argument("--busy", action="store_true", help="another process has the camera")
parser.add_argument("--sensor-hdr", action="store_true")
parser.add_argument("--stall", type=float, nargs=2, metavar=("FROM_S", "TO_S"), help="no frames then")
parser.add_argument("program", help="a Python script, or awb")
parser.add_argument("arguments", nargs=argparse.REMAINDER)
args = parser.parse_args()

fields = ("model", "kind", "scene", "light", "speed", "busy", "sensor_hdr")
modules = [Module(**{name: getattr(args, name) for name in fields}) for _ in range(args.cameras)]
plug_in(args.platform, *modules)
for delay_s, stalled in zip(args.stall or (), (True, False), strict=False):
    timer = threading.Timer(delay_s, setattr, (modules[0], "stalled", stalled))
    timer.daemon = True
    timer.start()

sys.argv = [args.program, *args.arguments]
if args.program == "awb":
    from awb.cli import main

    sys.exit(main())
runpy.run_path(args.program, run_name="__main__")
