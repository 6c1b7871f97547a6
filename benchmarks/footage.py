"""Test video: H.264 at 1080p, 25 frames per second and 4 Mbit/s, with motion and sensor noise."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import av
import numpy as np
from PIL import Image

from kinelens.data.cache import get_default_cache_dir
from kinelens.data.synthetic.footage import generate_once
from kinelens.media.frame import Pixels
from kinelens.media.video import Video
from kinelens.media.writing import write_video

WIDTH, HEIGHT, FRAME_RATE = 1920, 1080, 25
_SCENE_FRAME_COUNT = 10 * FRAME_RATE
_BIT_RATE_OPTIONS = {"crf": "-1", "b": "4M", "maxrate": "4M", "bufsize": "4M"}


def get_cached_directory(name: str, write: Callable[[Path], None]) -> Path:
    """Return a directory of inputs, which `write` fills on first use."""
    return generate_once(get_default_cache_dir() / "benchmarks-2" / name, write)


def encode_scene(
    name: str, generate_frames: Callable[[], Iterable[Pixels]], keyframe_interval: int
) -> Path:
    """Return a 10 s video of the scene, encoding it on first use."""

    def write_scene(directory: Path) -> None:
        options = _BIT_RATE_OPTIONS | {"g": str(keyframe_interval), "sc_threshold": "0"}
        write_video(directory / "scene.mp4", _add_noise(generate_frames()), FRAME_RATE, **options)

    return get_cached_directory(f"{name}-{keyframe_interval}", write_scene) / "scene.mp4"


def loop_video(source: Path, target: Path, seconds: float) -> Path:
    """Write `source` repeatedly to `target` for about `seconds`, without re-encoding."""
    with Video(source) as video:
        source_seconds = video.measure_duration()
    with av.open(target, "w") as output:
        for index in range(max(round(seconds / source_seconds), 1)):
            with av.open(source) as container:
                stream = container.streams.video[0]
                if index == 0:
                    output_stream = output.add_stream_from_template(stream)
                offset = round(index * source_seconds / stream.time_base)
                _mux_packets(container.demux(stream), output_stream, offset)
    return target


def split_at_keyframes(source: Path, directory: Path) -> list[Path]:
    """Write one file per group of pictures (GOP), without re-encoding."""
    with av.open(source) as container:
        stream, gops = container.streams.video[0], []
        for packet in container.demux(stream):
            gops += [[]] if packet.is_keyframe else []
            gops[-1] += [packet] if packet.size else []
        paths = [directory / f"{index}.mp4" for index in range(len(gops))]
        for path, packets in zip(paths, gops, strict=True):
            with av.open(path, "w") as output:
                _mux_packets(packets, output.add_stream_from_template(stream), -packets[0].pts)
    return paths


def generate_workshop_frames() -> Iterator[Pixels]:
    """Yield a static textured background with six sprites that move in ellipses."""
    rng = np.random.default_rng(0)
    background = _generate_texture(rng, WIDTH, HEIGHT)
    sprites = [_generate_texture(rng, 240, 400) for _ in range(6)]
    centers = rng.uniform((300, 200), (1380, 480), (len(sprites), 2))
    for frame_index in range(_SCENE_FRAME_COUNT):
        frame = background.copy()
        for index, (sprite, center) in enumerate(zip(sprites, centers, strict=True)):
            angle = index + 2 * np.pi * (1 + index % 3) * frame_index / _SCENE_FRAME_COUNT
            left, top = (center + np.array([290 * np.cos(angle), 190 * np.sin(angle)])).astype(int)
            frame[top : top + 400, left : left + 240] = sprite
        yield frame


def generate_classroom_frames(image_directory: Path) -> Iterator[Pixels]:
    """Yield five images from one camera position, with a sinusoidal warp and cross-fades."""
    paths = sorted(image_directory.glob("*.jpg"))
    thumbnails = np.stack([Image.open(path).convert("L").resize((160, 90)) for path in paths])
    deviations = np.median(np.abs(thumbnails - np.median(thumbnails, axis=0)), axis=(1, 2))
    images = [
        Image.open(paths[index]).convert("RGB").resize((WIDTH, HEIGHT))
        for index in deviations.argsort(kind="stable")[:5]
    ]
    columns, frames_per_image = np.arange(WIDTH), _SCENE_FRAME_COUNT // len(images)
    for frame_index in range(_SCENE_FRAME_COUNT):
        index, frame_offset = divmod(frame_index, frames_per_image)
        alpha = max((frame_offset + 1 - frames_per_image) / 8 + 1, 0)
        frame = np.asarray(Image.blend(images[index], images[(index + 1) % len(images)], alpha))
        shifts = 4 * np.sin(columns / 50 + 2 * np.pi * frame_index / (2.5 * FRAME_RATE))
        yield frame.take((columns + shifts.round()).astype(int), axis=1, mode="clip")


def _mux_packets(packets: Iterable[av.Packet], stream: av.VideoStream, pts_offset: int) -> None:
    for packet in packets:
        if packet.size:
            packet.pts, packet.dts = packet.pts + pts_offset, packet.dts + pts_offset
            packet.stream = stream
            stream.container.mux(packet)


def _generate_texture(rng: np.random.Generator, width: int, height: int) -> Pixels:
    """Sum noise at three scales, to approximate the detail of natural images."""
    texture = np.full((height, width, 3), 30, np.uint8)
    for scale, amplitude in ((120, 130), (20, 45), (4, 20)):
        noise = rng.integers(0, amplitude, (height // scale, width // scale, 3), np.uint8)
        texture += np.asarray(Image.fromarray(noise).resize((width, height)))
    return texture


def _add_noise(frames: Iterable[Pixels]) -> Iterator[Pixels]:
    rng = np.random.default_rng(1)
    fields = [rng.normal(0, 3, (2 * HEIGHT, WIDTH, 1)).round().astype(np.int16) for _ in range(3)]
    for frame, noise in zip(frames, itertools.cycle(fields)):
        top = rng.integers(HEIGHT)
        yield (frame + noise[top : top + HEIGHT]).clip(0, 255).astype(np.uint8)
