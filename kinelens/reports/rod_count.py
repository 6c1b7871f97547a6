"""Writing a rod count as rods.csv, summary.json and report.html."""

from pathlib import Path

from kinelens.analysis.recording.model import Span
from kinelens.analysis.recording.thumbnails import Thumbnails
from kinelens.analysis.rods.count import CountSummary, Rod, RodCount
from kinelens.formats.paths import get_relative_path
from kinelens.formats.rods import ROD_COLUMNS
from kinelens.formats.table import write_table
from kinelens.reports.page import Language, Page

_STATUS_COLORS = {"confirmed": "#009e73", "doubtful": "#e69f00", "rejected": "#c4c8cc"}


def write_count(
    count: RodCount,
    summary: CountSummary,
    output_directory: Path,
    language: Language = "en",
    thumbnails: Thumbnails | None = None,
) -> None:
    page = Page(count.recording, output_directory, language, thumbnails)
    rods = [(rod_id, rod, format_reason(rod, page)) for rod_id, rod in enumerate(count.rods, 1)]
    write_rod_sheet(count, output_directory, language)
    spans = [Span(rod.status, rod.start, rod.end) for rod in count.rods]
    page.write("count.html", summary, rods=rods, spans=spans, colors=_STATUS_COLORS)


def write_rod_sheet(count: RodCount, output_directory: Path, language: Language) -> None:
    page, rows = Page(count.recording, output_directory, language, None), []
    names = {f.path: get_relative_path(f.path, output_directory) for f in count.recording.files}
    for rod_id, rod in enumerate(count.rods, 1):
        path, start = count.recording.to_file_time(rod.start)
        end_path, end = count.recording.to_file_time(rod.end, is_end=True)
        decision = rod.status, format_reason(rod, page), rod.review
        rows.append((rod_id, names[path], start, names[end_path], end, *decision))
    write_table(output_directory / "rods.csv", list(ROD_COLUMNS), rows)


def format_reason(rod: Rod, page: Page) -> str:
    if rod.review:
        return page.translate(f"reason_{rod.review}" if rod.steps else "reason_added")
    reasons = []
    if rod.missing:
        reasons.append(
            page.translate(
                "reason_missing", steps=", ".join(map(page.translate_label, rod.missing))
            )
        )
    if rod.out_of_order:
        reasons.append(page.translate("reason_order"))
    if rod.gaps:
        reasons.append(
            page.translate("reason_gap", causes=", ".join(map(page.translate, rod.gaps)))
        )
    return "; ".join(reasons)
