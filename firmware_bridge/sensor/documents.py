"""libcamera's files, read as it reads them: by libyaml, with every value left as text until it is needed."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

from firmware_bridge.errors import InputError
from firmware_bridge.support.storage import read_limited

MAX_BYTES = 8 << 20


def read_document(path: Path, what: str) -> Any:
    """Dicts, lists and strings. JSON is YAML too, and so may have comments and trailing commas."""
    import yaml

    def node(event: yaml.Event, rest: Iterator[yaml.Event]) -> Any:
        if isinstance(event, yaml.ScalarEvent):
            return event.value
        if not isinstance(event, yaml.CollectionStartEvent):
            raise ValueError("it is blank, or has an alias")
        inside = takewhile(lambda later: not isinstance(later, yaml.CollectionEndEvent), rest)
        items = [node(first, rest) for first in inside]
        if isinstance(event, yaml.SequenceStartEvent):
            return items
        mapping: dict[str, Any] = {}
        for key, value in zip(items[::2], items[1::2], strict=True):
            mapping.setdefault(str(key), value)  # of two values for one key, libcamera has the first
        return mapping

    events = yaml.parse(read_limited(path, MAX_BYTES, what), yaml.CBaseLoader)
    frame = (yaml.StreamStartEvent, yaml.DocumentStartEvent, yaml.DocumentEndEvent)
    content = (event for event in events if not isinstance(event, frame))
    try:
        document = node(next(content), content)
        if not isinstance(next(content), yaml.StreamEndEvent):
            raise ValueError("it holds more than one document")
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        cause = " ".join(str(error).replace('in "<byte string>",', "at").split())
        raise InputError(f"{path} is not JSON or YAML ({cause}): give a libcamera {what}") from error
    return document


def member(node: Any, key: str) -> Any:
    """None where libcamera would find nothing."""
    return node.get(key) if isinstance(node, dict) else None


def number(node: Any, key: str, default: float, kind: type[float] | type[int] = float) -> float:
    """libcamera takes the default in place of a value that it can't read, such as 1.0 for a whole number."""
    try:
        return kind(member(node, key))
    except (TypeError, ValueError):
        return default
