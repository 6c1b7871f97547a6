"""Score `count` and `timeline` on recordings spliced from ucf9 clips.

Without --ckpt_path it only writes rods5.csv, the sheet of five classes to train on.
"""

import argparse
import json
from pathlib import Path

from benchmarks.splicing import ClipSampler, Segment, write_recording
from kinelens.analysis.ground_truth import read_segment_truth, score_count, score_timeline
from kinelens.analysis.rods.count import count_rods
from kinelens.analysis.timeline import Timeline, decode_intervals
from kinelens.formats.clips import read_clip_sheet, write_clip_sheet
from kinelens.inference.predictor import load_predictor

CYCLE = ["Archery", "BabyCrawling", "BalanceBeam", "BaseballPitch"]
IDLE = "BandMarching"
UNSEEN = ["ApplyEyeMakeup", "Basketball"]  # The other two were used to design the rejection.
_RODS_PER_FILE = 50


def sample_shift(sampler: ClipSampler, rod_count: int) -> list[list[Segment]]:
    """Return each file's segments: cycles with pauses and repeated steps, and incomplete cycles."""
    rng = sampler.rng
    files: list[list[Segment]] = [[]]

    def append_steps(steps: list[str], new_file_index: int | None = None) -> None:
        for index, step in enumerate(steps):
            if index == new_file_index:
                files.append([])
            for _ in range(1 + (rng.random() < 0.1)):
                files[-1].append(sampler.sample_segment(step, rng.uniform(2.5, 8)))
                if rng.random() < (0.5 if step == steps[-1] else 0.15):
                    files[-1].append(sampler.sample_segment(IDLE, rng.uniform(2, 8)))

    for rod_number in range(1, rod_count + 1):
        if (random_value := rng.random()) < 0.15:
            append_steps(CYCLE[: rng.randint(1, 3)])
        elif random_value < 0.25:
            skipped_step = rng.choice(CYCLE[:3])
            append_steps([step for step in CYCLE if step != skipped_step])
        append_steps(CYCLE, new_file_index=2 if rod_number % _RODS_PER_FILE == 0 else None)
    return files


def write_recordings(
    sheet: Path, split: str, rod_count: int, seed: int, directory: Path
) -> dict[str, list[Path]]:
    sampler = ClipSampler(sheet, split, seed)
    scenarios = {
        "work": sample_shift(sampler, rod_count),
        "idle": [[sampler.sample_segment(IDLE) for _ in range(rod_count // 4)]],
        "reversed": [[sampler.sample_segment(step, 5) for step in CYCLE[::-1] * (rod_count // 7)]],
        "unrelated": [[sampler.sample_segment(name, 3) for name in UNSEEN * (rod_count * 3 // 4)]],
    }
    return {
        name: write_recording(directory / f"{split}-{rod_count}-{seed}-{name}", segments_by_file)
        for name, segments_by_file in scenarios.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sheet", type=Path, help="ucf9's split.csv")
    parser.add_argument("--output", type=Path, required=True, help="The recordings' directory")
    parser.add_argument("--ckpt_path", type=Path)
    parser.add_argument("--split", choices=("val", "test"), default="val")
    parser.add_argument("--rods", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    args.output.mkdir(parents=True, exist_ok=True)
    clips = [clip for clip in read_clip_sheet(args.sheet) if clip.label in {*CYCLE, IDLE}]
    write_clip_sheet(args.output / "rods5.csv", clips)
    if not args.ckpt_path:
        return
    predictor = load_predictor(args.ckpt_path)
    recordings = write_recordings(args.sheet, args.split, args.rods, args.seed, args.output)
    for name, files in recordings.items():
        count = count_rods(files, predictor, CYCLE)
        metrics = {key: count.summary()[key] for key in ("seconds", "confirmed", "doubtful")}
        metrics["gaps"] = len(count.recording.gaps)
        timeline = Timeline(count.recording, decode_intervals(count.recording))
        metrics["uncertain"] = timeline.summary()["shares"]["uncertain"]
        if name == "work":
            paths = [file.path for file in count.recording.files]
            truth = read_segment_truth(paths[0].parent / "truth.csv", paths)
            metrics["count"] = score_count(count, truth)
            metrics["frame_accuracy"] = score_timeline(timeline, truth)["frame_accuracy"]
        print(name, json.dumps(metrics, default=str))


if __name__ == "__main__":
    main()
