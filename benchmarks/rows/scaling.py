"""`count --holes`, `lesson --lessons` and `--prompts`, on an input and on ten times as much."""

import importlib.util
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from unittest.mock import patch

from benchmarks import footage
from benchmarks.measurement import Options, measure_command
from benchmarks.results import Check, Result, Skipped
from kinelens.data.synthetic.drill_rod import DEMO_MOTIONS
from kinelens.data.synthetic.footage import write_footage
from kinelens.formats.table import write_table


def run_benchmark(options: Options) -> Iterator[Result | Skipped]:
    directory = options.temporary_directory
    measure_command("fit", "--config", "configs/segmentation.yaml", "--run_dir", directory / "run")

    def prepare_holes(count: int) -> Sequence[object]:
        rows = [(f"hole{index}", f"{count}-{index}.mp4") for index in range(count)]
        script = [(name, 2.0) for name in [*DEMO_MOTIONS, "idle"] * 3]
        for index, (_, name) in enumerate(rows):
            write_footage(directory / name, script, DEMO_MOTIONS, 100 * count + index)
        write_table(sheet := directory / f"holes{count}.csv", ("hole", "path"), rows)
        return "count", "--holes", sheet, "--ckpt_path", directory / "run/checkpoints/best.ckpt"

    yield from _measure_growth(options, "`count --holes`", "holes of 30 s", 2, prepare_holes)
    image_directory = options.data_directory / "scbehavior" / "room_b"
    if not image_directory.is_dir():
        yield Skipped("`--lessons` and `--prompts`", f"{image_directory} does not exist")
        return
    scene = footage.encode_scene(
        "classroom", lambda: footage.generate_classroom_frames(image_directory), 50
    )

    def prepare_lessons(count: int) -> Sequence[object]:
        rows = [(index, shutil.copy(scene, directory / f"{index}.mp4")) for index in range(count)]
        write_table(sheet := directory / f"lessons{count}.csv", ("lesson", "path"), rows)
        return "lesson", "--lessons", sheet

    yield from _measure_growth(options, "`lesson --lessons`", "lessons of 10 s", 2, prepare_lessons)
    if not importlib.util.find_spec("transformers"):
        yield Skipped("`timeline --prompts`", "the hub extra is not installed")
        return

    def prepare_prompts(seconds: int) -> Sequence[object]:
        video = footage.loop_video(scene, directory / f"teacher{seconds}.mp4", seconds)
        return "timeline", video, "--prompts", "configs/teacher_prompts.yaml"

    yield from _measure_growth(options, "`timeline --prompts`", "s at 1080p", 10, prepare_prompts)


def _measure_growth(
    options: Options, task: str, unit: str, size: int, prepare: Callable[[int], Sequence[object]]
) -> Iterator[Result]:
    """`prepare` writes an input of the given size, and returns the command's arguments."""
    runs = []
    for run_size in (size, 10 * size):
        args = prepare(run_size)
        output_directory = options.temporary_directory / f"{args[0]}{run_size}"
        with patch.dict(os.environ, KINELENS_CACHE=str(options.temporary_directory / "cache")):
            runs.append(measure_command(*args, "--output", output_directory))
    small, large = runs
    check = Check((output_directory / "report.html").is_file(), "a report is written")
    case = f"{10 * size} {unit}"
    yield Result(task, case, "s", large.seconds, f"10 × {size}", 10 * small.seconds, 1, check)
    yield Result(task, case, "GB", large.gigabytes, f"{size} {unit}", small.gigabytes, None, check)
