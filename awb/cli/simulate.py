"""`awb simulate`: a scenario, with ours and the stock white balance on twin cameras."""

from __future__ import annotations

import argparse
from pathlib import Path

from awb.cli import options
from awb.cli.output import print_json
from awb.simulation.scenarios import SCENARIOS
from firmware_bridge.errors import require_extra


def add_arguments(parser: argparse.ArgumentParser) -> None:
    listing = "; ".join(f"{name}: {scenario.summary}" for name, scenario in SCENARIOS.items()).replace(
        "%", "%%"
    )
    parser.add_argument(
        "scenario", nargs="?", default="lamp", choices=SCENARIOS, metavar="SCENARIO", help=listing
    )
    parser.add_argument(
        "--scene", default="temple", help="temple, flower, chart, patches, or a JPEG's or PNG's path"
    )
    parser.add_argument("--output", "-o", type=Path, default=Path("out"), metavar="DIR", help="default: out")
    options.add_json(parser)
    options.add_sensor(parser)
    options.add_modes(parser)
    options.add_metering(parser)


def run(args: argparse.Namespace) -> None:
    require_extra("sim", "colour", "sklearn", "matplotlib")
    from awb.live.loop import Loop
    from awb.simulation.plot import save_plot
    from awb.simulation.trace import Trace
    from firmware_bridge.colour import Gains
    from firmware_bridge.frames.rendering import render, save_picture
    from firmware_bridge.sensor import Sensor
    from firmware_bridge.simulator.camera import SimulatedCamera
    from firmware_bridge.simulator.imager import Mode
    from firmware_bridge.simulator.scenes import Studio

    scenario = SCENARIOS[args.scenario]
    sensor = Sensor.from_tuning(args.tuning) if args.tuning else Sensor.named(args.sensor or scenario.sensor)
    world = scenario.world(Studio(sensor), Path(args.scene) if Path(args.scene).suffix else args.scene)
    camera, twin = (SimulatedCamera(world, sensor, mode=Mode(size=args.size or (640, 480))) for _ in range(2))
    loop = Loop(camera, options.config_from(args), remember=False)
    loop.start()
    ours, stock = Trace.record(camera, scenario.duration_s, loop), Trace.record(twin, scenario.duration_s)

    assert camera.last_capture and camera.last_capture.raw  # noqa: PT018
    paths = {
        name: args.output / f"{args.scenario}-{name}.png" for name in ("before", "after", "stock", "plot")
    }
    first_gains = Gains(*(ours.truth[0, 1] / ours.truth[0, ::2]))
    for name, gains in (
        ("before", first_gains),
        ("after", loop.status.gains),
        ("stock", twin.picture().gains),
    ):
        assert gains
        save_picture(render(camera.last_capture.raw, sensor, gains), paths[name])
    save_plot(scenario.summary, ours, stock, paths["plot"])

    scores = {
        name: {
            "error_deg": trace.errors_deg[-1],
            "mean_error_deg": trace.errors_deg.mean(),
            "settled_at_s": trace.settling_s(),
        }
        for name, trace in (("pi-awb", ours), ("stock", stock))
    }
    if args.json:
        files = {name: str(path) for name, path in paths.items()}
        print_json({"scenario": args.scenario, **scores["pi-awb"], "stock": scores["stock"], "files": files})
        return
    print(f"{args.scenario}: {scenario.summary} (simulated {sensor.name})")
    for name, score in scores.items():
        print(
            "  {:7} error {:.2f}° at the end, {:.2f}° on average; still from {:.2f} s".format(
                name, *score.values()
            )
        )
    print("wrote", *paths.values())
