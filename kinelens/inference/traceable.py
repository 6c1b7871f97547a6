"""Replacements for operators that do not export well to ONNX."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

_QUERY_CHUNK_SIZE = 2048


class Traceable(nn.Module):
    """Runs `network` with the replacements. `export_onnx` verifies that the outputs match."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: Tensor) -> Tensor:
        with _ReplacementMode():
            return self.network(inputs)


class _ReplacementMode(TorchFunctionMode):
    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        return _REPLACEMENTS.get(func, func)(*args, **kwargs or {})


def _apply_adaptive_max_pool(
    features: Tensor, output_size: int | Sequence[int], **_: Any
) -> Tensor:
    """Pool one axis at a time, with PyTorch's overlapping bins."""
    bin_counts = [output_size] * 3 if isinstance(output_size, int) else output_size
    for axis, bin_count in zip((-3, -2, -1), bin_counts, strict=True):
        size = features.shape[axis]
        maxima = []
        for index in range(bin_count):
            start, end = index * size // bin_count, math.ceil((index + 1) * size / bin_count)
            maxima.append(features.narrow(axis, start, end - start).amax(axis, keepdim=True))
        features = torch.cat(maxima, axis)
    return features


def _compute_chunked_attention(query: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    """ONNX Runtime stores the attention matrix: unchunked, 1 GB per clip in the paper's TSDCFN."""
    length = query.shape[-2]
    is_masked = len(args) > 2 or kwargs.get("attn_mask") is not None or kwargs.get("is_causal")
    if is_masked or not isinstance(length, int) or length <= _QUERY_CHUNK_SIZE:
        return F.scaled_dot_product_attention(query, *args, **kwargs)
    chunks = query.split(_QUERY_CHUNK_SIZE, dim=-2)
    outputs = [F.scaled_dot_product_attention(chunk, *args, **kwargs) for chunk in chunks]
    return torch.cat(outputs, dim=-2)


def _interpolate_by_matrices(images: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    """ONNX Runtime's bicubic resize is slow. At a fixed size it is two matrix products."""
    size: Any = args[0] if args else kwargs.get("size")
    is_fixed = isinstance(size, Sequence) and all(
        isinstance(length, int) for length in (*size, *images.shape[2:])
    )
    if kwargs.get("mode") != "bicubic" or not is_fixed:
        return F.interpolate(images, *args, **kwargs)
    options = {name: value for name, value in kwargs.items() if name != "size"}
    row_matrix, column_matrix = (
        F.interpolate(torch.eye(source)[None, None], (target, source), **options)[0, 0]
        for source, target in zip(images.shape[2:], size, strict=True)
    )
    return row_matrix @ images @ column_matrix.T


_REPLACEMENTS: dict[Any, Callable[..., Tensor]] = {
    F.adaptive_max_pool3d: _apply_adaptive_max_pool,
    F.interpolate: _interpolate_by_matrices,
    F.scaled_dot_product_attention: _compute_chunked_attention,
}
