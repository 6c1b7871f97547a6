"""Training steps of TSDCFN, in Kinelens's implementation or the reference one."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from benchmarks import network_timing as timing
from benchmarks.peers.reference_tsdcfn import run_reference_tsdcfn
from benchmarks.results import Check
from kinelens.inference.hardware import create_autocast
from kinelens.networks.building import build_network
from kinelens.networks.non_local import NonLocal
from kinelens.networks.short_clips import guard_short_clips
from kinelens_app.process_setup import configure_process

_CLASS_COUNT = 9
_WARM_UP_SHAPE = (4, 8, 8)


class Variant(NamedTuple):
    config_name: str
    device: str
    dtype: torch.dtype
    is_reference: bool = False


class StepMeasurement(NamedTuple):
    seconds: float
    gigabytes: float
    logits: np.ndarray
    classifier_gradient: np.ndarray

    def check_outputs(
        self, reference: StepMeasurement, dtype: torch.dtype, prefix: str = ""
    ) -> Check:
        actual = map(torch.from_numpy, (self.logits, self.classifier_gradient))
        expected = map(torch.from_numpy, (reference.logits, reference.classifier_gradient))
        error = max(map(timing.compute_relative_error, actual, expected, strict=True))
        # 100 untrained layers amplify rounding: bfloat16 has 7 mantissa bits, and TF32 has 10.
        tolerance = 0.05 if dtype == torch.float32 else 0.3
        return Check.from_difference(f"{prefix}logits and gradients", error, tolerance)


def measure_steps(
    variant: Variant, batch_size: int, shape: tuple[int, int, int], budget_seconds: float
) -> StepMeasurement:
    """All variants have the same clips and weights. A learning rate of 0 keeps the weights."""
    recipe, device = timing.load_recipe(variant.config_name), variant.device
    timing.reset_peak_memory(device)
    if device == "cpu" and not variant.is_reference:
        configure_process()  # The allocator settings of `fit`.
    torch.manual_seed(0)
    factory = recipe["network"]
    network = (
        factory(_CLASS_COUNT) if variant.is_reference else build_network(factory, _CLASS_COUNT)
    )
    for module in network.modules():
        if isinstance(module, NonLocal):  # Its zero initialization would hide attention errors.
            nn.init.normal_(module.output.weight, std=0.002)
        elif isinstance(module, nn.Dropout):
            module.eval()
    inputs = torch.rand(batch_size, 3, *shape).to(device)
    labels = torch.arange(batch_size, device=device) % _CLASS_COUNT
    network.to(device)
    optimizer = recipe["optimizer"](network.parameters(), lr=0.0)
    outputs = []

    def run_step(batch: Tensor) -> None:
        with create_autocast(batch.device, variant.dtype), guard_short_clips():
            logits = (
                run_reference_tsdcfn(network, batch) if variant.is_reference else network(batch)
            )
        optimizer.zero_grad()
        F.cross_entropy(logits.float(), labels).backward()
        optimizer.step()
        outputs[:] = logits.detach(), network.classifier.weight.grad

    run_step(inputs if device == "cuda" else torch.rand(batch_size, 3, *_WARM_UP_SHAPE))
    seconds = timing.measure_median_seconds(lambda: run_step(inputs), device, budget_seconds)
    logits, gradient = (output.float().cpu().numpy() for output in outputs)
    return StepMeasurement(seconds, timing.get_peak_gigabytes(device), logits, gradient)
