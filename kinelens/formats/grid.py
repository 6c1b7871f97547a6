"""The cells of a delimited text file or a workbook, as text."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from kinelens.errors import InputError
from kinelens.formats.text import MAX_BYTES, check_file_size, read_text
from kinelens.formats.times import format_duration

WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xlsm", ".xls", ".ods"})
MAX_ROWS = 1_000_000
FORMULA_PREFIX = re.compile(r"'*[=+\-@\t\r]")
_DELIMITERS = ",;\t|，"
_MAX_LINES_PER_CELL = 20
_MAX_UNPACKED_BYTES = 1_000_000_000
# A worksheet's used range may exceed this many cells only in proportion to its non-empty cells.
_MAX_SPARSE_AREA, _MAX_AREA_PER_CELL = 2_000_000, 20
_NON_EMPTY_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]+)(\d+)["'][^>]*(?<!/)>""")
_EXCEL_EPOCH = datetime(1899, 12, 31)


@dataclass(frozen=True)
class Grid:
    """A worksheet, or a text file split at `delimiter`, which is None for a worksheet."""

    path: Path
    worksheet_name: str
    delimiter: str | None
    _iter_raw_rows: Callable[[], Iterator[Sequence[object]]]

    def iter_rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield the 1-based row number and the stripped cells of each non-empty row."""
        for row_number, raw_cells in enumerate(self._iter_raw_rows(), start=1):
            cells = [_format_cell(cell) for cell in raw_cells]
            if any(cells):
                yield row_number, cells

    def format_location(self, row_number: int) -> str:
        return f"{self.path.name}, row {row_number}"

    def check_quotes(self, row_number: int, cells: list[str]) -> None:
        if self.delimiter and any(cell.count("\n") > _MAX_LINES_PER_CELL for cell in cells):
            raise InputError(f"{self.format_location(row_number)}: unclosed quote.")


def read_grids(path: Path, max_bytes: int = MAX_BYTES) -> list[Grid]:
    """One grid per worksheet, or one per candidate delimiter with the most frequent first."""
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return list(_read_worksheets(path))
    text = read_text(path, max_bytes)
    _check_row_count(path, max(map(text.rstrip().count, "\n\r")) + 1)
    data = text.encode()
    return [
        Grid(path, "", delimiter, partial(_split_rows, path, data, delimiter))
        for delimiter in sorted(_DELIMITERS, key=text[:4000].count, reverse=True)
    ]


def _split_rows(path: Path, data: bytes, delimiter: str) -> Iterator[list[str]]:
    # Not StringIO, which takes four bytes for each character.
    stream = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True)
    try:
        yield from reader
    except csv.Error as error:
        raise InputError(f"{path}, row {reader.line_num}: {error}") from None


def _read_worksheets(path: Path) -> Iterator[Grid]:
    check_file_size(path)
    has_merged_cells = path.suffix.lower() != ".ods"
    try:
        _check_used_ranges(path)
        with CalamineWorkbook.from_path(path) as workbook:
            for name in workbook.sheet_names:
                sheet = workbook.get_sheet_by_name(name, load_merged_cells=has_merged_cells)
                _check_row_count(path, sheet.end[0] + 1 if sheet.end else 0)
                rows = sheet.to_python(skip_empty_area=False)
                # A vertically merged cell applies to each of its rows.
                for (top, left), (bottom, _) in (
                    sheet.merged_cell_ranges if has_merged_cells else ()
                ):
                    for row in rows[top + 1 : bottom + 1]:
                        row[left : left + 1] = rows[top][left : left + 1]
                yield Grid(path, name, None, partial(iter, rows))
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: not a readable workbook ({error})") from None


def _check_used_ranges(path: Path) -> None:
    """Calamine allocates the whole used range, so one outlying cell can cost gigabytes."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED_BYTES:
            raise InputError(f"{path}: larger than the limit of 1 GB when unpacked.")
        for name in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                _check_used_range(path, archive.read(name))


def _check_used_range(path: Path, worksheet_xml: bytes) -> None:
    cell_count, row_count, last_column = 0, 0, b""
    for match in _NON_EMPTY_CELL.finditer(worksheet_xml):
        cell_count, row_count = cell_count + 1, max(row_count, int(match[2]))
        if (len(match[1]), match[1]) > (len(last_column), last_column):
            last_column = match[1]
    _check_row_count(path, row_count)
    column_count = sum((letter - 64) * 26**power for power, letter in enumerate(last_column[::-1]))
    if row_count * column_count > max(_MAX_SPARSE_AREA, _MAX_AREA_PER_CELL * cell_count):
        raise InputError(
            f"{path}: a worksheet has only {cell_count:,} cells but extends to "
            f"{last_column.decode()}{row_count}. Delete the cells outside the table "
            "(Ctrl+End in Excel selects the last row and column)."
        )


def _check_row_count(path: Path, row_count: int) -> None:
    if row_count > MAX_ROWS:
        raise InputError(f"{path}: more than the limit of {MAX_ROWS:,} rows.")


def _format_cell(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)  # Excel stores the label 1 as 1.0.
    elif isinstance(cell, datetime) and cell.year == 1900:  # Excel parses 25:30 as hours:minutes.
        cell -= _EXCEL_EPOCH
    if isinstance(cell, timedelta) and cell.days > 0:
        cell = format_duration(cell.total_seconds())
    text = str(cell).strip().strip("\ufeff\u200b\x1a\0")
    return text[1:] if text.startswith("'") and FORMULA_PREFIX.match(text) else text
