"""Data sets of short clips, and an untrained checkpoint for each recipe."""

import itertools
from pathlib import Path

import numpy as np

from benchmarks import footage
from benchmarks.measurement import ROOT, Options, measure_command
from kinelens.formats.clips import read_clip_sheet
from kinelens.media.frame import Pixels
from kinelens.media.writing import write_video

_STRIPE_DIRECTIONS = {"across": (1, 0), "down": (0, 1), "slanted": (0.7, 0.7)}
_SPLITS = ["train"] * 13 + ["val"] * 6 + ["test"]
CLASS_NAMES = list(_STRIPE_DIRECTIONS)


def get_generated_sheet() -> Path:
    """Return a sheet of sixty 2 s clips at 160×120, whose classes are stripe directions."""
    return footage.get_cached_directory("stripes", _write_stripe_clips) / "split.csv"


def find_ucf9_sheet(options: Options) -> Path | None:
    sheet = options.data_directory / "ucf9" / "split.csv"
    return sheet if sheet.is_file() else None


def list_clip_paths(sheet: Path, split: str | None = None) -> list[Path]:
    return [clip.path for clip in read_clip_sheet(sheet) if split in (None, clip.split)]


def get_untrained_checkpoint(config_name: str) -> Path:
    """Return a checkpoint after one step from random weights. Speed is independent of weights."""

    def train_one_step(run_directory: Path) -> None:
        measure_command(
            *("fit", "--config", ROOT / "configs" / config_name, "--run_dir", run_directory),
            *("--data.root", get_generated_sheet()),
            *("--data.cache_dir", run_directory.parent / "clips"),
            *("--model.pretrained", "null", "--data.batch_size", 2),
            *("--trainer.max_steps", 1, "--trainer.limit_val_batches", 0),
        )

    run_directory = footage.get_cached_directory(config_name.removesuffix(".yaml"), train_one_step)
    return run_directory / "checkpoints" / "last.ckpt"


def _write_stripe_clips(directory: Path) -> None:
    rng, lines = np.random.default_rng(0), ["path,label,group,split"]
    for index, (label, split) in enumerate(itertools.product(CLASS_NAMES, _SPLITS)):
        frames = _generate_stripes(_STRIPE_DIRECTIONS[label], rng)
        write_video(directory / f"{index}.mp4", frames, footage.FRAME_RATE)
        lines.append(f"{index}.mp4,{label},{index},{split}")
    (directory / "split.csv").write_text("\n".join(lines))


def _generate_stripes(direction: tuple[float, float], rng: np.random.Generator) -> list[Pixels]:
    rows, columns = np.mgrid[:120, :160]
    phase = (rows * direction[0] + columns * direction[1])[..., None] / rng.uniform(4, 7)
    color, speed = rng.uniform(90, 160, 3), rng.uniform(0.1, 0.4)
    frames = (color + 60 * np.sin(phase + index * speed) for index in range(2 * footage.FRAME_RATE))
    return [(frame + rng.normal(0, 3, phase.shape)).astype(np.uint8) for frame in frames]
