"""TSDCFN: a 3D DenseNet with non-local attention and pyramid pooling (Zhang et al., 2019)."""

import math
from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor, nn

from kinelens.networks.base import Network
from kinelens.networks.dense_block import (
    DenseBlock,
    DenseSequential,
    NonLocalPlacement,
    Transition,
    count_saved_channels,
)
from kinelens.networks.pyramid_pooling import PyramidPooling

_POOL_SIZE_AFTER_BLOCK = {1: (1, 2, 2), 2: (2, 2, 2)}
_MEMORY_SAFETY_FACTOR = 1.5
"""Covers gradients, convolution workspaces and fragmentation."""


class TSDCFN(Network):
    """The defaults build the paper's network.

    Args:
        num_classes: Set from the data.
        block_layers: The number of layers in each dense block.
        growth: The number of channels that each layer adds.
        bottleneck: The number of channels after a layer's 1×1×1 convolution.
        compression: The fraction of its input channels that a transition outputs.
        stem_channels: The number of channels after the first convolution.
        stem_stride: The spatial stride of the first convolution.
        non_local: Attention in every layer, once per block, or nowhere.
        non_local_from_block: The first block with attention, counted from 1. Attention is most
            expensive in the early blocks.
        pyramid_bins: Bins per axis at each level. An empty list selects global average pooling.
        dropout: The dropout probability before the classifier.
        checkpointed: Recompute each layer's first half in the backward pass, to save memory.
            `auto` does so unless the activations fit in a CUDA device's free memory.
    """

    def __init__(
        self,
        num_classes: int,
        block_layers: Sequence[int] = (10, 10, 10, 10, 10),
        growth: int = 48,
        bottleneck: int = 128,
        compression: float = 1.0,
        stem_channels: int = 32,
        stem_stride: int = 1,
        non_local: NonLocalPlacement = "layer",
        non_local_from_block: int = 1,
        pyramid_bins: Sequence[int] = (4, 3, 2, 1),
        dropout: float = 0.0,
        checkpointed: bool | Literal["auto"] = "auto",
    ) -> None:
        super().__init__()
        self.checkpointed = checkpointed
        stride = (1, stem_stride, stem_stride)
        self.stem = nn.Conv3d(3, stem_channels, 3, stride, padding=1, bias=False)
        self.blocks = DenseSequential()
        channels, downsampling, saved_values_per_pixel = stem_channels, stem_stride**2, 0.0
        for block_number, layer_count in enumerate(block_layers, start=1):
            placement = non_local if block_number >= non_local_from_block else "none"
            self.blocks.append(DenseBlock(channels, layer_count, bottleneck, growth, placement))
            block_channels = channels + layer_count * growth
            channels = int(block_channels * compression)
            pool_size = _POOL_SIZE_AFTER_BLOCK.get(block_number)
            self.blocks.append(Transition(block_channels, channels, pool_size))
            saved_channels = count_saved_channels(self.blocks[-2:]) + 2 * channels
            saved_values_per_pixel += saved_channels / downsampling
            downsampling *= math.prod(pool_size or ())
        self._saved_values_per_pixel = math.ceil(saved_values_per_pixel)
        self.norm = nn.BatchNorm3d(channels)
        self.activation = nn.ReLU()

        self.pool: nn.Module = nn.Sequential(nn.AdaptiveAvgPool3d(1), nn.Flatten())
        if pyramid_bins:
            self.pool = PyramidPooling(pyramid_bins)
            channels *= self.pool.bin_count
        self.dropout = nn.Dropout(dropout)
        self.classifier = nn.Linear(channels, num_classes)

        for module in self.modules():
            if isinstance(module, nn.Conv3d):
                nn.init.kaiming_normal_(module.weight, nonlinearity="relu")
        nn.init.xavier_uniform_(self.classifier.weight)
        nn.init.zeros_(self.classifier.bias)

    def forward_features(self, clips: Tensor) -> Tensor:
        normalized = (clips * 4 - 2).contiguous(memory_format=torch.channels_last_3d)
        features = self.blocks(self.stem(normalized), self.should_checkpoint(clips))
        return self.activation(self.norm(features))  # (B, C, T/2, H/4, W/4)

    def forward(self, clips: Tensor) -> Tensor:
        return self.classifier(self.dropout(self.pool(self.forward_features(clips))))

    def should_checkpoint(self, clips: Tensor) -> bool:
        if not (self.training and torch.is_grad_enabled()):
            return False
        if self.checkpointed != "auto":
            return bool(self.checkpointed)
        # Recomputing SyncBatchNorm is a collective operation: all ranks must make the same choice.
        if isinstance(self.norm, nn.SyncBatchNorm):
            return True
        available_bytes = int(_get_free_cuda_bytes(clips.device) / _MEMORY_SAFETY_FACTOR)
        return bool(self.estimate_activation_bytes(clips) > available_bytes)

    def estimate_activation_bytes(self, clips: Tensor) -> int:
        """Estimate the memory saved for the backward pass of `clips` without checkpointing."""
        element_size = 2 if torch.is_autocast_enabled(clips.device.type) else clips.element_size()
        return clips.numel() // 3 * self._saved_values_per_pixel * element_size


@torch.compiler.assume_constant_result
def _get_free_cuda_bytes(device: torch.device) -> int:
    """Include the allocator's unused cache. Return 0 for any other type of device."""
    if device.type != "cuda":
        return 0
    cached_bytes = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + cached_bytes
