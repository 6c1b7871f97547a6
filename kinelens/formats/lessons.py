"""The sheet of lessons: `lesson,path`, each lesson's details, and its own inputs."""

import logging
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from kinelens.errors import InputError
from kinelens.formats.dates import DateParser
from kinelens.formats.headers import ColumnMap
from kinelens.formats.item_sheet import FOOTAGE_COLUMNS, FootageRow, ItemRows, read_item_rows
from kinelens.formats.labels import normalize_label
from kinelens.formats.table import Row

logger = logging.getLogger(__name__)

LESSON_COLUMNS = {
    "lesson": (
        *("课次", "课", "课堂", "课例", "课题", "课名", "课程名称", "课堂名称", "课次编号"),
        *("lesson id", "lesson name", "lesson no"),
    ),
    **FOOTAGE_COLUMNS,
    "date": ("日期", "上课日期", "授课日期", "lesson date"),
    "class": ("班级", "班", "授课班级", "class name"),
    "teacher": ("教师", "老师", "授课教师", "任课教师", "执教教师", "教师姓名", "teacher name"),
    "subject": ("学科", "科目"),
    "room": ("教室", "上课地点", "classroom"),
    "teacher_video": ("教师录像", "教师视频"),
    "teacher_timeline": ("教师时间线", "教师行为表", "教师编码表"),
    "teacher_offset": ("教师录像偏移", "教师偏移"),
    "truth": ("核对表", "校正表"),
    "seats": ("座位表",),
    "exclude": ("排除区域",),
    "behaviour_ckpt_path": ("行为模型",),
}
_SIMILAR_HEADERS = {
    "date": r"date|日期",
    "teacher_video": r"teacher.*(video|path|file|record)|教师.*(录像|视频|文件)",
    "teacher_timeline": r"timeline|时间线|编码",
    "truth": r"truth|spot|抽查|核对",
    "exclude": r"exclu|排除",
}
_PATH_COLUMNS = ("teacher_timeline", "truth", "seats", "behaviour_ckpt_path")
_GROUP_FIELDS = ("class_name", "teacher", "subject", "room")


@dataclass(frozen=True, kw_only=True)
class LessonDetails:
    """`date` is in ISO 8601."""

    date: str | None = None
    class_name: str | None = None
    teacher: str | None = None
    subject: str | None = None
    room: str | None = None


@dataclass(frozen=True)
class LessonEntry:
    """All rows of one lesson. `options` are its values for the flags of `lesson`."""

    name: str
    details: LessonDetails = field(default_factory=LessonDetails)
    rows: tuple[FootageRow, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)
    error: str | None = None


def read_lesson_sheet(sheet: Path, column_map: ColumnMap | None = None) -> list[LessonEntry]:
    """Return the lessons in sheet order. An invalid cell is the `error` of its lesson."""
    items = read_item_rows(sheet, LESSON_COLUMNS, _SIMILAR_HEADERS, column_map)
    date_parser = DateParser(row["date"] for item in items for row in item.rows)
    entries = [_parse_lesson(item, date_parser) for item in items]
    for field_name in _GROUP_FIELDS:
        entries = _unify_spellings(entries, field_name)
    footage_keys = [tuple((row.path, row.start, row.end) for row in e.rows) for e in entries]
    counts = Counter(filter(None, footage_keys))
    if names := [e.name for e, key in zip(entries, footage_keys, strict=True) if counts[key] > 1]:
        logger.warning(f"These lessons have the same footage as another: {', '.join(names)}")
    return entries


def _parse_lesson(item: ItemRows, date_parser: DateParser) -> LessonEntry:
    entry = LessonEntry(item.name)
    try:
        details = LessonDetails(
            class_name=item.get_text("class"),
            teacher=item.get_text("teacher"),
            subject=item.get_text("subject"),
            room=item.get_text("room"),
        )
        entry = replace(entry, details=details)
        date = item.parse_value("date", lambda row, column: date_parser.parse(row[column]))
        entry = replace(entry, details=replace(details, date=date.isoformat() if date else None))
        videos = (item.parse_path(r, "teacher_video") for r in item.rows if r["teacher_video"])
        regions = re.split("[;；]", item.get_text("exclude") or "")
        options = {
            **{column: item.parse_value(column, item.parse_path) for column in _PATH_COLUMNS},
            "teacher_video": tuple(dict.fromkeys(videos)) or None,
            "teacher_offset": item.parse_value("teacher_offset", _parse_offset),
            "exclude": tuple(filter(None, map(str.strip, regions))) or None,
        }
        options = {name: value for name, value in options.items() if value is not None}
        return replace(entry, rows=item.parse_footage(), options=options)
    except InputError as error:
        return replace(entry, error=str(error))


def _parse_offset(row: Row, column: str) -> float:
    text = unicodedata.normalize("NFKC", row[column]).replace("−", "-")
    seconds = replace(row, cells={column: text.removeprefix("-")}).parse_seconds(column)
    return -seconds if text.startswith("-") else seconds


def _unify_spellings(entries: list[LessonEntry], field_name: str) -> list[LessonEntry]:
    """Names that differ only in case, width or spacing take their first spelling."""
    spellings: dict[str, str] = {}
    unified_entries = []
    for entry in entries:
        name = getattr(entry.details, field_name)
        name = name and spellings.setdefault(normalize_label(name), name)
        unified_entries.append(replace(entry, details=replace(entry.details, **{field_name: name})))
    return unified_entries
