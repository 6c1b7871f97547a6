"""An image checkpoint's network with its pre- and post-processing, for both runtimes."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from kinelens.inference import hardware
from kinelens.inference.network_input import get_input_shape
from kinelens.inference.network_loading import load_network
from kinelens.inference.onnx_conversion import convert_network
from kinelens.media.frame import Pixels
from kinelens.networks.fusion import fuse_batch_norm
from kinelens.networks.student_finder import decode_maps
from kinelens.runs.checkpoint import Checkpoint

_TORCH_BATCH_SIZE = 64
_OPSET = 20  # The first with a Gelu operator.


class ImageNetwork(nn.Module):
    """Maps uint8 images (N, H, W, channels) to probabilities (N, classes).

    A network that predicts head yaw adds it as a last column. A detector's output is
    (N, positions, 14): the candidates that `select_detections` takes.
    """

    def __init__(self, checkpoint: Checkpoint, trusted_class_paths: set[str] | None = None) -> None:
        super().__init__()
        self.network = fuse_batch_norm(load_network(checkpoint, trusted_class_paths))
        self._checkpoint, self._is_detector = checkpoint, checkpoint.metadata.task == "detection"
        self.eval()

    def forward(self, images: Tensor) -> Tensor:
        inputs, network = images.permute(0, 3, 1, 2).float() / 255, cast(Any, self.network)
        if self._is_detector:
            return torch.cat(list(decode_maps(network(inputs))), dim=-1).flatten(1, 2)
        if getattr(network, "yaw_head", None) is None:
            return network(inputs).float().softmax(dim=1)
        outputs = network.forward_with_yaw(inputs).float()
        return torch.cat([outputs[:, :-1].softmax(dim=1), outputs[:, -1:]], dim=1)

    def export_onnx(self) -> bytes:
        """Return a verified float32 ONNX model, with the checkpoint's metadata and digest."""
        metadata = self._checkpoint.metadata
        if metadata.starter:  # Inference does not need these thousands of hashes.
            data = replace(metadata.data, trained_on={}, repeated_faces=[], parent_trained_on={})
            metadata = replace(metadata, data=data)
        channel_count, *sizes = get_input_shape(self._checkpoint)
        image_shape = ["height", "width"] if self._is_detector else sizes
        properties = {"metadata": metadata.to_dict(), "model_digest": self._checkpoint.digest}
        input_shape = ["batch", *image_shape, channel_count]
        return convert_network(self, input_shape, "output", properties, _OPSET, is_uint8=True).model


class TorchRunner:
    """Runs `network` on `device`, in that device's inference precision."""

    def __init__(self, network: nn.Module, device: str | None) -> None:
        self._device, self._dtype = hardware.select_device(device)
        self._network = network.to(self._device)

    def __call__(self, images: Pixels) -> NDArray[np.float32]:
        with torch.inference_mode(), hardware.create_autocast(self._device, self._dtype):
            batches = torch.tensor(images, device=self._device).split(_TORCH_BATCH_SIZE)
            return torch.cat([self._network(batch) for batch in batches]).float().cpu().numpy()
