"""Pictures out of a camera that we own: a stream of JPEGs, and H.264 recordings."""

from __future__ import annotations

import logging
import threading
from collections import deque
from collections.abc import Callable
from typing import Any, Generic, TypeVar

_log = logging.getLogger(__name__)
_CLOSING_TIME_S = 10.0

Item = TypeVar("Item")
Kind = TypeVar("Kind", bound="Output")


class Output:
    """Handles frames on a thread of its own, so that nothing downstream can hold up the camera."""

    def __init__(self, destination: str, queue_frames: int) -> None:
        self.destination = destination  # where the frames really go, without any password
        self.problem = ""  # the cause and the cure, while they are not getting there
        self.closed = False
        self.before_closing: Callable[[], None] = lambda: None  # stops whatever feeds it
        self._queue: deque[Any] = deque(maxlen=queue_frames)
        self._changed, self._closing = threading.Condition(), threading.Lock()
        self._thread = threading.Thread(target=self._run, name="awb-output", daemon=True)
        self._thread.start()

    def put(self, frame: object) -> None:
        """Never waits: a full queue loses its oldest frame."""
        with self._changed:
            self._queue.append(frame)
            self._changed.notify()

    def close(self) -> None:
        """Finish with the frames that are queued. Safe to call twice."""
        with self._closing:
            if not self.closed:
                self.before_closing()
                with self._changed:
                    self.closed = True
                    self._changed.notify()
        if self._thread is not threading.current_thread():
            self._thread.join(_CLOSING_TIME_S)

    def _handle(self, frame: Any) -> None:
        raise NotImplementedError

    def _finish(self) -> None:
        """Runs after the last frame."""

    def _report(self, problem: str) -> None:
        if problem and problem != self.problem:
            _log.warning("%s", problem)
        self.problem = problem

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self.closed)
                if not self._queue:
                    break
                frame = self._queue.popleft()
            self._handle(frame)
        self._finish()


class Relay(Output):
    """Gives the newest frame to a function."""

    def __init__(self, sink: Callable[[Item], None]) -> None:
        self._sink = sink
        super().__init__("", queue_frames=1)

    def _handle(self, frame: Any) -> None:
        try:
            self._sink(frame)
            self._report("")
        except Exception as error:
            self._report(f"a picture could not be passed on ({error})")


class Outputs(Generic[Kind]):
    """A camera's open outputs."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._outputs: list[Kind] = []

    def keep(self, output: Kind) -> Kind:
        with self._lock:
            self._outputs = [*self.open(), output]
        return output

    def open(self) -> list[Kind]:
        return [output for output in self._outputs if not output.closed]

    def close(self) -> None:
        for output in self.open():
            output.close()
