"""Calibrating through a running service: look, see before and after, then keep or undo."""

from __future__ import annotations

import io
import threading
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import numpy as np

from awb.calibration.record import Target
from awb.control.settings import PRESETS, Preset
from awb.control.status import Origin, Source
from awb.service.session import Session
from awb.validation import convert
from firmware_bridge.colour import Gains
from firmware_bridge.errors import CameraError, InputError
from firmware_bridge.region import WHOLE, Region
from firmware_bridge.sensor.shading import Framing

if TYPE_CHECKING:
    from awb.calibration.draft import Draft
    from awb.calibration.outcome import Outcome
    from awb.calibration.views import View

Json = dict[str, Any]


class Looking(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    target: Target
    frames: Annotated[int, msgspec.Meta(ge=1, le=200)] = 8
    region: Region = WHOLE


class Proposing(Looking, frozen=True):
    preset: Preset | None = None  # the light, if it is known


class Sighting(msgspec.Struct, frozen=True):
    """A view and the tuning in use, on their way to `awb calibrate`."""

    document: Json
    name: str
    source: str
    planes: bytes  # as numpy.save has them: R, G, B and the share that is clipped
    framing: Framing | None
    frames: int


class Calibrator:
    """Nothing changes until a proposal is kept. The heavy parts are imported when they are first asked for."""

    def __init__(self, session: Session) -> None:
        self._session, self._lock = session, threading.Lock()
        self._proposal: Outcome | None = None
        self._held_before: list[Gains] = []
        self.picture = b""  # the latest proposal's before and after, as a PNG
        self.changes = {
            "calibration/propose": self._propose,
            "calibration/keep": self._keep,
            "calibration/undo": self._undo,
            "calibration/view": self._view,
        }

    def state(self, _is_owner: bool = True) -> Json:
        step, kept = self._proposal and self._proposal.step, self._session.kept_tunings.newest
        return {
            "available": not self._session.config.camera.streamer,
            "kept": int(kept.parent.name) if kept else 0,
            "proposal": step and msgspec.to_builtins(step) | {"summary": step.in_words()},
        }

    def _propose(self, values: Json) -> Json:
        from awb.calibration.chart import calibrate_chart
        from awb.calibration.field import calibrate_field
        from firmware_bridge.frames.rendering import encode_picture

        asked = convert(values, Proposing)
        with self._lock:
            calibrate = calibrate_field if asked.target == "field" else calibrate_chart
            outcome = calibrate(*self._look(asked), PRESETS[asked.preset] if asked.preset else None)
            if not outcome.step.changed:
                raise InputError(f"{outcome.step.in_words()}: keep the tuning that you have")
            self.picture = encode_picture(np.asarray(outcome.picture), ".png")
            self._proposal = outcome
        return self.state()

    def _keep(self, values: Json) -> Json:
        convert(values, _Nothing)
        session, balance = self._session, self._session.balance
        with self._lock:
            if not (proposal := self._proposal):
                raise InputError("there is no new calibration to keep: make one first")
            path, before = session.kept_tunings.add(proposal.draft.encoded()), balance.status
            self._proposal = None
            session.reopen()
            if session.camera.sensor.source != str(path):
                session.kept_tunings.remove_newest()
                session.reopen()
                raise CameraError("the camera did not take the new tuning, and has its old one: see the log")
            # Gains that were measured through the old tables would tint the picture.
            if before.source in (Source.CARD, Source.LOCK) and before.layer is Origin.USER:
                self._held_before.append(before.gains)
                balance.hold(Gains(*proposal.step.gains))
        return self.state()

    def _undo(self, values: Json) -> Json:
        """Drops the proposal; or, if there is none, the newest calibration that was kept."""
        convert(values, _Nothing)
        session = self._session
        with self._lock:
            if self._proposal:
                self._proposal = None
            elif session.kept_tunings.newest:
                session.kept_tunings.remove_newest()
                session.reopen()
                if self._held_before and session.balance.status.source is Source.CARD:
                    session.balance.hold(self._held_before.pop())
            else:
                raise InputError(
                    "there is no calibration to undo: the camera has the tuning that it was given"
                )
        return self.state()

    def _view(self, values: Json) -> Json:
        with self._lock:
            draft, view = self._look(convert(values, Looking))
        np.save(planes := io.BytesIO(), np.dstack([view.cells, view.clipped]))
        sighting = Sighting(
            draft.document, draft.name, draft.source, planes.getvalue(), view.framing, view.frames
        )
        return dict(msgspec.to_builtins(sighting))

    def _look(self, asked: Looking) -> tuple[Draft, View]:
        from awb.calibration.draft import Draft
        from awb.calibration.sources import from_camera

        session, area = self._session, Region.checked(asked.region)
        sensor = session.camera.sensor
        view = from_camera(
            asked.target, lambda: session.balance.next_capture(session.patience_s), sensor, asked.frames, area
        )
        return Draft.of(sensor), view


class _Nothing(msgspec.Struct, forbid_unknown_fields=True):
    pass


def sighting_from(answer: Json) -> tuple[Draft, View]:
    from awb.calibration.draft import Draft
    from awb.calibration.views import View

    sighting = msgspec.convert(answer, Sighting)
    planes = np.load(io.BytesIO(sighting.planes))
    view = View(planes[..., :3], planes[..., 3], sighting.framing, frames=sighting.frames)
    return Draft(sighting.document, sighting.name, sighting.source), view
