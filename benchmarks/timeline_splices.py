"""Score `timeline` on a recording spliced from one split's clips, with black intervals.

For classes that the model was not trained on, it reports the fraction of uncertain time.
"""

import argparse
import itertools
import json
from pathlib import Path

from benchmarks.splicing import ClipSampler, Segment, write_recording
from kinelens.analysis.ground_truth import read_segment_truth, score_timeline
from kinelens.analysis.recording.matching import compute_overlap_seconds
from kinelens.analysis.recording.model import Span
from kinelens.analysis.timeline import make_timeline
from kinelens.inference.predictor import load_predictor


def write_spliced_video(sheet: Path, split: str, clip_count: int, directory: Path) -> Path:
    sampler, segments = ClipSampler(sheet, split, seed=0), []
    rng, labels = sampler.rng, sampler.labels
    sequence = [label for _ in range(clip_count) for label in rng.sample(labels, len(labels))]
    for clip_number, label in enumerate(sequence[:clip_count], start=1):
        segments.append(sampler.sample_segment(label))
        if clip_number % 40 == 0:
            segments.append(Segment("black", None, max_seconds=rng.uniform(1, 10)))
    return write_recording(directory / f"{split}-{clip_count}-timeline", [segments])[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sheet", type=Path, help="ucf9's split.csv")
    parser.add_argument("--output", type=Path, required=True, help="The recording's directory")
    parser.add_argument("--ckpt_path", type=Path, required=True)
    parser.add_argument("--split", choices=("val", "test"), default="val")
    parser.add_argument("--clips", type=int, default=342)
    args = parser.parse_args()

    video = write_spliced_video(args.sheet, args.split, args.clips, args.output)
    truth = read_segment_truth(video.with_name("truth.csv"), [video.resolve()])
    timeline = make_timeline(video, load_predictor(args.ckpt_path))
    black_spans = [Span("", a.span[1], b.start) for a, b in itertools.pairwise(truth)]
    metrics = {
        "seconds": timeline.recording.seconds,
        "uncertain_share": timeline.summary()["shares"]["uncertain"],
        "black_seconds": sum(span.seconds for span in black_spans),
        "black_seconds_labelled": sum(
            compute_overlap_seconds(a, b) for a in black_spans for b in timeline.intervals
        ),
        **score_timeline(timeline, truth),
    }
    print(json.dumps(metrics, indent=2))


if __name__ == "__main__":
    main()
