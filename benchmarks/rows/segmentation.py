"""The temporal model: `fit` on the suturing recordings, and a first and a repeated `count`."""

import itertools
import json
import math
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import yaml

from benchmarks import footage
from benchmarks.measurement import ROOT, Options, measure_command, run_isolated, time_call
from benchmarks.peers.bare_decoding import count_frames
from benchmarks.results import Check, Result, Skipped
from kinelens.formats.clips import read_clip_sheet, write_clip_sheet
from kinelens.media.video import Video
from kinelens.media.writing import write_video

_CYCLE_FLAG = "--cycle=position_needle,push_needle,pull_left"
_CLIP_CONFIG = ROOT / "configs/drill_rod_count.yaml"
_SUTURING_FRAME_RATE = 15


def run_benchmark(options: Options) -> Iterator[Result | Skipped]:
    sheet, directory = options.data_directory / "suturing/segments.csv", options.temporary_directory
    if not sheet.is_file():
        yield Skipped("the temporal model", f"suturing is not in {options.data_directory}")
        return
    scene = footage.encode_scene("workshop", footage.generate_workshop_frames, 250)
    os.environ["KINELENS_CACHE"] = str(directory / "cache")  # Each row has its own process.
    segments = read_clip_sheet(sheet)
    if options.quick:
        segments = [s for s in segments if s.path.stem in {"D005", "E005", "F005"} and s.start < 30]
    write_clip_sheet(directory / "steps.csv", segments)
    write_clip_sheet(
        directory / "changed.csv", [replace(segments[0], label=segments[1].label), *segments[1:]]
    )
    case = f"{len({segment.path for segment in segments})} suturing recordings"
    clip_seconds = _estimate_clip_training_seconds(directory, 1 if options.quick else 6)
    seconds, check = _time_training(directory / "steps.csv", options)
    peer = "`drill_rod_count.yaml`, extrapolated from timed steps"
    yield Result("Temporal `fit`, empty cache", case, "s", seconds, peer, clip_seconds, 5, check)
    seconds, check = _time_training(directory / "changed.csv", options)
    yield Result("Temporal `fit`, one label changed", case, "s", seconds, "limit", 60, 1, check)

    checkpoint, duration = directory / "steps/checkpoints/best.ckpt", 10 if options.quick else 240
    video = footage.loop_video(scene, directory / "1080p.mp4", duration)
    peer_seconds, _ = time_call(count_frames, video)
    seconds, _, check = _measure_count(video, checkpoint, duration)
    case = f"{duration} s at 1080p, keyframe interval 250"
    yield Result(
        "Temporal `count`, command", case, "s", seconds, "bare PyAV", peer_seconds, 1, check
    )

    minutes = 3 if options.quick else 480
    video = _write_looped_minute(sheet.parent / "videos/D005.mp4", directory, minutes)
    run_isolated(options, _fill_cache, video, checkpoint, minutes)
    seconds, gigabytes, check = _measure_count(video, checkpoint, 60 * minutes)
    task, case = "Temporal `count`, repeated", f"{minutes} minutes, cache tiled from one minute"
    yield Result(task, case, "s", seconds, "limit", 30, 1, check)
    yield Result(task, case, "GB", gigabytes, "limit", 1.5, 1, check)


def _time_training(sheet: Path, options: Options) -> tuple[float, Check]:
    run_directory = sheet.with_suffix("")
    command = measure_command(
        *("fit", "--config", ROOT / "configs/segmentation.yaml", "--data.root", sheet),
        *("--run_dir", run_directory),
        *(("--trainer.max_epochs", 1, "--data.views", 1) if options.quick else ()),
    )
    accuracy = float(re.findall(r"Best val/accuracy: ([\d.]+)", command.output)[0])
    check = Check(accuracy > (0.2 if options.quick else 0.7), f"val/accuracy {accuracy:.2f}")
    return command.seconds, check


def _estimate_clip_training_seconds(directory: Path, timed_step_count: int) -> float:
    """Time one step from an empty cache, and extrapolate the others. Validation is not counted."""
    cold, short, long = (
        measure_command(
            *("fit", "--config", _CLIP_CONFIG, "--data.root", directory / "steps.csv"),
            *(
                "--data.cache_dir",
                directory / "clip_cache",
                "--run_dir",
                directory / f"clip{index}",
            ),
            *("--trainer.max_steps", step_count, "--trainer.limit_val_batches", 0),
        )
        for index, step_count in enumerate((1, 1, 1 + timed_step_count))
    )
    config = yaml.safe_load(_CLIP_CONFIG.read_text("utf-8"))
    data_args = config["data"]["init_args"]
    clip_count = int(re.findall(r"(\d+) training and", cold.output)[0])
    batch_count = math.ceil(
        max(clip_count, data_args["min_clips_per_epoch"]) / data_args["batch_size"]
    )
    step_seconds = (long.seconds - short.seconds) / timed_step_count
    return cold.seconds + step_seconds * (batch_count * config["trainer"]["max_epochs"] - 1)


def _measure_count(video: Path, checkpoint: Path, duration: float) -> tuple[float, float, Check]:
    output_directory = video.with_suffix("")
    seconds, gigabytes, _ = measure_command(
        "count", video, "--ckpt_path", checkpoint, "--output", output_directory, _CYCLE_FLAG
    )
    summary = json.loads((output_directory / "summary.json").read_bytes())
    detail = f"{summary['analysed_seconds']:.0f} s analysed, {summary['confirmed']} confirmed"
    return seconds, gigabytes, Check(abs(summary["analysed_seconds"] - duration) < 1, detail)


def _write_looped_minute(source: Path, directory: Path, minutes: int) -> Path:
    with Video(source) as video:
        frames = itertools.islice(video.read_frames(), 60 * _SUTURING_FRAME_RATE)
        images = (frame.to_rgb(*frame.display_size) for frame in frames)
        write_video(directory / "minute.mp4", images, _SUTURING_FRAME_RATE)
    return footage.loop_video(directory / "minute.mp4", directory / "shift.mp4", 60 * minutes)


def _fill_cache(video: Path, checkpoint: Path, minutes: int) -> None:
    """Encode the second minute and store it for each later one, which shows the same frames."""
    from kinelens.analysis.recording.model import ENTIRE_RECORDING
    from kinelens.inference.predictor import load_predictor  # Only this process needs torch.

    cache = load_predictor(checkpoint).create_sampler([video], None, ENTIRE_RECORDING).cache
    _, chunk = itertools.islice(cache.read_chunks(video, 0), 2)
    for minute in range(2, minutes):
        for name in ("start", "end", "frame_time"):
            chunk.slices[name] += 60
        cache.write_chunk(video, 60 * minute, replace(chunk, is_final=minute == minutes - 1))
