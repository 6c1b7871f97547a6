"""A room's sheet of seats, which gives a seat the same number in every lesson."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
from filelock import FileLock

from kinelens.analysis.lesson.assessment import Lesson
from kinelens.analysis.lesson.room import match_room
from kinelens.errors import InputError
from kinelens.formats.grid import read_grids
from kinelens.formats.headers import HeaderMatcher
from kinelens.formats.seats import SEAT_COLUMNS, SeatRow, read_seat_sheet, write_seat_sheet
from kinelens.formats.table import find_table
from kinelens.runs.outputs import require_writable

logger = logging.getLogger(__name__)


def read_room_seats(sheet: Path) -> list[SeatRow]:
    """A room without a sheet has no seats yet."""
    if sheet.suffix.lower() != ".csv":
        raise InputError(f"--room_seats {sheet}: new seats are added to it, so it must be CSV.")
    require_writable(sheet.parent, "--room_seats")
    if not sheet.exists():
        return []
    rows = read_seat_sheet(sheet)
    if headers := find_table(
        read_grids(sheet), HeaderMatcher(SEAT_COLUMNS), ["seat"]
    ).unknown_columns:
        raise InputError(
            f"--room_seats {sheet}: adding a seat would drop the column(s) {', '.join(headers)}. "
            "Move them to another file."
        )
    return rows


def apply_room_seats(lesson: Lesson, sheet: Path) -> tuple[Lesson, int | None]:
    """Renumber the lesson's seats, and add new ones to `sheet`.

    Also returns the view in `sheet` that the lesson's first view with seats was matched to.
    """
    sheet.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(sheet.with_name(f".{sheet.name}.lock")):
        rows = read_room_seats(sheet)
        match = match_room(lesson.seats, lesson.view_sizes, rows)
        if match.new_rows:
            write_seat_sheet(sheet, [*rows, *match.new_rows])
    if rows and lesson.seats and len(match.new_rows) == len(lesson.seats):
        logger.warning(
            f"The seats match none in {sheet}, so they have new numbers. "
            "Is this another room, or another camera position?"
        )
    numbers = np.array([match.numbers[n] for n in lesson.observations.track_ids.tolist()], int)
    order = np.lexsort((numbers, lesson.observations.frame_indices))
    seats = [replace(seat, number=match.numbers[seat.number]) for seat in lesson.seats]
    lesson = replace(
        lesson,
        seats=sorted(seats, key=lambda seat: seat.number),
        observations=replace(lesson.observations, track_ids=numbers).select_rows(order),
    )
    return lesson, next(iter(match.views.values()), None)
