"""A lesson's footage as full frames: the samples of a recording, or one still image."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from kinelens.analysis.recording.files import estimate_duration
from kinelens.analysis.recording.gaps import crop_overlay_bands, is_black
from kinelens.analysis.recording.model import (
    ENTIRE_RECORDING,
    Gap,
    Recording,
    ScoredSegment,
    SourceFile,
    TimeRange,
)
from kinelens.analysis.recording.sampling import FrameSampler, Sample
from kinelens.analysis.recording.scan import track_progress
from kinelens.errors import InputError
from kinelens.media.files import IMAGES, compute_fingerprint
from kinelens.media.frame import Frame, Pixels, restore_half_width
from kinelens.media.images import UnreadableImage, read_rgb

DEFAULT_STEP_SECONDS = 2.0
_MIN_SAMPLE_COUNT = 8
_MAX_IMAGE_SIZE = 1600
_FROZEN_SECONDS = 30.0


class Footage:
    """A single-use iterable of the samples outside gaps. Call `build_recording` afterwards.

    Frames are downscaled for speed unless `full_size` is set.
    """

    def __init__(
        self, files: Sequence[Path], step: float | None, time_range: TimeRange, full_size: bool
    ) -> None:
        if step is not None and not 0.1 <= step <= 600:
            raise InputError(f"The step is {step:g} s. It must be from 0.1 to 600 s.")
        image_paths = [path for path in files if IMAGES.includes(path)]
        if image_paths and len(files) > 1:
            raise InputError(f"{image_paths[0]} is an image. Give one image, or only videos.")
        if image_paths and time_range != ENTIRE_RECORDING:
            raise InputError(f"--start and --end need a video, but {files[0]} is an image.")
        self.is_still, self._paths = bool(image_paths), files
        self.seconds = estimate_footage_seconds(files, time_range)
        max_step = max((self.seconds or np.inf) / _MIN_SAMPLE_COUNT, 0.1)
        self.step_seconds = step = step or min(DEFAULT_STEP_SECONDS, max_step)
        tolerance = 1.0 if step >= DEFAULT_STEP_SECONDS else 0.0
        self._max_image_size = np.inf if full_size else _MAX_IMAGE_SIZE
        self._sampler = FrameSampler(files, step, self._convert_frame, None, tolerance, time_range)
        self._gaps: list[Gap] = []

    def __iter__(self) -> Iterator[Sample]:
        samples = (
            [self._read_still()] if self.is_still else track_progress(self._sampler, self.seconds)
        )
        for sample in _mark_gaps(samples):
            if not sample.gap:
                yield sample
            elif not self.is_still:
                self._gaps.append(Gap(sample.path, sample.start, sample.end, sample.gap))

    def build_recording(self, is_demo: bool, model_digest: str | None) -> Recording:
        files, path = self._sampler.files, self._paths[0]
        seconds = sum(file.seconds for file in files)
        if self.is_still:
            files = [SourceFile(path, 0.0, 0.0, fingerprint=compute_fingerprint(path))]
        elif not seconds:
            raise InputError(f"No frame can be decoded in {', '.join(map(str, self._paths))}.")
        gaps = self._sampler.merge_gaps(self._gaps)
        bounds = [0.0, *(time for gap in gaps for time in (gap.start, gap.end)), seconds]
        segments = [
            ScoredSegment(edges, np.zeros((1, 0), np.float32))
            for edges in np.reshape(bounds, (-1, 2))
            if edges[1] > edges[0] + 1e-6
        ]
        return Recording(files, segments, gaps, [], self.step_seconds, is_demo, model_digest)

    def _read_still(self) -> Sample:
        try:
            image = read_rgb(self._paths[0])
        except UnreadableImage as error:
            raise InputError(f"{self._paths[0]}: {error}") from None
        size = restore_half_width(*image.size)
        pixels = np.asarray(image.resize(self._limit_size(*size), Image.Resampling.BICUBIC))
        return Sample(self._paths[0], 0.0, 0.0, image=pixels, display_size=size)

    def _limit_size(self, width: int, height: int) -> tuple[int, int]:
        scale = min(self._max_image_size / max(width, height), 1)
        return max(round(width * scale), 2), max(round(height * scale), 2)

    def _convert_frame(self, frame: Frame, _: float) -> Pixels:
        return frame.to_rgb(*self._limit_size(*frame.display_size))


def estimate_footage_seconds(files: Sequence[Path], time_range: TimeRange) -> float | None:
    if IMAGES.includes(files[0]):
        return 0.0
    return estimate_duration(files, time_range, skip_clock_jumps=True)


def _mark_gaps(samples: Iterable[Sample]) -> Iterator[Sample]:
    """Mark black and frozen samples. Seated students move little, so a freeze must be long."""
    reference: Sample | None = None
    for sample in samples:
        if sample.image is not None and is_black(sample.image[::8, ::8]):
            sample.gap = "black"
        elif reference is None or not _is_unchanged(reference, sample):
            reference = sample
        elif sample.end - reference.end > _FROZEN_SECONDS:
            sample.gap = "frozen"
        yield sample


def _is_unchanged(previous_sample: Sample, current_sample: Sample) -> bool:
    previous_luma, current_luma = previous_sample.luma, current_sample.luma
    if previous_luma is None or current_luma is None or previous_luma.shape != current_luma.shape:
        return False
    difference = crop_overlay_bands(np.abs(previous_luma.astype(np.int16) - current_luma))
    return bool(difference.mean() < 1 and (difference > 16).mean() < 0.0003)
