"""Winograd convolution for float32 training on a CPU.

PyTorch's CPU kernels convolve directly. These need a half to a quarter of the multiplications,
and agree with them to about 1e-5. Autograd derives the backward pass.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

_INTERPOLATION_POINTS = (0, 1, -1, 2, -2, 0.5)  # And infinity. More would lose precision.
# Below these, the transforms cost more than they save.
_MIN_CHANNELS = 32
_MIN_CHANNELS_PER_ROW = 2
_MIN_POSITIONS = 256


class _Transforms(NamedTuple):
    """The matrices for one axis. A transformed axis is ordered by point, then by tile."""

    input: Tensor  # (points × tiles, length)
    weight: Tensor  # (points, 3)
    output: Tensor  # (length, points × tiles)


def use_winograd(network: nn.Module, inputs: Tensor) -> AbstractContextManager[Any]:
    """Return a context for a forward pass that has no activation checkpointing.

    It has no effect outside eager float32 training on a CPU.
    """
    is_applicable = (
        network.training
        and inputs.is_cpu
        and inputs.dtype == torch.float32
        and not (torch.is_autocast_enabled("cpu") or torch.compiler.is_compiling())
    )
    return _WinogradMode() if is_applicable else nullcontext()


class _WinogradMode(TorchFunctionMode):
    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if func in (F.conv2d, F.conv3d) and not kwargs and _is_faster(*args):
            inputs, weight, bias, *_ = args
            outputs = (_convolve_2d if func is F.conv2d else _convolve_3d)(inputs, weight)
            return (outputs if bias is None else outputs + bias).movedim(-1, 1)
        return func(*args, **kwargs or {})


def _is_faster(inputs: Tensor, weight: Tensor, *options: Any) -> bool:
    """`options` are the bias, stride, padding, dilation and groups, as `nn.Conv2d` passes them."""
    ones = (1,) * (weight.ndim - 2)
    if options[1:] != (ones, ones, ones, 1) or set(weight.shape[2:]) != {3}:
        return False
    channel_count, lengths = min(weight.shape[:2]), inputs.shape[2:]
    transformed_lengths = lengths if len(lengths) == 2 else lengths[:1]
    return (
        channel_count >= max(_MIN_CHANNELS, _MIN_CHANNELS_PER_ROW * max(transformed_lengths))
        and min(transformed_lengths) >= 3
        and len(inputs) * math.prod(lengths) >= _MIN_POSITIONS
    )


def _convolve_2d(inputs: Tensor, weight: Tensor) -> Tensor:
    """Transform both axes, which leaves one matrix product per point. Returns (B, H, W, out)."""
    batch_size, channel_count, height, width = inputs.shape
    rows, columns = _build_transforms(height), _build_transforms(width)
    row_points, column_points = len(rows.weight), len(columns.weight)
    row_tiles, point_count = len(rows.input) // row_points, row_points * column_points
    tiles = rows.input @ inputs.permute(2, 3, 0, 1).reshape(height, -1)
    tiles = _multiply_each(columns.input, tiles.view(len(tiles), width, -1))
    tiles = tiles.view(row_points, row_tiles, column_points, -1).transpose(1, 2)
    kernels = torch.kron(rows.weight, columns.weight) @ weight.permute(2, 3, 0, 1).reshape(9, -1)
    kernels = kernels.view(point_count, -1, channel_count)
    tiles = tiles.reshape(point_count, -1, channel_count) @ kernels.mT  # (points, tiles × B, out)
    tiles = tiles.view(row_points, column_points, row_tiles, -1).transpose(1, 2)
    tiles = _multiply_each(columns.output, tiles.reshape(len(rows.input), len(columns.input), -1))
    outputs = (rows.output @ tiles.flatten(1)).view(height, width, batch_size, -1)
    return outputs.permute(2, 0, 1, 3).contiguous()


def _convolve_3d(inputs: Tensor, weight: Tensor) -> Tensor:
    """Transform time only, which leaves one 2D convolution per point. Returns (B, T, H, W, out)."""
    batch_size, channel_count, frame_count, height, width = inputs.shape
    time = _build_transforms(frame_count)
    frames = _multiply_each(time.input, inputs.movedim(1, -1).reshape(batch_size, frame_count, -1))
    kernels = torch.einsum("pt,oithw->pohwi", time.weight, weight).contiguous().movedim(-1, 2)
    products = []
    for tiles, kernel in zip(frames.chunk(len(kernels), dim=1), kernels, strict=True):
        images = tiles.reshape(-1, height, width, channel_count).movedim(-1, 1)
        product = F.conv2d(images, kernel, padding=1).movedim(1, -1)
        products.append(product.reshape(*tiles.shape[:2], -1))
    outputs = _multiply_each(time.output, torch.cat(products, dim=1))
    return outputs.view(batch_size, frame_count, height, width, -1)


def _multiply_each(matrix: Tensor, batch: Tensor) -> Tensor:
    """`matrix @ batch`, without the copy by which `matmul` would fold it into one product."""
    return torch.bmm(matrix.expand(len(batch), -1, -1), batch)


@cache
@torch.inference_mode(False)
def _build_transforms(length: int) -> _Transforms:
    """Return the Toom-Cook matrices of a zero-padded 3-tap filter, with the fewest products."""
    tile_size = min(range(2, 6), key=lambda size: math.ceil(length / size) * (size + 2))
    tile_count, point_count = math.ceil(length / tile_size), tile_size + 2

    def build_vandermonde(column_count: int) -> np.ndarray:
        rows = np.vander(_INTERPOLATION_POINTS[: point_count - 1], column_count, increasing=True)
        return np.vstack([rows, np.eye(column_count)[-1]])

    input_matrix = np.zeros((point_count, tile_count, tile_count * tile_size + 2))
    output_matrix = np.zeros((tile_count * tile_size, point_count, tile_count))
    for tile, start in enumerate(range(0, length, tile_size)):
        interpolation = np.linalg.inv(build_vandermonde(point_count))
        input_matrix[:, tile, start : start + point_count] = interpolation.T
        output_matrix[start : start + tile_size, :, tile] = build_vandermonde(tile_size).T
    matrices = (
        input_matrix[..., 1 : length + 1].reshape(-1, length),
        build_vandermonde(3),
        output_matrix[:length].reshape(length, -1),
    )
    return _Transforms(*(torch.tensor(matrix, dtype=torch.float32) for matrix in matrices))
