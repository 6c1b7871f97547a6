"""Zero-shot classification: classes from descriptions, with no training."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from kinelens.analysis.recording.model import TimeRange
from kinelens.analysis.recording.predictor import SequencePredictor
from kinelens.analysis.recording.thumbnails import Thumbnails
from kinelens.data.cache import ArrayCache, get_default_cache_dir
from kinelens.errors import InputError
from kinelens.inference.feature_cache import ChunkCache
from kinelens.inference.feature_sampler import FeatureSampler
from kinelens.inference.siglip import SiglipEncoder
from kinelens.media.frame import Pixels
from kinelens.media.region import Region
from kinelens.runs.prompt_file import Prompts, read_prompts

_DEFAULT_STRIDE, _MIN_STRIDE, _MAX_STRIDE = 2.0, 0.1, 60.0
_NEIGHBOR_WEIGHT = 0.2  # Of the samples before and after, which suppresses one-sample errors.


class PromptClassifier:
    """Compares image embeddings with the mean embedding of each class's descriptions."""

    def __init__(self, prompts: Prompts, encoder: SiglipEncoder) -> None:
        self.class_names, self.encoder = list(prompts), encoder
        self.digest = f"{encoder.digest}+{hashlib.sha256(repr(prompts).encode()).hexdigest()[:16]}"
        self._cache = ArrayCache(get_default_cache_dir())
        means = np.stack([self._embed_texts(texts).mean(axis=0) for texts in prompts.values()])
        self._weights = encoder.logit_scale * means / np.linalg.norm(means, axis=1, keepdims=True)

    def score_embeddings(self, embeddings: np.ndarray) -> NDArray[np.float32]:
        """Map `embeddings` (N, width) to probabilities (N, classes)."""
        return softmax(embeddings.astype(np.float32) @ self._weights.T, axis=1)

    def score_frames(self, frames: Pixels) -> NDArray[np.float32]:
        """Return the probabilities of one clip, from the mean embedding of its RGB `frames`."""
        key = (
            f"image embeddings {self.encoder.digest} {hashlib.sha256(frames.tobytes()).hexdigest()}"
        )
        entry = self._cache.load_arrays(key) or self._cache.save_arrays(
            key, {"embeddings": self.encoder.encode_images(frames)}
        )
        return self.score_embeddings(entry["embeddings"].mean(axis=0, keepdims=True))[0]

    def score_sequence(self, embeddings: NDArray[np.float16]) -> NDArray[np.float32]:
        padded = np.pad(embeddings.astype(np.float32), ((1, 1), (0, 0)), mode="edge")
        neighbors = _NEIGHBOR_WEIGHT * (padded[:-2] + padded[2:])
        return self.score_embeddings((1 - 2 * _NEIGHBOR_WEIGHT) * padded[1:-1] + neighbors)

    def _embed_texts(self, texts: list[str]) -> NDArray[np.float32]:
        key = f"text embeddings {self.encoder.digest} {texts!r}"
        entry = self._cache.load_arrays(key) or self._cache.save_arrays(
            key, {"embeddings": self.encoder.encode_texts(texts)}
        )
        return entry["embeddings"]


class _EmbeddingCache(ChunkCache):
    """Its keys do not depend on the prompts, so an edited prompt file decodes nothing."""

    def __init__(self, encoder: SiglipEncoder, step: float, region: Region | None) -> None:
        digest = f"siglip {encoder.digest} {step} {region!r}"
        super().__init__(get_default_cache_dir(), digest, step, encoder.size, region)
        self._encoder = encoder

    def _encode(self, images: Pixels, slices: np.ndarray) -> NDArray[np.float16]:
        has_frame = slices["gap_cause"] == b""
        embeddings = np.zeros((len(slices), self._encoder.width), np.float16)
        embeddings[has_frame] = self._encoder.encode_images(images[1:][has_frame])
        return embeddings


def load_prompt_predictor(
    prompts: Path | str,
    region: str | None = None,
    device: str | None = None,
    model: str | Path | None = None,
    stride: float | None = None,
) -> SequencePredictor:
    """Load a predictor for `make_timeline` whose classes come from descriptions.

    Args:
        prompts: A YAML file of `class_name: [description, …]`.
        region: x,y,width,height of the part of the frame to analyse.
        device: cpu, cuda or cuda:N. The default is a GPU if one is usable.
        model: SigLIP's directory or name on Hugging Face. Default: SigLIP 2 Base, downloaded once.
        stride: Seconds between the sampled frames. Default: 2.
    """
    step = _DEFAULT_STRIDE if stride is None else float(stride)
    if not _MIN_STRIDE <= step <= _MAX_STRIDE:
        raise InputError(
            f"--stride is {step:g}; with --prompts it must be from {_MIN_STRIDE:g} to "
            f"{_MAX_STRIDE:g} seconds."
        )
    crop_region = Region.parse(region)
    classifier = PromptClassifier(read_prompts(Path(prompts)), SiglipEncoder(model, device))

    def create_sampler(
        files: Sequence[Path], thumbnails: Thumbnails | None, time_range: TimeRange
    ) -> FeatureSampler:
        cache = _EmbeddingCache(classifier.encoder, step, crop_region)
        return FeatureSampler(files, cache, thumbnails, time_range)

    return SequencePredictor(
        create_sampler,
        classifier.score_sequence,
        classifier.class_names,
        sample_seconds=step,
        context_size=1,
        clip_seconds=step,
        step_limits={},
        region=crop_region,
        digest=classifier.digest,
        unchecked=True,
    )
