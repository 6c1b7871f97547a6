"""Labelled clips, from a sheet or from an export of ELAN, BORIS or Label Studio."""

import math
import mimetypes
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from kinelens.errors import InputError, InputErrorList
from kinelens.formats.annotation_export import ExportRows, ReadOptions
from kinelens.formats.boris import is_boris_export, read_boris_export
from kinelens.formats.clip_columns import (
    CLIP_COLUMNS,
    check_decimal_points,
    check_unknown_columns,
    warn_of_unused_mappings,
)
from kinelens.formats.elan import convert_elan_annotations
from kinelens.formats.elan_document import read_elan_documents
from kinelens.formats.elan_text import read_elan_with_header, read_elan_without_header
from kinelens.formats.grid import read_grids
from kinelens.formats.headers import COLUMN_MAP_FLAG, ColumnMap, HeaderMatcher
from kinelens.formats.label_studio import read_label_studio_export
from kinelens.formats.labels import normalize_label
from kinelens.formats.paths import resolve_path
from kinelens.formats.split_names import SPLIT_NAMES
from kinelens.formats.table import (
    SHEET_SUFFIXES,
    MissingHeaderError,
    Row,
    find_table,
    read_table,
    write_table,
)
from kinelens.formats.times import FRAME_RATE_FLAG, describe_excel_time_risk

UNCERTAIN = "uncertain"
"""The label of time that a model could not classify. It is never a class."""

_MIN_PLAUSIBLE_SECONDS = 0.005


@dataclass(frozen=True)
class Clip:
    """A video file, or a segment of one. `end=None` is the end of the file.

    `location` is its sheet and row, for messages. `time_warning` is a warning that its
    times may differ from those that the user typed.
    """

    path: Path
    label: str = ""
    start: float = 0.0
    end: float | None = None
    group: str = ""
    split: str = ""
    location: str = field(default="", compare=False)
    time_warning: str = field(default="", compare=False)

    @property
    def span(self) -> tuple[float, float]:
        return self.start, math.inf if self.end is None else self.end

    def __str__(self) -> str:
        return f"{self.location}: {self.path}" if self.location else str(self.path)


class PartialReadError(InputErrorList):
    """Some entries are invalid. `clips` are the valid ones, so that checking can continue."""

    def __init__(
        self, clips: list[Clip], heading: str, lines: Sequence[str], advice: str = ""
    ) -> None:
        super().__init__(heading, lines, advice)
        self.clips = clips


def read_clip_sheet(
    sheet: Path,
    labelled: bool = True,
    video_dir: Path | None = None,
    frame_rate: float | None = None,
    column_map: ColumnMap | None = None,
    videos: Sequence[Path] = (),
    default_path: Path | None = None,
) -> list[Clip]:
    """Read all clips, or raise one error that lists every invalid row.

    Args:
        sheet: A sheet, an annotation export, or a directory of ELAN documents.
        labelled: Whether every row needs a label.
        video_dir: The directory in which an export's videos are searched. Default: the export's.
        frame_rate: Frames per second, for times that count frames.
        column_map: For a header in `sheet`, the header to read it as, or `ignore`.
        videos: The videos that `sheet` is the ground truth for. An export's videos are searched
            among them, and groups and splits are not needed.
        default_path: The path of every row, if the sheet has times but no column of paths.
    """
    if frame_rate is not None and not frame_rate > 0:
        raise InputError(f"{FRAME_RATE_FLAG} is {frame_rate}; it must be positive.")
    needed_columns = ("start", "group", "split") if labelled and not videos else ("start",)
    options = ReadOptions(sheet, video_dir, videos, frame_rate, column_map or {}, needed_columns)
    required = ("start" if default_path else "path", *["label"] * labelled)
    result = _read_rows(options, required)
    resolve = cache(partial(resolve_path, directory=sheet.parent))  # Many rows share a file.
    clips = []
    for row in result.rows:
        if default_path:
            row.cells.setdefault("path", str(default_path.resolve()))
        with result.collect_problem(row.location):
            clips.append(_parse_clip(row, resolve, labelled, frame_rate))
    if result.problems:
        raise PartialReadError(clips, f"{sheet} has rows that cannot be read:", result.problems)
    if not clips:
        raise InputError(f"{sheet}: there are no rows that describe a clip.")
    return clips


def write_clip_sheet(sheet: Path, clips: Iterable[Clip]) -> None:
    rows = [
        (clip.path.as_posix(), clip.label, clip.start, clip.end, clip.group, clip.split)
        for clip in clips
    ]
    write_table(sheet, ("path", "label", "start", "end", "group", "split"), rows)


def is_uncorrected_draft(sheet: Path, clips: Iterable[Clip]) -> bool:
    """Whether all `clips`, which are from `sheet`, have the label in its column `prediction`."""
    if sheet.suffix.lower() not in SHEET_SUFFIXES:
        return False
    try:
        rows = read_table(sheet, {"prediction": ()}, ["prediction"])
    except MissingHeaderError:
        return False
    predictions = {row.location: row.get_keyword("prediction") for row in rows}
    return all(predictions.get(clip.location) == normalize_label(clip.label) for clip in clips)


def _read_rows(options: ReadOptions, required: Sequence[str]) -> ExportRows:
    path = options.path
    if path.is_dir() or path.suffix.lower() == ".eaf":
        return convert_elan_annotations(read_elan_documents(path), options)
    if path.suffix.lower() == ".json":
        return read_label_studio_export(options)
    grids = read_grids(path)
    if is_boris_export(grids):
        return read_boris_export(grids, options)
    if annotations := read_elan_with_header(grids, options):
        return convert_elan_annotations(annotations, options)
    try:
        table = find_table(grids, HeaderMatcher(CLIP_COLUMNS, options.column_map), required)
    except MissingHeaderError as error:
        if annotations := read_elan_without_header(grids, options):
            return convert_elan_annotations(annotations, options)
        names = " and ".join(CLIP_COLUMNS[name][0] for name in required)
        raise MissingHeaderError(
            f"{error} In Chinese they are {names}. Map other headers with {COLUMN_MAP_FLAG}."
        ) from None
    warn_of_unused_mappings(options.column_map, table.header, path)
    needed_columns = set(options.needed_columns)
    if table.rows and str(mimetypes.guess_file_type(table.rows[0]["path"])[0]).startswith("image/"):
        needed_columns.remove("start")
    check_unknown_columns(table, path, needed_columns)
    check_decimal_points(table, path)
    return ExportRows(table.rows)


def _parse_clip(
    row: Row, resolve: Callable[[str], Path], labelled: bool, frame_rate: float | None
) -> Clip:
    if not row["path"]:
        raise ValueError("the path is empty")
    if labelled and not row["label"]:
        raise ValueError("the label is empty")
    start, end = _parse_interval(row, frame_rate)
    split = SPLIT_NAMES.get(row.get_keyword("split"), "")
    if row["split"] and not split:
        raise ValueError(f"the split '{row['split']}' is not train, val or test")
    warning = describe_excel_time_risk(row["start"], row["end"])
    if end is not None and end - start < _MIN_PLAUSIBLE_SECONDS:
        warning = f"it lasts {end - start:.2g} s. Did Excel store the times as fractions of a day?"
    path = resolve(row["path"])
    return Clip(path, row["label"], start, end, row["group"], split, row.location, warning)


def _parse_interval(row: Row, frame_rate: float | None) -> tuple[float, float | None]:
    if not (row["start"] or row["end"] or row["duration"]):
        return 0.0, None
    if "start" not in row.cells or not row.cells.keys() & {"end", "duration"}:
        time_columns = [name for name in ("start", "end", "duration") if name in row.cells]
        raise InputError(
            f"{row.location}: a time needs the column start (开始) and either end (结束) or "
            f"duration, but the sheet has only {' and '.join(time_columns)}. Add the missing "
            f"column, or map or ignore columns with {COLUMN_MAP_FLAG}."
        )
    if not frame_rate and row.units.get("start") in {"frames", "timecode"}:
        frame_rate = _parse_frame_rate(row)
    start = row.parse_seconds("start", frame_rate)
    if row["duration"] and not row["end"]:
        end = start + row.parse_seconds("duration", frame_rate)
    elif row["end"] or start:
        end = row.parse_seconds("end", frame_rate)
    else:
        return 0.0, None
    if end <= start:
        cause = f"the end ({row['end'] or end}) is not after the start ({row['start']})"
        raise ValueError(". ".join(filter(None, [cause, describe_excel_time_risk(row["start"])])))
    return start, end


def _parse_frame_rate(row: Row) -> float:
    if "fps" not in row.cells:
        raise InputError(
            f"{row.location}: the times count frames. Pass {FRAME_RATE_FLAG}, or add a column fps."
        )
    with suppress(ValueError):
        if 0 < (frame_rate := float(row["fps"].replace(",", "."))) < math.inf:
            return frame_rate
    raise ValueError(f"the fps '{row['fps']}' is not a positive number")
