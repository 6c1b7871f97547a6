"""metrics.csv: one row per epoch."""

import logging

from lightning import Callback, LightningModule, Trainer

from kinelens.formats.table import write_table
from kinelens.runs.run_directory import RunDirectory
from lightning_modules.classification import SELECTION_METRIC, STEP_LOSS

logger = logging.getLogger(__name__)


class MetricsHistory(Callback):
    """Unlike Lightning's CSVLogger, it keeps the earlier epochs when a run is resumed."""

    def __init__(self, run: RunDirectory) -> None:
        self._run = run
        self._rows: list[dict[str, float]] = []
        self._was_validated = False

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._was_validated = False
        # An interrupted epoch runs again, so its row is dropped.
        self._rows = [
            row | {"epoch": int(row["epoch"]), "step": int(row["step"])}
            for row in self._run.read_history()
            if row["epoch"] < trainer.current_epoch
        ]

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._was_validated = True

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        metrics = {
            name: float(f"{value:.6g}")
            for name, value in sorted(trainer.callback_metrics.items())
            if name not in {SELECTION_METRIC, STEP_LOSS}
            and (self._was_validated or not name.startswith("val/"))
        }
        self._was_validated = False
        self._rows.append({"epoch": trainer.current_epoch, "step": trainer.global_step, **metrics})
        if not trainer.is_global_zero:
            return
        columns = list(dict.fromkeys(name for row in self._rows for name in row))
        table = [[row.get(column) for column in columns] for row in self._rows]
        try:
            write_table(self._run.metrics_file, columns, table)
        except PermissionError:  # Excel locks an open file on Windows. Training continues.
            fallback_path = self._run.path / "metrics-while-open.csv"
            write_table(fallback_path, columns, table)
            logger.warning(f"metrics.csv is open in another program; wrote {fallback_path.name}.")
