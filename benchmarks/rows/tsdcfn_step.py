"""A training step of the paper's TSDCFN, against the reference implementation in float32."""

from collections.abc import Iterator

import torch

from benchmarks.measurement import Options, run_isolated
from benchmarks.network_timing import format_dtype
from benchmarks.results import Result
from benchmarks.tsdcfn_steps import Variant, measure_steps
from kinelens.inference.hardware import select_dtype

_TASK, _CONFIG_NAME, _PEER = "TSDCFN step", "tsdcfn.yaml", "float32 reference"
_SMALL_SHAPE, _PAPER_SHAPE = (8, 16, 16), (16, 32, 32)


def run_benchmark(options: Options) -> Iterator[Result]:
    device, default_dtype = options.device, select_dtype(options.device)
    batch_size, budget_seconds = (2, 1.0) if device == "cuda" else (1, 0 if options.quick else 3.0)
    for shape in [(4, 8, 8)] if options.quick else [_SMALL_SHAPE, _PAPER_SHAPE]:
        workload = batch_size, shape, budget_seconds
        variant = Variant(_CONFIG_NAME, device, torch.float32, is_reference=True)
        reference = run_isolated(options, measure_steps, variant, *workload)
        cpu_step = None
        if device == "cuda" and shape != _PAPER_SHAPE:
            cpu_step = measure_steps(
                Variant(_CONFIG_NAME, "cpu", torch.float32), batch_size, shape, 0
            )
        for dtype in dict.fromkeys([torch.float32, default_dtype]):
            variant = Variant(_CONFIG_NAME, device, dtype)
            step = run_isolated(options, measure_steps, variant, *workload)
            check = step.check_outputs(reference, dtype)
            if cpu_step:
                check &= step.check_outputs(cpu_step, dtype, "the CPU's ")
            case = f"{batch_size} × {'×'.join(map(str, shape))}, {format_dtype(dtype)}"
            # The targets apply to the paper's input size, where attention dominates the cost.
            target = (3 if dtype == default_dtype else 2) if shape == _PAPER_SHAPE else None
            yield Result(_TASK, case, "s", step.seconds, _PEER, reference.seconds, target, check)
        if shape == _PAPER_SHAPE:
            yield Result(_TASK, case, "GB", step.gigabytes, _PEER, reference.gigabytes, 3, check)
