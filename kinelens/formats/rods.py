"""rods.csv, read back after a user has reviewed or written it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Literal

from kinelens.formats.headers import END_HEADERS, PATH_HEADERS, START_HEADERS
from kinelens.formats.paths import resolve_path
from kinelens.formats.table import Row, parse_rows, read_table

ROD_COLUMNS = {
    "rod": ("钻杆", "序号"),
    "path": PATH_HEADERS,
    "start": START_HEADERS,
    "end_path": ("结束文件",),
    "end": END_HEADERS,
    "status": ("状态",),
    "reason": ("原因",),
    "review": ("复核", "审核"),
}
_REVIEWS: dict[str, Literal["accept", "reject", ""]] = {
    "": "",
    **dict.fromkeys(("accept", "accepted", "接受", "通过"), "accept"),
    **dict.fromkeys(("reject", "rejected", "拒绝", "驳回"), "reject"),
}


@dataclass(frozen=True)
class RodRow:
    """`start` is a time in `path`, and `end` a time in `end_path`."""

    location: str
    path: Path
    start: float
    end_path: Path
    end: float
    status: str
    review: Literal["accept", "reject", ""]

    @property
    def is_rod(self) -> bool:
        """Whether the row, read as ground truth, counts as an extracted rod."""
        return self.review == "accept" or (not self.review and self.status in {"", "confirmed"})


def read_rod_sheet(
    sheet: Path,
    needs_review: bool,
    column_map: Mapping[str, str] | None = None,
    frame_rate: float | None = None,
) -> list[RodRow]:
    required_columns = ["path", "start", "end"] + ["review"] * needs_review
    rows = read_table(sheet, ROD_COLUMNS, required_columns, column_map=column_map)
    resolve = cache(partial(resolve_path, directory=sheet.parent))  # Many rows share a file.
    return parse_rows(sheet, rows, lambda row: _parse_rod(row, resolve, frame_rate))


def _parse_rod(row: Row, resolve: Callable[[str], Path], frame_rate: float | None) -> RodRow:
    if not row["path"]:
        raise ValueError("the path is empty")
    review = _REVIEWS.get(row.get_keyword("review"))
    if review is None:
        raise ValueError(f"the review '{row['review']}' is not accept or reject")
    status = row.get_keyword("status")
    if status not in {"", "confirmed", "doubtful", "rejected"}:
        raise ValueError(
            f"the status '{row['status']}' is not confirmed, doubtful or rejected. "
            "Enter your decision in the column review"
        )
    path = resolve(row["path"])
    end_path = resolve(row["end_path"] or row["path"])
    start, end = row.parse_seconds("start", frame_rate), row.parse_seconds("end", frame_rate)
    if path == end_path and end <= start:
        raise ValueError(f"the end ({row['end']}) is not after the start ({row['start']})")
    return RodRow(row.location, path, start, end_path, end, status, review)
