"""The columns of a clip sheet, and the check that no time, group or split column is ignored."""

import logging
import re
from collections.abc import Collection, Iterable
from itertools import chain, pairwise
from pathlib import Path

from kinelens.errors import InputError, raise_problems
from kinelens.formats.headers import (
    COLUMN_MAP_FLAG,
    END_HEADERS,
    PATH_HEADERS,
    START_HEADERS,
    TIME_COLUMNS,
    ColumnMap,
    normalize_header,
)
from kinelens.formats.labels import normalize_label
from kinelens.formats.split_names import SPLIT_NAMES
from kinelens.formats.table import Row, Table, parse_rows
from kinelens.formats.times import reject_ambiguous_point

logger = logging.getLogger(__name__)

CLIP_COLUMNS = {
    "path": PATH_HEADERS,
    "label": ("标签", "类别", "动作", "行为", "class", "action", "behavior", "behaviour"),
    "start": START_HEADERS,
    "end": END_HEADERS,
    "duration": ("时长", "持续", "dur"),
    "group": (
        *("分组", "组", "组别", "组号", "被试", "group id", "group name"),
        *("subject", "subject id", "participant", "participant id", "person", "person id"),
    ),
    "split": ("划分", "集合", "数据集划分", "subset", "set", "partition", "usage"),
    "fps": ("帧率", "frame rate"),
}

# Searched in the header's words, which are lower case and separated by spaces.
_HEADER_PATTERNS = {
    "start": r"start|begin|time|onset|offset|duration|时间|时刻|时长|时段|开始|结束|[起止秒帧]"
    r"|\b(end|stop|from|to|until|in|out|t|ts|tc|pts|secs?|seconds|ms|interval|span|range)\b"
    r"|\bframe\b(?! (count|width|height|size))",
    "group": r"group|subject|participant|组|教师|老师|学生|班|教室|人员|姓名|钻孔|孔号|受试"
    r"|授课|主讲|讲师|执教|被试|工人|操作[人员]|\b(grp|gid|subj|sbj|gruppe|groupe|grupo)\b"
    r"|\b(person|teacher|student|pupil|speaker|actor|signer|performer|worker|operator|surgeon"
    r"|patient|user|room|classroom|school|session|lesson|shift|hole|site|camera|scene)s?\b",
    "split": r"split|subset|partition|划分|训练|测试|验证"
    r"|\b(train(ing)?|val|validation|is valid|test(ing)?|eval|k?fold|holdout|phase)\b",
}
_TIME_RANGE = (
    r"[\[(]?\d[\d:.]* ?s? ?([-–—~～至到]|to|-->|, ) ?\d[\d:.]* ?(s|秒)?[\])]?|\[[\d.]+,[\d.]+\]"
)
_VALUE_PATTERNS = {
    "start": rf"(\d+:)?\d+:\d\d([.,:;]\d+)?|\d+(\.\d+)? ?(s|ms|秒)|{_TIME_RANGE}",
    "group": r"(g|s|p|t|group|subject|person|teacher|student|room|session)[ _-]?\d+",
}
# Numeric columns that are not times.
_MEASUREMENT_HEADER = re.compile(r"width|height|size|score|conf|宽|高|序号|\b([xywh]|id|index)\b")
_OTHER_TIME_UNITS = {
    *("ms", "msec", "millisecond", "milliseconds", "min", "minute", "minutes", "frame", "frames"),
    *("毫秒", "分", "分钟", "帧"),
}
_DECIMAL_COMMA_NUMBER = re.compile(r"\d[\d.:]*,\d+")
_COLUMN_DESCRIPTIONS = {"start": "a time", "group": "a group", "split": "a split"}


def check_unknown_columns(table: Table, path: Path, needed_columns: Collection[str]) -> None:
    """Raise InputError if an unknown column resembles one of `needed_columns` that the table lacks.

    `needed_columns` is a subset of start, group and split.
    """
    missing_columns = [name for name in needed_columns if not any(row[name] for row in table.rows)]
    columns = {header: cells for header, cells in table.unknown_columns.items() if any(cells)}
    if any(row["start"] or row["end"] for row in table.rows):
        _check_unit_columns(columns, path)
    resemblances = {
        header: name
        for name in missing_columns
        for header, cells in columns.items()
        if _resembles_column(name, header, set(cells) - {""})
    }
    if "start" in missing_columns:
        resemblances |= dict.fromkeys(_find_interval_columns(columns), "start")
    if resemblances:
        header, name = next(iter(resemblances.items()))
        raise_problems(
            f"{path} has columns that would be ignored:",
            [
                f"'{key}' looks like {_COLUMN_DESCRIPTIONS[value]}"
                for key, value in resemblances.items()
            ],
            f"Rename each, or pass {COLUMN_MAP_FLAG} \"{{'{header}': {name}}}\". The values are "
            "start, end, group, split, ignore, or a time with its unit, such as start_ms.",
        )


def check_decimal_points(table: Table, path: Path) -> None:
    """Refuse the time 2.400 among decimal commas. Without them it is 2.4 s, as BORIS writes it."""

    def check_row(row: Row) -> None:
        for name in TIME_COLUMNS:
            if row.units.get(name) not in {"milliseconds", "frames"}:  # These are integers.
                reject_ambiguous_point(row[name])

    rows = [row for row in table.rows if row.decimal_comma]
    cells = chain(*(row.cells.values() for row in rows), *table.unknown_columns.values())
    if rows and any(map(_DECIMAL_COMMA_NUMBER.fullmatch, cells)):
        parse_rows(path, rows, check_row)


def warn_of_unused_mappings(column_map: ColumnMap, headers: Iterable[str], path: Path) -> None:
    # Not an error: a checkpoint's column map also applies to the sheets that it is tested on.
    keys = set(map(normalize_header, headers))
    if unused_headers := [str(key) for key in column_map if normalize_header(str(key)) not in keys]:
        logger.warning(
            f"{path.name} has no column '{"', '".join(unused_headers)}' for the column map."
        )


def _check_unit_columns(columns: dict[str, list[str]], path: Path) -> None:
    """Times are read in their header's unit, so another unit in a column would be dropped."""
    for header, cells in columns.items():
        units = {normalize_label(cell) for cell in cells} & _OTHER_TIME_UNITS
        if units and re.search(r"\bunits?\b|单位", _split_words(header)):
            raise InputError(
                f"{path}: the column '{header}' states the time unit '{min(units)}'. Put the unit "
                "in the time headers instead, as in start_ms and end_ms, and delete that column."
            )


def _resembles_column(name: str, header: str, values: set[str]) -> bool:
    if re.search(_HEADER_PATTERNS[name], _split_words(header)):
        return True
    if name == "split":
        return any(normalize_label(value) in SPLIT_NAMES for value in values) and len(values) <= 5
    return all(re.fullmatch(_VALUE_PATTERNS[name], value, re.IGNORECASE) for value in values)


def _find_interval_columns(columns: dict[str, list[str]]) -> list[str]:
    """Adjacent numeric columns of which the first is the smaller in every row."""
    numbers = {
        header: [float(cell.replace(",", ".") or "nan") for cell in cells]
        for header, cells in columns.items()
        if not _MEASUREMENT_HEADER.search(_split_words(header))
        and all(re.fullmatch(r"(\d+([.,]\d+)?)?", cell) for cell in cells)
    }
    return [
        header
        for start_header, end_header in pairwise(numbers)
        if not any(a >= b for a, b in zip(numbers[start_header], numbers[end_header], strict=True))
        for header in (start_header, end_header)
    ]


def _split_words(header: str) -> str:
    """`clipStart_2` becomes `clip start`."""
    return re.sub(r"[\W\d_]+|(?<=[a-z])(?=[A-Z])", " ", header).casefold()
