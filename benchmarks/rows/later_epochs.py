"""The fraction of training time spent waiting for batches of cached clips."""

from collections.abc import Iterator
from pathlib import Path

from lightning import Trainer
from lightning.pytorch.profilers import SimpleProfiler

from benchmarks import clips
from benchmarks.measurement import ROOT, Options
from benchmarks.network_timing import configure_silent_trainer
from benchmarks.results import Check, Result
from kinelens_app.training.invocation import Invocation
from kinelens_app.training.lightning_cli import KinelensCLI
from kinelens_app.training.trainer_setup import select_hardware_args

_TASK = "Loading clips, later epochs"
_STEP_COUNTS = {"drill_rod.yaml": 40, "tsdcfn_small.yaml": 40, "drill_rod_count.yaml": 4}
_WARM_UP_STEPS = 3


def run_benchmark(options: Options) -> Iterator[Result]:
    for config_name, step_count in (
        {"drill_rod.yaml": 2} if options.quick else _STEP_COUNTS
    ).items():
        percent, check = _measure_wait_percent(config_name, step_count, options.temporary_directory)
        case = f"`{config_name}`, {step_count} steps"
        yield Result(_TASK, case, "% waiting", percent, "limit", 5, 1, check)


def _measure_wait_percent(
    config_name: str, step_count: int, directory: Path
) -> tuple[float, Check]:
    flags = ["--config", ROOT / "configs" / config_name, "--data.root", clips.get_generated_sheet()]
    flags += ["--data.cache_dir", directory, "--data.min_clips_per_epoch", 2000]
    flags += ["--model.pretrained", "null"]
    cli = KinelensCLI(Invocation.read("fit", list(map(str, flags))))
    cli.build()
    cli.datamodule.setup("fit")
    initial_inodes = _get_entry_inodes(directory)
    profiler = SimpleProfiler(directory / "profile", "profile")
    Trainer(
        max_steps=_WARM_UP_STEPS + step_count,
        limit_val_batches=0,
        profiler=profiler,
        **select_hardware_args("cpu", None) | configure_silent_trainer(),
    ).fit(cli.model, datamodule=cli.datamodule)
    wait_seconds, step_seconds = (
        sum(profiler.recorded_durations[action][_WARM_UP_STEPS:])
        for action in ("[_TrainingEpochLoop].train_dataloader_next", "run_training_batch")
    )
    is_unchanged = bool(initial_inodes) and _get_entry_inodes(directory) == initial_inodes
    check = Check(is_unchanged, "no clip is decoded again")
    return 100 * wait_seconds / (wait_seconds + step_seconds), check


def _get_entry_inodes(cache_directory: Path) -> dict[Path, int]:
    """Rewriting an entry changes its inode. Its mtime also changes on a read."""
    return {path: path.stat().st_ino for path in cache_directory.glob("*/entries/*/*")}
