"""Parsing the clock times, channels and sequence numbers in recorders' file names."""

import itertools
import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

_DATE = r"(20\d\d)[-_./年]?(\d\d)[-_./月]?(\d\d)日?"
_TIME = r"([01]\d|2[0-3])[-_.:：h时]?([0-5]\d)[-_.:：m分]?([0-5]\d)"
_DATE_TIME = re.compile(rf"(?<!\d){_DATE}[-_. T]{{0,3}}{_TIME}(?:\d{{3}})?(?!\d)")
_DATE_ONLY = re.compile(rf"(?<!\d){_DATE}")
_TIME_ONLY = re.compile(rf"(?<!\d){_TIME}(?!\d)")
_END_TIME_ONLY = re.compile(rf"[-~]{_TIME}(?!\d)")
# Other spellings of a date and time, which `_normalize_name` converts to `_DATE_TIME`'s.
_SEPARATED_DATE_TIME = re.compile(
    r"(?<!\d)(20\d\d)[-_.年](\d\d?)[-_.月](\d\d?)日?(?: at |[-_. T]{0,3})(上午|下午)?"
    r"(?<!\d)(\d\d?)[-_.:：h时点](\d\d?)[-_.:：m分](\d\d?)(?!\d)秒?(?:[\s_]?([AP]M)(?![a-z]))?",
    re.I,
)
_SHORT_YEAR_DATE_TIME = re.compile(rf"(?<!\d)(2[1-9]|3\d)(0[1-9]|1[0-2])[0-3]\d[_ T]?{_TIME}(?!\d)")
_UNIX_TIME = re.compile(r"(?<!\d)(1[5-9]\d{8})(?:\d{3})?(?!\d)")
_CHANNEL = re.compile(
    r"(?:(?<![a-z])(?:ch|chn|channel|cam|camera|通道)[-_ ]?|^(?:\d{1,3}\.){3}\d{1,3}_)"
    r"(\d{1,3})(?!\d)",
    re.I,
)
_DIRECTORY_DATE_FORMATS = ("%Y", "%m", "%d", "%H", "%Y%m", "%m%d", "%Y%m%d", "%Y%m%d%H")
_MAX_DIRECTORY_DEPTH = 4  # Dahua: 2024-01-01/001/dav/08/08.30.00-09.00.00[R].dav
_MAX_SEQUENCE_STEP = 9  # A larger step is more likely an offset or an identifier.


class ClockInterval(NamedTuple):
    start: datetime
    end: datetime | None = None


def parse_clock_interval(path: Path) -> ClockInterval | None:
    """Parse the start time, and the end time if present. The date may be in a parent directory."""
    name = _normalize_name(path.stem)
    try:
        if matches := list(_DATE_TIME.finditer(name)):
            start, *later_times = (_to_datetime(match.groups()) for match in matches)
            if later_times:
                return ClockInterval(start, later_times[0])
            return _parse_end_time(start, name[matches[0].end() :])
        if unix_time := _UNIX_TIME.search(path.stem):
            return ClockInterval(datetime.fromtimestamp(int(unix_time[1])))
        dates = _DATE_ONLY.findall("/".join(path.parent.parts[-_MAX_DIRECTORY_DEPTH:]))
        if dates and (time := _TIME_ONLY.match(path.stem)):
            start = _to_datetime((*dates[-1], *time.groups()))
            return _parse_end_time(start, path.stem[time.end() :])
    except ValueError:
        pass  # The digits are not a calendar date.
    return None


def parse_clock_intervals(paths: Sequence[Path]) -> list[ClockInterval | None]:
    """Like `parse_clock_interval`, but counters such as 20240101_000001 are not read as times."""
    intervals = [parse_clock_interval(path) for path in paths]
    times = [interval.start for interval in intervals if interval]
    counters = [time.hour * 10_000 + time.minute * 100 + time.second for time in times]
    if len(set(counters)) > 1 and max(counters) <= len(counters) + 1:
        return [None] * len(paths)
    return intervals


def parse_channel(path: Path) -> int | None:
    match = _CHANNEL.search(path.stem)
    return int(match[1]) if match else None


def is_date_directory(name: str, time: datetime) -> bool:
    """Whether the directory `name` consists of calendar fields of `time`, as 2024-01-01 or 08."""
    digits = re.sub("[-_. 年月日时]", "", name)
    return any(digits == time.strftime(pattern) for pattern in _DIRECTORY_DATE_FORMATS)


def find_sequence_breaks(paths: Sequence[Path]) -> set[Path]:
    """Find the numbered files whose number does not follow that of the file before them."""
    steps = {
        path: step
        for previous_path, path in itertools.pairwise(paths)
        if (step := _compute_sequence_step(previous_path.stem, path.stem)) is not None
    }
    is_sequence = 1 in steps.values()
    return {
        path
        for path, step in steps.items()
        if step != 1 and (is_sequence or 1 < step <= _MAX_SEQUENCE_STEP)
    }


def _compute_sequence_step(previous_name: str, name: str) -> int | None:
    """Return the difference of the one number in which two names differ, if there is one."""
    previous_tokens, tokens = re.split(r"(\d+)", previous_name), re.split(r"(\d+)", name)
    if previous_tokens[::2] != tokens[::2]:
        return None
    number_pairs = zip(previous_tokens[1::2], tokens[1::2], strict=True)
    steps = [int(number) - int(previous) for previous, number in number_pairs if number != previous]
    return steps[0] if len(steps) == 1 else None


def _normalize_name(name: str) -> str:
    """Expand two-digit years, pad single digits, and convert 12-hour times."""

    def format_date_time(match: re.Match[str]) -> str:
        year, month, day, hour, minute, second = map(int, match.group(1, 2, 3, 5, 6, 7))
        if period := match[4] or match[8]:
            hour = hour % 12 + 12 * (period.upper() in {"下午", "PM"})
        return f"{year}{month:02}{day:02}{hour:02}{minute:02}{second:02}"

    name = _SEPARATED_DATE_TIME.sub(format_date_time, name)
    return name if _DATE_TIME.search(name) else _SHORT_YEAR_DATE_TIME.sub(r"20\g<0>", name)


def _parse_end_time(start: datetime, suffix: str) -> ClockInterval:
    match = _END_TIME_ONLY.match(suffix)
    if not match:
        return ClockInterval(start)
    end = _to_datetime((start.year, start.month, start.day, *match.groups()))
    duration = (end - start) % timedelta(days=1)
    # Six digits after the start may also be a serial number or microseconds.
    return ClockInterval(start, start + duration if duration <= timedelta(hours=2) else None)


def _to_datetime(fields: Sequence[str | int]) -> datetime:
    year, month, day, hour, minute, second = map(int, fields)
    return datetime(year, month, day, hour, minute, second)
