"""A network's cost for one item: parameters, FLOPs and CPU latency."""

import time
from typing import NamedTuple

import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from kinelens.inference.network_input import generate_example_input

_MIN_TIMED_SECONDS = 0.2
_MIN_TIMED_CALLS = 3


class ForwardCost(NamedTuple):
    """`flop_count` covers convolutions, matrix products and attention: two per multiply-add."""

    flop_count: int
    latency_ms: float


@torch.no_grad()
def profile_forward(network: nn.Module, input_shape: tuple[int, ...]) -> ForwardCost:
    """Profile a batch of one item in eval mode. The latency is the minimum over several calls."""
    network, inputs = network.eval(), generate_example_input(1, *input_shape)
    with FlopCounterMode(display=False) as counter:
        network(inputs)
    durations: list[float] = []
    while len(durations) < _MIN_TIMED_CALLS or sum(durations) < _MIN_TIMED_SECONDS:
        start_time = time.perf_counter()
        network(inputs)
        durations.append(time.perf_counter() - start_time)
    return ForwardCost(counter.get_total_flops(), round(1000 * min(durations), 3))
