"""labels.csv, which `fit` reads, and the drafts, which are stored apart from it."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from kinelens.analysis.labelling import Segment, sum_seconds
from kinelens.formats.clip_columns import CLIP_COLUMNS
from kinelens.formats.clips import read_clip_sheet
from kinelens.formats.table import write_table
from kinelens.media.video import measure_file_duration
from kinelens.runs.batch import compute_digest
from kinelens_app.web.sheets import CachedFile, read_cells

type DraftSource = Literal["model", "prompts"]

IDLE_LABEL = "idle"
_LABEL_HEADER = ("path", "label", "start", "end")
_PARSED_COLUMNS = {*_LABEL_HEADER, "duration", "fps"}
_DRAFT_HEADER = ("start", "end", "label", "confidence", "source")


@dataclass(frozen=True)
class RecordingLabels:
    """`group` is written to the rows that state no group of their own in their `cells`."""

    segments: Sequence[Segment] = ()
    group: str = ""

    @cached_property
    def revision(self) -> str:
        return compute_digest([segment[:3] for segment in self.segments])

    @cached_property
    def seconds(self) -> float:
        return sum_seconds(self.segments)


class Drafts(NamedTuple):
    segments: Sequence[Segment] = ()
    source: DraftSource | None = None


class LabelSheet(CachedFile[Mapping[Path, RecordingLabels]]):
    def __init__(self, path: Path, format_path: Callable[[Path], str]) -> None:
        super().__init__(path, _read_labels, {})
        self._format_path = format_path

    def read_recording(self, video_path: Path) -> RecordingLabels:
        return self.read().get(video_path, RecordingLabels())

    def write(self, labels: Mapping[Path, RecordingLabels]) -> None:
        labels = {path: entry for path, entry in labels.items() if entry.segments}
        segments = (segment for entry in labels.values() for segment in entry.segments)
        columns = list(dict.fromkeys(["group", *(name for s in segments for name, _ in s.cells)]))
        rows = []
        for path, entry in labels.items():
            path_text, defaults = self._format_path(path), dict.fromkeys(columns, "")
            defaults["group"] = entry.group
            for start, end, label, _, cells in entry.segments:
                values = (defaults | dict(cells) if cells else defaults).values()
                rows.append((path_text, label, start, end, *values))
        write_table(self.path, (*_LABEL_HEADER, *columns), rows)
        self.set_written_value(labels)


class DraftSheet(CachedFile[Drafts]):
    """It has no `path` column, so no command takes it for labels."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, _read_drafts, Drafts())

    def write(self, drafts: Drafts) -> None:
        rows = [(*segment[:4], drafts.source) for segment in drafts.segments]
        write_table(self.path, _DRAFT_HEADER, rows)
        self.set_written_value(drafts)


def _read_labels(path: Path) -> dict[Path, RecordingLabels]:
    rows = read_cells(path, CLIP_COLUMNS, ("path", "label"))
    segments, groups = defaultdict(list), dict[Path, str]()
    for clip, row in zip(read_clip_sheet(path) if rows else [], rows, strict=True):
        if groups.setdefault(clip.path, clip.group) == clip.group:
            row.pop("group", None)
        cells = tuple(item for item in row.items() if item[0] not in _PARSED_COLUMNS)
        end = measure_file_duration(clip.path) if clip.end is None else clip.end
        segments[clip.path].append(Segment(clip.start, end, clip.label, None, cells))
    return {
        video_path: RecordingLabels(sorted(items, key=lambda s: s.start), groups[video_path])
        for video_path, items in segments.items()
    }


def _read_drafts(path: Path) -> Drafts:
    rows = read_cells(path, dict.fromkeys(_DRAFT_HEADER, ()), _DRAFT_HEADER)
    segments = [
        Segment(
            float(row.get("start", "")),
            float(row.get("end", "")),
            row.get("label", ""),
            float(row.get("confidence", 0)),
        )
        for row in rows
    ]
    return Drafts(segments, "prompts" if rows and rows[0].get("source") == "prompts" else "model")
