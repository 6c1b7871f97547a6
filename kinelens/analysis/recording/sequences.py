"""Scoring consecutive samples with a temporal model, in overlapping blocks of features."""

import itertools
from array import array
from collections.abc import Iterable

import numpy as np

from kinelens.analysis.recording.model import ScoredSegment
from kinelens.analysis.recording.predictor import SequencePredictor
from kinelens.analysis.recording.sampling import Sample
from kinelens.errors import InputError

_BLOCK_SIZE = 2048


def score_sequence(samples: Iterable[Sample], predictor: SequencePredictor) -> ScoredSegment:
    """The result equals that of one pass over all samples, but memory does not grow with them."""
    context_size, edges, blocks = predictor.context_size, array("d"), []
    features: list[np.ndarray] = []
    scored_count = 0  # Of the entries of `features`, which begin with left context.
    for batch in itertools.chain(itertools.batched(samples, _BLOCK_SIZE, strict=False), [()]):
        edges.extend(sample.start for sample in batch)
        features += [sample.features for sample in batch if sample.features is not None]
        if batch:
            last_sample = batch[-1]
        if batch and (len(batch) < _BLOCK_SIZE or len(features) < 2 * context_size):
            continue
        stop = len(features) - (context_size if batch else 0)
        blocks.append(predictor.score(np.stack(features))[scored_count:stop])
        if not np.isfinite(blocks[-1]).all():
            raise InputError(
                f"The model returned NaN before {last_sample.frame_time:.1f} s in "
                f"{last_sample.path}. Its training probably diverged."
            )
        scored_count = min(stop, context_size)
        del features[: stop - scored_count]
    edges.append(last_sample.end)
    return ScoredSegment(np.asarray(edges), np.concatenate(blocks))
