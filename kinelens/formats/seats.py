"""seats.csv, as corrected by a user."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from kinelens.errors import InputError
from kinelens.formats.table import Row, parse_rows, read_table, write_table

BOX_COLUMNS = {"x": ("left", "左"), "y": ("top", "上"), "w": ("width", "宽"), "h": ("height", "高")}
_SIZE_COLUMNS = {"frame_width": ("画面宽度",), "frame_height": ("画面高度",)}
SEAT_COLUMNS = {"seat": ("座位", "座位号"), "view": ("机位",), **BOX_COLUMNS, **_SIZE_COLUMNS}
MAX_SEATS = 2000

Edges = tuple[float, float, float, float]


@dataclass(frozen=True)
class SeatRow:
    """`edges` are left, top, right and bottom of the student's head and upper body.

    `frame_size` is the width and height of the frame that `edges` refer to, if the sheet has it.
    """

    location: str
    seat: int
    view: int
    edges: Edges
    frame_size: tuple[int, int] | None = None

    def scale_box(self, frame_size: tuple[int, int]) -> list[float]:
        scale = frame_size[0] / (self.frame_size or frame_size)[0]
        return [edge * scale for edge in self.edges]


def read_seat_sheet(sheet: Path) -> list[SeatRow]:
    seats: dict[int, SeatRow] = {}

    def add_seat(row: Row) -> None:
        view = parse_integer(row, "view") if row["view"] else 1
        frame_size = None
        if any(row[column] for column in _SIZE_COLUMNS):
            frame_size = parse_integer(row, "frame_width"), parse_integer(row, "frame_height")
        seat = SeatRow(row.location, parse_integer(row, "seat"), view, parse_box(row), frame_size)
        if (first_row := seats.setdefault(seat.seat, seat)) is not seat:
            raise ValueError(f"seat {seat.seat} is also in {first_row.location}")

    parse_rows(sheet, read_table(sheet, SEAT_COLUMNS, ("seat", *BOX_COLUMNS)), add_seat)
    if not 0 < len(seats) <= MAX_SEATS:
        raise InputError(f"{sheet} has {len(seats)} seats; it needs from 1 to {MAX_SEATS}.")
    # A row that a user added without a frame size takes that of its view's other rows.
    view_sizes = {seat.view: seat.frame_size for seat in seats.values() if seat.frame_size}
    return [
        replace(seat, frame_size=seat.frame_size or view_sizes.get(seat.view))
        for seat in seats.values()
    ]


def write_seat_sheet(sheet: Path, seats: Iterable[SeatRow]) -> None:
    rows = []
    for seat in seats:
        x, y, right, bottom = map(round, seat.edges)
        frame_size = seat.frame_size or ("", "")
        rows.append((seat.seat, seat.view, x, y, right - x, bottom - y, *frame_size))
    write_table(sheet, list(SEAT_COLUMNS), rows)


def parse_integer(row: Row, column: str) -> int:
    """Raises ValueError with the cause, as `parse_box` does."""
    value = _parse_float(row, column)
    if not (value.is_integer() and 0 < value < 1e9):
        raise ValueError(f"the {column} '{row[column]}' is not a positive integer")
    return int(value)


def parse_box(row: Row, columns: Iterable[str] = BOX_COLUMNS) -> Edges:
    x, y, width, height = (_parse_float(row, column) for column in columns)
    if min(width, height) < 2:
        raise ValueError("w and h are in pixels, and must be at least 2")
    return x, y, x + width, y + height


def _parse_float(row: Row, column: str) -> float:
    text = unicodedata.normalize("NFKC", row[column])
    if row.decimal_comma and re.fullmatch(r"[1-9]\.\d{3}", text):
        raise ValueError(f"the {column} '{text}' could be {text} or {text.replace('.', '')}")
    try:
        value = float(text.replace(",", ".") if row.decimal_comma else text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"the {column} '{row[column]}' is not a number")
    return value
