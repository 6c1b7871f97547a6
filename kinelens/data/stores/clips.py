"""Loading video clips through the clip cache."""

import math
import statistics
from dataclasses import replace
from pathlib import Path

from kinelens.data.clip_cache import ClipCache, VideoMetadata
from kinelens.data.datasets.clips import CachedClip
from kinelens.data.stores.base import SampleStore
from kinelens.data.views import Views
from kinelens.data.windows import generate_idle_clips, get_center_window, split_clip
from kinelens.errors import InputError
from kinelens.formats.clips import Clip
from kinelens.formats.times import describe_out_of_range_time
from kinelens.media.clips import ClipRequest
from kinelens.media.region import Region


class ClipStore(SampleStore):
    """Decodes clips into the cache in `cache_dir`.

    Args:
        evaluation_shape: The (frames, size) of a validation, test or prediction sample.
        training_shape: The (frames, size) to cache per training window, before augmentation.
        window_seconds: The length of an input window; None for whole clips.
        test_views: The views of a test or prediction sample.
        region: The part of the frame to decode.
        infer_frame_size: Take a pixel region's missing `frame_size` from the videos.
    """

    def __init__(
        self,
        cache_dir: Path,
        *,
        evaluation_shape: tuple[int, int] = (1, 1),
        training_shape: tuple[float, int] = (1, 1),
        window_seconds: float | None = None,
        test_views: Views = Views(),  # noqa: B008
        region: Region | None,
        infer_frame_size: bool,
    ) -> None:
        super().__init__()
        self.cache, self.region = ClipCache(cache_dir), region
        self._evaluation_shape, self._training_shape = evaluation_shape, training_shape
        self._window_seconds, self._infer_frame_size = window_seconds, infer_frame_size
        self._test_views = test_views
        self._durations: dict[Path, float] = {}

    def inspect(self, clips: list[Clip]) -> tuple[list[Clip], list[str]]:
        """Every returned clip has an explicit end, within its video."""
        results = self.cache.inspect(clip.path for clip in clips)
        for path, metadata in results.items():
            if isinstance(metadata, VideoMetadata):
                self.fingerprints[path] = metadata.stream_fingerprint
                self.fingerprint_aliases[metadata.file_fingerprint] = metadata.stream_fingerprint
                self._durations[path] = metadata.seconds
        readable_clips, errors = [], []
        for clip in clips:
            result = results[clip.path]
            if cause := result if isinstance(result, str) else _find_bounds_error(clip, result):
                errors.append(f"{clip}: {cause}")
            else:
                readable_clips.append(
                    replace(clip, end=min(clip.span[1], self._durations[clip.path]))
                )
        return readable_clips, errors

    def add_idle_clips(self, clips: list[Clip], idle_label: str) -> list[Clip]:
        window_seconds = self._window_seconds or self.compute_input_seconds(clips)
        return clips + generate_idle_clips(clips, self._durations, idle_label, window_seconds)

    def load(self, clips: list[Clip]) -> tuple[list[Clip], list[str]]:
        self._resolve_region_frame_size(clips)
        requests = [
            (clip, request)
            for clip in clips
            for sample in self.get_samples(clip)
            for request in self._create_requests(sample)
        ]
        if not (failures := self.cache.fill([(clip.path, request) for clip, request in requests])):
            return clips, []
        entries = ((clip, self.cache.get_entry_path(clip.path, r)) for clip, r in requests)
        causes = {clip: failures[entry] for clip, entry in entries if entry in failures}
        errors = [f"{clip}: {cause}" for clip, cause in causes.items()]
        return [clip for clip in clips if clip not in causes], errors

    def get_samples(self, clip: Clip) -> list[Clip]:
        if self._window_seconds is None or self.get_views(clip.split).clip_count > 1:
            return [clip]
        if clip.split == "train":
            return split_clip(clip, 4 * self._window_seconds)
        return [get_center_window(clip, self._window_seconds)]

    def get_views(self, split: str) -> Views:
        return self._test_views if split in {"test", "predict"} else Views()

    def list_cached_clips(self, sample: Clip, class_index: int) -> list[CachedClip]:
        """Return the sample's cache entries: one for each window of its views."""
        return [
            CachedClip(
                self.cache.get_entry_path(sample.path, request),
                request.frames,
                request.size,
                class_index,
                self._get_window_fraction(sample),
            )
            for request in self._create_requests(sample)
        ]

    def compute_input_seconds(self, clips: list[Clip]) -> float:
        """Return the median duration that one network input spans."""
        median = statistics.median(clip.span[1] - clip.start for clip in clips)
        return min(median, self._window_seconds or math.inf)

    def _resolve_region_frame_size(self, clips: list[Clip]) -> None:
        region = self.region
        if region and region.is_in_pixels and self._infer_frame_size and not region.frame_size:
            self.region = replace(region, frame_size=self._get_common_frame_size(clips))

    def _get_window_fraction(self, sample: Clip) -> float:
        return min((self._window_seconds or math.inf) / (sample.span[1] - sample.start), 1.0)

    def _create_requests(self, sample: Clip) -> list[ClipRequest]:
        if sample.split == "train":
            window_frames, size = self._training_shape
            frames = math.ceil(window_frames / self._get_window_fraction(sample))
            return [ClipRequest(*sample.span, frames, size, self.region)]
        views, (frames, size) = self.get_views(sample.split), self._evaluation_shape
        return [
            ClipRequest(*window.span, frames, views.get_frame_size(size), self.region)
            for window in views.list_windows(sample, frames, self._window_seconds)
        ]

    def _get_common_frame_size(self, clips: list[Clip]) -> tuple[int, int] | None:
        paths = dict.fromkeys(clip.path for clip in clips)
        examples = {size: path for path in paths if (size := self.cache.get_frame_size(path))}
        if len(examples) > 1:
            sizes = ", ".join(f"{w}×{h} ({path.name})" for (w, h), path in examples.items())
            raise InputError(
                f"The region {self.region} is in pixels, but the videos have different frame "
                f"sizes: {sizes}. Give it in fractions of the frame, as in 0.25,0.1,0.5,0.8."
            )
        return next(iter(examples), None)


def _find_bounds_error(clip: Clip, video: VideoMetadata) -> str | None:
    if clip.end is None and video.declared_seconds:
        return f"truncated after {video.seconds:.1f} s of {video.declared_seconds:.1f} s"
    if clip.start >= video.seconds and not describe_out_of_range_time(clip.start, video.seconds):
        return f"it starts at the end of the video ({video.seconds:.1f} s)"
    return describe_out_of_range_time(clip.end or clip.start, video.seconds)
