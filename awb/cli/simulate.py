"""`awb simulate`: a scenario, with ours and the stock white balance on twin cameras."""

from __future__ import annotations

import argparse
from pathlib import Path
from statistics import fmean

from awb.cli import options
from awb.cli.output import print_json
from awb.simulation.scenarios import SCENARIOS
from firmware_bridge.errors import require_extra

_ROW = "{:28}{:8.2f}{:15.2f}{:8.2f}"
_SCORES = {
    "error_deg": "  their mean",
    "mean_error_deg": "error over time (°)",
    "flicker_deg": "flicker (° a frame)",
    "settled_at_s": "still after (s)",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    listing = "; ".join(f"{name}: {scenario.summary}" for name, scenario in SCENARIOS.items()).replace(
        "%", "%%"
    )
    parser.add_argument(
        "scenario", nargs="?", default="lamp", choices=SCENARIOS, metavar="SCENARIO", help=listing
    )
    parser.add_argument("--scene", help="temple, flower, chart, patches, or a JPEG's or PNG's path")
    parser.add_argument("--output", "-o", type=Path, default=Path("out"), metavar="DIR", help="default: out")
    options.add_json(parser)
    options.add_sensor(parser)
    options.add_modes(parser)
    options.add_metering(parser)


def run(args: argparse.Namespace) -> None:
    require_extra("sim", "colour", "sklearn", "matplotlib")
    from awb.simulation.plot import save_plot, side_by_side
    from awb.simulation.trace import Trace
    from awb.simulation.twins import OURS, run_twins
    from firmware_bridge.frames.rendering import save_picture
    from firmware_bridge.sensor import Sensor
    from firmware_bridge.simulator.imager import Mode
    from firmware_bridge.simulator.scenes import Studio

    scenario = SCENARIOS[args.scenario]
    sensor = Sensor.from_tuning(args.tuning) if args.tuning else Sensor.named(args.sensor or scenario.sensor)
    scene = Path(args.scene) if args.scene and Path(args.scene).suffix else args.scene
    stages, mode = scenario.stages(Studio(sensor), scene), Mode(size=args.size or (640, 480))
    outcomes = run_twins(stages, sensor, options.config_from(args), mode)
    whole = {name: Trace.joined([each.traces[name] for each in outcomes]) for name in outcomes[0].traces}

    paths = {name: args.output / f"{args.scenario}-{name}.png" for name in (*outcomes[0].pictures, "plot")}
    for name in outcomes[0].pictures:
        save_picture(side_by_side([each.pictures[name] for each in outcomes]), paths[name])
    save_plot(scenario.summary, whole, paths["plot"])

    ends = {
        each.name: {name: trace.errors_deg[-1] for name, trace in each.traces.items()} for each in outcomes
    }
    scores = {
        name: {
            "error_deg": fmean(end[name] for end in ends.values()),
            "mean_error_deg": trace.errors_deg.mean(),
            "flicker_deg": trace.flicker_deg(),
            "settled_at_s": fmean(each.traces[name].settling_s() for each in outcomes),
        }
        for name, trace in whole.items()
    }
    if args.json:
        files = {name: str(path) for name, path in paths.items()}
        print_json({"scenario": args.scenario, **scores.pop(OURS), **scores, "stages": ends, "files": files})
        return
    print(f"{args.scenario}: {scenario.summary} (simulated {sensor.name})")
    print(f"\n{'error at the end (°)':28}{'pi-awb':>8}{'single frames':>15}{'stock':>8}")
    for name, end in ends.items():
        print(_ROW.format(f"  {name}", *end.values()))
    for key, label in list(_SCORES.items())[len(ends) == 1 :]:
        print(_ROW.format(label, *(score[key] for score in scores.values())))
    print("\nwrote", *paths.values())
