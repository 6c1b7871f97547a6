"""Tuning a temporal model's encoder on single labelled frames, before features are cached."""

import copy
import itertools
import math
from collections.abc import Sequence
from contextlib import closing

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from kinelens.analysis.recording.frame_records import FrameRecorder
from kinelens.console import create_progress_bar
from kinelens.data.transforms.clips import Augmentation, augment_clips
from kinelens.errors import InputError
from kinelens.formats.clips import Clip
from kinelens.inference.feature_cache import get_chunk_start
from kinelens.media.region import Region
from kinelens.networks.frame_encoder import FrameEncoder

_MAX_PIXEL_COUNT = 100_000_000
_BATCH_SIZE = 32
_DROPOUT = 0.5
_LABEL_SMOOTHING = 0.1


def read_labelled_images(
    frames: Sequence[Clip],
    class_names: Sequence[str],
    step: float,
    size: int,
    region: Region | None,
) -> tuple[Tensor, Tensor]:
    """Decode an even sample of `frames`, which are sorted by path and time.

    Returns uint8 images (N, 3, `size`, `size`) and their class indices.
    """
    images, labels = [], []
    sampled_frames = frames[:: math.ceil(len(frames) * size**2 / _MAX_PIXEL_COUNT)]
    for (path, start), chunk_frames in itertools.groupby(
        sampled_frames, lambda frame: (frame.path, get_chunk_start(frame.start))
    ):
        label_by_index = {round(frame.start / step): frame.label for frame in chunk_frames}
        last_index = max(label_by_index)
        with closing(FrameRecorder(step, size, region).record_video(path, start)) as records:
            for record in records:
                if (index := math.floor((record.start + 1e-3) / step)) > last_index:
                    break
                if record.image is not None and index in label_by_index:
                    images.append(record.image)
                    labels.append(class_names.index(label_by_index[index]))
    if not images:
        raise InputError(f"No frame can be decoded in {frames[0].path}.")
    return torch.from_numpy(np.stack(images)).movedim(-1, 1), torch.tensor(labels)


def tune_encoder(
    encoder: FrameEncoder,
    images: Tensor,
    labels: Tensor,
    augmentation: Augmentation,
    *,
    step_count: int,
    learning_rate: float,
) -> dict[str, Tensor]:
    """Train a copy of `encoder` to classify `images`, and return its state dict on the CPU."""
    encoder, device = copy.deepcopy(encoder).float(), encoder.backbone.mean.device
    encoder.backbone.requires_grad_(True).train()
    classifier = nn.Linear(encoder.appearance_width, int(labels.max()) + 1, device=device)
    nn.init.zeros_(classifier.weight)
    optimizer = torch.optim.AdamW([*encoder.parameters(), *classifier.parameters()], fused=True)
    scheduler = torch.optim.lr_scheduler.OneCycleLR(optimizer, learning_rate, step_count + 2)
    generator = torch.Generator().manual_seed(torch.initial_seed())
    with create_progress_bar("Tuning the encoder", step_count, "step") as progress_bar:
        for _ in range(step_count):
            indices = torch.randint(len(images), (_BATCH_SIZE,), generator=generator)
            clips = images[indices, :, None].to(device) / 255  # (B, 3, 1, H, W)
            batch = augment_clips(clips, images.shape[-1], augmentation, generator)[:, :, 0]
            logits = classifier(F.dropout(encoder.encode_appearance(batch), _DROPOUT))
            targets = labels[indices].to(device)
            F.cross_entropy(logits, targets, label_smoothing=_LABEL_SMOOTHING).backward()
            optimizer.step()
            optimizer.zero_grad()
            scheduler.step()
            progress_bar.update()
    return encoder.cpu().state_dict()
