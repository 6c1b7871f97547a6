"""Label Studio's JSON and JSON-MIN exports of video timelines and of per-clip choices."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from kinelens.errors import InputError
from kinelens.formats.annotation_export import ExportRows, ReadOptions
from kinelens.formats.clip_columns import CLIP_COLUMNS, check_unknown_columns
from kinelens.formats.headers import COLUMN_MAP_FLAG, IGNORE, HeaderMatcher
from kinelens.formats.table import Row, build_table
from kinelens.formats.text import read_any_json
from kinelens.formats.times import FRAME_RATE_FLAG
from kinelens.formats.video_index import convert_url_to_path, is_video_name

logger = logging.getLogger(__name__)

JsonObject = dict[str, Any]

_VIDEO_KEYS = ("video", "video_url")
# JSON-MIN puts these beside the task's data and its results.
_METADATA_KEYS = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time"}
# A choice or a comment on a region is a separate result with the same times.
_REGION_ATTRIBUTE_KEYS = {"choices", "text", "rating", "number", "taxonomy"}
_DATA_COLUMNS = {name: CLIP_COLUMNS[name] for name in CLIP_COLUMNS if name != "path"}


class _Task(NamedTuple):
    """`results` are the name of each result's control tag and its value."""

    id: str
    data: JsonObject
    results: list[tuple[str, JsonObject]]

    @property
    def regions(self) -> list[JsonObject]:
        return [
            value
            for _, value in self.results
            if _has_times(value) and not value.keys() & _REGION_ATTRIBUTE_KEYS
        ]


def read_label_studio_export(options: ReadOptions) -> ExportRows:
    """One row for each labelled region or, if no task has a region, for each task's choice."""
    export, matcher = options.path, HeaderMatcher(_DATA_COLUMNS, options.column_map)
    tasks = _read_tasks(export)
    has_regions = any(task.regions for task in tasks)
    choice_tag = None if has_regions else _select_choice_tag(tasks, matcher, export)
    result, unlabelled_ids = ExportRows(), []
    for task, data_row in zip(tasks, _parse_task_data(tasks, matcher, options), strict=True):
        choices = [value.get("choices") for tag, value in task.results if tag == choice_tag]
        if not (task.regions or choices):
            unlabelled_ids.append(task.id)
            continue
        with result.collect_problem(data_row.location):
            video = options.video_index.find_by_path(convert_url_to_path(_get_video_url(task.data)))
            cells = data_row.cells | {"path": str(video)}
            for label in dict.fromkeys(map(_get_single_label, choices)):
                result.rows.append(replace(data_row, cells=cells | {"label": label}))
            for region_number, region in enumerate(task.regions, start=1):
                location = f"{data_row.location}, region {region_number}"
                with result.collect_problem(location):
                    label = _get_single_label(region.get("timelinelabels") or region.get("labels"))
                    for interval in _parse_intervals(region, data_row, options):
                        result.add_segment(location, interval, cells | {"label": label})
    if unlabelled_ids:
        ids = ", ".join(unlabelled_ids[:10]) + (", …" if len(unlabelled_ids) > 10 else "")
        logger.warning(f"{export.name}: skipped {len(unlabelled_ids)} unlabelled task(s): {ids}")
    return result


def _read_tasks(export: Path) -> list[_Task]:
    content = read_any_json(export)
    entries = _as_objects([content] if isinstance(content, dict) and "data" in content else content)
    if not entries:
        raise InputError(f"{export}: not Label Studio's JSON or JSON-MIN export, a list of tasks.")
    return [
        _Task(str(entry.get("id", task_number)), *_split_task(entry))
        for task_number, entry in enumerate(entries, start=1)
    ]


def _split_task(entry: JsonObject) -> tuple[JsonObject, list[tuple[str, JsonObject]]]:
    """The task's data and its results."""
    if isinstance(entry.get("data"), dict):
        completed_annotations = [
            a for a in _as_objects(entry.get("annotations")) if not a.get("was_cancelled")
        ]
        annotations = [
            a for a in completed_annotations if a.get("ground_truth")
        ] or completed_annotations
        return entry["data"], [
            (str(result.get("from_name", "")), result["value"])
            for annotation in annotations
            for result in _as_objects(annotation.get("result"))
            if isinstance(result.get("value"), dict)
        ]
    # JSON-MIN stores each result under its tag's name, and a single choice as a bare string.
    data = {key: value for key, value in entry.items() if key not in _METADATA_KEYS}
    results = []
    for key, value in data.items():
        if isinstance(value, str) and key not in _VIDEO_KEYS and not _is_video_url(value):
            value = {"choices": [value], "may_be_data": True}
        results += [(key, v) for v in _as_objects([value] if isinstance(value, dict) else value)]
    return data, results


def _select_choice_tag(tasks: Sequence[_Task], matcher: HeaderMatcher, export: Path) -> str:
    """The tag that the column map reads as the label or, without one, the only Choices tag."""
    tags = list(
        dict.fromkeys(
            tag
            for task in tasks
            for tag, value in task.results
            if "choices" in value and not _has_times(value) and matcher.get_target(tag) != IGNORE
            if not value.get("may_be_data") or all(c.name == "label" for c in matcher.match([tag]))
        )
    )
    tags = [tag for tag in tags if matcher.get_target(tag) == "label"] or tags
    if not tags:
        raise InputError(f"{export}: no task has a choice or a labelled region on a timeline.")
    if len(tags) > 1:
        raise InputError(
            f"{export}: the label could be under {' or '.join(tags)}. Select one with "
            f"{COLUMN_MAP_FLAG} \"{{'{tags[0]}': label}}\"."
        )
    return tags[0]


def _parse_task_data(
    tasks: Sequence[_Task], matcher: HeaderMatcher, options: ReadOptions
) -> list[Row]:
    """Each task's scalar data as a row, whose keys are matched like a sheet's header."""
    header = list(
        dict.fromkeys(
            key
            for task in tasks
            for key, value in task.data.items()
            if isinstance(value, str | int | float) and not _is_video_url(str(value))
        )
    )
    has_regions = any(task.regions for task in tasks)
    # A region has its own times and label.
    excluded_columns = {"label", "start", "end", "duration"} if has_regions else {"label"}
    header = [
        key for key in header if all(c.name not in excluded_columns for c in matcher.match([key]))
    ]
    records = [
        (
            f"{options.path.name}, task {task.id}",
            ["" if task.data.get(key) is None else str(task.data[key]).strip() for key in header],
        )
        for task in tasks
    ]
    table = build_table(header, records, matcher, str(options.path))
    check_unknown_columns(table, options.path, set(options.needed_columns) - excluded_columns)
    return table.rows


def _parse_intervals(
    region: JsonObject, data_row: Row, options: ReadOptions
) -> list[tuple[float, float]]:
    if "ranges" not in region:
        return [_parse_range(region)]  # A region on the audio track is in seconds.
    frame_rate = options.frame_rate or _parse_frame_rate(data_row["fps"], options.path)
    ranges = [_parse_range(frame_range) for frame_range in _as_objects(region["ranges"]) or [{}]]
    if min(first for first, _ in ranges) < 1:
        raise ValueError("it starts before frame 1, which is Label Studio's first")
    return [((first - 1) / frame_rate, last / frame_rate) for first, last in ranges]  # Inclusive.


def _parse_range(value: JsonObject) -> tuple[float, float]:
    try:
        return float(value["start"]), float(value["end"])
    except KeyError, TypeError, ValueError:
        raise ValueError("its start or end is not a number") from None


def _parse_frame_rate(text: str, export: Path) -> float:
    if not text:
        raise InputError(
            f"{export} counts frames and does not state the frame rate. Pass {FRAME_RATE_FLAG} "
            "with the frameRate of the project's <Video> tag, not that of the videos: 25 in the "
            "template, 24 where the tag has none. Or put an fps in each task's data."
        )
    if not re.fullmatch(r"[1-9]\d*(\.\d+)?", text):
        raise ValueError(f"the frame rate '{text}' is not a number of at least 1")
    return float(text)


def _get_single_label(labels: object) -> str:
    if not isinstance(labels, list) or len(labels) != 1:
        raise ValueError(f"it needs exactly one label, and has {labels or 'none'}")
    return str(labels[0]).strip()


def _get_video_url(data: JsonObject) -> str:
    strings = {key: value for key, value in data.items() if isinstance(value, str)}
    urls = [strings[key] for key in _VIDEO_KEYS if key in strings][:1]
    urls = urls or sorted(set(filter(_is_video_url, strings.values())))
    if len(urls) != 1:
        raise ValueError(f"its data names {len(urls)} videos; put one under 'video'")
    return urls[0]


def _is_video_url(text: str) -> bool:
    return is_video_name(text) or is_video_name(text.partition("?")[0])


def _has_times(value: JsonObject) -> bool:
    return "ranges" in value or "start" in value


def _as_objects(value: Any) -> list[JsonObject]:
    """`value` if it is a list of JSON objects, and otherwise an empty list."""
    is_object_list = isinstance(value, list) and all(isinstance(item, dict) for item in value)
    return value if is_object_list else []
