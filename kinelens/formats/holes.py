"""The sheet of boreholes: `hole,path` and optional times, lengths and review columns."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from kinelens.errors import InputError
from kinelens.formats.headers import ColumnMap
from kinelens.formats.item_sheet import FOOTAGE_COLUMNS, FootageRow, ItemRows, read_item_rows
from kinelens.formats.table import Row


def _add_metre_units(*headers: str) -> tuple[str, ...]:
    return tuple(
        header + unit for header in headers for unit in ("", "m", "metres", "meters", "米")
    )


HOLE_COLUMNS = {
    "hole": (
        *("孔号", "钻孔", "钻孔号", "钻孔编号", "钻孔名称"),
        *("borehole", "hole id", "hole no", "hole number", "hole name", "borehole id"),
    ),
    **FOOTAGE_COLUMNS,
    "rod_length": _add_metre_units("rod length", "杆长", "钻杆长度", "单根长度", "单杆长度"),
    "claimed_depth": _add_metre_units(
        *("claimed depth", "depth", "孔深", "深度", "申报孔深", "申报深度", "上报孔深")
    ),
    "reviewer": ("复核人", "审核人", "验收人", "reviewed by"),
    "reviewed": ("复核文件", "复核表", "reviewed sheet"),
    "acceptance_reason": ("认定理由", "人工认定理由", "认定原因"),
}
_SIMILAR_HEADERS = {"rod_length": r"length|杆长|长度", "claimed_depth": r"depth|深"}
_LENGTH = re.compile(r"(\d*[.,]?\d+(?:e[+-]?\d+)?) *(?:m|米)?", re.IGNORECASE)


@dataclass(frozen=True)
class Hole:
    """All rows of one hole. If one of them is invalid, only `name` and `error` are set."""

    name: str
    rows: tuple[FootageRow, ...] = ()
    rod_length: float | None = None
    claimed_depth: float | None = None
    reviewer: str | None = None
    reviewed_sheet: Path | None = None
    acceptance_reason: str | None = None
    error: str | None = None


def read_hole_sheet(sheet: Path, column_map: ColumnMap | None = None) -> list[Hole]:
    """Return the holes in sheet order. Raises InputError for a problem that is not one hole's."""
    return list(map(_parse_hole, read_item_rows(sheet, HOLE_COLUMNS, _SIMILAR_HEADERS, column_map)))


def _parse_hole(item: ItemRows) -> Hole:
    try:
        return Hole(
            item.name,
            item.parse_footage(),
            item.parse_value("rod_length", _parse_length),
            item.parse_value("claimed_depth", _parse_length),
            item.get_text("reviewer"),
            item.parse_value("reviewed", item.parse_path),
            item.get_text("acceptance_reason"),
        )
    except InputError as error:
        return Hole(item.name, error=str(error))


def _parse_length(row: Row, column: str) -> float:
    match = _LENGTH.fullmatch(unicodedata.normalize("NFKC", row[column]))
    if not match or not (length := float(match[1].replace(",", "."))):
        raise ValueError(f"'{row[column]}' is not a positive number of metres")
    group_separator = "." if row.decimal_comma else ","
    if re.fullmatch(rf"[1-9]\d{{0,2}}[{group_separator}]\d{{3}}", match[1]):
        raise ValueError(
            f"'{row[column]}' could be {length:g} or {length * 1000:g} metres; write one of these"
        )
    return length
