"""pytorchvideo's loader with a worker per core, as in its training tutorial."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from pytorchvideo.data import LabeledVideoDataset, make_clip_sampler
from torch import Tensor
from torch.utils.data import DataLoader, RandomSampler, SequentialSampler

from benchmarks.measurement import CORE_COUNT
from benchmarks.peers.clip_readers import compute_frame_indices

_WHOLE_CLIP_SECONDS = 3600


def create_clip_loader(
    labelled_paths: Sequence[tuple[Path, int]],
    frame_count: int,
    transform: Callable[[Tensor], Tensor],
    batch_size: int | None,
    shuffle: bool,
) -> DataLoader[dict[str, Any]]:
    """`transform` takes (frame_count, 3, H, W) in 0..1. Each `video` is (3, frame_count, H, W)."""
    clips = LabeledVideoDataset(
        [(str(path), {"label": label}) for path, label in labelled_paths],
        make_clip_sampler("random", _WHOLE_CLIP_SECONDS),
        RandomSampler if shuffle else SequentialSampler,
        partial(_transform_clip, frame_count, transform),
        decode_audio=False,
    )
    return DataLoader(clips, batch_size, num_workers=CORE_COUNT, multiprocessing_context="fork")


def _transform_clip(
    frame_count: int, transform: Callable[[Tensor], Tensor], clip: dict[str, Any]
) -> dict[str, Any]:
    # pytorchvideo.transforms fails to import with current torchvision.
    indices = torch.tensor(compute_frame_indices(clip["video"].shape[1], frame_count))
    video = transform(clip["video"][:, indices].transpose(0, 1) / 255).transpose(0, 1)
    return {"video": video, "label": clip["label"], "video_index": clip["video_index"]}
