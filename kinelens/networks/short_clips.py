"""A workaround for a bug in PyTorch's CPU kernels.

On a CPU with bfloat16 instructions, a bfloat16 3D convolution returns a wrong weight gradient
when an input dimension is smaller than the kernel (seen in torch 2.14). Networks with temporal
pooling reach that case on short clips.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.grad import conv3d_input, conv3d_weight
from torch.overrides import TorchFunctionMode


def guard_short_clips() -> AbstractContextManager[Any]:
    """Return a context for the forward pass that gives such convolutions float32 gradients.

    Call it inside the autocast region. It has no effect outside CPU bfloat16 training.
    """
    is_affected = (
        torch.is_grad_enabled()
        and torch.is_autocast_enabled("cpu")
        and torch.get_autocast_dtype("cpu") == torch.bfloat16
    )
    return _ShortClipMode() if is_affected else nullcontext()


class _ShortClipMode(TorchFunctionMode):
    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        return (_apply_conv3d if func is F.conv3d else func)(*args, **kwargs or {})


def _apply_conv3d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Tensor:
    is_short = any(input.shape[axis] < weight.shape[axis] for axis in (-3, -2, -1))
    if not (is_short and input.is_cpu and torch.is_autocast_enabled("cpu")):
        return F.conv3d(input, weight, bias, stride, padding, dilation, groups)
    if padding == "same":  # The gradient functions take only integer padding.
        dilations = [dilation] * 3 if isinstance(dilation, int) else dilation
        totals = [step * (size - 1) for step, size in zip(dilations, weight.shape[2:], strict=True)]
        input = F.pad(input, [amount for total in totals[::-1] for amount in (0, total % 2)])
        padding = [total // 2 for total in totals]
    return _Conv3dWithFloat32Gradients.apply(
        input.bfloat16(), weight.bfloat16(), bias, stride, padding, dilation, groups
    )


class _Conv3dWithFloat32Gradients(torch.autograd.Function):
    """Computes and saves the same tensors as the built-in convolution.

    Activation checkpointing requires that, because it recomputes outside `_ShortClipMode`.
    """

    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None, *options: Any
    ) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        ctx.options = options
        return F.conv3d(inputs, weight, bias, *options)

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight = (tensor.float() for tensor in ctx.saved_tensors)
        grad_output = grad_output.float()
        with torch.autocast("cpu", enabled=False):
            grad_input = conv3d_input(inputs.shape, weight, grad_output, *ctx.options)
            grad_weight = conv3d_weight(inputs, weight.shape, grad_output, *ctx.options)
        grad_bias = grad_output.sum(dim=(0, 2, 3, 4)) if ctx.needs_input_grad[2] else None
        return grad_input.bfloat16(), grad_weight.bfloat16(), grad_bias, None, None, None, None
