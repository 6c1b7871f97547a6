"""Batches of frame features: random sequences for training, whole ones for evaluation."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.utils.data import Dataset

from kinelens.data.datasets.sampler import BatchPlan


@dataclass
class FrameTable:
    """The frames of one split, as consecutive sequences. -1 stands for none.

    Args:
        features: (views, frames, width). View 0 is not augmented.
        labels: Each frame's class index.
        ids: Its index in the split's items. A frame without one is only context.
        folds: The ensemble member that must not train on it.
        edges: The index of each sequence's first frame, then the number of frames.
    """

    features: Tensor
    labels: Tensor
    ids: Tensor
    folds: Tensor
    edges: Tensor


class SequenceBatch(NamedTuple):
    """Rows of a `FrameTable`: (members, B, T, ...) for training, and (T, ...) for evaluation."""

    features: Tensor
    labels: Tensor
    ids: Tensor
    folds: Tensor


class WholeSequences(Dataset[SequenceBatch]):
    def __init__(self, table: FrameTable) -> None:
        self._table = table

    def __len__(self) -> int:
        return len(self._table.edges) - 1

    def __getitem__(self, plan: BatchPlan) -> SequenceBatch:
        table, (index,) = self._table, plan.ids
        rows = slice(*table.edges[index : index + 2].tolist())
        return SequenceBatch(
            table.features[0, rows], table.labels[rows], table.ids[rows], table.folds[rows]
        )


class RandomSequences(Dataset[SequenceBatch]):
    """Draws each member's sequences around its labelled frames, in a random view and speed."""

    def __init__(self, table: FrameTable, member_count: int, max_speed: float) -> None:
        self._table, self._max_speed = table, max_speed
        is_labelled = table.labels >= 0
        self._centers = [
            (is_labelled & (table.folds != index)).nonzero()[:, 0] for index in range(member_count)
        ]

    def __getitem__(self, plan: BatchPlan) -> SequenceBatch:
        table, (batch_size, length, _) = self._table, plan.shape
        generator = torch.Generator().manual_seed(plan.seed)
        centers = torch.stack(
            [c[torch.randint(len(c), (batch_size, 1), generator=generator)] for c in self._centers]
        )  # (members, B, 1)
        view_draw, speed_draw, offset_draw = torch.rand(3, *centers.shape, generator=generator)
        speeds = ((2 * speed_draw - 1) * math.log(self._max_speed)).exp()
        sequence_indices = torch.searchsorted(table.edges, centers, right=True)
        first, stop = table.edges[sequence_indices - 1], table.edges[sequence_indices]
        # At most a tenth of a sequence lies outside its recording, if the recording is long enough.
        span = length * speeds
        start = torch.minimum(centers - first - offset_draw * span, stop - first - 0.9 * span)
        offsets = start.maximum(-0.1 * span) + torch.arange(length) * speeds
        unclamped_rows = first + offsets.floor().long()
        rows = unclamped_rows.clamp(first, stop - 1)
        is_held_out = table.folds[rows] == torch.arange(len(centers)).view(-1, 1, 1)
        labels = table.labels[rows].masked_fill(is_held_out | (rows != unclamped_rows), -1)
        view_count, frame_count, _ = table.features.shape
        flat_rows = (view_draw * view_count).long() * frame_count + rows
        features = table.features.flatten(0, 1).index_select(0, flat_rows.flatten())
        return SequenceBatch(
            features.unflatten(0, rows.shape), labels, table.ids[rows], table.folds[rows]
        )
