"""Converting a network to ONNX, and verifying the result in ONNX Runtime."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from kinelens.detection.finder import SIZE_DIVISOR
from kinelens.inference.network_input import generate_example_input
from kinelens.inference.onnx_session import create_session, disable_telemetry
from kinelens.inference.traceable import Traceable

VERIFIED_BATCH_SIZES = (1, 3)
_TRACED_BATCH_SIZE = 2
_TOLERANCE = 1e-3
"""Relative to the largest output. Rounding errors in float32 are far smaller."""


class Conversion(NamedTuple):
    """`max_difference` is the largest absolute difference from PyTorch's outputs."""

    model: bytes
    max_difference: float


def convert_network(
    network: nn.Module,
    input_shape: Sequence[int | str],
    output_name: str,
    properties: Mapping[str, object],
    opset: int = 18,
    is_uint8: bool = False,
) -> Conversion:
    """Trace `network`, or raise if ONNX Runtime does not reproduce its outputs.

    Args:
        input_shape: A string is a dynamic axis: batch, frames, height or width.
        properties: Stored in the model's metadata, each value as JSON.
        is_uint8: Whether the input is uint8, instead of float32 in 0..1.
    """
    from onnxscript import ir

    traced_input, *verified_inputs = (
        _generate_input(input_shape, batch_size, is_uint8)
        for batch_size in (_TRACED_BATCH_SIZE, *VERIFIED_BATCH_SIZES)
    )
    dynamic_axes = {axis: name for axis, name in enumerate(input_shape) if isinstance(name, str)}
    with torch.no_grad(), disable_telemetry():
        program = torch.onnx.export(
            Traceable(network).eval(),
            (traced_input,),
            input_names=["input"],
            output_names=[output_name],
            dynamic_shapes=(dynamic_axes,),
            opset_version=opset,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    # Each node's metadata holds a Python stack trace, which contains local paths.
    ir.passes.common.ClearMetadataAndDocStringPass()(program.model)
    program.model.metadata_props.update(
        {key: json.dumps(value, ensure_ascii=False) for key, value in properties.items()}
    )
    model = program.model_proto.SerializeToString()
    return Conversion(model, _verify_model(model, network, verified_inputs))


def _generate_input(input_shape: Sequence[int | str], batch_size: int, is_uint8: bool) -> Tensor:
    """Give every dynamic axis a distinct size that depends on `batch_size`."""
    dynamic_sizes = {
        "batch": batch_size,
        "frames": 4 * batch_size + 5,
        "height": SIZE_DIVISOR * (batch_size + 3),
        "width": SIZE_DIVISOR * (2 * batch_size + 5),
    }
    values = generate_example_input(
        *(dynamic_sizes[size] if isinstance(size, str) else size for size in input_shape)
    )
    return (values * 255).byte() if is_uint8 else values


def _verify_model(model: bytes, network: nn.Module, batches: Sequence[Tensor]) -> float:
    """Return the largest difference from `network`'s outputs, or raise if it is too large."""
    session, differences = create_session(model, torch.get_num_threads()), []
    for inputs in batches:
        with torch.no_grad():
            expected = network(inputs).numpy()
        (actual,) = session.run(None, {"input": inputs.numpy()})
        is_same_shape = actual.shape == expected.shape
        difference = float(np.abs(actual - expected).max()) if is_same_shape else np.inf
        if not difference <= _TOLERANCE * max(np.abs(expected).max(), 0.1):
            raise ValueError(
                f"at batch size {len(inputs)}, ONNX differs from PyTorch by {difference:.2g}."
            )
        differences.append(difference)
    return max(differences)
