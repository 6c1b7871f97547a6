import pytest
import timm
import torch
from torch import nn

from kinelens.networks.drill_rod_cnn import DrillRodCNN
from kinelens.networks.frame_classifier import FrameClassifier
from kinelens.networks.fusion import fuse_batch_norm
from kinelens.networks.kinetics_baselines import X3D, SlowR50
from kinelens.networks.tsdcfn import TSDCFN


@pytest.fixture(autouse=True)
def set_seed():
    torch.manual_seed(0)


def count_parameters(network):
    return sum(parameter.numel() for parameter in network.parameters())


def list_norms(network):
    return [module for module in network.modules() if isinstance(module, nn.BatchNorm2d)]


@pytest.mark.parametrize(
    ("backbone", "is_fusable"),
    [
        ("mobilenetv3_small_050", True),
        ("test_efficientnet", True),
        ("resnet18", True),
        ("resnetv2_18", False),  # Pre-activation: each norm precedes its convolution.
    ],
)
def test_fusion_removes_norms_and_preserves_outputs(backbone, is_fusable):
    network = timm.create_model(backbone, features_only=True).eval()
    for norm in list_norms(network):
        for values in (norm.weight, norm.bias, norm.running_mean, norm.running_var):
            nn.init.uniform_(values, 0.5, 1.5)
    images = torch.randn(2, 3, 64, 64)
    with torch.no_grad():
        expected = network(images)
        torch.testing.assert_close(fuse_batch_norm(network)(images), expected, rtol=1e-3, atol=1e-3)
    assert (list_norms(network) == []) == is_fusable


def test_parameter_counts_match_the_papers():
    with torch.device("meta"):
        assert 33.1e6 < count_parameters(TSDCFN(9)) < 33.2e6
        assert count_parameters(DrillRodCNN(4, batch_norm=False, grey=True)) == 1_245_732


@pytest.mark.parametrize(("frames", "size"), [(5, 16), (10, 32), (20, 33), (30, 64)])
def test_drill_rod_network_accepts_each_experiment_shape(frames, size):
    assert DrillRodCNN(4, frames, size)(torch.rand(2, 3, frames, size, size)).shape == (2, 4)


@pytest.mark.parametrize("network_class", [X3D, SlowR50])
def test_baselines_return_logits_at_any_size(network_class):
    with torch.no_grad():
        logits = network_class(5).eval()(torch.rand(1, 3, 3, 40, 40))
    assert logits.shape == (1, 5)
    assert abs(logits.sum() - 1) > 1e-3, "the head must not end in a softmax"


def test_overlapping_windows_match_separate_clips():
    network = FrameClassifier(3, "resnet10t", frame_step=2, motion_channels=4).eval()
    nn.init.normal_(network.head.classifier.weight)
    frames, windows = torch.rand(8, 3, 32, 32), torch.tensor([[0, 1, 2, 3], [2, 3, 4, 5]])
    with torch.no_grad():
        expected = network(frames[windows].transpose(1, 2))
        torch.testing.assert_close(network.forward_windows(frames, windows), expected)


def test_frame_classifier_does_not_update_backbone_statistics():
    network = FrameClassifier(3, "test_resnet", tuned_layers=1).train()
    network(torch.rand(2, 3, 2, 32, 32))
    assert {int(norm.num_batches_tracked) for norm in list_norms(network.backbone)} == {0}
