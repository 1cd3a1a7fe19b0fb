"""Calibrations against Raspberry Pi's tuning tool, on the same DNGs.

Needs AWB_DATA, and `pip install rpi-ctt` in an environment of its own, with its `ctt` on the PATH or in CTT.
None of these lenses, units and surfaces was used to choose a setting.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from msgspec.structs import replace as changed

from awb.live.loop import Loop
from firmware_bridge.colour import angle_deg
from firmware_bridge.sensor import Sensor
from firmware_bridge.simulator.camera import SimulatedCamera
from firmware_bridge.simulator.imager import Imager, Mode
from firmware_bridge.simulator.scenes import Studio
from tests import calibration_bench as bench
from tests.benchmarks.harness import Row
from training.spectra_files import read_spectra

PEER = "rpi-ctt"
MODE = Mode((2028, 1520), "SBGGR12")
LAMPS = {"daylight": 5500, "tungsten": 2856, "LED-B3": 4100}
SQUARE_ON = ((0.25, 0.28), (0.75, 0.28), (0.75, 0.72), (0.25, 0.72))


def run():
    ctt, data = os.environ.get("CTT") or shutil.which("ctt"), os.environ.get("AWB_DATA")
    if not (ctt and data):
        sys.exit(__doc__)
    for part in (speed, fields, colours, units):
        with tempfile.TemporaryDirectory() as folder:
            yield from part(Tools(ctt, Path(data), Path(folder)))


class Tools:
    """Each runs on a folder of DNGs, and gives its file, its CPU time in seconds and its peak memory in MiB."""

    def __init__(self, ctt, data, folder):
        self.ctt, self.data, self.folder = ctt, data, folder

    def start(self, name, platform):
        self.name, self.stock, self.shots = (
            name,
            self.data / f"tuning/{platform}/{name}.json",
            self.folder / "shots",
        )
        shutil.rmtree(self.shots, ignore_errors=True)
        self.shots.mkdir()
        self.sensor = Sensor.from_tuning(self.stock)
        return self.sensor

    def shoot(self, title, world, count=1, mode=MODE, **unit):
        for number, frame in enumerate(bench.shots(self.sensor, world, count, mode, **unit)):
            bench.save_dng(self.shots / f"{title}_{number}.dng", frame, self.name)

    def ours(self, target, *options):
        path = self.folder / "ours.json"
        words = ["calibrate", target, self.shots, "--tuning", self.stock, "-o", path, "--replace", *options]
        return self._timed([sys.executable, "-m", "awb", *words], path)

    def peers(self, part):
        path = shutil.copyfile(self.stock, self.folder / "peers.json")
        return self._timed([self.ctt, part, "-i", self.shots, "-o", self.folder, "--update", path], path)

    def _timed(self, command, path):
        # A small parent of its own, or the child would inherit this process's peak memory.
        parent = (
            "import json, resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True);"
            "print(json.dumps(resource.getrusage(resource.RUSAGE_CHILDREN)[:3]))"
        )
        user_s, system_s, peak_kib = json.loads(
            subprocess.check_output([sys.executable, "-c", parent, *command])
        )
        return path, user_s + system_s, peak_kib / 1024


def speed(tools):
    sensor, full = tools.start("imx477", "pisp"), replace(MODE, size=(4056, 3040))
    field, chart = bench.field(sensor, bench.Lens()), bench.chart_view(sensor, "tungsten", corners=SQUARE_ON)
    for target, part, title, world, count in (
        ("field", "--alsc-only", "alsc_3200k", field, 1),
        ("field", "--alsc-only", "alsc_3200k", field, 8),
        ("chart", "--colour-only", "chart_2856k_800l", chart, 1),
    ):
        tools.start("imx477", "pisp")
        tools.shoot(title, world, count, full)
        ours, peers = np.median([(tools.ours(target)[1:], tools.peers(part)[1:]) for _ in range(3)], axis=0)
        task = f"A {target} from {count} × 12 megapixels"
        yield Row(f"{task}: CPU time", ours[0], PEER, peers[0], "≥ 2×")
        yield Row(f"{task}: memory", ours[1], PEER, peers[1], "≤ 300 MiB" * (target == "field"), "MiB")


def fields(tools):
    for platform in ("pisp", "vc4"):
        scores = []
        for seed, name in enumerate(("imx708", "imx477", "imx219") * 2, 100):
            sensor, lens = tools.start(name, platform), bench.Lens.random(seed)
            tools.shoot("alsc_3200k", bench.field(sensor, lens, shadows=bench.dust(seed)), 4, seed=seed)
            mended = (
                Sensor.from_tuning(tools.ours("field")[0]),
                _at_full_strength(Sensor.from_tuning(tools.peers("--alsc-only")[0])),
            )
            seen = [bench.fresh_field(sensor, lens, own) for own in mended]
            zones = [cells.reshape(12, 4, 16, 4, 3).mean(axis=(1, 3)) for cells in seen]
            scores.append(
                [
                    [*bench.flatness(fine), *bench.flatness(coarse)]
                    for fine, coarse in zip(seen, zones, strict=True)
                ]
            )
        ours, peers = np.max(scores, axis=0)
        for index, task in enumerate(
            f"{what} in {cells}" for cells in ("64×48", "16×12") for what in ("colour", "brightness")
        ):
            goal, unit = ("≤ 2%", "%") if index % 2 else ("≤ 0.3°", "°")
            yield Row(f"{platform}, worst of six lenses: {task}", ours[index], PEER, peers[index], goal, unit)


def _at_full_strength(sensor):
    return replace(
        sensor, tuning=changed(sensor.tuning, alsc=changed(sensor.tuning.alsc, luminance_strength=1.0))
    )


def colours(tools):
    surfaces = read_spectra(tools.data / "spectra/surfaces/sfu_1995.csv")
    surfaces = replace(surfaces, names=surfaces.names[25::2], curves=surfaces.curves[25::2])
    for name in ("imx477", "imx708"):
        own = read_spectra(tools.data / f"spectra/sensors/{name}.csv")
        for kind, curves in (("its own filter", own), ("a 690 nm filter", bench.with_wider_filter(own, 690))):
            sensor = tools.start(name, "pisp")
            for lamp, kelvin in LAMPS.items():
                tools.shoot(f"chart_{kelvin}k_800l", bench.lit_chart(curves, lamp, corners=SQUARE_ON))
            tunings = (
                Sensor.from_tuning(tools.ours("chart")[0]),
                Sensor.from_tuning(tools.peers("--colour-only")[0]),
                sensor,
            )
            for lamp in LAMPS:
                ours, peers, stocks = (
                    bench.colour_error(tuning, curves, lamp, surfaces) for tuning in tunings
                )
                yield Row(f"{name} with {kind}, {lamp}", ours, PEER, peers, f"stock {stocks:.2f}", "ΔE")


def units(tools):
    for platform in ("pisp", "vc4"):
        sensor = tools.start("imx708", platform)
        studio, greys = Studio(sensor), []
        views = [studio.view(scene, lamp) for scene in ("temple", "flower", "patches") for lamp in LAMPS]
        for seed, sensitivity in enumerate(
            [(0.95, 0.95), (0.95, 1.05), (1.05, 0.95), (1.05, 1.05), (1.0, 1.0)]
        ):
            tools.shoot("chart", bench.chart_view(sensor), sensitivity=sensitivity, seed=seed)
            imager = Imager(sensor, sensitivity=sensitivity, seed=seed)
            tunings = Sensor.from_tuning(tools.ours("chart", "--preset", "daylight")[0]), sensor
            greys.append(
                [[_grey_in_automatic_mode(view, tuning, imager) for view in views] for tuning in tunings]
            )
        ours, stocks = angle_deg(np.array(greys)[:, None], greys).max(axis=(0, 1))
        task = f"{platform}: the two of five units that differ most"
        yield Row(f"{task}, mean of nine scenes", ours.mean(), "stock", stocks.mean(), "≤ 0.5°", "°")
        yield Row(f"{task}, worst scene", ours.max(), "stock", stocks.max(), "≤ 0.5°", "°")


def _grey_in_automatic_mode(view, sensor, imager):
    camera = SimulatedCamera(view, sensor, imager=imager)
    (loop := Loop(camera, remember=False)).start()
    for _ in range(30):
        camera.step()
    return np.divide(camera.true_light, loop.status.gains.illuminant)
