"""The sheets that train the behaviour model: of crops, or of observations in a recording."""

import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from kinelens.formats.headers import PATH_HEADERS, Columns
from kinelens.formats.observations import OBSERVATION_COLUMNS
from kinelens.formats.paths import resolve_path
from kinelens.formats.table import SHEET_SUFFIXES, MissingHeaderError, Row, parse_rows, read_table

CANDIDATE_SEPARATOR = "|"
"""Separates the classes of a partial label, as in `reading|writing`."""


def is_observation_sheet(path: Path) -> bool:
    return bool(_read_rows(path, OBSERVATION_COLUMNS, ("path", "time", "behaviour", "x")))


def read_yaws(sheet: Path) -> dict[Path, float]:
    """Return the optional column `yaw` for each crop that has a value in it."""

    def parse_row(row: Row) -> tuple[Path, float]:
        yaw = float(row["yaw"].replace(",", "."))
        if not math.fabs(yaw) <= 2:
            raise ValueError(f"the yaw {row['yaw']} is outside -2..2; a profile is about ±1")
        return resolve_path(row["path"], sheet.parent), yaw

    rows = _read_rows(sheet, {"path": PATH_HEADERS, "yaw": ()}, ("path", "yaw"))
    return dict(parse_rows(sheet, [row for row in rows if row["yaw"]], parse_row))


def _read_rows(path: Path, columns: Columns, required: Sequence[str]) -> list[Row]:
    """Return no rows unless `path` is a sheet with the `required` columns."""
    with suppress(MissingHeaderError):
        if path.suffix.lower() in SHEET_SUFFIXES and path.is_file():
            return read_table(path, columns, required)
    return []
