"""Checks on the running camera, each of which needs those before it. Saved state is left alone."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median

import numpy as np
from msgspec.structs import replace
from PIL import Image, ImageDraw

from awb.config import Config
from awb.control.controller import Controller
from awb.control.status import Status
from awb.doctor.findings import Finding, guarded
from awb.doctor.probe import Probe
from awb.estimation.estimator import Estimator
from awb.estimation.thumbnail import sample
from awb.live.pulse import SETTLE_S, Pulse
from firmware_bridge.cameras.interface import Capture, OwnedCamera, Picture
from firmware_bridge.cameras.pi.lift import USUAL_LIFT
from firmware_bridge.colour import Gains, angle_deg
from firmware_bridge.frames.rendering import save_picture
from firmware_bridge.opening import open_camera
from firmware_bridge.sensor import Sensor

_STOCK_FRAMES = 15  # the stock white balance goes straight to its answer for the first ten
_TRIAL_GAINS = Gains(1.25, 1.25), Gains(2.0, 2.0)  # two, since either might be what the camera had anyway
_PATIENCE = 4  # times that of other commands: a busy machine must not be taken for a loose cable
_COMPARED_WIDTH = 1280


def check_camera(config: Config, compare: Path | None) -> Iterator[Finding]:
    """`compare` is where to save the stock picture beside ours."""
    with closing(open_camera(replace(config.camera, loop=True))) as camera:
        yield Finding("camera", "ok", _describe(camera))
        sensor = config.calibrated(camera.sensor)
        yield tuning_finding(sensor, camera.identity.kind == "pi")
        yield from guarded("frames", _check_frames(camera, sensor, config, compare))


def _check_frames(
    camera: OwnedCamera, sensor: Sensor, config: Config, compare: Path | None
) -> Iterator[Finding]:
    estimator, probe = (
        Estimator(sensor, config.model),
        Probe(camera, _PATIENCE * Pulse(config.camera).patience_s),
    )
    camera.start()
    probe.next()
    end_s = time.monotonic() + SETTLE_S
    while time.monotonic() < end_s and not (camera.exposure_settled and len(probe.times_s) >= _STOCK_FRAMES):
        probe.next()
    capture, stock = probe.next_raw(), camera.take_picture(probe.timeout_s)
    raw = capture.raw
    assert raw
    black = f"{max(raw.black_levels):g}" if raw.black_levels else "not reported"
    yield Finding("raw format", "ok", f"{raw.format}, {raw.size[0]}×{raw.size[1]}, black level {black}")

    if camera.identity.kind == "pi":
        yield _shading(camera.sensor, raw.lift)

    status = Controller(estimator, config.settings, camera.gain_limits).update(
        raw, capture.time_s, capture.lux
    )
    yield light_finding(status, capture.gains)
    yield _timing(probe, estimator, capture, list(getattr(camera, "callback_s", probe.sampling_s)))
    yield from guarded("closed loop", _check_loop(probe))
    if compare:
        yield from guarded("comparison", _compare(camera, probe, stock, status.gains, compare))


def _describe(camera: OwnedCamera) -> str:
    identity = camera.identity
    if picam2 := getattr(camera, "picam2", None):
        return f"{identity.model} at {identity.port}; libcamera {picam2.camera_manager.version}"
    return f"{identity.model}, {'simulated' if identity.kind == 'sim' else 'replayed from files'}"


def tuning_finding(sensor: Sensor, is_real: bool) -> Finding:
    if is_real and sensor.source.startswith("built-in"):
        cure = "give the file that libcamera uses with --tuning"
        return Finding(
            "tuning", "warning", f"libcamera's was not found, so ours is a {sensor.source}: {cure}"
        )
    return Finding(
        "tuning", "ok", sensor.source + ("" if sensor.white else "; it has no white, so grey world")
    )


def _shading(sensor: Sensor, lift: tuple[float, float]) -> Finding:
    if not (sensor.tuning and sensor.tuning.alsc.adaptive):
        found = "adaptive shading is off, so it adds no cast; in your own programs, its cast is measured"
        return Finding("shading", "ok", found)
    red, blue = (f"{100 * (factor - 1):.1f}%" for factor in lift)
    if lift == USUAL_LIFT:
        found = f"adaptive shading is taken to lift red by {red} and blue by {blue}"
        return Finding("shading", "warning", f"{found}: put white paper in view, so that it can be measured")
    return Finding(
        "shading", "ok", f"adaptive shading lifts red by {red} and blue by {blue}, which the gains allow for"
    )


def light_finding(status: Status, stock: Gains | None) -> Finding:
    if trouble := status.estimate.problem or status.advice:
        return Finding("light", "warning", trouble)
    found = f"our gains are {status.gains.in_words()} (confidence {status.estimate.confidence:.2f})"
    if stock:
        apart_deg = angle_deg(stock.illuminant, status.gains.illuminant)
        found += f" and the stock ones {stock.in_words()}, {apart_deg:.1f}° apart"
    return Finding("light", "ok", found)


def _timing(probe: Probe, estimator: Estimator, capture: Capture, callbacks_s: list[float]) -> Finding:
    """A Pi camera times its whole callback. Any other has none but our sampling."""
    assert capture.raw
    frame_s, callback_s = median(np.diff(probe.times_s)), median(callbacks_s)
    view, start_s = sample(capture.raw, estimator.sensor), time.perf_counter()
    estimator.estimate(view, capture.lux)
    estimate_s = time.perf_counter() - start_s
    found = (
        f"{1 / frame_s:.1f} frames a second; {1e3 * callback_s:.2f} ms in the camera's callback, "
        f"{1e3 * estimate_s:.2f} ms for an estimate"
    )
    if callback_s > frame_s / 2:
        return Finding("timing", "warning", f"{found}: close other programs, or lower the frame rate")
    return Finding("timing", "ok", found)


def _check_loop(probe: Probe) -> Iterator[Finding]:
    frames = max(probe.delay_frames(gains) for gains in _TRIAL_GAINS)
    yield Finding("closed loop", "ok", f"gains that we write come back in the metadata {frames} frames later")


def _compare(
    camera: OwnedCamera, probe: Probe, stock: Picture, gains: Gains, path: Path
) -> Iterator[Finding]:
    probe.delay_frames(gains)
    yield compared(stock, camera.take_picture(probe.timeout_s), path)


def compared(stock: Picture, ours: Picture, path: Path) -> Finding:
    halves = _labelled(stock, "stock"), _labelled(ours, "pi-awb")
    save_picture(np.hstack([np.asarray(half) for half in halves]), path)
    return Finding("comparison", "ok", f"{path} has the stock picture on the left and ours on the right")


def _labelled(picture: Picture, label: str) -> Image.Image:
    image = Image.fromarray(picture.pixels)
    image.thumbnail((_COMPARED_WIDTH, _COMPARED_WIDTH))
    draw, text = ImageDraw.Draw(image), f"{label}  {picture.gains.in_words() if picture.gains else ''}"
    draw.rectangle((0, 0, draw.textlength(text) + 12, 22), "black")
    draw.text((6, 6), text, "white")
    return image
