"""Balancing another program's camera from its finished pictures, beside the same loop on raw frames.

AWB_MODEL names a model that was fitted without the set in AWB_SET (by default, gehler_shi).
"""

import io
import os
import time
from functools import cache, partial
from pathlib import Path

import av
import numpy as np

from firmware_bridge.cameras.streamers.rtsp_reader import _pixels
from firmware_bridge.colour import angle_deg
from firmware_bridge.frames.finished import FinishedPicture
from tests.benchmarks.harness import Row
from tests.photographs import real_scenes, studio
from tests.rig import Rig
from tests.serving import started
from tests.streamer_rig import StreamerRig, as_jpeg, with_contrast, with_saturation
from tests.streamers import LateCamera, jpeg_of, streaming

COUNT = int(os.environ.get("AWB_COUNT", 40))
CONFIG = {"model": os.environ.get("AWB_MODEL")}
LIGHTS = ("tungsten", "daylight", "fluorescent", "cloudy", "warm LED")


def through_h264():
    """One continuous stream in limited range, at the bits per pixel of 5 Mbit/s at 1080p."""
    stream = av.open(io.BytesIO(), "w", "h264").add_stream(
        "h264", 30, options={"tune": "zerolatency", "g": "60"}
    )
    stream.width, stream.height, stream.bit_rate = 512, 384, 470_000
    decoder = av.CodecContext.create("h264", "r")

    def finish(pixels, stream=stream):
        (packet,) = stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24"))
        return FinishedPicture(partial(_pixels, decoder.decode(packet)[0]))

    return finish


def run():
    scenes = real_scenes(Path(os.environ["AWB_DATA"]), COUNT, 1, (os.environ.get("AWB_SET", "gehler_shi"),))
    views = [studio().view(scene, LIGHTS[n % len(LIGHTS)]) for n, scene in enumerate(scenes)]
    raw = np.mean([Rig(view, CONFIG).run(0.7).errors_deg[-1] for view in views])
    ways = {"JPEG": lambda: as_jpeg, "H.264": through_h264}
    for factor in (0.7, 1.3):
        ways |= {
            f"{way.__name__[5:]} {factor}": partial(way, factor) for way in (with_saturation, with_contrast)
        }
    for name, way in ways.items():
        rigs = [StreamerRig(view, 0.3, way(), (512, 384), **CONFIG) for view in views]
        errors = [(rig.run(14), rig.late.error_deg)[1] for rig in rigs]
        goal = {"JPEG": 0.2, "H.264": 0.4}.get(name, 0.5)
        yield Row(f"Settled error, {name}", np.mean(errors), "raw frames", raw, f"≤ +{goal}°", "°")

    for delay_s in (0.1, 1, 3):
        rows = []
        for n, scene in enumerate(scenes):
            first, second = ("tungsten", "daylight")[:: 1 if n % 2 else -1]
            rig = StreamerRig(studio().view(scene, first), delay_s, **CONFIG)
            start = rig.run(15 + n % 5 / 10)[1][-1]
            switched_s = rig.time_s - n % 5 / 10  # anywhere between two polls
            rig.time_s, resumed_s = switched_s, rig.time_s
            rig.late.change(studio().view(scene, second))
            rig.time_s = resumed_s
            times, lights = rig.run(20)
            late = np.flatnonzero(angle_deg(lights, lights[-1]) > 1)
            overshoot = angle_deg(lights, start).max() - angle_deg(lights[-1], start)
            rows.append((times[late[-1] + 1] - switched_s if len(late) else 0, overshoot))
        for share, (within_s, overshoot) in zip(
            (50, 90, 100), np.percentile(rows, (50, 90, 100), 0), strict=True
        ):
            yield Row(f"A lamp, pictures {delay_s} s late, percentile {share}: within 1°", within_s)
            yield Row("its overshoot", overshoot, unit="°")
        rig = StreamerRig(views[0], delay_s, size=(640, 480), **CONFIG)
        rig.run(20), rig.late.writes.clear(), rig.run(3600)
        yield Row("writes in an hour of a still scene", len(rig.late.writes), unit="")
    yield from steady_load()


def steady_load():
    """`awb run` as a process, on 1080p snapshots with a camera's grain."""
    camera = LateCamera(studio().view("temple", "daylight"), 0, (1920, 1080))
    grain = np.random.default_rng(0).integers(-3, 4, (1080, 1920, 1))
    jpeg = cache(lambda gains: jpeg_of((camera.pixels() + grain).clip(0, 255).astype(np.uint8)))
    with streaming("camera-streamer", camera) as server:
        server.snapshot = lambda: jpeg(camera.gains)
        options = "--camera", server.url, "--streamer", "camera-streamer", "--sensor", "imx708", "--port", 0
        with started("run", *options) as process:

            def spent_s():
                ticks = Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]
                return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

            time.sleep(25)
            before_s = spent_s()
            time.sleep(30)
            task = f"Steady load on 1080p snapshots of {len(server.snapshot()) >> 10} KiB"
            yield Row(task, (spent_s() - before_s) / 0.3, goal="≤ 3%", unit="%")
            peak = Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]
            yield Row("its peak memory", int(peak) / 1024, goal="≤ 220 MiB", unit="MiB")
