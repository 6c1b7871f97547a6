"""A sheet that names items, such as holes or lessons, with the files and times of their footage."""

import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, time
from pathlib import Path
from typing import NamedTuple

from kinelens.errors import InputError, raise_problems
from kinelens.formats.grid import read_grids
from kinelens.formats.headers import (
    END_HEADERS,
    PATH_HEADERS,
    START_HEADERS,
    ColumnMap,
    Columns,
    HeaderMatcher,
)
from kinelens.formats.labels import normalize_label
from kinelens.formats.paths import resolve_path
from kinelens.formats.table import MissingHeaderError, Row, Table, find_table
from kinelens.formats.times import reject_ambiguous_point

logger = logging.getLogger(__name__)

FOOTAGE_COLUMNS = {
    "path": (*PATH_HEADERS, "录像", "目录", "文件夹", "directory", "folder"),
    "start": START_HEADERS,
    "end": END_HEADERS,
}
_TIME_HEADER = r"start|begin|time(?!line)|\bend|duration|开始|结束|起止|时间|时段|时长"
_TOTAL_NAMES = frozenset({"total", "totals", "sum", "合计", "总计", "小计"})
_TIME_OF_DAY = r"(\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)?"
_DATE_TIME = re.compile(rf"(\d{{4}})[-/.年](\d\d?)[-/.月](\d\d?)(?:日 *|[ T]+){_TIME_OF_DAY}")


class SheetTime(NamedTuple):
    """The possible readings of a cell. `8:30` is both 510 s into the footage and a time of day."""

    text: str
    seconds: float | None = None
    clock: datetime | time | None = None


@dataclass(frozen=True)
class FootageRow:
    location: str
    path: Path
    start: SheetTime | None = None
    end: SheetTime | None = None


class ItemRows:
    """The rows of one item. The methods raise InputError for a cell that is invalid."""

    def __init__(self, kind: str, rows: Sequence[Row], directory: Path) -> None:
        self.rows, self._kind, self._directory = rows, kind, directory
        self.name = rows[0][kind]

    def parse_path(self, row: Row, column: str) -> Path:
        return resolve_path(row[column], self._directory)

    def parse_footage(self) -> tuple[FootageRow, ...]:
        footage_rows = []
        for row in self.rows:
            if (path := _parse_cell(row, "path", self.parse_path)) is None:
                raise InputError(f"{row.location}: the path is empty")
            start, end = (_parse_cell(row, column, _parse_time) for column in ("start", "end"))
            _reject_day_fractions(row, start, end)
            footage_rows.append(FootageRow(row.location, path, start, end))
        return tuple(footage_rows)

    def parse_value[T](self, column: str, parse: Callable[[Row, str], T]) -> T | None:
        """Return the item's value, which may stand in any of its rows."""
        values = {_parse_cell(row, column, parse): row for row in self.rows if row[column]}
        if len(values) > 1:
            cells = " and ".join(f"'{row[column]}' ({row.location})" for row in values.values())
            raise InputError(f"A {self._kind} has one {column}, but its rows give {cells}")
        return next(iter(values), None)

    def get_text(self, column: str) -> str | None:
        return self.parse_value(column, Row.__getitem__)


def read_item_rows(
    sheet: Path, columns: Columns, similar_headers: Mapping[str, str], column_map: ColumnMap | None
) -> list[ItemRows]:
    """Return the items in sheet order. Raises InputError for a problem that is not one item's.

    Args:
        columns: The first holds the items' names, and its key is their kind.
        similar_headers: For a column, a pattern of unknown headers that must not be ignored
            unless the sheet also has that column.
    """
    kind = next(iter(columns))
    try:
        table = find_table(read_grids(sheet), HeaderMatcher(columns, column_map), (kind, "path"))
    except MissingHeaderError as error:
        raise InputError(
            f"{error} In Chinese they are {columns[kind][0]} and 文件. "
            "Map other headers with --column_map."
        ) from None
    _check_unknown_columns(table, sheet, {"start": _TIME_HEADER, **similar_headers})
    rows_by_name = defaultdict(list)
    for row in table.rows:
        is_total = not row["path"] and row.get_keyword(kind) in _TOTAL_NAMES
        rows_by_name["" if is_total else row[kind]].append(row)
    unnamed_rows = rows_by_name.pop("", [])
    raise_problems(
        f"{sheet} has footage that belongs to no {kind}:",
        [f"{row.location}: the {kind} is empty" for row in unnamed_rows if row["path"]],
        f"Write the {kind}'s name in each of its rows.",
    )
    for row in unnamed_rows:
        logger.warning(f"{row.location}: skipping a row that describes no {kind}.")
    if not rows_by_name:
        raise InputError(f"{sheet}: there are no rows that describe a {kind}.")
    key_counts = Counter(map(normalize_label, rows_by_name))
    if variants := [name for name in rows_by_name if key_counts[normalize_label(name)] > 1]:
        logger.warning(f"Counting similar names as separate {kind}s: {', '.join(variants)}")
    return [ItemRows(kind, rows, sheet.parent) for rows in rows_by_name.values()]


def _check_unknown_columns(table: Table, sheet: Path, similar_headers: Mapping[str, str]) -> None:
    headers = [header for header, cells in table.unknown_columns.items() if any(cells)]
    raise_problems(
        f"{sheet} has columns that would be ignored:",
        [
            f"'{header}' looks like {name}"
            for name, pattern in similar_headers.items()
            for header in headers
            if re.search(pattern, header, re.IGNORECASE) and not any(r[name] for r in table.rows)
        ],
        'Rename each, or pass --column_map, as in "{header: start, other: ignore}".'
        + " Lengths are in metres." * ("rod_length" in similar_headers),
    )
    if headers:
        logger.warning(f"{sheet.name}: ignoring the column(s) {', '.join(headers)}.")


def _parse_cell[T](row: Row, column: str, parse: Callable[[Row, str], T]) -> T | None:
    try:
        return parse(row, column) if row[column] else None
    except ValueError as error:
        raise InputError(f"{row.location}, {column}: {error}") from None


def _parse_time(row: Row, column: str) -> SheetTime:
    text = unicodedata.normalize("NFKC", row[column])
    if match := _DATE_TIME.fullmatch(text):
        year, month, day, hour, minute, second = (int(field or 0) for field in match.groups())
        try:
            return SheetTime(text, clock=datetime(year, month, day, hour, minute, second))
        except ValueError as error:
            raise ValueError(f"'{text}' is not a valid date and time: {error}") from None
    if re.match(r"\d+[-/.年]\d+[-/.月]\d+", text):
        raise ValueError(f"write the clock time '{text}' in the form 2026-03-14 08:30:00")
    if row.decimal_comma:
        reject_ambiguous_point(text)
    time_of_day = None
    if row.units[column] != "seconds" and (match := re.fullmatch(_TIME_OF_DAY, text)):
        with suppress(ValueError):  # 45:00 is only an offset.
            time_of_day = time(int(match[1]), int(match[2]), int(match[3] or 0))
    return SheetTime(text, row.parse_seconds(column), time_of_day)


def _reject_day_fractions(row: Row, start: SheetTime | None, end: SheetTime | None) -> None:
    """In a number format, Excel shows 08:30 as 0.354167 and a date as days since 1900."""
    offsets = [cell.seconds for cell in (start, end) if cell and cell.seconds is not None]
    has_serial = any(re.fullmatch(r"(0|[45]\d{4})[.,]\d{5,}", row[c]) for c in ("start", "end"))
    if has_serial or (offsets[1:] and 0 < offsets[1] - offsets[0] < 1):
        raise InputError(
            f"{row.location}: its times look like Excel's fractions of a day, not like seconds. "
            "Format the cells as times"
        )
