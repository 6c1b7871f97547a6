"""Assembling the cached features of labelled recordings into a `FrameTable`."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from kinelens.console import create_progress_bar
from kinelens.data.datasets.sequences import FrameTable
from kinelens.data.transforms.clips import Augmentation
from kinelens.errors import InputError
from kinelens.formats.clips import Clip
from kinelens.inference.feature_cache import FeatureCache, get_chunk_start

logger = logging.getLogger(__name__)


def load_frame_table(
    cache: FeatureCache,
    frames: Sequence[Clip],
    *,
    class_names: Sequence[str],
    folds: np.ndarray,
    excluded_clips: Sequence[Clip] = (),
    augmentation: Augmentation,
    view_count: int = 1,
    rank: int = 0,
    world_size: int = 1,
) -> FrameTable:
    """Load every chunk that contains one of `frames`, which are sorted by path and time.

    Sequences end at gaps, and at `excluded_clips`. Each process encodes its share of the missing
    chunks first, and then reads the others.
    """
    item_ids = {(f.path, round(f.start / cache.step)): index for index, f in enumerate(frames)}
    chunk_keys = list(dict.fromkeys((f.path, get_chunk_start(f.start)) for f in frames))
    parts: dict[tuple[Path, float], tuple[np.ndarray, np.ndarray]] = {}
    with create_progress_bar("Encoding frames", len(chunk_keys), "chunk") as progress_bar:
        for path, start in dict.fromkeys(chunk_keys[rank::world_size] + chunk_keys):
            chunk, features = cache.read_views(path, start, augmentation, view_count)
            indices = np.floor((chunk.slices["start"] + 1e-3) / cache.step).astype(np.int64)
            is_usable, centers = chunk.slices["gap_cause"] == b"", (indices + 0.5) * cache.step
            for clip in excluded_clips:
                if clip.path == path:
                    is_usable &= (centers < clip.start - 1e-6) | (centers >= clip.span[1] - 1e-6)
            parts[path, start] = indices[is_usable], features[:, is_usable]
            progress_bar.update()
    frame_keys = [(key[0], index) for key in chunk_keys for index in parts[key][0].tolist()]
    ids = np.array([item_ids.get(key, -1) for key in frame_keys], np.int64)
    missing_ids = np.setdiff1d(np.arange(len(frames)), ids)
    if len(missing_ids) == len(frames):
        raise InputError(f"No frame can be decoded in {frames[0].path}.")
    if len(missing_ids):
        example = frames[int(missing_ids[0])]
        logger.warning(
            f"Skipping {len(missing_ids) * cache.step:.1f} s without decodable frames, "
            f"such as {example.start:.1f} s in {example.path}."
        )
    class_indices = {name: index for index, name in enumerate(class_names)}
    labels = np.array([class_indices.get(frame.label, -1) for frame in frames])
    starts = [
        row
        for row, (path, index) in enumerate(frame_keys)
        if row == 0 or frame_keys[row - 1] != (path, index - 1)
    ]
    return FrameTable(
        torch.from_numpy(np.concatenate([parts.pop(key)[1] for key in chunk_keys], axis=1)),
        torch.from_numpy(np.where(ids < 0, -1, labels[ids])),
        torch.from_numpy(ids),
        torch.from_numpy(np.where(ids < 0, -1, folds[ids])),
        torch.tensor([*starts, len(ids)]),
    )
