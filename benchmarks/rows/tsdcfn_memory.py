"""The peak memory of a training step of the small TSDCFN on clips of 16×112×112."""

from collections.abc import Iterator

import torch

from benchmarks.measurement import Options, run_isolated
from benchmarks.network_timing import load_recipe
from benchmarks.results import Result
from benchmarks.tsdcfn_steps import StepMeasurement, Variant, measure_steps
from kinelens.inference.hardware import select_dtype

_TASK, _CONFIG_NAME, _LIMIT_GIGABYTES = "Small TSDCFN step", "tsdcfn_small.yaml", 12


def run_benchmark(options: Options) -> Iterator[Result]:
    dtype = select_dtype(options.device)
    shape = (4, 32, 32) if options.quick else (16, 112, 112)

    def measure_variant(variant: Variant, batch_size: int) -> StepMeasurement:
        return run_isolated(options, measure_steps, variant, batch_size, shape, 0)

    variant = Variant(_CONFIG_NAME, options.device, dtype)
    batch_sizes = (1, load_recipe(_CONFIG_NAME)["batch_size"])
    steps = {batch_size: measure_variant(variant, batch_size) for batch_size in batch_sizes}
    # The reference implementation fits in memory only at batch size 1.
    reference = measure_variant(Variant(_CONFIG_NAME, "cpu", torch.float32, is_reference=True), 1)
    check = steps[1].check_outputs(reference, dtype, "at batch size 1, ")
    for batch_size, step in steps.items():
        case = f"{batch_size} × {'×'.join(map(str, shape))}, {step.seconds:.2g} s per step"
        yield Result(_TASK, case, "GB", step.gigabytes, "limit", _LIMIT_GIGABYTES, 1, check)
