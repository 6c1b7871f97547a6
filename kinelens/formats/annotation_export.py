"""The options and the result that the readers of annotation exports share."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from kinelens.formats.headers import ColumnMap
from kinelens.formats.table import Row
from kinelens.formats.video_index import VideoIndex

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `read_clip_sheet`. `needed_columns` is for `check_unknown_columns`."""

    path: Path
    video_dir: Path | None
    videos: Sequence[Path]
    frame_rate: float | None
    column_map: ColumnMap
    needed_columns: Sequence[str]

    @cached_property
    def video_index(self) -> VideoIndex:
        directory = self.path if self.path.is_dir() else self.path.parent
        return VideoIndex(self.video_dir or directory, self.videos)


@dataclass
class ExportRows:
    """An export as the rows of a clip sheet, and a message for each entry that is invalid."""

    rows: list[Row] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @contextmanager
    def collect_problem(self, location: str) -> Iterator[None]:
        """Record a ValueError of the block as a problem at `location`."""
        try:
            yield
        except ValueError as error:
            self.problems.append(f"{location}: {error}")

    def add_segment(
        self, location: str, interval: tuple[float, float], cells: dict[str, str]
    ) -> None:
        start, end = interval
        self.rows.append(Row(location, cells | {"start": f"{start:.6f}", "end": f"{end:.6f}"}))

    def assign_subject_groups(self, export: Path) -> None:
        """Use each row's `subject` cell as its group, unless one subject is in every video."""
        subjects = {row["subject"] for row in self.rows if not row["group"]} - {""}
        if len(subjects) == 1 and len({row["path"] for row in self.rows if row["subject"]}) > 1:
            logger.warning(
                f"{export.name}: the only subject is '{subjects.pop()}', so each video is a group."
            )
            return
        for row in self.rows:
            row.cells["group"] = row["group"] or row["subject"]
