"""A callback that times whole epochs, for Kinelens and its peer alike."""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

import torch
from lightning import Callback, LightningModule, Trainer

READY_MESSAGE = "Warm-up finished."
_UTILIZATION_COMMAND = (
    "nvidia-smi --query-gpu=utilization.gpu --format=csv,noheader,nounits -lms 100"
)


class EpochTimer(Callback):
    """Times every epoch after the warm-up, with its validation and checkpoints.

    After the warm-up it prints `READY_MESSAGE` and waits for a line on stdin, so that several
    processes can warm up together and still be timed on an idle GPU.
    """

    def __init__(self, result_path: str, warmup_epochs: int) -> None:
        self.result_path, self.warmup_epochs = Path(result_path), warmup_epochs
        self._monitor: subprocess.Popen[str] | None = None

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        if trainer.current_epoch == 0:
            self._start_time = time.perf_counter()
        if trainer.current_epoch != self.warmup_epochs:
            return
        self._warmup_seconds = self._get_elapsed_seconds(module)
        print(f"\n{READY_MESSAGE}", flush=True)
        sys.stdin.readline()
        if module.on_gpu:
            torch.cuda.reset_peak_memory_stats()
            gpu_id = f"--id=GPU-{torch.cuda.get_device_properties(module.device).uuid}"
            command = [*_UTILIZATION_COMMAND.split(), gpu_id]
            self._monitor = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self._start_time = time.perf_counter()

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        epoch_count = trainer.current_epoch - self.warmup_epochs
        result = {
            "epoch_seconds": self._get_elapsed_seconds(module) / epoch_count,
            "warmup_seconds": self._warmup_seconds,
            "loss": float(trainer.callback_metrics["train/loss"]),
        }
        if self._monitor:
            self._monitor.terminate()
            samples = [
                int(line) for line in self._monitor.communicate()[0].split() if line.isdigit()
            ]
            result["utilization"] = statistics.mean(samples) / 100 if samples else float("nan")
            result["peak_gigabytes"] = torch.cuda.max_memory_reserved() / 1e9
        self.result_path.write_text(json.dumps(result))

    def _get_elapsed_seconds(self, module: LightningModule) -> float:
        if module.on_gpu:
            torch.cuda.synchronize()
        return time.perf_counter() - self._start_time
