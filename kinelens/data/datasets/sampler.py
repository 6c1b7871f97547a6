"""Samplers that yield the item indices, clip length and frame size of each batch."""

import itertools
import math
import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from torch.utils.data import DistributedSampler, SequentialSampler


class BatchShape(NamedTuple):
    batch_size: int
    frames: int
    size: int


class BatchPlan(NamedTuple):
    ids: list[int]
    shape: BatchShape
    seed: int


class MultigridBatchSampler(DistributedSampler[BatchPlan]):
    """Yields whole batches, sharded across processes.

    Every process takes the same number of steps, at the same shape in each step. Evaluation
    batches hold the same items for any `world_size`. Subclassing DistributedSampler keeps
    Lightning from replacing the sampler, and makes it call `set_epoch`.
    """

    def __init__(
        self,
        item_count: int,
        shapes: Sequence[BatchShape],
        shuffle: bool,
        seed: int = 0,
        min_per_epoch: int = 0,
        rank: int = 0,
        world_size: int = 1,
    ) -> None:
        self._indices = range(item_count)
        super().__init__(self._indices, world_size, rank, shuffle, seed)  # type: ignore[arg-type]
        self._step_shapes: list[BatchShape] = []
        remaining_count = max(item_count, min_per_epoch)
        for shape in itertools.cycle(shapes):
            if remaining_count <= 0:
                break
            self._step_shapes.append(shape)
            remaining_count -= shape.batch_size * world_size

    def __len__(self) -> int:
        return len(self._step_shapes)

    def __iter__(self) -> Iterator[BatchPlan]:
        return self._iterate_shuffled() if self.shuffle else self._iterate_in_order()

    def _iterate_in_order(self) -> Iterator[BatchPlan]:
        for step, shape in enumerate(self._step_shapes):
            batch_count = math.ceil(len(self._indices) / shape.batch_size)
            # The last step is padded with repeated batches, which are later dropped by id.
            start = (step * self.num_replicas + self.rank) % batch_count * shape.batch_size
            yield BatchPlan(list(self._indices[start : start + shape.batch_size]), shape, 0)

    def _iterate_shuffled(self) -> Iterator[BatchPlan]:
        rng = random.Random(f"{self.seed}/{self.epoch}")
        permutations = (rng.sample(self._indices, len(self._indices)) for _ in itertools.count())
        ids = itertools.chain.from_iterable(permutations)
        for shape in rng.sample(self._step_shapes, len(self._step_shapes)):
            for rank in range(self.num_replicas):
                batch_ids = list(itertools.islice(ids, shape.batch_size))
                plan = BatchPlan(batch_ids, shape, rng.getrandbits(62))
                if rank == self.rank:
                    yield plan


class FixedBatchSampler(MultigridBatchSampler, SequentialSampler):  # type: ignore[misc]
    """Yields the same batches in every epoch.

    Under `overfit_batches`, Lightning replaces any sampler that is not a SequentialSampler.
    """

    def set_epoch(self, epoch: int) -> None:
        pass
