"""Sampling and scoring for a clip model, replaying as much of the pass as the cache holds."""

from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinelens.analysis.recording.file_names import find_sequence_breaks, parse_clock_intervals
from kinelens.analysis.recording.gaps import is_black
from kinelens.analysis.recording.model import TimeRange
from kinelens.analysis.recording.predictor import CacheableScorer, Predictor
from kinelens.analysis.recording.progress import ProgressLog, SliceRecord
from kinelens.analysis.recording.sampling import FrameSampler, Sample
from kinelens.analysis.recording.shots import compute_difference
from kinelens.analysis.recording.signatures import Signature, create_luma_thumbnail
from kinelens.analysis.recording.slicing import TimeSlice
from kinelens.analysis.recording.thumbnails import Thumbnails, encode_thumbnail
from kinelens.analysis.recording.windows import Windowing
from kinelens.errors import InputError
from kinelens.media.frame import Frame, Pixels

_FORMAT_VERSION = 1  # Increment it when sampling, shot detection or batching changes.


class WindowSampler(FrameSampler):
    """Replayed samples have no image. Call `finish` after the last `score_batch`."""

    def __init__(
        self,
        paths: Sequence[Path],
        predictor: Predictor,
        windowing: Windowing,
        thumbnails: Thumbnails | None,
        time_range: TimeRange,
    ) -> None:
        region = predictor.region
        super().__init__(paths, windowing.sample_seconds, None, region, time_range=time_range)
        self._predictor, self._thumbnails = predictor, thumbnails
        self._slice_index, self._record = -1, SliceRecord(0, 0)
        self._previous_image: Pixels | None = None
        scorer = predictor.score
        self._store = scorer.open_store(paths) if isinstance(scorer, CacheableScorer) else None
        # The names decide how the files are joined.
        joins = parse_clock_intervals(paths), sorted(map(paths.index, find_sequence_breaks(paths)))
        options = (windowing, predictor.frames, predictor.size, region, time_range, not thumbnails)
        self._key = f"{_FORMAT_VERSION} {joins} {options}"
        self._log = self._store and ProgressLog(self._store, self._key)

    def score_batch(
        self, samples: Sequence[Sample], windows: NDArray[np.int64]
    ) -> NDArray[np.float32]:
        """Return the probabilities of `windows` (B, frames), which are indices into `samples`."""
        key = samples[0].slice_index, samples[-1].slice_index, len(windows)
        if self._log and (stored_scores := self._log.pop_scores(key)) is not None:
            return stored_scores
        images = [sample.image for sample in samples if sample.image is not None]
        if len(images) < len(samples):
            raise InputError(
                f"{samples[0].path} decodes differently near {samples[0].frame_time:.1f} s than "
                "in the interrupted analysis. Run `kinelens cache --prune`, and start again."
            )
        scores = self._predictor.score(np.stack(images), windows)
        if not np.isfinite(scores).all():
            raise InputError(
                f"The model returned NaN for a window before {samples[-1].frame_time:.1f} s in "
                f"{samples[-1].path}. Its training probably diverged."
            )
        if self._log:
            self._log.append_scores(key, scores)
        return scores

    def finish(self) -> None:
        if self._log:
            self._log.finish()

    def _read_excerpt(self, path: Path, start: float) -> Signature:
        if not self._store:
            return super()._read_excerpt(path, start)
        key = f"{self._key} excerpt {self._paths.index(path)} {start}"
        if entry := self._store.load_arrays(key):
            return Signature(times=entry["times"].tolist(), thumbnails=list(entry["thumbnails"]))
        excerpt = super()._read_excerpt(path, start)
        self._store.save_arrays(key, {"times": excerpt.times, "thumbnails": excerpt.thumbnails})
        return excerpt

    def _read_slices(self, path: Path, start: float) -> Generator[TimeSlice]:
        """A replayed slice has its record in place of a frame."""
        file_index = self._paths.index(path)
        record: Any = None
        for record in self._log.read_records(file_index) if self._log else ():
            if not record.is_resume_point:
                self._slice_index, self._record = self._slice_index + 1, record
                self._record_frame_interval(record.frame_seconds)
                cause = record.gap_cause.decode() or None
                yield TimeSlice(record.start, record.end, None if cause else record, cause)
        if record and not record.is_resume_point:
            return
        with closing(super()._read_slices(path, record.start if record else start)) as slices:
            for time_slice in slices:
                if record and time_slice.gap_cause:
                    continue  # The gaps before the resume point have been replayed.
                self._slice_index += 1
                self._record = record or SliceRecord(
                    time_slice.start,
                    time_slice.end,
                    (time_slice.gap_cause or "").encode(),
                    file_index=file_index,
                    frame_seconds=self._nominal_frame_interval,
                )
                record = None
                if self._log:
                    self._log.append_record(self._record)
                yield time_slice

    def _fill_sample(
        self, sample: Sample, frame: Frame, time_shift: float, signature: Signature | None
    ) -> None:
        record, center = self._record, (sample.start + sample.end) / 2
        is_replayed, luma = isinstance(frame, SliceRecord), None
        is_stored = is_replayed or record.is_resume_point
        if not is_replayed:
            try:
                image = frame.to_rgb(self._predictor.size, self._predictor.size, self._region)
            except InputError as error:
                raise InputError(f"{sample.path}: {error}") from None
            if not is_stored:
                record.frame_time, record.is_black = frame.time, is_black(image)
                record.difference = compute_difference(self._previous_image, image)
                if self._thumbnails and self._thumbnails.is_due(center):
                    record.jpeg = encode_thumbnail(frame, self._region)
                    record.jpeg_size = len(record.jpeg)
            sample.image = self._previous_image = image
            luma = frame.subsample_luma(self._region)
        sample.slice_index, sample.frame_time = self._slice_index, record.frame_time
        sample.is_black, sample.difference = record.is_black, record.difference
        if self._thumbnails and record.jpeg:
            self._thumbnails.add_jpeg(center, record.jpeg)
        if signature and signature.is_due(record.frame_time):
            if luma is not None:
                record.luma_thumbnail = create_luma_thumbnail(luma)
            signature.append_thumbnail(record.frame_time, np.array(record.luma_thumbnail))
        record.change, record.magnitude = self._motion_log.append_sample(
            sample.start,
            sample.end,
            record.frame_time + time_shift,
            luma,
            (record.change, record.magnitude) if is_stored else None,
        )
