import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import checkpoint

from kinelens.networks.short_clips import guard_short_clips


class FaultyKernel(TorchDispatchMode):
    """Simulates the kernel bug, which only CPUs with bfloat16 instructions have."""

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **kwargs or {})
        if func is torch.ops.aten.convolution_backward.default:
            _, inputs, weight, *_ = args
            if inputs.dtype == torch.bfloat16 and inputs.shape[2] < weight.shape[2]:
                result[1].fill_(100)
        return result


def compute_gradient_error(convolution, wrap=lambda function: function, guard=guard_short_clips):
    torch.manual_seed(0)
    network = nn.Sequential(convolution, nn.Tanh())
    clips = torch.rand(2, 3, 2, 6, 6, requires_grad=True)
    leaves = [clips, *network.parameters()]
    expected = torch.autograd.grad(network(clips).sum(), leaves)
    with torch.autocast("cpu", torch.bfloat16), guard():
        loss = wrap(network)(clips).float().sum()
    with FaultyKernel():
        actual = torch.autograd.grad(loss, leaves)
    return max((a - e).norm() / e.norm() for a, e in zip(actual, expected, strict=True))


def test_unguarded_gradient_is_wrong_with_the_faulty_kernel():
    assert compute_gradient_error(nn.Conv3d(3, 4, 3, padding=1), guard=torch.enable_grad) > 0.5


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize(
    "options", [{"padding": 1, "stride": 2}, {"padding": "same", "bias": False}]
)
@pytest.mark.parametrize("kernel_size", [3, (4, 3, 2)])
def test_guarded_gradients_match_float32(kernel_size, options):
    assert compute_gradient_error(nn.Conv3d(3, 4, kernel_size, **options)) < 0.02


@pytest.mark.parametrize(
    "wrap",
    [
        lambda network: lambda clips: checkpoint(network, clips, use_reentrant=False),
        lambda network: torch.compile(network, backend="aot_eager", fullgraph=True),
    ],
    ids=["checkpoint", "compile"],
)
def test_guard_supports_recomputation_and_compilation(wrap):
    assert compute_gradient_error(nn.Conv3d(3, 4, 3, padding=1), wrap) < 0.02
