"""Temperature scaling and novelty detection, for any classifier.

Fit the temperature and the thresholds on groups that the classifier was not trained on.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_MIN_TEMPERATURE, _MAX_TEMPERATURE = 0.5, 10.0
_SHRINKAGE = 0.1


def fit_temperature(logits: Tensor, labels: Tensor) -> float:
    """Return the divisor of `logits` (N, classes) that minimizes the log loss of `labels` (N,).

    It is bounded, because the optimum for a small held-out set without errors is zero.
    """
    candidates = _MIN_TEMPERATURE * (_MAX_TEMPERATURE / _MIN_TEMPERATURE) ** torch.linspace(
        0, 1, 80
    )
    return min(candidates.tolist(), key=lambda t: F.cross_entropy(logits / t, labels).item())


class NoveltyDetector(nn.Module):
    """Scores embeddings (..., `width`) by their Mahalanobis distance from the training data.

    The score is the mean squared whitened coordinate: about 1 for training data, 0 before `fit`.
    """

    mean: Tensor
    whitening: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("whitening", torch.zeros(width, width))

    def fit(self, embeddings: Tensor) -> None:
        """Estimate a Gaussian from `embeddings` (N, `width`), shrunk towards an isotropic one."""
        variances, axes = torch.linalg.eigh(embeddings.double().T.cov(correction=0))
        variances = variances.lerp(variances.mean(), _SHRINKAGE).clamp(min=1e-8)
        self.mean.copy_(embeddings.mean(dim=0))
        self.whitening.copy_(axes * variances.rsqrt())

    def forward(self, embeddings: Tensor) -> Tensor:
        return ((embeddings - self.mean) @ self.whitening).square().mean(dim=-1)
