import copy

import pytest
import torch
from timm.layers import convert_sync_batchnorm
from torch import nn
from torch.nn import functional as F

from benchmarks.peers.reference_tsdcfn import run_reference_tsdcfn
from kinelens.networks import tsdcfn
from kinelens.networks.attention import ChunkedAttention, compute_attention
from kinelens.networks.building import build_network
from kinelens.networks.non_local import NonLocal
from kinelens.networks.pyramid_pooling import PyramidPooling
from kinelens.networks.short_clips import guard_short_clips
from kinelens.networks.tsdcfn import TSDCFN

SMALL_OPTIONS = {"block_layers": (2, 2, 1), "growth": 4, "bottleneck": 8, "stem_channels": 6}


@pytest.fixture(autouse=True)
def set_seed():
    torch.manual_seed(0)


@pytest.mark.parametrize(
    ("placement", "checkpointed", "convert"),
    [
        ("layer", "auto", nn.Identity()),
        ("layer", False, nn.Identity()),
        ("block", True, nn.Identity()),
        ("none", True, nn.Identity()),
        ("layer", True, convert_sync_batchnorm),
    ],
    ids=["auto", "not_checkpointed", "block", "no_attention", "sync_batchnorm"],
)
def test_optimized_network_matches_the_reference_formulas(placement, checkpointed, convert):
    reference = TSDCFN(3, non_local=placement, checkpointed=checkpointed, **SMALL_OPTIONS).double()
    for module in reference.modules():
        if isinstance(module, NonLocal):  # Its zero initialization would hide attention errors.
            nn.init.normal_(module.output.weight, std=0.3)
    optimized_network = convert(build_network(lambda _: copy.deepcopy(reference), 3))
    clips, labels = torch.rand(2, 3, 4, 10, 12).double(), torch.tensor([0, 2])

    expected, actual = run_reference_tsdcfn(reference, clips), optimized_network(clips)
    F.cross_entropy(expected, labels).backward()
    F.cross_entropy(actual, labels).backward()

    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(
        [parameter.grad for parameter in optimized_network.parameters()],
        [parameter.grad for parameter in reference.parameters()],
    )
    # Recomputation must not update the running statistics a second time.
    torch.testing.assert_close(
        dict(optimized_network.named_buffers()), dict(reference.named_buffers())
    )


def test_every_norm_accepts_a_full_backward_hook():
    network, hooked_norms = TSDCFN(3, **SMALL_OPTIONS), set()
    norms = {module for module in network.modules() if isinstance(module, nn.BatchNorm3d)}
    for norm in norms:
        norm.register_full_backward_hook(lambda module, *_: hooked_norms.add(module))
    network(torch.rand(2, 3, 4, 8, 8)).sum().backward()
    assert hooked_norms == norms


def test_auto_checkpointing_follows_free_memory(monkeypatch):
    network, clips = TSDCFN(3, **SMALL_OPTIONS), torch.rand(2, 3, 4, 8, 8)
    assert network.should_checkpoint(clips)  # Always on the CPU.
    free_bytes = 2 * network.estimate_activation_bytes(clips)
    monkeypatch.setattr(tsdcfn, "_get_free_cuda_bytes", lambda device: free_bytes)
    assert not network.should_checkpoint(clips)
    assert network.should_checkpoint(torch.cat([clips, clips]))
    assert convert_sync_batchnorm(network).should_checkpoint(clips)


@pytest.mark.parametrize("placement", ["layer", "block", "none"])
def test_activation_estimate_is_close_to_the_saved_memory(placement):
    network = TSDCFN(3, (3, 3, 3), 12, 32, non_local=placement, checkpointed=False)
    clips, storages = torch.rand(2, 3, 4, 16, 16), {}

    def record_storage(tensor):
        storages[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(record_storage, lambda tensor: tensor):
        network.forward_features(clips)
    saved_bytes = sum(storage.nbytes() for storage in storages.values())
    assert 0.9 < network.estimate_activation_bytes(clips) / saved_bytes < 1.3


@pytest.mark.parametrize("frame_count", [2, 4, 8])
def test_bfloat16_gradients_approximate_float32_on_short_clips(frame_count):
    reference = build_network(lambda num_classes: TSDCFN(num_classes, **SMALL_OPTIONS), 3)
    mixed_network, clips = copy.deepcopy(reference), torch.rand(4, 3, frame_count, 16, 16)
    reference(clips).square().sum().backward()
    with torch.autocast("cpu", torch.bfloat16), guard_short_clips():
        logits = mixed_network(clips)
    logits.float().square().sum().backward()
    for actual, expected in zip(mixed_network.modules(), reference.modules(), strict=True):
        if isinstance(actual, nn.Conv3d):
            error = (actual.weight.grad - expected.weight.grad).norm()
            assert error < 0.8 * expected.weight.grad.norm()


def test_attention_does_not_save_its_matrix():
    saved_sizes = []
    features = torch.rand(1, 8, 4, 16, 16, requires_grad=True)
    with torch.autograd.graph.saved_tensors_hooks(
        lambda tensor: saved_sizes.append(tensor.numel()), lambda tensor: tensor
    ):
        NonLocal(8)(features)
    assert max(saved_sizes) < (4 * 16 * 16) ** 2 / 20


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-12), (torch.bfloat16, 0.03)])
def test_chunked_attention_matches_the_fused_kernel(dtype, tolerance):
    inputs, grad_output = torch.randn(2, 600, 24).double() * 0.7, torch.randn(2, 600, 8)
    results = []
    for attention, precision in (
        (compute_attention, torch.float64),
        (ChunkedAttention.apply, dtype),
    ):
        theta_phi_g = inputs.to(precision, copy=True).requires_grad_()
        output = attention(*theta_phi_g.chunk(3, dim=-1))
        output.backward(grad_output.to(precision))
        results.append([output, *theta_phi_g.grad.chunk(3, dim=-1)])
    for expected, actual in zip(*results, strict=True):
        assert (actual - expected).norm() < tolerance * expected.norm()


@pytest.mark.parametrize("size", [1, 4, 5, 6, 7, 11])
def test_pyramid_pooling_output_is_independent_of_input_size(size):
    assert PyramidPooling((4, 3, 2, 1))(torch.rand(1, 2, size, size, 9)).shape == (1, 200)


def test_network_accepts_any_length_and_size():
    network = TSDCFN(3, **SMALL_OPTIONS).eval()
    for shape in [(1, 8, 8), (5, 13, 9), (16, 20, 20)]:
        assert network(torch.rand(1, 3, *shape)).shape == (1, 3)
