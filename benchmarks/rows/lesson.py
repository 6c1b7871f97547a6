"""`lesson` on 1080p with a sample every two seconds, against the recording's duration."""

import json
from collections.abc import Iterator
from functools import partial

from benchmarks import footage
from benchmarks.measurement import Options, measure_command
from benchmarks.results import Check, Result, Skipped

# (keyframe interval, seconds, target ratio to real time)
_CASES, _QUICK_CASE = [(50, 2700, 20), (250, 1500, 12)], (50, 20, 20)
_STUDENT_COUNT, _SEAT_COUNT_TOLERANCE = 32, 4
_LIMIT_GIGABYTES = 1


def run_benchmark(options: Options) -> Iterator[Result | Skipped]:
    image_directory = options.data_directory / "scbehavior" / "room_b"
    if not image_directory.is_dir():
        yield Skipped("`lesson`", f"scbehavior is not in {options.data_directory}")
        return
    generate_frames = partial(footage.generate_classroom_frames, image_directory)
    for keyframe_interval, duration, target in [_QUICK_CASE] if options.quick else _CASES:
        scene = footage.encode_scene("classroom", generate_frames, keyframe_interval)
        output_directory = options.temporary_directory / f"lesson{keyframe_interval}"
        video = footage.loop_video(scene, output_directory.with_suffix(".mp4"), duration)
        command = measure_command("lesson", video, "--output", output_directory)
        video.unlink()
        summary = json.loads((output_directory / "summary.json").read_bytes())
        seat_count, coverage = summary["seats"], summary["analysed_seconds"] / duration
        check = Check(
            abs(seat_count - _STUDENT_COUNT) <= _SEAT_COUNT_TOLERANCE and coverage == 1,
            f"{seat_count} seats for about {_STUDENT_COUNT} students, {coverage:.0%} analysed",
        )
        task = "`lesson`, command"
        case = f"{duration / 60:.3g} minutes, keyframe interval {keyframe_interval}"
        yield Result(task, case, "s", command.seconds, "real time", duration, target, check)
        yield Result(task, case, "GB", command.gigabytes, "limit", _LIMIT_GIGABYTES, 1, check)
