"""Lesson assessment: from a classroom recording to seats and their observations."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kinelens.analysis.lesson.checks import Checks
from kinelens.analysis.lesson.footage import Footage
from kinelens.analysis.lesson.frame_analyzer import FrameAnalyzer, Observations
from kinelens.analysis.lesson.intervals import RoomConfusions
from kinelens.analysis.lesson.models import LessonModels
from kinelens.analysis.lesson.observation_sampler import ObservationSampler
from kinelens.analysis.lesson.rules import Rules
from kinelens.analysis.lesson.seats import Seat, assign_seats
from kinelens.analysis.lesson.snapshots import SnapshotStore
from kinelens.analysis.lesson.wca import ScoreCounts
from kinelens.analysis.recording.files import list_recording_files
from kinelens.analysis.recording.model import ENTIRE_RECORDING, Recording, TimeRange
from kinelens.analysis.recording.sampling import Sample
from kinelens.detection.boxes import Boxes
from kinelens.formats.seats import SeatRow
from kinelens.media.region import Region

_DEFAULT_PERIOD_SECONDS, _MIN_PERIOD_COUNT = 60.0, 6


class SampledFrame(NamedTuple):
    """`file_time` is in seconds from the start of `path`; `time` from that of the recording."""

    path: Path
    file_time: float
    time: float
    view: int
    source_size: tuple[int, int]


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """The result of `assess_lesson`.

    Args:
        observations: One row per occupied seat and frame.
        unseated_count: Observations of people in no seat, which `observations` omits.
        doubtful_fraction: The fraction of detections with low confidence.
        excluded_boxes: The excluded regions, in normalized coordinates.
        selection_id: A digest of the files, the time range, the excluded regions and given seats.
        room_confusions: The behaviour model's errors in rooms that it was not trained on.
        checks: A person's labels, which correct the score.
    """

    recording: Recording
    is_still: bool
    step_seconds: float
    period_seconds: float
    frames: list[SampledFrame]
    view_sizes: dict[int, tuple[int, int]]
    seats: list[Seat]
    has_user_seats: bool
    observations: Observations
    unseated_count: int
    doubtful_fraction: float
    excluded_boxes: Boxes
    uses_starter: bool
    model_ids: dict[str, str | None]
    behaviour_names: list[str]
    expression_names: list[str]
    rules: Rules
    snapshots: SnapshotStore
    selection_id: str
    room_confusions: RoomConfusions
    checks: Checks | None = None

    @cached_property
    def counts(self) -> ScoreCounts:
        """The models' contributions to the score, without `checks`."""
        class_names = self.behaviour_names, self.expression_names
        return ScoreCounts.from_observations(self.observations, *class_names, self.rules)

    @cached_property
    def reported_behaviour_names(self) -> list[str]:
        """The model's classes, and any others that the checks use."""
        label_counts = self.checks.labels.totals if self.checks else np.zeros(0)
        return list(
            dict.fromkeys([*self.behaviour_names, *compress(self.rules.behaviours, label_counts)])
        )

    @cached_property
    def period_indices(self) -> np.ndarray:
        return (self.times // self.period_seconds).astype(int)

    @cached_property
    def times(self) -> np.ndarray:
        """Each observation's time in the recording."""
        return np.array([frame.time for frame in self.frames])[self.observations.frame_indices]

    @cached_property
    def behaviours(self) -> np.ndarray:
        return np.array(self.behaviour_names)[self.observations.behaviours.argmax(axis=1)]

    @cached_property
    def expressions(self) -> np.ndarray:
        """Each observation's predicted expression class, or "" if it was not classified."""
        # The prepended zero column is the argmax only of all-NaN rows.
        probabilities = np.pad(np.nan_to_num(self.observations.expressions), ((0, 0), (1, 0)))
        return np.array(["", *self.expression_names])[probabilities.argmax(axis=1)]

    def rows(self) -> list[tuple[Any, ...]]:
        """Return the rows of observations.csv."""
        observations, behaviours = self.observations, self.behaviours.tolist()
        frames = [self.frames[index] for index in observations.frame_indices]
        columns = (
            [frame.path for frame in frames],
            [frame.file_time for frame in frames],
            observations.track_ids.tolist(),
            *_convert_to_xywh(observations.boxes).T.tolist(),
            behaviours,
            observations.behaviours.max(axis=1).astype(float).round(3).tolist(),
            map(self.rules.map_expression, self.expressions.tolist()),
            *_convert_to_xywh(observations.heads).T.tolist(),
            behaviours,
        )
        return list(zip(*columns, strict=True))


def assess_lesson(
    videos: Sequence[Path | str] | Path | str,
    models: LessonModels,
    rules: Rules,
    step: float | None = None,
    excluded: Sequence[Region] = (),
    seats: Sequence[SeatRow] = (),
    time_range: TimeRange = ENTIRE_RECORDING,
    on_frame: Callable[[Sample, Observations], None] | None = None,
    sampler: ObservationSampler | None = None,
) -> Lesson:
    """Classify every seat in every sampled frame, in one decoding pass.

    Args:
        videos: Video files in order, a directory of them, or one image.
        step: Seconds between samples. Default: 2, or less in a recording under 16 s.
        excluded: Regions in which detections are ignored. Pixels refer to the first frame.
        seats: Seats to use instead of detected ones.
        time_range: The part of the recording to analyze.
        on_frame: Called with each sample and its observations, before seats are assigned.
        sampler: Receives each frame, to draw a spot check.
    """
    analyzer = FrameAnalyzer(models, rules, excluded, seats)
    footage = Footage(
        list_recording_files(videos), step, time_range, full_size=bool(models.expression)
    )
    period_seconds = _choose_period(footage)
    snapshots = SnapshotStore(period_seconds)
    frames: list[SampledFrame] = []
    for sample in footage:
        assert sample.image is not None
        time = (sample.start + sample.end) / 2
        pose, observations = analyzer.analyze_frame(sample)
        snapshots.add_frame(len(frames), time, pose.view, sample.image)
        snapshots.retain_views(analyzer.camera.cached_views)
        file_time = round(sample.frame_time, 3)
        frames.append(SampledFrame(sample.path, file_time, time, pose.view, sample.display_size))
        if sampler:
            tracks = list(analyzer.track_ids)
            can_be_seat = [
                not seats or tracks[index].seat is not None for index in observations.track_ids
            ]
            sampler.add_frame(len(frames) - 1, sample.image, observations.heads[can_be_seat])
        if on_frame:
            on_frame(sample, observations)
    observations = analyzer.collect_observations()
    is_standing_class = np.isin(analyzer.behaviour_names, rules.standing)
    assigned_seats, seated_observations = assign_seats(
        list(analyzer.track_ids),
        observations,
        [frame.view for frame in frames],
        footage.step_seconds,
        is_standing_class[observations.behaviours.argmax(axis=1)],
        seats,
    )
    is_demo = models.behaviour.demo or bool(models.expression and models.expression.demo)
    recording = footage.build_recording(is_demo, models.behaviour.digest)
    selection = (
        [file.fingerprint for file in recording.files],
        list(map(float, time_range.bounds)),
        analyzer.excluded_boxes.round(3).tolist(),
        sorted((row.view, row.edges) for row in seats),
    )
    return Lesson(
        recording=recording,
        is_still=footage.is_still,
        step_seconds=footage.step_seconds,
        period_seconds=period_seconds,
        frames=frames,
        view_sizes=analyzer.view_sizes,
        seats=assigned_seats,
        has_user_seats=bool(seats),
        observations=seated_observations,
        unseated_count=len(observations) - len(seated_observations),
        doubtful_fraction=analyzer.doubtful_count / max(analyzer.detection_count, 1),
        excluded_boxes=analyzer.excluded_boxes,
        uses_starter=models.behaviour.is_starter,
        model_ids=models.get_model_ids(),
        behaviour_names=analyzer.behaviour_names,
        expression_names=analyzer.expression_names,
        rules=rules,
        snapshots=snapshots,
        selection_id=hashlib.sha256(repr(selection).encode()).hexdigest()[:8],
        room_confusions=metadata.room_confusions if (metadata := models.behaviour.metadata) else {},
    )


def validate_lesson_inputs(
    files: Sequence[Path],
    models: LessonModels,
    rules: Rules,
    step: float | None,
    excluded: Sequence[Region],
    seats: Sequence[SeatRow],
    time_range: TimeRange,
) -> None:
    """Raise the errors that `assess_lesson` would raise up to its first frame."""
    analyzer = FrameAnalyzer(models, rules, excluded, seats)
    if sample := next(iter(Footage(files, step, time_range, full_size=False)), None):
        analyzer.analyze_frame(sample)


def _convert_to_xywh(boxes: Boxes) -> np.ndarray:
    edges = boxes.round().astype(int)
    return np.hstack([edges[:, :2], (edges[:, 2:] - edges[:, :2]).clip(min=2)])


def _choose_period(footage: Footage) -> float:
    """Return 60 s or, for a short recording, a multiple of the step that gives several periods."""
    seconds = min(_DEFAULT_PERIOD_SECONDS, (footage.seconds or np.inf) / _MIN_PERIOD_COUNT)
    if seconds == _DEFAULT_PERIOD_SECONDS >= footage.step_seconds:
        return seconds
    return max(round(seconds / footage.step_seconds), 1) * footage.step_seconds
