"""Checks on a camera that another program owns. It has its own white balance back afterwards."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from awb.config import Config
from awb.control.status import State
from awb.doctor.camera import compared, light_finding, tuning_finding
from awb.doctor.findings import Finding
from awb.live.balance import Balance
from firmware_bridge.opening import open_camera

_TRIAL = 1.1  # times our red gain: enough to see


def check_streamer(config: Config, compare: Path | None) -> Iterator[Finding]:
    with closing(open_camera(config.camera)) as camera:
        camera.start()
        stock = camera.take_picture(30)
        height, width, _ = stock.pixels.shape
        yield Finding("camera", "ok", f"{config.camera.streamer} gives pictures of {width}×{height}")
        yield tuning_finding(config.calibrated(camera.sensor), is_real=True)
        with Balance(camera, config, remember=False) as balance:
            patience_s = balance.pulse.settle_s
            status = balance.statuses.wait_for(lambda status: not status.is_worth_waiting, patience_s)
            if status.state is State.STALLED:
                yield Finding("closed loop", "failed", status.reason)
                return
            yield light_finding(status, None)
            ours, start_s = camera.take_picture(patience_s), time.monotonic()
            balance.set_gains(status.gains.red * _TRIAL, status.gains.blue)
            if balance.wait_until_settled(patience_s):
                found = f"gains that we write show in its pictures {time.monotonic() - start_s:.1f} s later"
                yield Finding("closed loop", "ok", found)
            else:
                cure = "upgrade it, since camera-streamer needs libcamera 0.4 to take a pair"
                yield Finding(
                    "closed loop", "failed", f"it takes our gains, but its pictures do not change: {cure}"
                )
        if compare:
            yield compared(stock, ours, compare)
