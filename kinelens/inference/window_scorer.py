"""A clip network as a `Predictor.score`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from kinelens.inference import hardware
from kinelens.inference.clip_calibration import ClipCalibration
from kinelens.inference.progress_store import ProgressStore
from kinelens.media.frame import Pixels
from kinelens.networks.embeddings import record_embeddings


@dataclass(frozen=True)
class WindowScorer:
    """`network` is in evaluation mode on `device`, with the weights that `digest` identifies."""

    network: nn.Module
    calibration: ClipCalibration | None
    digest: str
    device: torch.device
    dtype: torch.dtype

    @torch.inference_mode()
    def __call__(self, images: Pixels, windows: NDArray[np.int64]) -> NDArray[np.float32]:
        if self.calibration is None:
            return self._compute_logits(images, windows).float().softmax(dim=1).cpu().numpy()
        with record_embeddings(self.network, len(self.calibration.prototypes)) as get_embeddings:
            logits = self._compute_logits(images, windows).float()
        embeddings = get_embeddings(logits).cpu()
        return self.calibration.compute_probabilities(logits.cpu(), embeddings).numpy()

    def open_store(self, paths: Sequence[Path]) -> ProgressStore:
        return ProgressStore(f"{self.digest} {self.dtype}", paths)

    def _compute_logits(self, images: Pixels, windows: NDArray[np.int64]) -> Tensor:
        with hardware.create_autocast(self.device, self.dtype):
            frames = torch.from_numpy(images).to(self.device).movedim(-1, 1) / 255  # (N, 3, H, W)
            indices = torch.from_numpy(windows).to(self.device)
            if forward_windows := getattr(self.network, "forward_windows", None):
                return forward_windows(frames, indices)
            return self.network(frames[indices].transpose(1, 2))
