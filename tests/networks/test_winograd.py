import pytest
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from kinelens.networks.drill_rod_cnn import DrillRodCNN
from kinelens.networks.expression import SharedTrunk
from kinelens.networks.winograd import use_winograd


def count_flops(function):
    with FlopCounterMode(display=False) as counter:
        function()
    return counter.get_total_flops()


@pytest.mark.parametrize(
    "shape", [(30, 3, 3), (4, 7, 10), (2, 16, 13), (2, 10, 4, 5), (3, 4, 5, 5), (1, 11, 6, 4)]
)
@pytest.mark.parametrize("bias", [False, True])
def test_outputs_and_gradients_equal_those_of_direct_convolution(shape, bias):
    torch.manual_seed(0)
    batch_size, *lengths = shape
    layer = (nn.Conv2d if len(lengths) == 2 else nn.Conv3d)(40, 32, 3, padding=1, bias=bias)
    inputs = torch.randn(batch_size, 40, *lengths, requires_grad=True)
    with use_winograd(layer, inputs):
        outputs = layer(inputs)
    expected = layer(inputs)
    assert outputs.grad_fn.name() != expected.grad_fn.name()
    leaves, upstream = [inputs, *layer.parameters()], torch.randn_like(expected)
    results = ((y, *torch.autograd.grad(y, leaves, upstream)) for y in (outputs, expected))
    for actual_tensor, expected_tensor in zip(*results, strict=True):
        assert (actual_tensor - expected_tensor).norm() < 1e-4 * expected_tensor.norm()


@pytest.mark.parametrize(
    "options",
    [{"stride": 2}, {"dilation": 2}, {"groups": 2}, {"padding": 0}, {"padding_mode": "reflect"}],
)
def test_other_convolutions_are_unchanged(options):
    layer, inputs = nn.Conv2d(64, 64, 3, **{"padding": 1} | options), torch.randn(4, 64, 8, 8)
    with use_winograd(layer, inputs):
        outputs = layer(inputs)
    assert torch.equal(outputs, layer(inputs))


@pytest.mark.parametrize(
    ("network_class", "shape"), [(DrillRodCNN, (2, 3, 10, 32, 32)), (SharedTrunk, (12, 1, 48, 48))]
)
def test_training_needs_fewer_operations_than_evaluation(network_class, shape):
    network, inputs = network_class(2), torch.rand(shape)
    direct_count = count_flops(lambda: network.eval()(inputs))
    assert count_flops(lambda: network.train()(inputs)) < 0.7 * direct_count
