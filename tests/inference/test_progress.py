"""A clip model's pass, interrupted and repeated, against one without a cache."""

import itertools
import math
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from kinelens.analysis.recording import progress, windows
from kinelens.analysis.recording.model import TimeRange
from kinelens.analysis.recording.scan import score_recording
from kinelens.analysis.recording.thumbnails import Thumbnails
from kinelens.inference.progress_store import ProgressStore
from kinelens.media.frame import Frame
from kinelens.media.video import Video
from tests.fakes import create_color_predictor, write_color_video
from tests.shift_footage import create_motion_predictor, encode_frames, generate_shift


class CountingScorer:
    def __init__(self, score, model_key="model"):
        self.score, self.model_key = score, model_key
        self.batch_count, self.max_batch_count = 0, math.inf

    def __call__(self, images, window_indices):
        if self.batch_count >= self.max_batch_count:
            raise KeyboardInterrupt
        self.batch_count += 1
        return self.score(images, window_indices)

    def open_store(self, paths):
        return ProgressStore(self.model_key, paths)


@pytest.fixture(autouse=True)
def small_entries(tmp_path, monkeypatch):
    monkeypatch.setenv("KINELENS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(progress, "_MAX_UNSAVED_SLICES", 1)
    monkeypatch.setattr(windows, "_PIXELS_PER_BATCH", 6 * 4 * 16**2)


def add_cache(predictor, model_key="model"):
    return replace(predictor, score=CountingScorer(predictor.score, model_key))


def analyze_files(files, predictor, **options):
    """Return everything that a report is built from, as comparable values."""
    with Thumbnails() as thumbnails:
        recording = score_recording(files, predictor, thumbnails=thumbnails, **options)
        jpegs = list(thumbnails.iter_jpegs(0, math.inf))
    scores = [(s.edges.round(6).tolist(), s.probabilities.tolist()) for s in recording.segments]
    return recording.summarize(), recording.scene_cuts, scores, jpegs


def write_scenario(name):
    """Return the files, a predictor and the options of `score_recording`."""
    if name == "gaps":
        script = "a:3 black:2 b:0.5 c:4 frozen:3 d:3"
        files = [write_color_video(Path(f"{n}.mp4"), script, seed=n) for n in (1, 3)]
        Path("2.mp4").write_bytes(b"not a video")
        return [files[0], Path("2.mp4"), files[1]], create_color_predictor(), {}
    frames = generate_shift()[0]
    parts = {"first": frames[:110], "second": frames[80:170], "third": frames[190:250]}
    encoding = "x264_ts" if name == "range" else "x264"
    files = [encode_frames(Path(stem), part, encoding) for stem, part in parts.items()]
    options = {"time_range": TimeRange(3.3, 29)} if name == "range" else {}
    return files, create_motion_predictor(), options


@pytest.mark.parametrize("scenario", ["gaps", "joins", "range"])
def test_a_repeatedly_interrupted_pass_equals_an_uncached_one(scenario, monkeypatch):
    files, predictor, options = write_scenario(scenario)
    expected = analyze_files(files, predictor, **options)
    cached_predictor = add_cache(predictor)
    for interruption_count in itertools.count():
        assert interruption_count < 30, "The pass makes no progress."
        cached_predictor.score.max_batch_count = cached_predictor.score.batch_count + 3
        try:
            assert analyze_files(files, cached_predictor, **options) == expected
            break
        except KeyboardInterrupt:
            continue
    assert interruption_count >= 2

    monkeypatch.delattr(Video, "read_frames")
    cached_predictor.score.max_batch_count = 0
    assert analyze_files(files, cached_predictor, **options) == expected


def test_a_resumed_pass_does_not_decode_the_finished_part(monkeypatch):
    files = [encode_frames(Path("shift"), generate_shift()[0])]
    predictor = add_cache(create_motion_predictor())
    predictor.score.max_batch_count = 12
    with pytest.raises(KeyboardInterrupt):
        analyze_files(files, predictor)
    frame_times, convert_frame = [], Frame.to_rgb

    def record_time(frame, *args):
        frame_times.append(frame.time)
        return convert_frame(frame, *args)

    monkeypatch.setattr(Frame, "to_rgb", record_time)
    predictor.score.max_batch_count = math.inf
    analyze_files(files, predictor)
    assert min(frame_times) > 14


def test_the_key_is_the_content_the_model_and_the_options():
    path = write_color_video(Path("a.mp4"), "a:3 b:3")

    def count_batches(video=path, model_key="model", **options):
        predictor = add_cache(create_color_predictor(), model_key)
        analyze_files([video], predictor, **options)
        return predictor.score.batch_count

    assert count_batches() > 0
    assert count_batches(Path(shutil.copy(path, "copy.mp4"))) == 0
    assert count_batches(model_key="other") > 0
    assert count_batches(stride_seconds=1) > 0
    assert count_batches(time_range=TimeRange(1, None)) > 0
    write_color_video(path, "c:3 d:3")
    assert count_batches() > 0


def test_corrupt_and_evicted_entries_are_computed_again():
    files, predictor, _ = write_scenario("joins")
    expected = analyze_files(files, add_cache(predictor))
    entries = sorted(Path("cache").glob("*/entries/*/*"))
    for index in np.random.default_rng(0).choice(len(entries), 6, replace=False):
        entries[index].write_bytes(entries[index].read_bytes()[:-9])
    cached_predictor = add_cache(predictor)
    assert analyze_files(files, cached_predictor) == expected


def test_an_unusable_cache_only_costs_the_saved_progress(caplog):
    Path("cache").write_text("a file")
    files, predictor = [write_color_video(Path("a.mp4"), "a:3 b:3")], create_color_predictor()
    assert analyze_files(files, add_cache(predictor)) == analyze_files(files, predictor)
    assert caplog.text.count("does not save its progress") == 1
