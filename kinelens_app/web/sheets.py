"""A project's sheets: parsed again only when the file changes, and rewritten without loss."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from kinelens.errors import InputError
from kinelens.formats.grid import read_grids
from kinelens.formats.headers import Columns, HeaderMatcher
from kinelens.formats.table import Row, find_table, parse_rows, write_table
from kinelens_app.web.errors import ApiError, describe_error

type Cells = dict[str, str]
type FileState = tuple[int, int, int] | None

_NUMERIC_COLUMNS = ("start", "end", "rod_length", "claimed_depth")
_UNITS_OF_SECONDS = {"unspecified", "seconds", "clock"}


class CachedFile[T]:
    """Callers must not mutate the value: concurrent requests share it."""

    def __init__(self, path: Path, parse: Callable[[Path], T], default: T) -> None:
        self.path, self._parse, self._default = path, parse, default
        self._entry: tuple[FileState, T] = None, default

    def read(self) -> T:
        state, entry = get_file_state(self.path), self._entry
        if state != entry[0]:
            try:
                entry = self._entry = state, self._parse(self.path) if state else self._default
            except ApiError:
                raise
            except (InputError, ValueError) as error:
                cause = describe_error(error)
                raise ApiError("invalid_sheet", name=self.path.name, cause=cause) from None
        return entry[1]

    def set_written_value(self, value: T) -> None:
        """Record the value that was just written, so that the file is not parsed again."""
        self._entry = get_file_state(self.path), value


class Sheet(CachedFile[list[Cells]]):
    """`header` is always written. The first `required_count` of its columns must be present."""

    def __init__(
        self, path: Path, columns: Columns, header: Sequence[str], required_count: int
    ) -> None:
        super().__init__(path, lambda path: read_cells(path, columns, header[:required_count]), [])
        self._header = header

    def write(self, rows: Iterable[Mapping[str, object]]) -> None:
        rows = list(rows)
        used_columns = (name for row in rows for name, value in row.items() if value)
        header = list(dict.fromkeys([*self._header, *used_columns]))
        write_table(self.path, header, ([row.get(name) for name in header] for row in rows))
        self._entry = None, []  # A file system's clock may be too coarse to show this change.


def get_file_state(path: Path) -> FileState:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


def read_cells(path: Path, columns: Columns, required: Sequence[str]) -> list[Cells]:
    """Return each row's non-empty cells, those under headers that `columns` lacks included."""
    table = find_table(read_grids(path), HeaderMatcher(columns), required)
    rows = parse_rows(path, table.rows, _normalize_numbers)
    for header, cells in table.unknown_columns.items():
        for row, cell in zip(rows, cells, strict=True):
            row[header] = cell
    return [{name: cell for name, cell in row.items() if cell} for row in rows]


def _normalize_numbers(row: Row) -> Cells:
    """A rewritten sheet has neither the original's time units nor its decimal comma."""
    cells = dict(row.cells)
    for name in filter(row.__getitem__, _NUMERIC_COLUMNS):
        if row.units[name] not in _UNITS_OF_SECONDS:
            cells[name] = str(row.parse_seconds(name, float(row["fps"] or 0)))
        elif row.decimal_comma and re.fullmatch(r"\d+,\d+", row[name]):
            cells[name] = row[name].replace(",", ".")
    return cells


def group_rows(rows: Iterable[Cells], column: str) -> dict[str, list[Cells]]:
    """Return the rows of each name in `column`, in sheet order."""
    groups: dict[str, list[Cells]] = {}
    for row in rows:
        if column in row and "path" in row:
            groups.setdefault(row[column], []).append(row)
    return groups
