"""The streaming pass of `timeline` and `count`: samples in, scores along time out."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from kinelens.analysis.recording.files import check_region, estimate_duration
from kinelens.analysis.recording.gaps import merge_gaps
from kinelens.analysis.recording.matching import compute_overlap_seconds
from kinelens.analysis.recording.model import (
    ENTIRE_RECORDING,
    Gap,
    Limitation,
    Recording,
    ScoredSegment,
    TimeRange,
)
from kinelens.analysis.recording.predictor import AnyPredictor, SequencePredictor
from kinelens.analysis.recording.sampling import FrameSampler, Sample
from kinelens.analysis.recording.sequences import score_sequence
from kinelens.analysis.recording.thumbnails import Thumbnails
from kinelens.analysis.recording.window_sampler import WindowSampler
from kinelens.analysis.recording.windows import Windowing, score_windows
from kinelens.console import create_progress_bar
from kinelens.errors import InputError

type SegmentScorer = Callable[[Iterable[Sample]], ScoredSegment]
"""Consumes consecutive samples without a gap, and returns one timestep per sample."""

_MIN_FRAME_RATE = 5.0  # Footage at this rate is adequate even if the model samples faster.
_MAX_UNFAMILIAR_FRACTION = 0.05


def score_recording(
    files: Sequence[Path],
    predictor: AnyPredictor,
    stride_seconds: float | None = None,
    thumbnails: Thumbnails | None = None,
    time_range: TimeRange = ENTIRE_RECORDING,
) -> Recording:
    """Decode `files` and score them with `predictor`, holding one batch of images at a time."""
    duration = estimate_duration(files, time_range)
    limitations: list[Limitation] = []
    if limitation := check_region(files, predictor.region):
        is_inherited = limitation == "pixel region" and predictor.is_training_region
        limitations.append("checkpoint region" if is_inherited else limitation)
    score_segment: SegmentScorer
    if isinstance(predictor, SequencePredictor):
        if stride_seconds is not None:
            raise InputError("--stride is for clip models. A temporal model scores every sample.")
        sampler = predictor.create_sampler(files, thumbnails, time_range)
        score_segment = partial(score_sequence, predictor=predictor)
        frame_spacing = predictor.sample_seconds
    else:
        windowing = Windowing.from_predictor(predictor, stride_seconds)
        sampler = WindowSampler(files, predictor, windowing, thumbnails, time_range)
        score_segment = partial(
            score_windows, predictor=predictor, windowing=windowing, score_batch=sampler.score_batch
        )
        frame_spacing = predictor.clip_seconds / predictor.frames
    segments, gaps = score_segments(sampler, score_segment, duration)
    if isinstance(sampler, WindowSampler):
        sampler.finish()
    if sampler.estimate_frame_interval() > 1.05 * max(frame_spacing, 1 / _MIN_FRAME_RATE):
        limitations.append("low frame rate")
    if scene_cuts := sampler.find_scene_cuts(gaps):
        limitations.append("scene cut")
    recording = Recording(
        sampler.files,
        segments,
        gaps,
        predictor.class_names,
        predictor.clip_seconds,
        predictor.demo,
        predictor.digest,
        step_limits=predictor.step_limits,
        scene_cuts=tuple(scene_cuts),
        unchecked=isinstance(predictor, SequencePredictor) and predictor.unchecked,
    )
    if recording.unfamiliar_seconds > _MAX_UNFAMILIAR_FRACTION * recording.analysed_seconds:
        limitations.append("unfamiliar footage")
    return replace(recording, limitations=tuple(limitations))


def score_segments(
    sampler: FrameSampler, score_segment: SegmentScorer, duration: float | None = None
) -> tuple[list[ScoredSegment], list[Gap]]:
    """Call `score_segment` on each run of samples between gaps. `duration` is an estimate."""
    samples = _mark_black_samples(track_progress(sampler, duration))
    segments, gaps = [], []
    for cause, group in itertools.groupby(samples, lambda sample: sample.gap):
        if cause is None:
            segments.append(score_segment(group))
        else:
            gaps += [Gap(sample.path, sample.start, sample.end, cause) for sample in group]
    if not any(file.seconds for file in sampler.files):
        names = ", ".join(str(file.path) for file in sampler.files)
        raise InputError(f"No frame can be decoded in {names}.")
    # Freezes and content jumps are recognized from the samples after them, so they are cut last.
    gaps = sampler.merge_gaps(gaps)
    freezes = [freeze for freeze in sampler.find_freezes() if not _is_mostly_covered(freeze, gaps)]
    gaps = merge_gaps([*gaps, *freezes])
    return [part for segment in segments for part in segment.remove_gaps(gaps)], gaps


def track_progress(samples: Iterable[Sample], seconds: float | None) -> Iterator[Sample]:
    with create_progress_bar("Analysing", seconds and round(seconds), "s") as progress_bar:
        for sample in samples:
            progress_bar.update(round(sample.end) - progress_bar.n)
            yield sample


def _is_mostly_covered(freeze: Gap, gaps: Sequence[Gap]) -> bool:
    """Black frames are identical too, but are reported as black only."""
    overlap = sum(compute_overlap_seconds(freeze, gap) for gap in gaps)
    return overlap > 0.75 * (freeze.end - freeze.start)


def _mark_black_samples(samples: Iterable[Sample]) -> Iterator[Sample]:
    """Black footage begins and ends between two samples, so both neighbors are marked too."""
    previous, was_black = None, False
    for sample in samples:
        if sample.is_black or was_black:
            sample.gap = sample.gap or "black"
        if previous:
            previous.gap = previous.gap or ("black" if sample.is_black else None)
            yield previous
        previous, was_black = sample, sample.is_black
    if previous:
        yield previous
