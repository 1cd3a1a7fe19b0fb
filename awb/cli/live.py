"""A running white balance, for subcommands that need the camera for a moment."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from awb.cli import options

if TYPE_CHECKING:
    from awb.balance import Balance

SETTLE_S = 3.0


@contextmanager
def running_balance(args: argparse.Namespace) -> Iterator[Balance]:
    """Open the camera that the options of `add_sensor` and `add_camera` name, and let it settle."""
    from firmware_bridge.camera_settings import open_camera

    from awb.balance import Balance

    config = options.config_from(args)
    with closing(open_camera(config.camera)) as camera, Balance(camera, config) as balance:
        camera.start()
        balance.wait_until_settled(SETTLE_S)
        yield balance
