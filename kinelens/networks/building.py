"""Network construction, shared by training and inference."""

from collections.abc import Callable

import torch
from torch import nn


def build_network(factory: Callable[[int], nn.Module], num_classes: int) -> nn.Module:
    """Call `factory(num_classes)` and convert the convolution weights to channels-last layout."""
    network = factory(num_classes)
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Conv3d):
            is_2d = isinstance(layer, nn.Conv2d)
            memory_format = torch.channels_last if is_2d else torch.channels_last_3d
            layer.weight.data = layer.weight.data.to(memory_format=memory_format)
    return network
