"""Frame features in the disk cache, in one-minute chunks keyed by file content and encoder.

A chunk also holds all that an analysis measures in pixels, so replaying it decodes nothing.
"""

import copy
import hashlib
import itertools
import zlib
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional as F

from kinelens.analysis.recording.frame_records import SLICE_DTYPE, FrameRecord, FrameRecorder
from kinelens.analysis.recording.prefetch import prefetch_items
from kinelens.analysis.recording.signatures import Signature, read_excerpt
from kinelens.data.cache import ArrayCache
from kinelens.data.clip_cache import ClipCache
from kinelens.data.transforms.clips import Augmentation, augment_clips
from kinelens.media.frame import Pixels
from kinelens.media.region import Region
from kinelens.media.video import UnreadableVideo
from kinelens.networks.frame_encoder import FrameEncoder
from kinelens.networks.fusion import fuse_batch_norm

CHUNK_SECONDS = 60.0
_FORMAT_VERSION = 1  # Increment it when sampling or encoding changes.
_AUGMENTATION_SECONDS = 240.0  # One draw covers this much footage, so few sequences span two.
_PIXELS_PER_CPU_BATCH, _PIXELS_PER_GPU_BATCH = 200_000, 4_000_000


def get_chunk_start(file_time: float) -> float:
    return (file_time + 1e-3) // CHUNK_SECONDS * CHUNK_SECONDS


@dataclass
class FeatureChunk:
    """Consecutive time slices of one file.

    Args:
        slices: One `SLICE_DTYPE` row per slice.
        features: (slices, width). The rows of gaps are meaningless.
        jpegs: The slices' thumbnails, concatenated.
        first_luma: The first frame's subsampled luma, for comparison across chunks and files.
        frame_seconds: The file's nominal frame interval.
        is_final: The file ends with this chunk.
    """

    slices: np.ndarray
    features: NDArray[np.float16]
    jpegs: NDArray[np.uint8]
    first_luma: Pixels
    last_luma: Pixels
    frame_seconds: float
    is_final: bool


class ChunkCache(ABC):
    """Encodes `size` × `size` frames of `region`, sampled every `step` seconds.

    `digest` identifies the encoder and those three values.
    """

    def __init__(
        self, cache_dir: Path, digest: str, step: float, size: int, region: Region | None
    ) -> None:
        self.step, self.region, self._size = step, region, size
        self._cache, self._videos = ArrayCache(cache_dir), ClipCache(cache_dir)
        self._encoder_key = f"features {_FORMAT_VERSION} {digest}"
        self._content_digests: dict[Path, str] = {}

    @abstractmethod
    def _encode(self, images: Pixels, slices: np.ndarray) -> NDArray[np.float16]:
        """Return one row per slice. `images` begin one frame before the first slice."""

    def read_chunks(self, path: Path, start: float) -> Generator[FeatureChunk]:
        """Yield chunks from the one that contains file time `start`, decoding the missing ones."""
        start = start // CHUNK_SECONDS * CHUNK_SECONDS
        while chunk := self._load_chunk(path, start):
            yield chunk
            if chunk.is_final:
                return
            start = float(chunk.slices["end"][-1])
        with closing(self._decode_chunks(path, start)) as decoded_chunks:
            for chunk, _ in decoded_chunks:
                yield chunk

    def write_chunk(self, path: Path, start: float, chunk: FeatureChunk) -> None:
        self._cache.save_arrays(self._get_key(path, start), vars(chunk))

    def read_excerpt(self, path: Path, start: float) -> Signature:
        key = self._get_key(path, start, "excerpt")
        if not (entry := self._cache.load_arrays(key)):
            excerpt = read_excerpt(path, start, self.region)
            entry = self._cache.save_arrays(
                key, {"times": excerpt.times, "thumbnails": excerpt.thumbnails}
            )
        return Signature(times=entry["times"].tolist(), thumbnails=list(entry["thumbnails"]))

    def _decode_chunks(
        self, path: Path, start: float, cached_chunk: FeatureChunk | None = None
    ) -> Generator[tuple[FeatureChunk, Pixels]]:
        """Yield each chunk with its images (slices + 1, H, W, 3), which begin one frame earlier."""
        recorder = FrameRecorder(self.step, self._size, self.region)
        records = recorder.record_video(path, max(start - self.step, 0))
        pending: list[FrameRecord] = []
        previous_image = None
        for record in itertools.chain(prefetch_items(records, lambda _: 1 / 128), [None]):
            if record and start and record.end <= start + 1e-3 and record.start < start - 1e-3:
                previous_image = record.image
                continue
            chunk_end = get_chunk_start(start) + CHUNK_SECONDS
            if record is None or (record.start >= chunk_end - 1e-3 and record.end > record.start):
                images = self._stack_images([previous_image, *(r.image for r in pending)])
                yield (
                    cached_chunk
                    or self._create_chunk(path, start, pending, images, recorder, record),
                    images,
                )
                if record is None:
                    return
                start, previous_image, pending = pending[-1].end, pending[-1].image, []
            pending.append(record._replace(start=max(record.start, start)))

    def _create_chunk(
        self,
        path: Path,
        start: float,
        records: Sequence[FrameRecord],
        images: Pixels,
        recorder: FrameRecorder,
        next_record: FrameRecord | None,
    ) -> FeatureChunk:
        slices = np.array([record.to_row() for record in records], SLICE_DTYPE)
        lumas = [r.luma for r in records if r.luma is not None] or [np.zeros(0, np.uint8)]
        chunk = FeatureChunk(
            slices,
            self._encode(images, slices),
            np.frombuffer(b"".join(record.jpeg for record in records), np.uint8),
            lumas[0],
            lumas[-1],
            recorder.frame_seconds,
            is_final=next_record is None,
        )
        self.write_chunk(path, start, chunk)
        return chunk

    def _stack_images(self, images: Iterable[Pixels | None]) -> Pixels:
        """A gap takes the next frame's image, so that no motion is measured across it."""
        image, filled = np.zeros((self._size, self._size, 3), np.uint8), []
        for candidate in reversed(list(images)):
            filled.append(image := image if candidate is None else candidate)
        return np.stack(filled[::-1])

    def _get_key(self, path: Path, start: float, *variant: object) -> str:
        if path not in self._content_digests:
            if isinstance(metadata := self._videos.inspect([path])[path], str):
                raise UnreadableVideo(path, metadata)
            self._content_digests[path] = metadata.content_digest
        return f"{self._encoder_key} {self._content_digests[path]} {start:.3f} {variant}"

    def _load_chunk(self, path: Path, start: float) -> FeatureChunk | None:
        entry = self._cache.load_arrays(self._get_key(path, start))
        return FeatureChunk(**{name: array[()] for name, array in entry.items()}) if entry else None


class FeatureCache(ChunkCache):
    """The features of a temporal model's `encoder`."""

    def __init__(
        self, cache_dir: Path, encoder: FrameEncoder, step: float, size: int, region: Region | None
    ) -> None:
        digest = hashlib.sha256(f"{encoder.extra_repr()} {step} {size} {region!r}".encode())
        for tensor in encoder.state_dict().values():
            digest.update(tensor.cpu().double().numpy().tobytes())
        super().__init__(cache_dir, digest.hexdigest(), step, size, region)
        self._encoder = copy.deepcopy(encoder).float()
        fuse_batch_norm(self._encoder)

    def read_views(
        self, path: Path, start: float, augmentation: Augmentation, view_count: int
    ) -> tuple[FeatureChunk, NDArray[np.float16]]:
        """Return the chunk at `start`, and its features (`view_count`, slices, width).

        View 0 is the plain footage, and the others are augmented copies.
        """
        keys = [self._get_key(path, start, augmentation, i) for i in range(1, view_count)]
        with self._cache.get_lock(self._get_key(path, start)):
            chunk, entries = (
                self._load_chunk(path, start),
                [self._cache.load_arrays(key) for key in keys],
            )
            if chunk is None or not all(entries):
                with closing(self._decode_chunks(path, start, chunk)) as decoded_chunks:
                    chunk, images = next(decoded_chunks)
                for index, key in enumerate(keys):
                    if not entries[index]:
                        draw = f"{self._content_digests[path]} {start // _AUGMENTATION_SECONDS}"
                        seed = zlib.crc32(f"{draw} {index}".encode())
                        features = self._encode(images, chunk.slices, augmentation, seed)
                        entries[index] = self._cache.save_arrays(key, {"features": features})
        return chunk, np.stack([chunk.features, *(entry["features"] for entry in entries)])

    @torch.no_grad()
    def _encode(
        self,
        images: Pixels,
        slices: np.ndarray,
        augmentation: Augmentation | None = None,
        seed: int = 0,
    ) -> NDArray[np.float16]:
        encoder, device = self._encoder, self._encoder.backbone.mean.device
        frames = torch.from_numpy(images).movedim(-1, 1) / 255  # (N + 1, 3, H, W)
        if augmentation:
            # With this margin, the crops zoom out as often as they zoom in.
            margin = round(self._size * (augmentation.min_area**-0.25 - 1) / 2)
            clip = F.pad(frames.transpose(0, 1), (margin,) * 4, mode="replicate")[None]
            generator = torch.Generator().manual_seed(seed)
            frames = augment_clips(clip, self._size, augmentation, generator)[0].transpose(0, 1)
        pixel_count = _PIXELS_PER_CPU_BATCH if device.type == "cpu" else _PIXELS_PER_GPU_BATCH
        batch_size = max(pixel_count // self._size**2, 1)
        features = np.zeros((len(slices), encoder.appearance_width + encoder.motion_width), "f2")
        for index in range(0, len(slices), batch_size):
            batch = frames[index : index + batch_size + 1].to(device)
            features[index : index + batch_size] = encoder(batch[1:], batch[:-1]).cpu().numpy()
        return features
