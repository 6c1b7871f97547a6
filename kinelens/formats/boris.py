"""BORIS's exports of aggregated events and of tabular events (START and STOP rows)."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice, pairwise

from kinelens.errors import InputError
from kinelens.formats.annotation_export import ExportRows, ReadOptions
from kinelens.formats.clip_columns import (
    CLIP_COLUMNS,
    check_unknown_columns,
    warn_of_unused_mappings,
)
from kinelens.formats.grid import Grid
from kinelens.formats.headers import HeaderMatcher, normalize_header
from kinelens.formats.table import MAX_HEADER_ROW, Row, find_tables
from kinelens.formats.times import parse_seconds

logger = logging.getLogger(__name__)

_COLUMNS = {
    "observation": ("observation id",),
    "source": (),
    "media durations": ("media duration (s)",),
    "time offset": ("time offset (s)",),
    "path": ("media file", "media file name", "media file path"),
    "subject": (),
    "subject duration": ("observation duration by subject by observation",),
    "label": ("behavior",),
    "event type": ("behavior type", "status"),
    "start": (),
    "end": ("stop",),
    "time": (),
    "group": ("group id", "组别", "分组"),
    "split": CLIP_COLUMNS["split"],
}
_NO_SUBJECT = "No focal subject"
# An event may end this long after its video without continuing in the next one.
_MIN_SEGMENT_SECONDS = 0.05


def is_boris_export(grids: Sequence[Grid]) -> bool:
    for grid in grids:
        for _, cells in islice(grid.iter_rows(), MAX_HEADER_ROW):
            keys = set(map(normalize_header, cells))
            if "behavior" in keys and (
                {"status", "mediafilepath"} <= keys or {"behaviortype", "observationid"} <= keys
            ):
                return True
    return False


def read_boris_export(grids: Sequence[Grid], options: ReadOptions) -> ExportRows:
    """One row for each state event. A workbook may have a worksheet per observation."""
    matcher = HeaderMatcher(_COLUMNS, options.column_map)
    result, point_counts = ExportRows(), Counter[str]()
    for name, table in find_tables(grids, matcher, ("label", "event type")).items():
        warn_of_unused_mappings(options.column_map, table.header, options.path)
        rows = [row for row in table.rows if row.get_keyword("event type") != "point"]
        point_counts.update(
            r["label"] for r in table.rows if r.get_keyword("event type") == "point"
        )
        for row in rows:
            row.cells["subject"] = "" if row["subject"] == _NO_SUBJECT else row["subject"]
        # Independent variables can hold a group or a split. The subject is the default group.
        has_subjects = any(row["subject"] for row in rows)
        needed_columns = {"split"} if has_subjects else {"group", "split"}
        check_unknown_columns(
            table, options.path, needed_columns.intersection(options.needed_columns)
        )
        preamble = _read_preamble([grid for grid in grids if grid.worksheet_name == name])
        _check_one_video_per_observation(rows, preamble)
        for row, start, end in _iter_states(rows, result):
            with result.collect_problem(row.location):
                offset = _parse_offset(row["time offset"] or "".join(preamble["timeoffsets"][:1]))
                cells = {key: row[key] for key in ("label", "subject", "group", "split")}
                for video, interval in _split_at_videos(row, start - offset, end - offset):
                    path = options.video_index.find_by_path(video)
                    result.add_segment(row.location, interval, cells | {"path": str(path)})
    if point_counts:
        counts = ", ".join(f"{label} ({count})" for label, count in point_counts.items())
        logger.warning(
            f"{options.path.name}: skipped {point_counts.total()} point event(s), "
            f"which have no duration: {counts}."
        )
    result.assign_subject_groups(options.path)
    return result


def _read_preamble(grids: Sequence[Grid]) -> dict[str, list[str]]:
    """BORIS 7 lists the time offset and the videos above the header of tabular events."""
    values: dict[str, list[str]] = {"timeoffsets": [], "player1": []}
    for grid in grids:
        for _, cells in islice(grid.iter_rows(), MAX_HEADER_ROW):
            values.get(normalize_header(cells[0]), []).extend(cells[1:2])
    return values


def _check_one_video_per_observation(rows: Sequence[Row], preamble: dict[str, list[str]]) -> None:
    """Times run through an observation's playlist, and BORIS 7 omits the videos' durations."""
    first_paths: dict[str, str] = {}
    for row in filter(lambda row: row["path"], rows):
        first_path = first_paths.setdefault(row["observation"], row["path"])
        has_playlist = first_path != row["path"] or len(preamble["player1"]) > 1
        if (has_playlist or ";" in row["path"]) and not (row["source"] and row["media durations"]):
            raise InputError(
                f"{row.location}: the observation has several videos, and the export does not "
                "state where each starts. Export it with BORIS 8 or later, which adds the columns "
                "'Source' and 'Media duration (s)'."
            )


def _iter_states(rows: Sequence[Row], result: ExportRows) -> Iterator[tuple[Row, float, float]]:
    """Each state event's first row, start and end. Invalid rows become problems of `result`."""
    transitions = []
    for row in rows:
        with result.collect_problem(row.location):
            if (event_type := row.get_keyword("event type")) in {"start", "stop"}:
                transitions.append((row.parse_seconds("time"), event_type == "start", row))
            elif event_type == "state":
                yield row, row.parse_seconds("start"), row.parse_seconds("end")
            else:
                raise ValueError(f"'{row['event type']}' is not STATE, POINT, START or STOP")
    open_states: dict[tuple[str, str, str], tuple[Row, float]] = {}
    unpaired_rows: list[Row] = []
    for time, is_start, row in sorted(transitions, key=lambda transition: transition[:2]):
        key = row["observation"], row.get_keyword("subject"), row.get_keyword("label")
        open_state = open_states.pop(key, None)
        if is_start:
            open_states[key] = row, time
            unpaired_rows += open_state[:1] if open_state else []
        elif open_state:
            yield *open_state, time
        else:
            unpaired_rows.append(row)
    result.problems += [
        f"{row.location}: the {row['event type']} of '{row['label']}' is unpaired"
        for row in (*unpaired_rows, *(row for row, _ in open_states.values()))
    ]


def _parse_offset(text: str) -> float:
    """BORIS adds the observation's time offset, which can be negative, to each video time."""
    magnitude = parse_seconds(text.removeprefix("-") or "0", decimal_comma=True)
    return -magnitude if text.startswith("-") else magnitude


def _split_at_videos(row: Row, start: float, end: float) -> list[tuple[str, tuple[float, float]]]:
    """Convert an interval of player 1's playlist to an interval in each video that it overlaps."""
    if row["path"] == "NA" or not (row["path"] or row["source"]):
        raise ValueError("it names no media file. Live observations cannot be read")
    if start < 0:
        raise ValueError("it starts before the observation's time offset")
    playlist = row["source"].split("|")[0]
    videos = playlist.partition(":")[2].split(";") if playlist.startswith("player") else [playlist]
    if len(videos) == 1:
        return [(videos[0].strip() or row["path"], (start, end))]
    durations = row["media durations"].split("|")[0].split(";")
    if len(durations) != len(videos):
        raise ValueError(f"it has {len(videos)} videos and {len(durations)} media durations")
    boundaries = [0.0, *accumulate(map(parse_seconds, durations[:-1])), float("inf")]
    min_seconds = min(_MIN_SEGMENT_SECONDS, (end - start) / 2)
    segments = [
        (video.strip(), (max(start, video_start) - video_start, min(end, video_end) - video_start))
        for video, (video_start, video_end) in zip(videos, pairwise(boundaries), strict=True)
        if min(end, video_end) - max(start, video_start) >= min_seconds
    ]
    return segments or [(videos[0], (start, end))]
