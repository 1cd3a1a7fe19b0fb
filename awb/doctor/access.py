"""Who may use the camera, and who has it now."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from awb.control.status import State
from awb.doctor.findings import Finding
from awb.doctor.system import JOIN_VIDEO
from awb.service.web.client import Client, status_from

DEVICES = Path("/dev")


def check_service(service: Client) -> Iterator[Finding]:
    """The service's own account of the camera that it holds."""
    status = status_from(service.get("status"))
    found = f"{status.state}: {status.reason}; tuning from {status.tuning}"
    if status.state in (State.STALLED, State.STOPPED):
        yield Finding("service", "failed", found)
    else:
        yield Finding("service", "warning" if status.advice else "ok", status.advice or found)
    cure = f"stop it (sudo systemctl stop pi-awb@{service.entry.source}) and run this again"
    yield Finding("holder", "warning", f"awb run has the camera, so the camera's checks are left out: {cure}")


def check_access() -> Iterator[Finding]:
    """Finds only faults, to explain why a camera did not open."""
    media = sorted(DEVICES.glob("media[0-9]*"))
    if denied := [device for device in media if not os.access(device, os.R_OK | os.W_OK)]:
        yield Finding("access", "failed", f"you may not open {denied[0]}: {JOIN_VIDEO}")
    for process in _locking(media):
        name = (process / "comm").read_text().strip()
        service = re.search(r"/system\.slice/(?:.*/)?(.+)\.service$", (process / "cgroup").read_text(), re.M)
        cure = f"run sudo systemctl stop {service[1]}" if service else "close that program"
        yield Finding("holder", "warning", f"{name} (process {process.name}) has a camera: {cure}")


def _locking(devices: list[Path]) -> list[Path]:
    """libcamera locks the media devices of a camera in use; programs that only list cameras do not.

    Unlike other users' open files, their locks are there for all to see.
    """
    stats = [device.stat() for device in devices]
    files = {f"{os.major(s.st_dev):02x}:{os.minor(s.st_dev):02x}:{s.st_ino}" for s in stats}
    locks = [line.split() for line in Path("/proc/locks").read_text().splitlines()] if files else []
    return sorted({Path("/proc", lock[4]) for lock in locks if lock[5] in files})
