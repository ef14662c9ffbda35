"""Reads training rows from CSV, TSV or JSON Lines."""

import csv
import io
import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

csv.field_size_limit(sys.maxsize)


class InputError(Exception):
    """A fault in the user's data. The message names its place."""


class Row(NamedTuple):
    place: str  # file:line
    values: dict[str, str]


def read_rows(path: Path, columns: Sequence[str], may_be_empty: Sequence[str] = ("text",)) -> list[Row]:
    """The named columns of every row."""
    try:
        content = path.read_text(encoding="utf-8-sig")
    except UnicodeError as error:
        raise InputError(f"{path}: not UTF-8; save it again in that encoding") from error
    parse = _json_lines if content.lstrip().startswith("{") else _delimited

    rows = []
    for place, record in parse(path, content, columns):
        for column in columns:
            if column not in record or not (record[column].strip() or column in may_be_empty):
                raise InputError(f"{place}: no {column}")
        rows.append(Row(place, {column: record[column].strip() for column in columns}))
    return rows


def _json_lines(path: Path, content: str, columns: Sequence[str]) -> Iterator[Row]:
    for number, line in enumerate(content.split("\n"), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except ValueError:
            record = None
        if not isinstance(record, dict):
            raise InputError(f"{path}:{number}: expected one JSON object a line, with {', '.join(columns)}")
        values = {key.lower(): str(value) for key, value in record.items() if isinstance(value, str | int)}
        yield Row(f"{path}:{number}", values)


def _delimited(path: Path, content: str, columns: Sequence[str]) -> Iterator[Row]:
    lines = io.StringIO(content)
    skipped, delimiter, header = _find_header(path, lines, columns)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    place = f"{path}:{skipped + 1}"
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise InputError(f"{place}: more cells than columns; quote any cell that holds {delimiter!r}")
            if any(cell.strip() for cell in cells) and _names(cells) != header:
                yield Row(place, dict(zip(header, cells, strict=False)))
            place = f"{path}:{skipped + reader.line_num + 1}"
    except csv.Error as error:
        raise InputError(f"{place}: unbalanced quotes; write a quote inside a quoted cell twice") from error


def _find_header(path: Path, lines: Iterator[str], columns: Sequence[str]) -> tuple[int, str, list[str]]:
    """Reads past any title to the line that names the columns: its number, its delimiter and its names."""
    for number, line in enumerate(lines, 1):
        for delimiter in ",\t;|":
            header = _names(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
            if all(header.count(column) == 1 for column in columns):
                return number, delimiter, header
    raise InputError(f"{path}: not JSON Lines, and no header names each of {', '.join(columns)} once")


def _names(cells: list[str]) -> list[str]:
    return [cell.strip().lower() for cell in cells]
