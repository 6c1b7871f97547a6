"""Rows of a CSV, TSV or Excel file, addressed by the names in its header."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, product
from pathlib import Path

from kinelens.errors import InputError, raise_problems
from kinelens.formats.grid import FORMULA_PREFIX, WORKBOOK_SUFFIXES, Grid, read_grids
from kinelens.formats.headers import TIME_COLUMNS, Columns, HeaderMatcher, select_columns
from kinelens.formats.labels import normalize_label
from kinelens.formats.text import MAX_BYTES, write_text
from kinelens.formats.times import TimeUnit, parse_time

SHEET_SUFFIXES = WORKBOOK_SUFFIXES | {".csv", ".tsv"}
MAX_HEADER_ROW = 100
_TITLE_UNIT = re.compile(
    r"(?:单位[:：为是]?|以|\bunits?[:=]?|\bin|[(（\[])\s*"
    r"((?:ms|msec|milliseconds?|min|minutes|frames)\b|毫秒|分钟|帧(?!率))",
    re.I,
)


class MissingHeaderError(InputError):
    """No row of the file names the required columns."""


@dataclass(frozen=True)
class Row:
    """`location` names the file and row for messages. An absent cell is an empty string."""

    location: str
    cells: dict[str, str]
    decimal_comma: bool = False
    units: Mapping[str, TimeUnit] = field(default_factory=dict)

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def get_keyword(self, column: str) -> str:
        return normalize_label(self[column])

    def parse_seconds(self, column: str, frame_rate: float | None = None) -> float:
        """The cell's time, converted from its column's unit. Raises ValueError with the cause."""
        if not self[column]:
            raise ValueError(f"the {column} is empty")
        unit = self.units.get(column, "unspecified")
        return parse_time(self[column], unit, self.decimal_comma, frame_rate)


@dataclass(frozen=True)
class Table:
    """`unknown_columns` has the cells under each header that is neither recognized nor mapped."""

    header: list[str]
    rows: list[Row]
    unknown_columns: dict[str, list[str]]


def read_table(
    path: Path,
    columns: Columns,
    required: Sequence[str],
    max_bytes: int = MAX_BYTES,
    column_map: Mapping[str, str] | None = None,
) -> list[Row]:
    """The non-empty rows below the header. Columns that `columns` does not list are ignored."""
    return find_table(
        read_grids(path, max_bytes), HeaderMatcher(columns, column_map), required
    ).rows


def read_headerless_table(path: Path, names: Sequence[str]) -> list[Row]:
    """The rows of a CSV file that has the columns `names`, in this order, and no header."""
    grid = read_grids(path)[0]
    records = _iter_records(grid, grid.iter_rows(), len(names))
    matcher = HeaderMatcher(dict.fromkeys(names, ()))
    return build_table(list(names), records, matcher, str(path), grid.delimiter == ";").rows


def find_table(grids: Sequence[Grid], matcher: HeaderMatcher, required: Sequence[str]) -> Table:
    """The one table whose header has the `required` columns."""
    tables = find_tables(grids, matcher, required)
    if len(tables) > 1:
        raise InputError(
            f"{grids[0].path}: the worksheets {', '.join(tables)} all hold data. Keep one."
        )
    return next(iter(tables.values()))


def find_tables(
    grids: Sequence[Grid], matcher: HeaderMatcher, required: Sequence[str]
) -> dict[str, Table]:
    """By worksheet name, each table whose header has the `required` columns."""
    tables = {}
    for grid in grids:
        if grid.worksheet_name in tables:  # A text file's delimiter is already known.
            break
        rows, titles = grid.iter_rows(), list[str]()
        for row_number, cells in islice(rows, MAX_HEADER_ROW):
            header = [
                cell or f"column {column_number}"
                for column_number, cell in enumerate(cells, start=1)
            ]
            if set(required) <= {column.name for column in matcher.match(header)}:
                records = (
                    (location, cells)
                    for location, cells in _iter_records(grid, rows, len(header))
                    if cells != header  # Concatenated files repeat their header.
                )
                location = f"{grid.path}, row {row_number}"
                # Excel delimits with semicolons exactly where the comma is the decimal separator.
                table = build_table(header, records, matcher, location, grid.delimiter == ";")
                _reject_unit_in_title(table, " ".join(titles), location)
                tables[grid.worksheet_name] = table
                break
            titles += cells
    if not tables:
        raise MissingHeaderError(
            f"{grids[0].path}: found no header row with the columns {', '.join(required)}."
        )
    return tables


def build_table(
    header: list[str],
    records: Iterable[tuple[str, list[str]]],
    matcher: HeaderMatcher,
    header_location: str,
    decimal_comma: bool = False,
) -> Table:
    """`records` are each row's location and its cells, one for each cell of `header`."""
    candidates = matcher.match(header)
    columns = select_columns(candidates, header, header_location)
    units = {name: column.unit for name, column in columns.items()}
    recognized_indices = {column.column_index for column in candidates}
    unknown_cells: dict[int, list[str]] = {
        index: []
        for index, text in enumerate(header)
        if index not in recognized_indices and not matcher.get_target(text)
    }
    rows = []
    for location, cells in records:
        named_cells = {name: cells[column.column_index] for name, column in columns.items()}
        rows.append(Row(location, named_cells, decimal_comma, units))
        for index, column_cells in unknown_cells.items():
            column_cells.append(cells[index])
    return Table(header, rows, {header[i]: cells for i, cells in unknown_cells.items()})


def parse_rows[T](path: Path, rows: Iterable[Row], parse_row: Callable[[Row], T]) -> list[T]:
    """Raise one InputError that lists each row for which `parse_row` raises ValueError."""
    results, problems = [], []
    for row in rows:
        try:
            results.append(parse_row(row))
        except ValueError as error:
            problems.append(f"{row.location}: {error}")
    raise_problems(f"{path} has rows that cannot be read:", problems)
    return results


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a CSV file that Excel opens correctly, and in which text is never a formula."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(
        [
            f"'{cell}" if isinstance(cell, str) and FORMULA_PREFIX.match(cell) else cell
            for cell in row
        ]
        for row in (header, *rows)
    )
    write_text(path, buffer.getvalue())


def _reject_unit_in_title(table: Table, title: str, location: str) -> None:
    """A number under a header without a unit is read as seconds, whatever a title states."""
    if not (match := _TITLE_UNIT.search(title)):
        return
    for row, name in product(table.rows, TIME_COLUMNS):
        if row.units.get(name) == "unspecified" and row[name] and ":" not in row[name]:
            raise InputError(
                f"{location}: the title gives the unit '{match[1]}', but the header of '{name}' "
                f"has none. Add the unit to the header, as in '{name} ({match[1]})'."
            )


def _iter_records(
    grid: Grid, rows: Iterator[tuple[int, list[str]]], column_count: int
) -> Iterator[tuple[str, list[str]]]:
    problems = []
    for row_number, cells in rows:
        grid.check_quotes(row_number, cells)
        location = grid.format_location(row_number)
        if any(cells[column_count:]):
            problems.append(f"{location}: more cells than the header has. Is a quote missing?")
        yield location, cells + [""] * (column_count - len(cells))
    raise_problems(f"{grid.path} has rows that cannot be read:", problems)
