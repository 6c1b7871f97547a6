"""Any video as a browser can show it: short H.264 chunks, and JPEG images."""

import io
import math
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from PIL import Image

from kinelens.media.frame import Frame, Pixels
from kinelens.media.seeking import FrameReader, SeekableVideo
from kinelens.media.video import UnreadableVideo

CHUNK_SECONDS = 2
CHUNK_MIME_TYPE = 'video/mp4; codecs="avc1.42C01F"'
_MAX_CHUNK_SIZE, _MAX_CHUNK_RATE = 960, 30
_MUXER_OPTIONS = {"movflags": "frag_keyframe+empty_moov+default_base_moof"}
_ENCODER_OPTIONS = {"preset": "ultrafast", "crf": "25", "x264-params": "colormatrix=smpte170m"}


class VideoProperties(NamedTuple):
    """`width` and `height` are those of the displayed frame.

    Args:
        duration: Only an estimate, or None, if the file `needs_scan`.
        needs_scan: The container has no index, so seeking needs `scan_key_frames`.
        is_browser_playable: A browser shows the file itself at the same size and times.
    """

    duration: float | None
    width: int
    height: int
    frame_rate: float
    needs_scan: bool
    is_browser_playable: bool


def probe_video(path: Path) -> VideoProperties:
    """Raises `UnreadableVideo` if no frame can be decoded."""
    with SeekableVideo(path, threads=1) as video:
        frame = next(video.read_frames(keep_corrupt=True), None)
        if frame is None:
            raise UnreadableVideo(path, "no frame of it can be decoded")
        is_stretched = frame.sample_aspect_ratio == 1 and math.prod(frame.display_size) != (
            frame.av_frame.width * frame.av_frame.height
        )
        return VideoProperties(
            video.measure_indexed_duration() if video.can_seek else video.estimated_duration,
            *frame.display_size,
            frame_rate=1 / video.frame_seconds,
            needs_scan=not video.can_seek,
            is_browser_playable=video.is_browser_playable and not is_stretched,
        )


def encode_chunk(reader: FrameReader, properties: VideoProperties, chunk_index: int) -> bytes:
    """Return `CHUNK_SECONDS` as a fragmented MP4 whose timestamps start at 0. Gaps are black."""
    rate = max(round(properties.frame_rate / math.ceil(properties.frame_rate / _MAX_CHUNK_RATE)), 1)
    scale = min(_MAX_CHUNK_SIZE / max(properties.width, properties.height), 1)
    width, height = (
        max(round(n * scale / 2), 1) * 2 for n in (properties.width, properties.height)
    )
    with av.open(buffer := io.BytesIO(), "w", "mp4", container_options=_MUXER_OPTIONS) as container:
        stream = container.add_stream("libx264", rate, _ENCODER_OPTIONS)
        assert isinstance(stream, av.VideoStream)
        stream.cctx.width, stream.cctx.height = width, height
        for frame_index in range(CHUNK_SECONDS * rate):
            frame = reader.read_frame(chunk_index * CHUNK_SECONDS + (frame_index + 0.49) / rate)
            av_frame = av.VideoFrame.from_ndarray(_convert_frame(frame, width, height), "rgb24")
            av_frame.pts, av_frame.duration, av_frame.time_base = frame_index, 1, Fraction(1, rate)
            container.mux(stream.encode(av_frame))
        container.mux(stream.encode())
    return buffer.getvalue()


def encode_image(frame: Frame | None, properties: VideoProperties, width: int) -> bytes:
    """Return a JPEG image. It is black in a gap."""
    height = max(round(width * properties.height / properties.width), 1)
    image = Image.fromarray(_convert_frame(frame, width, height))
    image.save(buffer := io.BytesIO(), "JPEG", quality=85)
    return buffer.getvalue()


def _convert_frame(frame: Frame | None, width: int, height: int) -> Pixels:
    return frame.to_rgb(width, height) if frame else np.zeros((height, width, 3), np.uint8)
