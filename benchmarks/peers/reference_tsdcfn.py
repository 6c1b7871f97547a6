"""A direct implementation of the paper's formulas on a TSDCFN's weights, for tests and timing."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from kinelens.networks.non_local import NonLocal
from kinelens.networks.tsdcfn import TSDCFN


def apply_non_local(block: nn.Module, x: Tensor) -> Tensor:
    """Compute y = softmax(θᵀφ) g with 1×1×1 convolutions, storing the full attention matrix."""
    if not isinstance(block, NonLocal):
        return x

    def apply_as_conv3d(layer: nn.Linear, features: Tensor) -> Tensor:
        return F.conv3d(features, layer.weight[..., None, None, None], layer.bias)

    theta, phi, g = apply_as_conv3d(block.theta_phi_g, x).flatten(2).chunk(3, dim=1)
    attention = (theta.transpose(1, 2) @ phi).softmax(dim=-1)
    y = (attention @ g.transpose(1, 2)).transpose(1, 2).unflatten(2, x.shape[2:])
    return x + apply_as_conv3d(block.output, y)


def run_reference_tsdcfn(network: TSDCFN, clips: Tensor) -> Tensor:
    x = network.stem(clips * 4 - 2)
    for block, transition in zip(network.blocks[::2], network.blocks[1::2], strict=True):
        for layer in block.layers:
            y = layer.conv1(apply_non_local(layer.non_local1, layer.norm1(x).relu()))
            y = layer.conv2(apply_non_local(layer.non_local2, layer.norm2(y).relu()))
            x = torch.cat([x, y], dim=1)
        x = transition(x)
    x = network.norm(x).relu()
    levels = [F.adaptive_max_pool3d(x, bins).flatten(1) for bins in (4, 3, 2, 1)]
    return network.classifier(torch.cat(levels, dim=1) / 100)
