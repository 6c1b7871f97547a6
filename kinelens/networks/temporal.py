"""An ensemble of temporal convolutional networks, evaluated with batched matrix products.

Tensors are (members, batch, time, channels) throughout.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class EnsembleLinear(nn.Module):
    """An independent linear layer for each member."""

    def __init__(self, member_count: int, in_features: int, out_features: int) -> None:
        super().__init__()
        # Output rows come first, so that fine-tuning can carry over a head's classes.
        weight = torch.empty(out_features, member_count, in_features).uniform_(-1, 1)
        self.weight = nn.Parameter(weight * in_features**-0.5)
        self.bias = nn.Parameter(torch.zeros(out_features, member_count, 1))

    def forward(self, inputs: Tensor) -> Tensor:
        bias, weight = self.bias.permute(1, 2, 0), self.weight.permute(1, 2, 0)
        outputs = torch.baddbmm(bias, inputs.flatten(1, 2), weight)
        return outputs.unflatten(1, inputs.shape[1:3])


class DilatedResidualLayer(nn.Module):
    """A temporal convolution with three taps `dilation` apart, then a pointwise one."""

    def __init__(self, member_count: int, channels: int, dilation: int, dropout: float) -> None:
        super().__init__()
        self.convolution = EnsembleLinear(member_count, 3 * channels, channels)
        self.projection = EnsembleLinear(member_count, channels, channels)
        self.dilation, self.dropout = dilation, dropout

    def forward(self, inputs: Tensor) -> Tensor:
        padded = F.pad(inputs, (0, 0, self.dilation, self.dilation))
        offset = 2 * self.dilation
        taps = torch.cat([padded[:, :, :-offset], inputs, padded[:, :, offset:]], dim=-1)
        residual = self.projection(self.convolution(taps).relu())
        return inputs + F.dropout(residual, self.dropout, self.training)


def compute_moving_average(inputs: Tensor, radius: int) -> Tensor:
    """Average over the timesteps within `radius`. The window is truncated at the ends."""

    def sum_windows(values: Tensor) -> Tensor:
        sums = F.pad(values, (0, 0, radius + 1, radius)).cumsum(dim=2)
        return sums[:, :, 2 * radius + 1 :] - sums[:, :, : -2 * radius - 1]

    return sum_windows(inputs.float()) / sum_windows(torch.ones_like(inputs[:1, :1, :, :1]).float())


def drop_channels(inputs: Tensor, probability: float) -> Tensor:
    """Dropout with one mask for all timesteps, since adjacent frames are nearly equal."""
    return inputs * F.dropout(torch.ones_like(inputs[:, :, :1]), probability)
