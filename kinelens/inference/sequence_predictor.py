"""A temporal model's checkpoint as a `SequencePredictor`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from kinelens.analysis.recording.model import StepLimits, TimeRange
from kinelens.analysis.recording.predictor import SequencePredictor
from kinelens.analysis.recording.thumbnails import Thumbnails
from kinelens.analysis.rods.step_limits import adapt_to_temporal_model
from kinelens.data.cache import get_default_cache_dir
from kinelens.errors import InputError
from kinelens.inference.feature_cache import FeatureCache
from kinelens.inference.feature_sampler import FeatureSampler
from kinelens.media.region import Region
from kinelens.networks.segmentation import TemporalSegmenter
from kinelens.runs.checkpoint import Checkpoint


def create_sequence_predictor(
    checkpoint: Checkpoint,
    network: TemporalSegmenter,
    region: Region | None,
    is_training_region: bool,
) -> SequencePredictor:
    """`network` has the weights of `checkpoint`, and is in evaluation mode on its device."""
    data = checkpoint.metadata.data
    size, sample_rate = data.preprocessing.size, data.preprocessing.sample_rate
    if not (size and sample_rate and data.clip_seconds):
        raise InputError(f"{checkpoint.path} was not trained with SegmentationDataModule.")

    def create_sampler(
        files: Sequence[Path], thumbnails: Thumbnails | None, time_range: TimeRange
    ) -> FeatureSampler:
        cache = FeatureCache(
            get_default_cache_dir(), network.encoder, 1 / sample_rate, size, region
        )
        return FeatureSampler(files, cache, thumbnails, time_range)

    @torch.no_grad()
    def score_features(features: NDArray[np.float16]) -> NDArray[np.float32]:
        inputs = torch.from_numpy(features).to(network.temperature.device)
        scores = network.score_features(inputs[None])[0]
        return (scores[:, :-1].softmax(dim=1) * (scores[:, -1:] <= 0)).cpu().numpy()

    limits = (adapt_to_temporal_model(StepLimits(*row)) for row in network.step_limits.tolist())
    return SequencePredictor(
        create_sampler,
        score_features,
        checkpoint.class_names,
        1 / sample_rate,
        network.context_size,
        data.clip_seconds,
        dict(zip(checkpoint.class_names, limits, strict=True)),
        region,
        checkpoint.demo,
        checkpoint.digest,
        is_training_region,
    )
