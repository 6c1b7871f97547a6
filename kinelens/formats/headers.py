"""Matching header cells to a reader's columns, with time units and the user's column map."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from kinelens.errors import InputError
from kinelens.formats.labels import normalize_label
from kinelens.formats.times import TimeUnit

Columns = Mapping[str, Sequence[str]]
"""Each column's name, with the other headers that mean the same."""

ColumnMap = Mapping[str, str]
"""A header in the user's file, and the header to read it as, or `IGNORE`."""

IGNORE = "ignore"
COLUMN_MAP_FLAG = "--data.column_map (--column_map with --truth)"
PATH_HEADERS = (
    *("文件", "文件名", "路径", "文件路径", "视频", "视频路径", "视频文件", "图片"),
    *("file", "filename", "filepath", "video", "video path", "video file", "image", "image path"),
)
START_HEADERS = ("开始", "起始", "起点", "begin", "from", "onset", "tstart", "time start")
END_HEADERS = ("结束", "终止", "终点", "stop", "to", "offset", "finish", "tend", "time end")

TIME_COLUMNS = ("start", "end", "duration", "time")
# In order of preference, for a sheet that states one time in several units.
_UNIT_SPELLINGS: dict[TimeUnit, str] = {
    "seconds": "s|secs?|seconds?|秒数?|ssmsec|秒毫秒",
    "clock": "(h?h)?m?mss(ms|f+)?|hms|时?分秒(毫秒)?",
    "milliseconds": "ms|msec|millis|milliseconds?|毫秒",
    "minutes": "mins?|minutes?|分钟?",
    "hours": "h|hours?|小时",
    "unspecified": "",
    "frames": "frames?(index|idx|number|no)?|帧[号数]?",
    "timecode": "timecode|smpte|pal(50)?|ntsc|hhmmssff",
}


class Column(NamedTuple):
    """The column at `column_index`, counted from 0, is the reader's column `name`."""

    name: str
    column_index: int
    unit: TimeUnit
    is_mapped: bool
    is_synonym: bool

    @property
    def rank(self) -> tuple[bool, int, bool]:
        """Of several candidates for one name, the one with the lowest rank is read."""
        return not self.is_mapped, list(_UNIT_SPELLINGS).index(self.unit), self.is_synonym


def normalize_header(header: str) -> str:
    """`Start Time (s)` becomes `starttimes`."""
    return re.sub(r"[()\[\]【】*:/.,#-]", "", normalize_label(header))


class HeaderMatcher:
    def __init__(self, columns: Columns, column_map: ColumnMap | None = None) -> None:
        self._names = {
            normalize_header(header): name
            for name, synonyms in columns.items()
            for header in (name, *synonyms)
        }
        self._time_patterns = [
            (name, unit, re.compile(_build_time_pattern((name, *columns[name]), spellings)))
            for name in TIME_COLUMNS
            if name in columns
            for unit, spellings in _UNIT_SPELLINGS.items()
        ]
        self._column_map = {}
        for header, target in (column_map or {}).items():
            self._column_map[normalize_header(str(header))] = key = normalize_header(str(target))
            if key != IGNORE and not self._parse_header(key):
                raise InputError(
                    f"{COLUMN_MAP_FLAG} maps '{header}' to '{target}', which is not one of "
                    f"{', '.join(columns)} or {IGNORE}. A time can have a unit, as in start_ms."
                )

    def match(self, header: Sequence[str]) -> list[Column]:
        """All recognized cells of `header`. Several can have the same name."""
        columns = []
        for index, key in enumerate(map(normalize_header, header)):
            if name_and_unit := self._parse_header(self._column_map.get(key, key)):
                name, unit = name_and_unit
                is_mapped, is_synonym = key in self._column_map, not key.startswith(name)
                columns.append(Column(name, index, unit, is_mapped, is_synonym))
        return columns

    def get_target(self, header: str) -> str | None:
        """The normalized value that the column map gives `header`."""
        return self._column_map.get(normalize_header(header))

    def _parse_header(self, key: str) -> tuple[str, TimeUnit] | None:
        for name, unit, pattern in self._time_patterns:
            if pattern.fullmatch(key):
                return name, unit
        return (self._names[key], "unspecified") if key in self._names else None


def select_columns(
    candidates: Sequence[Column], header: Sequence[str], location: str
) -> dict[str, Column]:
    """The best candidate for each name. Raises InputError on a tie."""
    selected_columns: dict[str, Column] = {}
    for column in sorted(candidates, key=lambda column: column.rank):
        best_match = selected_columns.setdefault(column.name, column)
        if best_match is not column and best_match.rank == column.rank:
            raise InputError(
                f"{location}: more than one column is '{column.name}': "
                f"'{header[best_match.column_index]}' and '{header[column.column_index]}'. "
                "Rename one."
            )
    return selected_columns


def _build_time_pattern(synonyms: Sequence[str], unit_spellings: str) -> str:
    stem = f"({'|'.join(map(normalize_header, synonyms))})(time|timestamp|时间|时刻)?"
    return f"{stem}(in)?({unit_spellings})|({unit_spellings}){stem}" if unit_spellings else stem
