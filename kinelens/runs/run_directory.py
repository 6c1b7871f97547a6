"""The directory that holds one training run."""

import csv
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout
from natsort import natsorted

from kinelens.errors import InputError
from kinelens.formats.json_file import read_json, write_json
from kinelens.formats.text import write_text
from kinelens.runs.config_files import read_yaml
from kinelens.runs.metadata import CheckpointMetadata, SelectionMetric
from kinelens.runs.outputs import require_no_results
from kinelens.runs.source_run import SourceRun


@dataclass(frozen=True)
class RunDirectory:
    path: Path

    @classmethod
    def from_checkpoint(cls, path: Path, metadata: CheckpointMetadata) -> RunDirectory | None:
        """The run that wrote the checkpoint, unless the file was moved out of its directory."""
        run = cls(path.resolve().parent.parent)
        if not (run.config_file.is_file() and run.record_file.is_file()):
            return None
        return run if run.read_record()["id"] == metadata.run_id else None

    @property
    def config_file(self) -> Path:
        return self.path / "config.yaml"

    @property
    def record_file(self) -> Path:
        return self.path / "run.json"

    @property
    def split_file(self) -> Path:
        return self.path / "split.csv"

    @property
    def metrics_file(self) -> Path:
        return self.path / "metrics.csv"

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    @property
    def first_epoch_marker(self) -> Path:
        """Exists until the first checkpoint is saved."""
        return self.path / ".first_epoch"

    def read_config(self) -> dict[str, Any]:
        return read_yaml(self.config_file)

    def read_record(self) -> dict[str, Any]:
        return read_json(self.record_file, "id")

    def read_selection_metric(self) -> SelectionMetric:
        """Runs of format version 1 record none, and were selected by accuracy."""
        return SelectionMetric(**self.read_record().get("selection", {}))

    def read_history(self) -> list[dict[str, float]]:
        """The rows of metrics.csv, without empty cells and non-finite values."""
        if not self.metrics_file.is_file():
            return []
        with self.metrics_file.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            reader = csv.DictReader(file)
            try:
                rows = [{key: float(text) for key, text in row.items() if text} for row in reader]
            except (TypeError, ValueError) as error:
                raise InputError(f"{self.metrics_file}, row {reader.line_num}: {error}") from None
        if not all("epoch" in row and "step" in row for row in rows):
            raise InputError(f"{self.metrics_file}: each row needs an epoch and a step.")
        return [{key: value for key, value in row.items() if math.isfinite(value)} for row in rows]

    def find_selected_checkpoint(self) -> Path | None:
        """Return best.ckpt or, for a run that was never validated, last.ckpt."""
        paths = (self.checkpoints / name for name in ("best.ckpt", "last.ckpt"))
        return next((path for path in paths if path.is_file()), None)

    def read_test_metrics(self) -> dict[Path, dict[str, Any]]:
        """The metrics.json of each `test` whose results are in the run directory, latest first."""
        files = natsorted(
            self.path.glob("*/metrics.json"), lambda file: file.parent.name, reverse=True
        )
        metrics = {file.parent: read_json(file, "accuracy") for file in files}
        return {
            directory: values
            for directory, values in metrics.items()
            if values.get("split") == "test"
        }

    def is_complete(self) -> bool:
        trainer, history = self.read_config()["trainer"], self.read_history()
        counts = {"max_epochs": history[-1]["epoch"] + 1, "max_steps": history[-1]["step"]}
        return any(0 < (trainer.get(limit) or 0) <= count for limit, count in counts.items())

    def may_stop_early(self) -> bool:
        trainer = self.read_config()["trainer"]
        return bool(trainer.get("max_time")) or "EarlyStopping" in str(trainer.get("callbacks"))

    def require_no_results(self) -> None:
        """A run that stopped before its first checkpoint has no results, and may be restarted."""
        if not self.first_epoch_marker.is_file() or any(self.checkpoints.glob("[!.]*.ckpt")):
            require_no_results(self.path, "--run_dir")

    def write(
        self, config: dict[str, Any], metadata: CheckpointMetadata, root: Path | None
    ) -> None:
        """Write config.yaml and run.json. `root` is the data root."""
        write_text(self.config_file, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))
        record = {
            "id": metadata.run_id,
            "root": root and str(root),
            "task": metadata.task,
            "selection": asdict(metadata.selection),
            "demo": metadata.demo,
            "clip_level_split": metadata.data.clip_level_split,
            "class_names": metadata.class_names,
            "kinelens_version": metadata.kinelens_version,
        }
        write_json(self.record_file, record)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Exclude other training processes. The system releases the lock if the process dies."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / ".lock").acquire(timeout=0)
        except Timeout:
            raise InputError(
                f"{self.path}: another process is training in this directory."
            ) from None
        with lock:
            yield


def find_source_run(checkpoint_path: Path, metadata: CheckpointMetadata) -> SourceRun:
    """Include the data root and the saved split where the checkpoint is in its run directory."""
    if run := RunDirectory.from_checkpoint(checkpoint_path, metadata):
        root = run.read_record()["root"]
        return SourceRun(metadata, root and Path(root), run.split_file)
    return SourceRun(metadata)


def find_best_epoch(
    history: Sequence[dict[str, float]], selection: SelectionMetric
) -> dict[str, float]:
    """Select a row as `best.ckpt` is selected. Without any validation, return the last row."""
    return max(
        (row for row in history if selection.key in row),
        key=lambda row: (selection.sign * row[selection.key], -row.get("val/loss", math.inf)),
        default=history[-1],
    )
