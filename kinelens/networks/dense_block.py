"""3D dense layers, blocks and transitions."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.utils.checkpoint import checkpoint

from kinelens.networks.non_local import NonLocal

NonLocalPlacement = Literal["layer", "block", "none"]


class DenseLayer(nn.Module):
    """BN, ReLU, 1×1×1, BN, ReLU, 3×3×3, with a non-local block before either convolution."""

    def __init__(
        self, channels: int, bottleneck: int, growth: int, non_local: NonLocalPlacement
    ) -> None:
        super().__init__()
        self.norm1 = nn.BatchNorm3d(channels)
        self.non_local1 = NonLocal(channels) if non_local == "block" else nn.Identity()
        self.conv1 = nn.Conv3d(channels, bottleneck, 1, bias=False)
        self.norm2 = nn.BatchNorm3d(bottleneck)
        self.non_local2 = NonLocal(bottleneck) if non_local == "layer" else nn.Identity()
        self.conv2 = nn.Conv3d(bottleneck, growth, 3, padding=1, bias=False)

    def forward(self, inputs: Sequence[Tensor], checkpointed: bool = False) -> Tensor:
        if checkpointed:
            # The layers up to `conv1` account for most of the memory and little of the time.
            # Inputs of `checkpoint` must not change before the backward pass, hence the copies.
            buffers = {name: buffer.clone() for name, buffer in self.norm1.named_buffers()}
            features, buffers = checkpoint(
                self._apply_functional_bottleneck,
                buffers,
                *inputs,
                use_reentrant=False,
                preserve_rng_state=False,
            )
            for name, buffer in self.norm1.named_buffers():
                buffer.copy_(buffers[name])
        else:
            features = self._apply_bottleneck(self.norm1(torch.cat(list(inputs), dim=1)))
        return self.conv2(self.non_local2(self.norm2(features).relu()))  # (B, growth, T, H, W)

    def _apply_bottleneck(self, normalized: Tensor) -> Tensor:
        return self.conv1(self.non_local1(normalized.relu()))  # (B, bottleneck, T, H, W)

    def _apply_functional_bottleneck(
        self, buffers: dict[str, Tensor], *inputs: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """Return `norm1`'s updated `buffers`, so that recomputation has no side effect."""
        buffers = {name: buffer.clone() for name, buffer in buffers.items()}
        normalized = functional_call(self.norm1, buffers, torch.cat(inputs, dim=1))
        return self._apply_bottleneck(normalized), buffers


class DenseBlock(nn.Module):
    """Each layer takes the block's input and the outputs of all previous layers."""

    def __init__(
        self,
        channels: int,
        layer_count: int,
        bottleneck: int,
        growth: int,
        non_local: NonLocalPlacement,
    ) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            DenseLayer(
                channels + index * growth,
                bottleneck,
                growth,
                non_local if non_local == "layer" or index == layer_count - 1 else "none",
            )
            for index in range(layer_count)
        )

    def forward(self, features: Tensor, checkpointed: bool = False) -> Tensor:
        outputs = [features]
        for layer in self.layers:
            outputs.append(layer(tuple(outputs), checkpointed))
        return torch.cat(outputs, dim=1)  # (B, channels + layer_count × growth, T, H, W)


class Transition(nn.Sequential):
    """BN, ReLU, 1×1×1 and, if `pool_size` is set, max pooling."""

    def __init__(
        self, in_channels: int, out_channels: int, pool_size: tuple[int, int, int] | None
    ) -> None:
        super().__init__(
            nn.BatchNorm3d(in_channels),
            nn.ReLU(),
            nn.Conv3d(in_channels, out_channels, 1, bias=False),
            nn.MaxPool3d(pool_size, ceil_mode=True) if pool_size else nn.Identity(),
        )


class DenseSequential(nn.Sequential):
    """Dense blocks and transitions in order. Passes `checkpointed` to the blocks."""

    def forward(self, input: Tensor, checkpointed: bool = False) -> Tensor:
        for module in self:
            input = module(input, checkpointed) if isinstance(module, DenseBlock) else module(input)
        return input


def count_saved_channels(module: nn.Module) -> float:
    """Estimate the values per position that `module` saves for backward without checkpointing."""
    channel_count = 0.0
    for layer in module.modules():
        if isinstance(layer, nn.BatchNorm3d):
            channel_count += 2 * layer.num_features  # Its input and the ReLU's output.
        elif isinstance(layer, NonLocal):
            channel_count += 3.5 * layer.output.out_features  # θ, φ, g, attention and the sum.
    return channel_count
