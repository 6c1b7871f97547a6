"""ELAN's tab-delimited text export, of one document or several.

With a header, each tier is a column. Without one, a row is: tier, participant, start, end and
duration (each in every selected time format), value, document name, document path. Only the start,
the end and the value are always present.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice, product
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from kinelens.errors import InputError
from kinelens.formats.annotation_export import ReadOptions
from kinelens.formats.clip_columns import CLIP_COLUMNS
from kinelens.formats.elan import ElanAnnotation
from kinelens.formats.elan_document import read_linked_video
from kinelens.formats.grid import Grid
from kinelens.formats.headers import HeaderMatcher, normalize_header, select_columns
from kinelens.formats.paths import resolve_path
from kinelens.formats.table import MAX_HEADER_ROW, Row
from kinelens.formats.times import FRAME_RATE_FLAG, TIMECODE, TimeUnit, parse_time
from kinelens.formats.video_index import convert_url_to_path, is_video_name

_TIME_HEADER = re.compile(r".+ - (msec|pal(-?50)?|ntsc|.*毫秒)|.+(ss\Wmsec|mm\Wss\Wms)", re.I)
_TIME_VALUE = re.compile(r"\d[\d:;.,]*")
_MEDIA_LINE = re.compile(r"#(?P<url>.+?) -- offset: (?P<offset>-?\d+)")
_ANNOTATION_ID = re.compile(r"\s+\[a\d+\]$")
_TIMECODE_FRAME_RATES = {"pal": 25.0, "pal50": 50.0, "ntsc": 30000 / 1001}
_MAX_TIME_FORMATS = 4
_TOLERANCE_SECONDS = 0.05
# Integers that give only shorter annotations are unlikely to be milliseconds.
_MIN_PLAUSIBLE_SECONDS = 0.5


class _Record(NamedTuple):
    """A data row, with the document and the video that the export states for it."""

    location: str
    cells: list[str]
    document: str
    video: str


def read_elan_with_header(grids: Sequence[Grid], options: ReadOptions) -> list[ElanAnnotation]:
    """The annotations, or an empty list if no grid has ELAN's header."""
    for grid in grids:
        for row_number, header in islice(grid.iter_rows(), MAX_HEADER_ROW):
            if sum(bool(_TIME_HEADER.fullmatch(cell)) for cell in header) < 2:
                continue
            if {"path", "label"} <= set(map(normalize_header, header)):
                return []  # The user has made the export a clip sheet.
            if not (annotations := list(_read_tier_columns(grid, row_number, header, options))):
                raise InputError(f"{grid.path}: the ELAN export has no annotations.")
            return annotations
    return []


def read_elan_without_header(grids: Sequence[Grid], options: ReadOptions) -> list[ElanAnnotation]:
    """The annotations, or an empty list if no grid's rows have ELAN's layout."""
    for grid in grids:
        for row_number, cells in islice(grid.iter_rows(), MAX_HEADER_ROW):
            if _count_times(cells) >= 2:
                return _read_tier_rows(grid, row_number, options)
            if len(HeaderMatcher(CLIP_COLUMNS).match(cells)) >= 2:  # Another kind of header.
                return []
    return []


def _read_tier_columns(
    grid: Grid, header_row: int, header: list[str], options: ReadOptions
) -> Iterator[ElanAnnotation]:
    records = list(_iter_records(grid, header_row + 1, len(header)))
    matcher = HeaderMatcher(CLIP_COLUMNS, options.column_map)
    # A tier may be called "Subject" or "Action", so synonyms only identify time columns.
    candidates = [
        column
        for column in matcher.match(header)
        if column.name != "label"
        and (
            column.is_mapped
            or _TIME_HEADER.fullmatch(header[column.column_index])
            or normalize_header(header[column.column_index]) in {"group", "split"}
            or (column.name == "path" and any(r.cells[column.column_index] for r in records))
        )
    ]
    header_location = f"{grid.path}, row {header_row}"
    columns = select_columns(candidates, header, header_location)
    if "start" not in columns or not columns.keys() & {"end", "duration"}:
        raise InputError(f"{header_location}: export the begin time and the end time from ELAN.")
    units = {name: column.unit for name, column in columns.items()}
    time_format = normalize_header(header[columns["start"].column_index].rpartition(" - ")[2])
    frame_rate = _TIMECODE_FRAME_RATES.get(time_format)
    tier_indices = [
        index
        for index, text in enumerate(header)
        if not _TIME_HEADER.fullmatch(text) and all(c.column_index != index for c in candidates)
    ]
    for record in records:
        cells = {name: record.cells[column.column_index] for name, column in columns.items()}
        row = Row(record.location, cells, grid.delimiter == ";", units)
        video = row["path"] or record.video
        for index in tier_indices:
            if value := _ANNOTATION_ID.sub("", record.cells[index]):
                yield ElanAnnotation(
                    record.location,
                    header[index],
                    value,
                    _parse_interval(row, frame_rate),
                    record.document,
                    video,
                    {"group": row["group"], "split": row["split"]},
                )


def _read_tier_rows(grid: Grid, first_row: int, options: ReadOptions) -> list[ElanAnnotation]:
    records = list(_iter_records(grid, first_row, 3 * _MAX_TIME_FORMATS + 3))
    columns = list(zip(*(record.cells for record in records), strict=False))
    if not records or any(map(is_video_name, records[0].cells)):  # A clip sheet with no header.
        return []
    decimal_comma = grid.delimiter == ";"
    for format_count, start_index in product(range(_MAX_TIME_FORMATS, 0, -1), (2, 1, 0)):
        end_index = start_index + format_count
        unit = _infer_unit([*columns[start_index], *columns[end_index]])
        starts, ends = (
            _parse_column(columns[i], unit, decimal_comma) for i in (start_index, end_index)
        )
        if not (
            starts
            and ends
            and _has_layout(columns, start_index, end_index, starts, ends, decimal_comma)
        ):
            continue
        durations = [b - a for a, b in zip(starts, ends, strict=True)]
        value_index = end_index + format_count
        if _are_close(_parse_column(columns[value_index], unit, decimal_comma), durations):
            value_index += format_count
        if not any(columns[value_index]):
            continue
        if unit == "timecode" and not options.frame_rate:
            raise InputError(f"{grid.path}: the times are timecodes. Pass {FRAME_RATE_FLAG}.")
        if unit == "milliseconds" and (end_index == 1 or max(durations) < _MIN_PLAUSIBLE_SECONDS):
            raise InputError(
                f"{grid.path}: the times could be seconds, milliseconds or frames. Export them as "
                "hh:mm:ss.ms, or add a header."
            )
        units = {"start": unit, "end": unit}
        return [
            ElanAnnotation(
                location,
                cells[0] if start_index else "",
                _ANNOTATION_ID.sub("", cells[value_index]),
                _parse_interval(
                    Row(
                        location,
                        {"start": cells[start_index], "end": cells[end_index]},
                        decimal_comma,
                        units,
                    ),
                    options.frame_rate,
                ),
                document,
                video,
                {"subject": cells[1] if start_index == 2 else ""},
            )
            for location, cells, document, video in records
        ]
    for column in columns:
        if 2 * _count_times(column) > len(column):
            for record, cell in zip(records, column, strict=True):
                if not _TIME_VALUE.fullmatch(cell):
                    raise InputError(f"{record.location}: '{cell}' is not a time.")
    return []


def _has_layout(
    columns: Sequence[Sequence[str]],
    start_index: int,
    end_index: int,
    starts: list[float],
    ends: list[float],
    decimal_comma: bool,
) -> bool:
    """Whether the columns from `start_index` to before `end_index` all hold the start times."""
    if starts == ends or any(a > b for a, b in zip(starts, ends, strict=True)):
        return False
    return columns[start_index][0].count(":") == columns[end_index][0].count(":") and all(
        _are_close(_parse_column(column, _infer_unit(column), decimal_comma), starts)
        or _are_close(_parse_column(column, "seconds", decimal_comma), starts)
        or (TIMECODE.fullmatch(column[0]) and not TIMECODE.fullmatch(columns[start_index][0]))
        for column in columns[start_index + 1 : end_index]
    )


def _infer_unit(cells: Sequence[str]) -> TimeUnit:
    if TIMECODE.fullmatch(cells[0]):
        return "timecode"
    # ELAN always writes seconds with a decimal point.
    return "milliseconds" if all(map(str.isdigit, cells)) else "seconds"


def _parse_column(cells: Sequence[str], unit: TimeUnit, decimal_comma: bool) -> list[float]:
    """The times in seconds, or an empty list if a cell is not a time."""
    try:
        # The layout does not depend on a timecode's frame rate.
        return [parse_time(cell, unit, decimal_comma, frame_rate=1000) for cell in cells]
    except ValueError:
        return []


def _are_close(times_a: Sequence[float], times_b: Sequence[float]) -> bool:
    return len(times_a) == len(times_b) and all(
        abs(a - b) <= _TOLERANCE_SECONDS for a, b in zip(times_a, times_b, strict=True)
    )


def _count_times(cells: Iterable[str]) -> int:
    return sum(bool(_TIME_VALUE.fullmatch(cell)) for cell in cells)


def _parse_interval(row: Row, frame_rate: float | None) -> tuple[float, float] | str:
    try:
        start = row.parse_seconds("start", frame_rate)
        if "end" in row.cells:
            return start, row.parse_seconds("end", frame_rate)
        return start, start + row.parse_seconds("duration", frame_rate)
    except ValueError as error:
        return str(error)


def _iter_records(grid: Grid, first_row: int, column_count: int) -> Iterator[_Record]:
    """The data rows from `first_row`, without their document cells, padded to `column_count`."""
    read_video = cache(_read_video_of_document)
    document, video, follows_data_row = grid.path.name, "", False
    for row_number, cells in grid.iter_rows():
        location = grid.format_location(row_number)
        documents = [cell.removeprefix("#") for cell in cells if cell.lower().endswith(".eaf")]
        if documents and documents[-1] != document:
            document, video = documents[-1], "" if follows_data_row else video
        if media := _MEDIA_LINE.match(",".join(cells)):
            path = convert_url_to_path(media["url"])
            if is_video_name(path) and (follows_data_row or not video):
                _check_no_offset(float(media["offset"]), location)
                video = path
            elif follows_data_row:
                video = ""
            follows_data_row = False
        elif row_number >= first_row and (_count_times(cells) or not documents):
            cells = ["" if cell in documents else cell for cell in cells]
            cells += [""] * (column_count - len(cells))
            yield _Record(location, cells, document, video or read_video(document, grid.path))
            follows_data_row = True


def _read_video_of_document(document: str, export: Path) -> str:
    """The video that the document links, if the document is at its stated path or by the export."""
    for text in (document, PureWindowsPath(document).name):
        path = resolve_path(text, export.parent)
        if path.suffix.lower() == ".eaf" and path.is_file():
            video, origin = read_linked_video(path)
            _check_no_offset(origin, str(path))
            return video
    return ""


def _check_no_offset(offset: float, location: str) -> None:
    if offset:
        raise InputError(
            f"{location}: the video has a time offset, and a text export does not state whether "
            "its times include it. Pass the .eaf file instead."
        )
