"""Networks from the shipped configs, and their time and memory on a CPU or a GPU."""

import gc
import logging
import pkgutil
import resource
import statistics
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import yaml
from torch import Tensor

from benchmarks.measurement import ROOT


def load_recipe(config_name: str) -> dict[str, Any]:
    """Return the model and data arguments, with `network` and `optimizer` as factories."""
    config = yaml.safe_load((ROOT / "configs" / config_name).read_text("utf-8"))
    model_args = config["model"]["init_args"]
    for key in ("network", "optimizer"):
        spec = model_args[key]
        model_args[key] = partial(pkgutil.resolve_name(spec["class_path"]), **spec["init_args"])
    return model_args | config["data"]["init_args"]


def format_dtype(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def get_synchronized_time(device: str) -> float:
    if device == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def measure_median_seconds(
    function: Callable[[], object], device: str, budget_seconds: float
) -> float:
    """Call `function` at least once, and repeat it while `budget_seconds` allows."""
    durations: list[float] = []
    while not durations or sum(durations) + durations[-1] < budget_seconds:
        start_time = get_synchronized_time(device)
        function()
        durations.append(get_synchronized_time(device) - start_time)
    return statistics.median(durations)


def reset_peak_memory(device: str) -> None:
    if device == "cuda":
        gc.collect()
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()


def get_peak_gigabytes(device: str) -> float:
    """Return the process's peak RSS on a CPU, and the peak tensor allocation on a GPU."""
    if device == "cuda":
        return torch.cuda.max_memory_allocated() / 1e9
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def compute_relative_error(actual: Tensor, expected: Tensor) -> float:
    actual, expected = actual.detach().cpu().double(), expected.detach().cpu().double()
    return float((actual - expected).norm() / expected.norm())


def configure_silent_trainer() -> dict[str, Any]:
    """Suppress Lightning's messages, and return Trainer arguments that disable its output."""
    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module="lightning")
    flags = ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary")
    return {"devices": 1, "num_sanity_val_steps": 0, **dict.fromkeys(flags, False)}
