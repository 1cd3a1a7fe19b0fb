"""Checking what users write against a msgspec type, with errors that suggest the nearest valid choice."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import PurePath
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from firmware_bridge.errors import InputError

T = TypeVar("T")
_MEANT = {"kelvin": "temperature_k"}  # the option's name, which is nearer to another setting's
_Table = inspect.StructType | inspect.TypedDictType


def convert(values: object, kind: type[T], source: str = "") -> T:
    """`source` names the file, if any. Keys and choices may be in any letter case, with - for _."""
    try:
        plain = msgspec.to_builtins(values, enc_hook=plain_value)
        return msgspec.convert(_tidy(plain, inspect.type_info(kind), ""), kind, strict=False)
    except (msgspec.ValidationError, InputError, TypeError) as error:
        message = str(error).replace(" - at `$.", " in `").replace("`", "")
        raise InputError(f"{source}: {message}" if source else message) from error


def nearest(word: str, choices: Iterable[str]) -> str:
    """The end of an error message about `word`."""
    choices = list(choices)
    close = get_close_matches(word, choices, 1) or [choice for choice in choices if word and word in choice]
    return f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(choices)}"


def plain_value(value: Any) -> Any:
    """For msgspec, which knows only Python's own types."""
    if isinstance(value, PurePath):
        return str(value)
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return value.tolist()
    raise TypeError(f"{value!r} can't be a setting")


def _tidy(value: Any, kind: inspect.Type, path: str) -> Any:
    if isinstance(kind, inspect.UnionType):
        kinds = [option for option in kind.types if not isinstance(option, inspect.NoneType)]
        if isinstance(value, str):
            kinds = [option for option in kinds if isinstance(option, inspect.LiteralType)] or kinds
        return _tidy(value, kinds[0], path) if len(kinds) == 1 else value
    if isinstance(kind, _Table) and isinstance(value, Mapping):
        return _tidy_table(value, kind, path)
    if isinstance(kind, inspect.DictType) and isinstance(value, Mapping):
        return {key: _tidy(item, kind.value_type, f"{path}.{key}") for key, item in value.items()}
    if isinstance(kind, inspect.LiteralType) and isinstance(value, str):
        if (word := value.strip().lower()) not in kind.values:
            raise InputError(f"{path} can't be {value!r}: {nearest(word, map(str, kind.values))}")
        return word
    if isinstance(kind, inspect.VarTupleType) and isinstance(kind.item_type, inspect.NamedTupleType):
        is_single = isinstance(value, list | tuple) and value and not isinstance(value[0], list | tuple)
        return [value] if is_single else value  # one region, where a list of them may stand
    if isinstance(kind, inspect.FloatType | inspect.IntType) and isinstance(value, float | int):
        for limit, is_beyond in (
            (kind.ge, kind.ge is not None and value < kind.ge),
            (kind.le, kind.le is not None and value > kind.le),
        ):
            if is_beyond:
                raise InputError(f"{path} can't be {value}: the nearest valid value is {limit:g}")
    return value


def _tidy_table(values: Mapping[str, Any], kind: _Table, path: str) -> dict[str, Any]:
    fields = {field.encode_name: field.type for field in kind.fields}
    tidied = {}
    for key, value in values.items():
        name = str(key).lower().replace("-", "_")
        if name not in fields:
            homes = [
                table
                for table, inner in fields.items()
                if isinstance(inner, _Table) and name in [field.encode_name for field in inner.fields]
            ]
            cure = f"put it under [{homes[0]}]" if homes else nearest(_MEANT.get(name, name), fields)
            raise InputError(f"unknown setting {key!r}{f' in [{path}]' if path else ''}: {cure}")
        if name in tidied:
            raise InputError(f"{key!r} is set twice: remove one")
        tidied[name] = _tidy(value, fields[name], f"{path}.{name}".lstrip("."))
    return tidied
