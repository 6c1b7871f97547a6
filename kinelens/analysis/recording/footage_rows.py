"""Conversion of a hole's or a lesson's rows to the files and the time range of a recording."""

import bisect
import math
from collections.abc import Sequence
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import NamedTuple

from kinelens.analysis.recording.boundaries import CLOCK_TOLERANCE_SECONDS
from kinelens.analysis.recording.file_names import parse_clock_intervals
from kinelens.analysis.recording.files import list_recording_files
from kinelens.analysis.recording.model import TimeRange
from kinelens.errors import InputError
from kinelens.formats.item_sheet import FootageRow
from kinelens.formats.times import describe_out_of_range_time
from kinelens.media.video import measure_file_duration

type _ClockInterval = tuple[datetime | None, datetime | None]

_ONE_DAY = timedelta(days=1)


class Footage(NamedTuple):
    files: list[Path]
    time_range: TimeRange


class _Position(NamedTuple):
    file_index: int
    seconds: float


def select_footage(rows: Sequence[FootageRow], default_range: TimeRange) -> Footage:
    """`default_range` applies if no row has a time. The rows must select one interval."""
    files_by_path = {
        path: list_recording_files(path) for path in dict.fromkeys(r.path for r in rows)
    }
    files = list_recording_files([*dict.fromkeys(f for fs in files_by_path.values() for f in fs)])
    if not any(row.start or row.end for row in rows):
        return Footage(files, default_range)
    locator, intervals = _Locator(files), []
    for row in rows:
        indices = sorted(map(files.index, files_by_path[row.path]))
        try:
            start, end = locator.locate_row(row, indices)
        except ValueError as error:
            raise InputError(f"{row.location}: {error}") from None
        if start < end:  # The clock times may be repeated on a file outside them.
            intervals.append((start, end, row.location))
    if not intervals:
        raise InputError(f"{rows[0].location}: start and end select no footage")
    (start, end, _), *later_intervals = sorted(intervals)
    for next_start, next_end, location in later_intervals:
        if locator.measure_distance(end, next_start) > CLOCK_TOLERANCE_SECONDS:
            raise InputError(
                f"{location}: footage between this row and the previous one is left out. "
                "The rows are one continuous interval: give only its first start and its last end"
            )
        end = max(end, next_end)
    end_seconds = None
    if end.seconds < math.inf:
        end_seconds = locator.measure_distance(_Position(start.file_index, 0.0), end)
    selected_files = files[start.file_index : end.file_index + 1]
    return Footage(selected_files, TimeRange(start.seconds or None, end_seconds))


class _Locator:
    """Converts a row's times to positions in `files`, measuring file durations lazily."""

    def __init__(self, files: list[Path]) -> None:
        self._files = files
        self._durations: dict[int, float] = {}
        # Only names are used: a creation time in the metadata may be that of the export.
        start_times = [interval.start for interval in parse_clock_intervals(files) if interval]
        self._start_times = start_times if len(start_times) == len(files) else []

    def measure_distance(self, start: _Position, end: _Position) -> float:
        if start.file_index > end.file_index:
            return 0.0
        durations = map(self._measure_file, range(start.file_index, end.file_index))
        start_seconds = min(start.seconds, self._measure_file(start.file_index))
        return sum(durations) - start_seconds + end.seconds

    def locate_row(self, row: FootageRow, indices: list[int]) -> tuple[_Position, _Position]:
        """Return the row's interval within its files `indices`. Raises ValueError."""
        lower_bound, upper_bound = _Position(indices[0], 0.0), _Position(indices[-1], math.inf)
        cells = [cell for cell in (row.start, row.end) if cell]
        if not cells:
            return lower_bound, upper_bound
        text = " to ".join(f"'{cell.text}'" for cell in cells)
        candidates, errors = set(), []
        for clock_start, clock_end in self._list_clock_intervals(row):
            if clock_start and clock_end and clock_end <= clock_start:
                raise ValueError(f"the end is not after the start: {text}")
            start = (
                self._locate_clock_time(clock_start, is_end=False) if clock_start else lower_bound
            )
            end = self._locate_clock_time(clock_end, is_end=True) if clock_end else upper_bound
            candidates.add((max(start, lower_bound), min(end, upper_bound)))
        offsets = [cell.seconds for cell in cells if cell.seconds is not None]
        if len(offsets) == len(cells):
            try:
                if offsets[1:] and offsets[1] <= offsets[0]:
                    raise ValueError(f"the end is not after the start: {text}")
                start = (
                    self._locate_offset(offsets[0], indices, False) if row.start else lower_bound
                )
                end = self._locate_offset(offsets[-1], indices, True) if row.end else upper_bound
                candidates.add((start, end))
            except ValueError as error:
                errors.append(str(error))
        if len(candidates) > 1:
            raise ValueError(
                f"{text} fits this footage in several ways. Write seconds for an offset, or a "
                f"date and time, as in {self._start_times[0]}"
            )
        if candidates:
            return candidates.pop()
        if all(cell.clock is not None for cell in cells):
            errors.append(
                f"As a clock time, {text} is outside the footage, {self._describe_clock_range()}"
                if self._start_times
                else "A clock time needs a date and time in each file's name"
            )
        raise ValueError(". ".join(errors) or f"{text} mixes an offset with a clock time")

    def _list_clock_intervals(self, row: FootageRow) -> list[_ClockInterval]:
        """List the interpretations of the row as clock times that intersect the footage."""
        clocks = [cell.clock for cell in (row.start, row.end) if cell]
        if not self._start_times or None in clocks:
            return []
        footage_start, footage_end = self._start_times[0], self._get_end_time(len(self._files) - 1)
        dates = [clock.date() for clock in clocks if isinstance(clock, datetime)][:1] or [
            footage_start.date() + day * _ONE_DAY
            for day in range(-1, (footage_end.date() - footage_start.date()).days + 1)
        ]
        intervals = []
        for date in dates:
            times = [datetime.combine(date, c) if isinstance(c, time) else c for c in clocks if c]
            if times[-1] < times[0] and isinstance(clocks[-1], time):
                times[-1] += _ONE_DAY  # A night shift.
            if min(times) <= footage_end and max(times) >= footage_start:
                intervals.append((times[0] if row.start else None, times[-1] if row.end else None))
        return intervals

    def _locate_clock_time(self, clock_time: datetime, is_end: bool) -> _Position:
        search = bisect.bisect_left if is_end else bisect.bisect_right
        index = max(search(self._start_times, clock_time) - 1, 0)
        seconds = (clock_time - self._start_times[index]).total_seconds()
        margin = CLOCK_TOLERANCE_SECONDS
        if not -margin <= seconds <= self._measure_file(index) + margin:
            raise ValueError(
                f"there is no footage at {clock_time}: {self._files[index].name} runs from "
                f"{self._start_times[index]} to {self._get_end_time(index):%H:%M:%S}. "
                "Add the missing file or correct the time. Write an offset in seconds"
            )
        if not is_end and seconds >= self._measure_file(index):
            return _Position(index + 1, 0.0)
        return _Position(index, max(seconds, 0.0))

    def _locate_offset(self, seconds: float, indices: list[int], is_end: bool) -> _Position:
        file_start = 0.0
        for index in indices:
            file_end = file_start + self._measure_file(index)
            if seconds < file_end + (1e-3 if is_end else -1e-3):
                return _Position(index, max(seconds - file_start, 0.0))
            file_start = file_end
        if cause := describe_out_of_range_time(seconds, file_start):
            raise ValueError(cause)
        return _Position(indices[-1], math.inf)

    def _describe_clock_range(self) -> str:
        end_time = self._get_end_time(len(self._files) - 1).replace(microsecond=0)
        return f"{self._start_times[0]} to {end_time}"

    def _get_end_time(self, index: int) -> datetime:
        return self._start_times[index] + timedelta(seconds=self._measure_file(index))

    def _measure_file(self, index: int) -> float:
        """An unreadable file has duration 0, as for --start and --end, and becomes a gap."""
        if index not in self._durations:
            self._durations[index] = measure_file_duration(self._files[index])
        return self._durations[index]
