"""pytorchvideo's X3D and Slow R50, for clips of any length and size."""

from collections.abc import Mapping
from unittest.mock import patch

import torch
from torch import Tensor, nn

from kinelens.networks.base import Network

# These imports make fvcore call torch.jit.script, which PyTorch has removed, on two unused losses.
with patch.object(torch.jit, "script", lambda function: function, create=True):
    from pytorchvideo.models.resnet import create_resnet
    from pytorchvideo.models.x3d import create_x3d


class _KineticsBaseline(Network):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def load_pretrained(self, weights: Mapping[str, Tensor]) -> None:
        """Load the model zoo's Kinetics weights, except the 400-class output layer."""
        backbone_weights = {
            name: tensor for name, tensor in weights.items() if ".proj." not in name
        }
        missing_keys = self.model.load_state_dict(backbone_weights, strict=False).missing_keys
        if missing_keys := [name for name in missing_keys if ".proj." not in name]:
            raise ValueError(f"{len(missing_keys)} tensors are missing, such as {missing_keys[0]}")

    def forward(self, clips: Tensor) -> Tensor:
        normalized = (clips - 0.45) / 0.225  # The mean and std of the Kinetics weights.
        return self.model(normalized.contiguous(memory_format=torch.channels_last_3d))


class X3D(_KineticsBaseline):
    """X3D. The XS, S and M models share this network; L has `depth_factor` 5."""

    def __init__(self, num_classes: int, depth_factor: float = 2.2, dropout: float = 0.5) -> None:
        model = create_x3d(
            model_num_class=num_classes,
            depth_factor=depth_factor,
            dropout_rate=dropout,
            inner_act=nn.SiLU,  # Equal to pytorchvideo's Swish, which torch.compile cannot trace.
            head_activation=None,
        )
        model.blocks[-1].pool.pool = nn.AdaptiveAvgPool3d(1)
        super().__init__(model)


class SlowR50(_KineticsBaseline):
    """The slow pathway of SlowFast: a 3D ResNet-50."""

    def __init__(self, num_classes: int, dropout: float = 0.5) -> None:
        model = create_resnet(
            model_num_class=num_classes,
            stem_conv_kernel_size=(1, 7, 7),
            dropout_rate=dropout,
            head_activation=None,
        )
        model.blocks[-1].pool = nn.AdaptiveAvgPool3d(1)
        super().__init__(model)
