"""One decoded frame, converted to RGB only on request."""

from dataclasses import dataclass

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray
from PIL import Image

from kinelens.media.region import Region

Pixels = NDArray[np.uint8]

# Recorders' "N" modes (720N, 1080N, 4M-N, 5M-N, 4K-N) store every second column, and do not
# declare the resulting sample aspect ratio.
_HALF_WIDTH_SIZES = frozenset(
    {(640, 720), (944, 1080), (960, 1080), (960, 1088)}
    | {(1280, 1440), (1344, 1520), (1280, 1944), (1296, 1944), (1920, 2160)}
)
_MIN_PLANAR_SCALING_PIXELS = 500_000
_PLANAR_8_BIT_FORMATS = frozenset({"yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p"})


def restore_half_width(width: int, height: int) -> tuple[int, int]:
    """Return the display size of a frame that is stored with square pixels at this size."""
    return (2 * width if (width, height) in _HALF_WIDTH_SIZES else width), height


class Scaler:
    """FFmpeg's converters for one video, cached by output size because creating one is slow."""

    def __init__(self) -> None:
        self._converters: dict[tuple[int, int, str | None], VideoReformatter] = {}

    def convert_to_rgb(self, av_frame: av.VideoFrame, width: int, height: int) -> Pixels:
        # FFmpeg's fast color conversion cannot scale. Scaling first is four times as fast, and
        # its coarser chroma does not matter in a large image.
        is_large = width * height >= _MIN_PLANAR_SCALING_PIXELS and width % 2 == height % 2 == 0
        if is_large and av_frame.format.name in _PLANAR_8_BIT_FORMATS:
            av_frame = self._reformat(av_frame, width, height, None)
        rgb = self._reformat(av_frame, width, height, "rgb24")
        return np.asarray(rgb.to_ndarray(), dtype=np.uint8)

    def _reformat(
        self, av_frame: av.VideoFrame, width: int, height: int, pixel_format: str | None
    ) -> av.VideoFrame:
        if (key := (width, height, pixel_format)) not in self._converters:
            self._converters[key] = VideoReformatter()
        return self._converters[key].reformat(av_frame, *key, interpolation="AREA", threads=1)


@dataclass(slots=True)
class Frame:
    """A decoded frame.

    Args:
        time: Seconds from the start of the file.
        follows_corruption: The frames directly before this one could not be decoded.
        skipped_count: The number of frames directly before this one that were not requested.
    """

    time: float
    follows_corruption: bool
    skipped_count: int
    av_frame: av.VideoFrame
    sample_aspect_ratio: float
    scaler: Scaler

    @property
    def declared_duration(self) -> float:
        """The frame's duration according to the container. Often wrong or zero."""
        return float((self.av_frame.duration or 0) * (self.av_frame.time_base or 0))

    @property
    def quarter_turns(self) -> int:
        return round(self.av_frame.rotation / 90) % 4

    @property
    def display_size(self) -> tuple[int, int]:
        """Width and height after applying the sample aspect ratio and the rotation."""
        width, height = round(self.av_frame.width * self.sample_aspect_ratio), self.av_frame.height
        if self.sample_aspect_ratio == 1:
            width, height = restore_half_width(width, height)
        return (height, width) if self.quarter_turns % 2 else (width, height)

    def to_rgb(self, width: int, height: int, region: Region | None = None) -> Pixels:
        """Return the upright frame, or its `region`, resized to (height, width, 3) RGB."""
        if region is None:
            return self._convert_upright(width, height)
        display_width, display_height = self.display_size
        left, top, right, bottom = region.to_fractions(display_width, display_height)
        # Downscale in the converter first, so that a small crop needs no full-size conversion.
        scaled_width = min(display_width, round(2 * width / (right - left)))
        scaled_height = min(display_height, round(2 * height / (bottom - top)))
        box = (
            left * scaled_width,
            top * scaled_height,
            right * scaled_width,
            bottom * scaled_height,
        )
        image = Image.fromarray(self._convert_upright(scaled_width, scaled_height))
        return np.asarray(image.resize((width, height), Image.Resampling.BILINEAR, box))

    def subsample_luma(self, region: Region | None = None, grid_size: int = 200) -> Pixels:
        """Return an upright grid of single luma values. Unlike resizing, this preserves noise."""
        av_frame = self.av_frame
        if av_frame.format.name not in _PLANAR_8_BIT_FORMATS:
            av_frame = av_frame.reformat(format="yuv420p")
        plane = av_frame.planes[0]
        rows = np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size)
        luma = np.rot90(rows[: av_frame.height, : av_frame.width], self.quarter_turns)
        fractions = region.to_fractions(*self.display_size) if region else (0, 0, 1, 1)
        left, top, right, bottom = np.multiply(fractions, luma.shape[::-1] * 2).astype(int)
        row_step = max((bottom - top) // grid_size, 1)
        column_step = max((right - left) // grid_size, 1)
        return luma[top : bottom + 1 : row_step, left : right + 1 : column_step].copy()

    def _convert_upright(self, width: int, height: int) -> Pixels:
        stored_size = (height, width) if self.quarter_turns % 2 else (width, height)
        rgb = self.scaler.convert_to_rgb(self.av_frame, *stored_size)
        return np.ascontiguousarray(np.rot90(rgb, self.quarter_turns))
