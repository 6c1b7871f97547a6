"""The clip sheet headers of release 0.2.0, which ignored every other column."""

import re
from itertools import islice
from pathlib import Path

from kinelens.formats.grid import read_grids
from kinelens.formats.headers import IGNORE, normalize_header
from kinelens.formats.labels import normalize_label
from kinelens.formats.table import MAX_HEADER_ROW

_PATH_HEADERS = set("path 文件 文件名 路径 文件路径 视频 file filename filepath video".split())
_LABEL_HEADERS = set("label 标签 类别 动作 class action".split())
_TIME_HEADERS = "start 开始 开始时间 起始时间 starttime starts startseconds begin".split()
_TIME_HEADERS += "end 结束 结束时间 endtime ends endseconds stop".split()
_HEADERS = {
    *_PATH_HEADERS,
    *_LABEL_HEADERS,
    *_TIME_HEADERS,
    *"group 分组 组 split 划分 subset".split(),
}
_SECONDS_SUFFIX = re.compile(r"[(\[](s|sec|seconds|秒)[)\]]")


def build_legacy_column_map(sheet: Path) -> dict[str, str]:
    """Return the column map with which `sheet` is read as 0.2.0 read it."""
    for grid in read_grids(sheet):
        for _, cells in islice(grid.iter_rows(), MAX_HEADER_ROW):
            keys = {cell: _normalize_legacy_header(cell) for cell in cells}
            if _PATH_HEADERS & set(keys.values()) and _LABEL_HEADERS & set(keys.values()):
                return {
                    cell or f"column {column_number}": IGNORE
                    for column_number, cell in enumerate(cells, start=1)
                    if keys[cell] not in _HEADERS
                }
    return {}


def _normalize_legacy_header(header: str) -> str:
    return normalize_header(_SECONDS_SUFFIX.sub("", normalize_label(header)))
