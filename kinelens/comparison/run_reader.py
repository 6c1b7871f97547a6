"""Reading a run directory or a standalone checkpoint, and its test scores, for a comparison."""

import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from kinelens.comparison.run_results import HeldOutItem, RunResults
from kinelens.comparison.schema import NoteKind
from kinelens.errors import InputError
from kinelens.formats.json_file import read_json
from kinelens.formats.table import MissingHeaderError, Row, read_table
from kinelens.runs.checkpoint import Checkpoint, compute_file_digest
from kinelens.runs.privacy import redact_paths
from kinelens.runs.run_directory import RunDirectory, find_best_epoch
from kinelens.runs.settings import flatten_settings

_COLUMNS = dict.fromkeys(("path", "start", "end", "label", "group", "split", "predicted"), ())
_NON_RECIPE_KEYS = (
    *("seed_everything", "data.fold", "data.root", "data.video_dir"),
    "model.network.checkpointed",
)


def read_run_results(run: RunDirectory, name: str, checkpoint: Checkpoint | None) -> RunResults:
    """Excludes the test scores. `checkpoint` is None if the run's checkpoints were deleted."""
    record, history, split_rows = run.read_record(), run.read_history(), _read_split_rows(run)
    selection = run.read_selection_metric()
    checkpoint_rows = [row for row in history if checkpoint and row["epoch"] == checkpoint.epoch]
    best_row = checkpoint_rows[0] if checkpoint_rows else find_best_epoch(history, selection)
    results = RunResults(
        name,
        config_name=name,
        settings={"items": _compute_items_digest(split_rows)},
        best_row=best_row,
        history=history,
        selection=selection,
        demo=record["demo"],
        clip_level_split=record["clip_level_split"],
        unfinished=not (run.may_stop_early() or run.is_complete()),
        is_segmentation=record.get("task") == "segmentation",
        is_detection=record.get("task") == "detection",
        data_origins={_get_common_directory(split_rows) if split_rows else str(record["root"])},
        validation_digest=_compute_items_digest([r for r in split_rows if r["split"] == "val"]),
        test_items=_select_test_items(split_rows),
    )
    if checkpoint:
        _add_checkpoint_metadata(results, checkpoint)
    _add_settings(results, run.read_config())
    return results


def read_checkpoint_results(checkpoint: Checkpoint, name: str) -> RunResults:
    """For a checkpoint without a run directory, such as a plain Trainer's."""
    metadata = checkpoint.metadata
    # As many digits as metrics.csv has, so that equal scores tie.
    metrics = {key: float(f"{value:.6g}") for key, value in metadata.metrics.items()}
    results = RunResults(
        name,
        config_name=name,
        settings={},
        best_row=metrics | {"epoch": checkpoint.epoch},
        selection=metadata.selection,
        demo=metadata.demo,
        clip_level_split=metadata.data.clip_level_split,
    )
    _add_checkpoint_metadata(results, checkpoint)
    _add_settings(results, checkpoint.config)
    return results


def find_test_results(run: RunDirectory) -> Path | None:
    """Return the directory in which `test` scored the selected checkpoint on the run's split."""
    if (checkpoint_path := run.find_selected_checkpoint()) is None:
        return None
    digest = compute_file_digest(checkpoint_path)
    directories = (
        directory
        for directory, metrics in run.read_test_metrics().items()
        if metrics.get("checkpoint") == digest and metrics.get("as_trained")
    )
    return next(directories, None)


def add_stored_test_results(results: RunResults, run: RunDirectory) -> NoteKind | None:
    """Add the test scores in the run directory. Returns a note if they are missing or doubtful."""
    if directory := find_test_results(run):
        _add_test_results(results, directory)
        return None
    for directory, metrics in run.read_test_metrics().items():
        is_unverifiable = "checkpoint" not in metrics or (
            metrics["as_trained"] and results.checkpoint_digest is None
        )
        if is_unverifiable and _add_test_results(results, directory):
            return "old_test"
    return "not_tested"


def add_standalone_test_results(results: RunResults, directory: Path) -> None:
    """`directory` holds the output of `test`, and the split.csv of the data that it read."""
    results.test_items = _select_test_items(_read_split_rows(RunDirectory(directory)))
    results.data_origins.add("--data.root")  # The same for all standalone checkpoints.
    _add_test_results(results, directory)


def _add_test_results(results: RunResults, directory: Path) -> bool:
    """Add the scores in `directory`, unless an earlier release wrote them for other items."""
    metrics = read_json(directory / "metrics.json", "accuracy")
    # Otherwise the rows are predicted segments or boxes, which differ between runs.
    if not (results.is_segmentation or results.is_detection):
        rows = read_table(directory / "predictions.csv", _COLUMNS, ("path", "label", "predicted"))
        groups = {item.path: item.group for item in results.test_items}
        correct_mask = [row["label"] == row["predicted"] for row in rows]
        pairs = sorted(zip(_parse_items(rows, groups), correct_mask, strict=True))
        if "checkpoint" not in metrics and {item.path for item, _ in pairs} != groups.keys():
            return False
        results.test_items = [item for item, _ in pairs]
        results.correct_mask = [is_correct for _, is_correct in pairs]
    results.test_metrics = metrics
    return True


def _add_checkpoint_metadata(results: RunResults, checkpoint: Checkpoint) -> None:
    metadata, trained_on = checkpoint.metadata, checkpoint.metadata.data.trained_on
    if metadata.run_id is not None:
        results.config_name = metadata.recipe
    results.is_segmentation = metadata.task == "segmentation"
    results.is_detection = metadata.task == "detection"
    results.checkpoint_digest = checkpoint.digest
    results.kinelens_version = metadata.kinelens_version
    # Fingerprints of the training footage identify the same data on another machine.
    results.data_origins |= trained_on.keys()
    results.training_digest = _compute_digest(sorted(trained_on.items())) if trained_on else None


def _add_settings(results: RunResults, config: dict[str, Any]) -> None:
    model_args = config["model"].get("init_args", {})
    metric_specs = model_args.get("metrics") or {}
    if isinstance(metric_specs, list):
        metric_specs = {_get_class_name(spec): spec for spec in metric_specs}
    # An extra metric affects the trained model only if it is the selection metric.
    selected_specs = {k: spec for k, spec in metric_specs.items() if k == results.selection.name}
    model = config["model"] | {"init_args": model_args | {"metrics": selected_specs}}
    settings = flatten_settings(config | {"model": model})
    results.seed = settings.get("seed_everything")
    results.fold = settings.get("data.fold") if settings.get("data.folds") else None
    results.settings |= {
        key: _redact_setting(key, value)
        for key, value in settings.items()
        if key not in _NON_RECIPE_KEYS
    }
    for name, spec in (metric_specs | {"loss": model_args.get("loss")}).items():
        # A plain Trainer records a class's arguments in another form than the CLI.
        if not (results.is_standalone and spec):
            results.metric_definitions[name] = json.dumps(spec, sort_keys=True)


def _get_class_name(spec: Any) -> str:
    return str(spec["class_path"] if isinstance(spec, dict) else spec).rpartition(".")[2]


def _read_split_rows(run: RunDirectory) -> list[Row]:
    """Empty if a user's DataModule saves its split in another format."""
    if not run.split_file.is_file():
        return []
    try:
        return read_table(run.split_file, _COLUMNS, ("path", "label", "split"))
    except MissingHeaderError:
        return []


def _select_test_items(split_rows: Sequence[Row]) -> list[HeldOutItem]:
    return sorted(_parse_items([row for row in split_rows if row["split"] == "test"], {}))


def _get_common_directory(rows: Sequence[Row]) -> str:
    prefix = os.path.commonprefix([row["path"] for row in rows])  # noqa: RUF071
    return prefix[: prefix.rfind("/") + 1]


def _parse_items(rows: Sequence[Row], groups: dict[str, str]) -> list[HeldOutItem]:
    """Paths become relative to their common directory, so they do not depend on the data root."""
    prefix_length, items = len(_get_common_directory(rows)), []
    for row in rows:
        try:
            midpoint = (
                (row.parse_seconds("start") + row.parse_seconds("end")) / 2 if row["end"] else 0.0
            )
        except ValueError as error:
            raise InputError(f"{row.location}: {error}") from None
        path = row["path"][prefix_length:]
        group = row["group"] or groups.get(path, path)
        items.append(HeldOutItem(path, midpoint, row["label"], group))
    return items


def _compute_items_digest(rows: Sequence[Row]) -> str:
    """Identifies a data set without naming its files. Independent of the split column."""
    prefix_length = len(_get_common_directory(rows))
    items = sorted((r["path"][prefix_length:], r["start"], r["end"], r["label"]) for r in rows)
    return f"{len(items)} #{_compute_digest(items)}"


def _redact_setting(key: str, value: Any) -> Any:
    """A path becomes its file name, with a digest that distinguishes files of one name."""
    redacted_value = redact_paths(value, key.rpartition(".")[2])
    if redacted_value == value or not isinstance(value, str):
        return redacted_value
    path = PurePosixPath(PureWindowsPath(value).as_posix())
    return f"{path.name} #{_compute_digest(path.as_posix())}"


def _compute_digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:6]
