"""Notices to systemd, as sd_notify(3) describes them. Without systemd, nothing is sent."""

from __future__ import annotations

import os
import socket
import time
from contextlib import suppress


class Systemd:
    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._period_s = int(os.environ.get("WATCHDOG_USEC") or 0) / 1e6 / 4
        self._due_s = 0.0

    def notify(self, notice: str) -> None:
        if self._address:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, suppress(OSError):
                channel.sendto(notice.encode(), socket.MSG_DONTWAIT, self._address)

    def keep_alive(self, status: str) -> None:
        """Call often. `status` is the line that `systemctl status` shows."""
        if self._period_s and time.monotonic() >= self._due_s:
            self._due_s = time.monotonic() + self._period_s
            self.notify(f"WATCHDOG=1\nSTATUS={' '.join(status.split())}")
