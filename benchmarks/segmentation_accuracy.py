"""The accuracy figures of docs/segmentation.md, on the suturing recordings.

Unknown flags go to `fit`. Finished runs in --output are reused.
"""

import argparse
import itertools
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.measurement import ROOT
from kinelens.analysis.ground_truth import read_rod_truth, score_count, score_timeline
from kinelens.analysis.rods.count import count_rods
from kinelens.analysis.timeline import Timeline, decode_intervals
from kinelens.formats.clips import Clip, read_clip_sheet, write_clip_sheet
from kinelens.inference.predictor import load_predictor
from kinelens.media.frame import Pixels
from kinelens.media.video import Video
from kinelens.media.writing import write_video
from kinelens_app.cli import main as run_command

CYCLE = ["position_needle", "push_needle", "pull_left"]
_UNSEEN_CLASSES = {"orient_needle", "drop_suture"}
_FRAME_RATE, _FRAME_SIZE = 15, (320, 240)
_TEST_METRICS = ("accuracy", "edit_score", "f1_10", "f1_25", "f1_50", "rejected_fraction")


@dataclass
class Benchmark:
    data_directory: Path
    output_directory: Path
    fit_args: list[str]
    recording_counts: Sequence[int]

    def __post_init__(self) -> None:
        self.segments = read_clip_sheet(self.data_directory / "suturing/segments.csv")
        self.groups = sorted({segment.group for segment in self.segments})

    def select_groups(self, groups: Sequence[str]) -> list[Clip]:
        return [segment for segment in self.segments if segment.group in groups]

    def train_model(self, name: str, training: list[Clip], test: list[Clip]) -> Path:
        """Run `fit` and `test`. `test` omits the classes that `training` lacks."""
        run_directory = self.output_directory / name
        checkpoint, labels = run_directory / "checkpoints/best.ckpt", {c.label for c in training}
        if not (run_directory / "test/metrics.json").exists():
            sheet = self.output_directory / f"{name}.csv"
            rows = [replace(c, split="train") for c in training]
            write_clip_sheet(
                sheet, rows + [replace(c, split="test") for c in test if c.label in labels]
            )
            fit = ["fit", "--config", ROOT / "configs/segmentation.yaml", *self.fit_args]
            fit += ["--data.root", sheet, "--run_dir", run_directory]
            for command in (fit, ["test", "--ckpt_path", checkpoint]):
                if run_command([*map(str, command), "--trainer.enable_progress_bar=false"]):
                    raise SystemExit(f"{command[0]} failed for {name}")
        return checkpoint

    def score_model(self, name: str, training: list[Clip], test: list[Clip]) -> None:
        """Print a model's scores. `all_class_accuracy` counts the classes it lacks as errors."""
        checkpoint = self.train_model(name, training, test)
        metrics = json.loads((checkpoint.parents[1] / "test/metrics.json").read_bytes())
        predictor = load_predictor(checkpoint)
        totals: Counter[str] = Counter()
        errors = []
        for path in dict.fromkeys(segment.path for segment in test):
            count = count_rods(path, predictor, CYCLE)
            cycles = read_rod_truth(self.data_directory / "suturing/cycles.csv", [path])
            scores = score_count(count, cycles)
            totals.update(
                {k: scores[k] for k in ("rods", "confirmed", "doubtful", "missed", "false")}
            )
            totals["doubtful_listed"] += count.count_status("doubtful")
            errors += [f"{path.name} {rod['start']:.1f}" for rod in scores["false_at"]]
            timeline = Timeline(count.recording, decode_intervals(count.recording))
            scores = score_timeline(timeline, [c for c in test if c.path == path])
            totals["known_seconds"] += scores["labelled_seconds"]
            totals["timeline_seconds"] += scores["frame_accuracy"] * scores["labelled_seconds"]
            for unknown in scores["unknown_labels"].values():
                totals["unseen_seconds"] += unknown["seconds"]
                totals["unseen_uncertain_seconds"] += unknown["seconds"] * unknown["uncertain"]
        known_fraction = totals["known_seconds"] / _sum_seconds(test)
        _print_result(
            name,
            labelled_minutes=_sum_seconds(training) / 60,
            **{metric: metrics[metric] for metric in _TEST_METRICS},
            all_class_accuracy=metrics["accuracy"] * known_fraction,
            ece=metrics["calibration"]["ece"],
            **totals,
            false_at=errors,
        )

    def measure_surgeons(self) -> None:
        """Leave one surgeon out."""
        for group in self.groups:
            training = [segment for segment in self.segments if segment.group != group]
            self.score_model(f"without_{group}", training, self.select_groups([group]))

    def measure_curve(self) -> None:
        """Train on the first recordings of three surgeons, and score the other three."""
        halves = self.groups[:3], self.groups[3:]
        for count, (training_groups, test_groups) in itertools.product(
            self.recording_counts, itertools.permutations(halves)
        ):
            training = self.select_groups(training_groups)
            paths = sorted({c.path for c in training}, key=lambda path: (path.stem[1:], path.stem))
            training = [segment for segment in training if segment.path in paths[:count]]
            name = f"{count}_of_{''.join(training_groups)}"
            self.score_model(name, training, self.select_groups(test_groups))

    def measure_unseen(self) -> None:
        """Train without two classes, and measure how much of their time is uncertain."""
        training = [
            c for c in self.select_groups(self.groups[2:]) if c.label not in _UNSEEN_CLASSES
        ]
        self.score_model("unseen_classes", training, self.select_groups(self.groups[:2]))

    def measure_rejection(self) -> None:
        """Count on the first surgeon's footage reversed or still, and on ucf9."""
        group, test = self.groups[0], self.select_groups(self.groups[:1])
        training = self.select_groups(self.groups[1:])
        predictor = load_predictor(self.train_model(f"without_{group}", training, test))
        paths = list(dict.fromkeys(segment.path for segment in test))
        unrelated_paths = sorted((self.data_directory / "ucf9").glob("*/*"))[::25]
        scenarios = {
            "reversed": (image for path in paths for image in list(_read_images(path))[::-1]),
            "idle": _generate_idle_images(paths[0]),
            "unrelated": (image for path in unrelated_paths for image in _read_images(path)),
        }
        for name, images in scenarios.items():
            if not (video := self.output_directory / f"{name}.mp4").exists():
                write_video(video, images, _FRAME_RATE, preset="ultrafast")
            summary = count_rods(video, predictor, CYCLE).summary()
            keys = ("confirmed", "doubtful", "seconds", "analysed_seconds", "unfamiliar_seconds")
            _print_result(name, **{key: summary[key] for key in keys})


def _read_images(path: Path) -> Iterator[Pixels]:
    with Video(path) as video:
        yield from (frame.to_rgb(*_FRAME_SIZE) for frame in video.read_frames())


def _generate_idle_images(path: Path) -> Iterator[Pixels]:
    """Hold six frames of the recording for 20 s each, with sensor noise."""
    rng = np.random.default_rng(0)
    for image in itertools.islice(_read_images(path), 0, 1800, 300):
        for _ in range(20 * _FRAME_RATE):
            yield (image + rng.integers(-6, 7, (*image.shape[:2], 1))).clip(0, 255).astype(np.uint8)


def _sum_seconds(segments: list[Clip]) -> float:
    return sum(segment.span[1] - segment.start for segment in segments)


def _print_result(name: str, **values: object) -> None:
    rounded = {key: round(v, 3) if isinstance(v, float) else v for key, v in values.items()}
    print(json.dumps({"result": name, **rounded}), flush=True)


def main() -> None:
    experiments = ["surgeons", "rejection", "unseen", "curve"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The directory with suturing and ucf9")
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--experiments", nargs="+", choices=experiments, default=experiments)
    parser.add_argument("--recording_counts", nargs="+", type=int, default=[3, 1, 9])
    args, fit_args = parser.parse_known_args()
    args.output.mkdir(parents=True, exist_ok=True)
    benchmark = Benchmark(
        args.data.resolve(), args.output.resolve(), fit_args, args.recording_counts
    )
    for name in args.experiments:
        getattr(benchmark, f"measure_{name}")()


if __name__ == "__main__":
    main()
