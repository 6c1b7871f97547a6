"""Writing a timeline as timeline.csv, summary.json and report.html."""

from collections.abc import Sequence
from pathlib import Path

from kinelens.analysis.recording.thumbnails import Thumbnails
from kinelens.analysis.timeline import Timeline, TimelineSummary
from kinelens.formats.clips import UNCERTAIN
from kinelens.formats.paths import get_relative_path
from kinelens.formats.table import write_table
from kinelens.reports.page import Language, Page

_COLUMNS = ("path", "start", "end", "label", "confidence", "prediction")
# The first seven are the Okabe-Ito palette, which is safe for color blindness.
_PALETTE = "#0072b2 #e69f00 #009e73 #cc79a7 #56b4e9 #d55e00 #f0e442 #6a3d9a #8c564b #a6d854".split()


def write_timeline(
    timeline: Timeline,
    summary: TimelineSummary,
    output_directory: Path,
    language: Language = "en",
    thumbnails: Thumbnails | None = None,
) -> None:
    # A draft repeats its labels under `prediction`, so that its corrections can be detected.
    header = _COLUMNS if timeline.recording.unchecked else _COLUMNS[:-1]
    rows = [
        (get_relative_path(path, output_directory), start, end, label, confidence, label)
        for path, start, end, label, confidence in timeline.rows()
    ]
    write_table(output_directory / "timeline.csv", header, [row[: len(header)] for row in rows])
    Page(timeline.recording, output_directory, language, thumbnails).write(
        "timeline.html",
        summary,
        intervals=timeline.intervals,
        colors=assign_colors(timeline.recording.class_names),
    )


def assign_colors(names: Sequence[str]) -> dict[str, str]:
    colors = {
        name: _PALETTE[index] if index < len(_PALETTE) else f"hsl({index * 137 % 360} 55% 60%)"
        for index, name in enumerate(names)
    }
    return colors | {UNCERTAIN: "#c4c8cc"}
