"""`awb run` as a process: its start, its memory, and its answers over HTTP."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from pathlib import Path

from awb.service.registry import running
from tests.benchmarks.harness import Row, seconds
from tests.libcamera_stand_in.fixtures import command
from tests.serving import CARD, SMALL_SIM, ask, jpegs, replay_of, serving, stalled_viewer, started

FLOOR = """
import numba, numpy, onnxruntime

@numba.njit(cache=True)
def first(values):
    return values[0]

print(first(numpy.ones(1)), flush=True)
"""
# The stand-in's simulator is no part of a Pi's memory, so the same still is also taken without pi-awb.
PLAIN_STILL = """
import sys
from picamera2 import Picamera2
with Picamera2() as camera:
    camera.configure(camera.create_still_configuration())
    camera.start()
    camera.capture_file(sys.argv[1])
"""
PEAK = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"


def mebibytes(status, field):
    return int(status.partition(f"{field}:")[2].split()[0]) / 1024


def time_to_line(is_wanted, *arguments, **options):
    start = time.perf_counter()
    with started(*arguments, **options) as process:
        next(line for line in process.stdout if is_wanted(line))
        return time.perf_counter() - start


def start_up(folder, replay):
    (folder / "floor.py").write_text(FLOOR)
    times = [
        (
            time_to_line(lambda line: json.loads(line)["state"] != "starting", "run", *replay, "--json"),
            time_to_line(bool, args=[sys.executable, folder / "floor.py"]),
        )
        for _ in range(8)
    ]
    ours, floor = map(statistics.median, zip(*times[1:], strict=True))
    peer = "importing Numba and ONNX Runtime, and one cached call"
    return Row("`awb run`, start to first gains, 2304×1296 replay", ours, peer, floor, "≥ 0.67×")


@contextmanager
def service(*arguments):
    with started("run", *arguments) as process:
        process.stdout.readline()
        [entry] = running()
        yield entry, Path(f"/proc/{process.pid}/status").read_text


def memory_and_requests(replay):
    with service(*replay) as (entry, status):
        time.sleep(2)
        yield Row(
            "`awb run`, peak memory, 2304×1296 replay",
            mebibytes(status(), "VmHWM"),
            goal="≤ 220 MiB",
            unit="MiB",
        )
        for path, body in [
            ("/api/status", None),
            ("/api/histogram", None),
            ("/api/settings", {"temperature_k": 4000}),
            ("/api/measure", {"grey": CARD}),
        ]:
            (time_s,) = seconds(lambda path=path, body=body: ask(entry, path, body), budget_s=0.5)
            yield Row(f"HTTP {path}" + ", with its wait for a frame" * ("measure" in path), time_s)
        (time_s,) = seconds(lambda: subprocess.check_output([sys.executable, "-m", "awb", "status"]))
        yield Row("`awb status`, the whole command", time_s)


def full_size_viewer(folder):
    replay = replay_of(folder / "full", "daylight", "daylight", size=(4608, 2592))
    with service(*replay, "--loop", "--port", 0) as (entry, status), closing(jpegs(entry)) as stream:
        assert all(islice(stream, 20))
        task = "`awb run`, peak memory, 4608×2592 replay with a viewer"
        return Row(task, mebibytes(status(), "VmHWM"), goal="≤ 220 MiB", unit="MiB")


def frame_time_s(entry, others=()):
    with closing(jpegs(entry)) as stream:
        next(stream)
        start = time.perf_counter()
        for _ in islice(stream, 90):
            for other in others:
                next(other)
        return (time.perf_counter() - start) / 90


def gather(entry, crowd):
    """Ten viewers who never read, and nine who are returned."""
    for _ in range(10):
        crowd.enter_context(stalled_viewer(entry))
    return [crowd.enter_context(closing(jpegs(entry))) for _ in range(9)]


def viewers(folder):
    replay = replay_of(folder / "small", "daylight", size=(512, 384))
    with service(*replay, "--loop", "--port", 0, "--frame-rate", 30) as (entry, status), ExitStack() as crowd:
        alone_s = frame_time_s(entry)
        crowded_s = frame_time_s(entry, gather(entry, crowd))
        task = "30 fps stream, 512×384, with 20 viewers of whom 10 stall"
        yield Row(f"{task}: time between frames", crowded_s, "one viewer", alone_s, "≥ 0.95×")
        yield Row(f"{task}: peak memory", mebibytes(status(), "VmHWM"), goal="≤ 220 MiB", unit="MiB")
        (time_s,) = seconds(lambda: ask(entry, "/snapshot"), budget_s=0.5)
        yield Row("HTTP /snapshot, 512×384, with its wait for a frame", time_s)


def loop_rate():
    """Here the service shares this process with its viewers, so that the frames it judges can be counted."""
    with serving(camera=SMALL_SIM | {"frame_rate": 30}) as live, ExitStack() as crowd:
        balance, judged = live.session.balance, []
        step = balance._step
        balance._step = lambda frame: (step(frame), judged.append(time.perf_counter()))
        time.sleep(3)
        alone_s = (judged[-1] - judged[0]) / (len(judged) - 1)
        others = gather(live.entry, crowd)
        judged.clear()
        frame_time_s(live.entry, others)
        crowded_s = (judged[-1] - judged[0]) / (len(judged) - 1)
    task = "The loop at 30 fps, with 20 viewers of whom 10 stall: time between judged frames"
    return Row(task, crowded_s, "no viewer", alone_s, "≥ 0.95×")


def still_peak(folder):
    (folder / "ours.py").write_text(f"{PEAK}\nimport sys, awb.cli\nawb.cli.main(['still', sys.argv[1]])")
    (folder / "plain.py").write_text(PEAK + PLAIN_STILL)
    ours, plain = (
        mebibytes(subprocess.check_output(**command(folder / name, folder / "still.jpg"), text=True), "VmHWM")
        for name in ("ours.py", "plain.py")
    )
    task = "`awb still`, 4608×2592 through picamera2: peak memory, with the simulated camera's own"
    return Row(task, ours, "picamera2's `capture_file` alone", plain, unit="MiB")


def run():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        replay = [*replay_of(folder / "large", "tungsten", size=(2304, 1296)), "--loop", "--port", 0]
        yield start_up(folder, replay)
        yield from memory_and_requests(replay)
        yield from viewers(folder)
        yield full_size_viewer(folder)
        yield loop_rate()
        yield still_peak(folder)
