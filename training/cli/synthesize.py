"""Render a pack of training images from the spectra of surfaces, lights and a sensor."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from awb.cli.options import add_json
from awb.cli.output import print_json
from training.cli import options

_BUILT_IN_CAMERA = "NikonD5100"


def add_arguments(parser: ArgumentParser) -> None:
    options.add_output_option(parser, "pack", ".npz")
    parser.add_argument(
        "--scenes",
        type=options.whole_number(1),
        default=64,
        help="each is rendered under every light (default: 64)",
    )
    parser.add_argument("--surfaces", type=Path, metavar="CSV", help="reflectances (default: 313 built in)")
    parser.add_argument("--lights", type=Path, metavar="CSV", help="spectra of lights (default: 81 built in)")
    parser.add_argument(
        "--sensor",
        metavar="CSV|NAME",
        help="R, G and B curves, in a file named after the camera; "
        "or a Pi sensor, for the simulator's approximation of its curves",
    )
    options.add_seed_option(parser)
    add_json(parser)


def run(args: Namespace) -> None:
    from firmware_bridge.sensor import Sensor
    from firmware_bridge.simulator import spectra
    from firmware_bridge.simulator.scenes import Studio
    from training.packs import write_pack
    from training.spectra_files import read_sensor_curves, read_spectra
    from training.synthesis import everyday_lights, synthesize

    if args.sensor is None:
        sensor, curves = Sensor.uncalibrated(_BUILT_IN_CAMERA), spectra.built_in_sensor()
    elif (path := Path(args.sensor)).suffix:
        sensor, curves = Sensor.uncalibrated(path.stem), read_sensor_curves(path)
    else:
        sensor = Sensor.named(args.sensor)
        curves = Studio(sensor).curves
    surfaces = read_spectra(args.surfaces) if args.surfaces else spectra.built_in_surfaces()
    lights = read_spectra(args.lights) if args.lights else everyday_lights()

    shots = synthesize(args.scenes, surfaces, lights, curves, sensor, args.seed)
    write_pack(args.output, shots)
    if args.json:
        sizes = {"count": len(shots), "scenes": args.scenes, "lights": len(lights), "surfaces": len(surfaces)}
        print_json({"pack": str(args.output), "camera": sensor.name, **sizes})
    else:
        print(
            f"Wrote {args.output}: {len(shots):,} images for {sensor.name}, "
            f"{args.scenes:,} scenes under {len(lights)} lights"
        )
