"""`explain` on 24 and 240 faces, a spot check of a lesson, and adapting the model to it."""

import itertools
from collections.abc import Iterator
from functools import partial

from benchmarks import footage
from benchmarks.measurement import Options, measure_command, time_call
from benchmarks.results import Check, Result, Skipped
from kinelens import Answer, SpotCheck
from kinelens.data.synthetic.faces import write_demo_faces

_CHECK_COUNT = 150
_ADAPTATION_LIMIT_SECONDS, _ESTIMATE_LIMIT_MS = 60, 100


def run_benchmark(options: Options) -> Iterator[Result | Skipped]:
    yield from _measure_explain(options)
    if (options.data_directory / "scbehavior").is_dir():
        yield from _measure_spot_check(options)
    else:
        yield Skipped("Spot check", f"scbehavior is not in {options.data_directory}")


def _measure_explain(options: Options) -> Iterator[Result]:
    directory, seconds = options.temporary_directory, []
    write_demo_faces(directory / "faces", person_count=100)
    args = ["explain", "--ckpt_path", "starter:expression", "--data.root", directory / "faces"]
    for count in (24, 240):
        command = measure_command(*args, "--max_items", count, "--output", directory / str(count))
        seconds.append(command.seconds)
    check = Check("Explained 240" in command.output, "240 faces explained")
    yield Result("`explain`", "240 faces", "s", seconds[1], "10 × 24", 10 * seconds[0], 1, check)


def _measure_spot_check(options: Options) -> Iterator[Result]:
    directory = options.temporary_directory
    image_directory = options.data_directory / "scbehavior" / "room_b"
    generate_frames = partial(footage.generate_classroom_frames, image_directory)
    scene = footage.encode_scene("classroom", generate_frames, 50)
    video = footage.loop_video(scene, directory / "lesson.mp4", 20 if options.quick else 120)
    plain = measure_command("lesson", video, "--output", directory / "plain")
    args = ["lesson", video, "--spot_check", _CHECK_COUNT, "--output", directory / "lesson"]
    drawn = measure_command(*args)
    spot_check = SpotCheck(directory / "lesson_spot_check")
    check = Check(len(spot_check.items) == _CHECK_COUNT, f"{len(spot_check.items)} drawn")
    task, case = "`lesson --spot_check`", "2 minutes at 1080p"
    yield Result(task, case, "s", drawn.seconds, "without it", plain.seconds, None, check)

    # The answers are arbitrary: they do not affect the time.
    behaviours = itertools.cycle(["looking_up", "reading", "turning"])
    answers = {item.number: Answer(next(behaviours)) for item in spot_check.items}
    seconds, estimate = time_call(spot_check.estimate, answers)
    check = Check(estimate.grade is not None, "it has a grade")
    task, case = "`SpotCheck.estimate`", f"{_CHECK_COUNT} answers"
    yield Result(task, case, "ms", 1000 * seconds, "limit", _ESTIMATE_LIMIT_MS, 1, check)

    spot_check.save_answers(answers)
    sheet, run_directory = directory / "lesson_spot_check/spot_check.csv", directory / "run"
    args = ["--init_from", "starter:behaviour", "--data.root", sheet, "--run_dir", run_directory]
    seconds = measure_command("fit", *args).seconds
    check = Check((run_directory / "checkpoints/best.ckpt").is_file(), "a checkpoint is written")
    yield Result(
        "Adapting, `fit`", case, "s", seconds, "limit", _ADAPTATION_LIMIT_SECONDS, 1, check
    )
