"""Who may use the camera, and who has it now."""

from __future__ import annotations

import os
from collections.abc import Iterator

from awb.control.status import State
from awb.doctor.findings import Finding
from awb.doctor.system import JOIN_VIDEO
from awb.service.web.client import Client, status_from
from firmware_bridge.cameras.holders import holders, media_devices


def check_service(service: Client) -> Iterator[Finding]:
    """The service's own account of the camera that it holds."""
    status = status_from(service.get("status"))
    found = f"{status.state}: {status.reason}; tuning from {status.tuning}"
    if status.state in (State.STALLED, State.STOPPED):
        yield Finding("service", "failed", found)
    else:
        yield Finding("service", "warning" if status.advice else "ok", status.advice or found)
    instance = service.entry.source if service.entry.source.isdecimal() else "N"
    cure = f"stop it (sudo systemctl stop pi-awb@{instance}) and run this again"
    yield Finding("holder", "warning", f"awb run has the camera, so the camera's checks are left out: {cure}")


def check_access() -> Iterator[Finding]:
    """Finds only faults, to explain why a camera did not open."""
    if denied := [device for device in media_devices() if not os.access(device, os.R_OK | os.W_OK)]:
        yield Finding("access", "failed", f"you may not open {denied[0]}: {JOIN_VIDEO}")
    for holder in holders():
        yield Finding("holder", "warning", f"{holder} has a camera: {holder.cure()}")
