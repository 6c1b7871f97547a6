"""softmax(θφᵀ)g without storing the positions × positions matrix."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional as F

_MIN_CHUNKED_POSITIONS = 4096
_CHUNK_SIZE = 256
# PyTorch's fused kernel uses a CPU's bfloat16 instructions only if the CPU also has AMX.
_HAS_BFLOAT16_WITHOUT_AMX = (
    torch.cpu._is_avx512_bf16_supported() and not torch.cpu._is_amx_tile_supported()
)


def compute_attention(theta: Tensor, phi: Tensor, g: Tensor) -> Tensor:
    """Compute unscaled attention. `theta`, `phi`, `g` and the result are (B, positions, C)."""
    if (
        _HAS_BFLOAT16_WITHOUT_AMX
        and theta.is_cpu
        and theta.dtype == torch.bfloat16
        and theta.shape[1] >= _MIN_CHUNKED_POSITIONS
        and not torch.compiler.is_compiling()  # Tracing would unroll the loop over chunks.
    ):
        return ChunkedAttention.apply(theta, phi, g)
    single_head = theta[:, None], phi[:, None], g[:, None]
    return F.scaled_dot_product_attention(*single_head, scale=1.0)[:, 0]


class ChunkedAttention(torch.autograd.Function):
    """Attention by matrix products over chunks of queries, recomputed in the backward pass."""

    @staticmethod
    def forward(ctx: Any, theta: Tensor, phi: Tensor, g: Tensor) -> Tensor:
        theta, phi, g = theta.contiguous(), phi.contiguous(), g.contiguous()
        output = torch.empty_like(g)
        for clip, rows in _list_chunks(theta):
            output[clip, rows] = (theta[clip, rows] @ phi[clip].T).softmax(dim=1) @ g[clip]
        ctx.save_for_backward(theta, phi, g)
        return output

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        theta, phi, g = ctx.saved_tensors
        accumulation_dtype = torch.promote_types(g.dtype, torch.float32)
        grad_theta, grad_phi, grad_g = (
            torch.zeros_like(tensor, dtype=accumulation_dtype) for tensor in (theta, phi, g)
        )
        for clip, rows in _list_chunks(theta):
            weights = (theta[clip, rows] @ phi[clip].T).softmax(dim=1)  # (rows, positions)
            grad_g[clip] += weights.T @ grad_output[clip, rows]
            grad_weights = grad_output[clip, rows] @ g[clip].T
            grad_scores = torch.ops.aten._softmax_backward_data(grad_weights, weights, 1, g.dtype)
            grad_theta[clip, rows] = grad_scores @ phi[clip]
            grad_phi[clip] += grad_scores.T @ theta[clip, rows]
        return grad_theta.to(g.dtype), grad_phi.to(g.dtype), grad_g.to(g.dtype)


def _list_chunks(theta: Tensor) -> list[tuple[int, slice]]:
    """Return the (batch index, query slice) of every chunk."""
    starts = range(0, theta.shape[1], _CHUNK_SIZE)
    return [(clip, slice(row, row + _CHUNK_SIZE)) for clip in range(len(theta)) for row in starts]
