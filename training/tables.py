"""CSV tables as people save them: any common separator, decimal commas, a title, empty rows."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from firmware_bridge.errors import InputError
from firmware_bridge.support.storage import read_limited

MAX_TABLE_BYTES = 32 << 20
MAX_ROWS = 50_000
TABLE_SUFFIXES = (".csv", ".tsv")

_SEPARATORS = ",;\t|"
_MAX_TITLE_LINES = 50
_DECIMAL = re.compile(r"-?\d*([.,])\d+")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")  # either thousands or three decimals


class Row(NamedTuple):
    line: int
    cells: list[str]


class Table(NamedTuple):
    path: Path
    header: list[str]
    rows: list[Row]  # each as wide as the header
    decimal_marks: set[str]  # those that it is known to use

    def problem(self, row: Row, text: str) -> InputError:
        return InputError(f"{self.path}, line {row.line}: {text}")

    def number(self, row: Row, column: int) -> float:
        text, name = row.cells[column], self.header[column] or f"column {column + 1}"
        if (
            (grouped := _GROUPED.fullmatch(text))
            and self.decimal_marks
            and grouped[1] not in self.decimal_marks
        ):
            raise self.problem(row, f"{name} is {text!r}, which is ambiguous: use no separator of thousands")
        try:
            value = float(text.replace(",", ".").replace("−", "-"))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.problem(
                row, f"{name} is {repr(text) if text else 'empty'}: write a plain number there"
            )
        return value


def column_key(title: str) -> str:
    """A column's title without its case, spacing and punctuation: "Mean R" and "mean_r" are "meanr"."""
    return re.sub(r"[\W_]", "", title.casefold())


def read_table(path: Path, is_header: Callable[[list[str]], bool], what: str, example: str) -> Table:
    """The table under the first line whose column keys satisfy `is_header`, of which `example` is one."""
    try:
        text = read_limited(path, MAX_TABLE_BYTES, what).decode("utf-8-sig")
        for separator in _SEPARATORS:
            rows = _rows(text, separator)
            for line, cells in rows:
                if is_header([column_key(cell) for cell in cells]):
                    return _table(path, cells, rows, separator)
                if line > _MAX_TITLE_LINES:
                    break
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as CSV UTF-8") from error
    except csv.Error as error:
        raise InputError(f"{path} is not a table ({error}): save it as CSV") from error
    raise InputError(f"{path} has no header of a {what}: name its columns as in {example}")


def _rows(text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    for raw in reader:
        cells = [cell.strip() for cell in raw]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(reader.line_num, cells)


def _table(path: Path, header: list[str], rows: Iterator[Row], separator: str) -> Table:
    wanted = (row for row in rows if row.cells != header and not row.cells[0].startswith("# "))
    body = list(islice(wanted, MAX_ROWS + 1))
    if len(body) > MAX_ROWS or len(body) * len(header) > MAX_TABLE_BYTES:  # short rows are filled up
        raise InputError(f"{path} is over the limit of {MAX_ROWS:,} rows, or has too many columns: split it")
    if not body:
        raise InputError(f"{path} has a header but no rows: fill it in")
    plain = (_DECIMAL.fullmatch(cell) for row in body for cell in row.cells if not _GROUPED.fullmatch(cell))
    table = Table(path, header, body, {"."} if separator == "," else {match[1] for match in plain if match})
    for row in body:
        if len(row.cells) > len(header):
            raise table.problem(
                row,
                f"{len(row.cells)} cells under {len(header)} titles: "
                "give each column a title, and put quotes around any cell that holds the separator",
            )
        row.cells.extend([""] * (len(header) - len(row.cells)))
    return table
