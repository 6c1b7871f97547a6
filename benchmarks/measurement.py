"""Time and peak memory of a function or a command, each in a separate process. Linux only."""

import importlib
import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.results import Result, Skipped, format_markdown

ROOT = Path(__file__).resolve().parents[1]
CORE_COUNT = os.process_cpu_count() or 1


@dataclass(frozen=True)
class Options:
    """`temporary_directory` starts empty, and is deleted after the row."""

    device: str
    quick: bool
    data_directory: Path
    temporary_directory: Path


class CommandMeasurement(NamedTuple):
    seconds: float
    gigabytes: float
    output: str


def measure_row(name: str, options: Options) -> list[Result | Skipped]:
    results = []
    for result in importlib.import_module(f"benchmarks.rows.{name}").run_benchmark(options):
        print(format_markdown([result]).splitlines()[-1], file=sys.stderr, flush=True)
        results.append(result)
    return results


def run_isolated[T](options: Options, function: Callable[..., T], *args: Any) -> T:
    """Use a new process, to reset peak memory and settings. CUDA's peak is reset in-process."""
    if options.device == "cuda":
        return function(*args)
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        return executor.submit(function, *args).result()


def time_call[T](function: Callable[..., T], *args: Any) -> tuple[float, T]:
    """Return the elapsed seconds and the return value."""
    start_time = time.perf_counter()
    value = function(*args)
    return time.perf_counter() - start_time, value


def measure_command(
    *args: object, module: str = "main", expected_status: int = 0
) -> CommandMeasurement:
    """Measure `python -m module *args`, including interpreter start-up."""
    command = [sys.executable, "-m", module, *map(str, args)]
    environment = os.environ | {"PYTHONPATH": str(ROOT), "WANDB_MODE": "disabled"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    start_time = time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment
    ) as process:
        output = process.stdout.read() if process.stdout else ""
        _, wait_status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start_time
    if (status := os.waitstatus_to_exitcode(wait_status)) != expected_status:
        raise RuntimeError(f"{' '.join(command)} exited with status {status}:\n{output[-2000:]}")
    return CommandMeasurement(seconds, usage.ru_maxrss * 1024 / 1e9, output)


def describe_hardware(device: str) -> str:
    import torch  # Imported lazily, because a child process inherits its parent's peak memory.

    from kinelens.inference.hardware import select_dtype

    match = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    hardware = f"{CORE_COUNT} cores of {match[1] if match else platform.machine()}"
    if device == "cuda":
        hardware = f"{torch.cuda.get_device_name()} with {hardware}"
    precision = str(select_dtype(device)).removeprefix("torch.")
    software = f"Python {platform.python_version()}, torch {torch.__version__}"
    return f"{hardware}, {precision} by default. {platform.system()}, {software}."
