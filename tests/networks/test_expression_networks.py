import pytest
import timm
import torch
from hypothesis import given
from hypothesis import strategies as st

from kinelens.losses import compute_occlusion_margin_loss
from kinelens.networks.branch_attention import BranchAttention
from kinelens.networks.expression import FiveBranches, SharedTrunk, SingleBranch
from kinelens.networks.face_views import (
    OCCLUDED,
    ViewPooling,
    compute_box_masks,
    extract_five_views,
)
from lightning_modules.expression import ExpressionModule


def build_tiny_network(num_classes, **options):
    return FiveBranches(num_classes, resolution=16, dropped_stages=3, **options)


def test_views_are_the_face_three_crops_and_an_occluded_copy():
    face = torch.randn(1, 1, 16, 16)
    assert torch.allclose(extract_five_views(face, 16)[0, 0], face[0, 0])
    _, left, right, bottom, _ = extract_five_views(face, 12)[0]
    assert torch.allclose(left, face[0, 0, :12, :12])
    assert torch.allclose(right, face[0, 0, :12, 4:])
    assert torch.allclose(bottom, face[0, 0, 4:, 2:14])
    occluded = extract_five_views(face, 16)[0, OCCLUDED]
    assert torch.allclose(occluded[:9], face[0, 0, :9])
    assert not occluded[10:].any()


def test_occlusion_is_random_only_in_training():
    network, faces = build_tiny_network(3), torch.rand(4, 1, 16, 16)
    assert not torch.equal(network(faces), network(faces))
    assert torch.equal(network.eval()(faces), network(faces))


@given(st.lists(st.floats(0, 1), min_size=4, max_size=4), st.integers(1, 9))
def test_box_mask_mean_equals_the_box_area(edges, size):
    (left, right), (top, bottom) = sorted(edges[:2]), sorted(edges[2:])
    mask = compute_box_masks(torch.tensor([[left, top, right, bottom]]), size)
    assert mask.mean().item() == pytest.approx((right - left) * (bottom - top), abs=1e-5)


def test_view_pooling_averages_over_each_view_region():
    feature_map = torch.randn(1, 1, 4, 4)
    whole, left, right, _, occluded = ViewPooling()(feature_map).flatten()
    values = feature_map[0, 0]
    torch.testing.assert_close(whole, values.mean())
    torch.testing.assert_close(left, values[:3, :3].mean())
    torch.testing.assert_close(right, values[:3, 1:].mean())
    torch.testing.assert_close(occluded, (values[:2].sum() + 0.4 * values[2].sum()) / 9.6)


def test_branch_fusion_matches_the_paper_formula():
    head, features = BranchAttention(6, 3, dropout=0), torch.randn(2, 5, 6)
    w1, _, w2 = head.weigh
    q = torch.sigmoid(w2(torch.relu(w1(features))))
    fused = sum(q[:, index] * features[:, index] for index in range(5)) / q.sum(dim=1)
    assert torch.allclose(head(features).logits, head.classifier(fused), atol=1e-6)


def test_shared_backbone_processes_all_views_in_one_batch():
    for shared, expected in ((True, [15]), (False, [3] * 5)):
        network, batch_sizes = build_tiny_network(2, shared=shared), []
        for backbone in network.trunks:
            backbone.register_forward_pre_hook(
                lambda _, args, sizes=batch_sizes: sizes.append(len(args[0]))
            )
        network(torch.rand(3, 1, 16, 16))
        assert batch_sizes == expected


@pytest.mark.parametrize("network_class", [FiveBranches, SharedTrunk, SingleBranch])
@pytest.mark.parametrize("backbone", ["mobilenetv3_small_050", "test_vit", "test_convnext"])
def test_face_networks_accept_timm_backbones(network_class, backbone):
    network = network_class(4, backbone, resolution=64, dropped_stages=1)
    network.load_pretrained(timm.create_model(backbone).state_dict())
    network(torch.rand(2, 1, 48, 48))[:, 3].sum().backward()
    # DDP raises on unused parameters.
    assert [name for name, parameter in network.named_parameters() if parameter.grad is None] == []
    with pytest.raises(ValueError, match="missing"):
        network.load_pretrained(timm.create_model("test_resnet").state_dict())


def test_grayscale_backbone_matches_the_rgb_model_on_replicated_channels():
    rgb_model = timm.create_model("resnet18").eval()
    network = SingleBranch(2, resolution=32).eval()
    network.load_pretrained(rgb_model.state_dict())
    faces = torch.randn(2, 1, 32, 32)
    expected = rgb_model.forward_features(faces.expand(-1, 3, -1, -1))
    assert torch.allclose(network.trunk(faces), expected, atol=1e-4)


def test_margin_loss_is_a_hinge_relative_to_the_maximum_attention():
    attention = torch.tensor(
        [[0.9, 0.1, 0.1, 0.1, 0.5], [0.5, 0.52, 0.1, 0.1, 0.5], [0.1] * 4 + [0.9]]
    )
    assert compute_occlusion_margin_loss(attention, OCCLUDED, 0.05).item() == pytest.approx(
        (0 + 0.03 + 0.05) / 3
    )


def run_training_step(module, batch):
    logged_values = {}
    module.log_dict = lambda values, **_: logged_values.update(values)
    return module.training_step(batch), logged_values


def test_margin_term_lowers_the_occluded_branch_attention():
    def train_and_measure_margin(margin_weight):
        torch.manual_seed(0)
        module = ExpressionModule(
            network=build_tiny_network,
            class_names=["a", "b"],
            margin=0.8,
            margin_weight=margin_weight,
        )
        batch = torch.rand(8, 1, 16, 16), torch.eye(2).repeat(4, 1), torch.arange(8)
        optimizer = torch.optim.Adam(module.parameters(), 3e-3)
        for _ in range(40):
            optimizer.zero_grad()
            run_training_step(module, batch)[0].backward()
            optimizer.step()
        attention = module.network.forward_branches(batch[0]).attention
        return (attention.amax(dim=1) - attention[:, OCCLUDED]).mean().item()

    assert train_and_measure_margin(1) > train_and_measure_margin(0) + 0.2


def test_loss_is_the_weighted_sum_of_the_logged_terms():
    weights = {"classification_weight": 2, "margin_weight": 3, "branch_weights": (0, 0.5, 0, 0, 0)}
    module = ExpressionModule(network=build_tiny_network, class_names=["a", "b"], **weights)
    loss, logged_values = run_training_step(
        module, (torch.rand(2, 1, 16, 16), torch.eye(2), torch.arange(2))
    )
    terms = [
        logged_values[f"train/loss_{name}"] for name in ("classification", "margin", "top_left")
    ]
    assert torch.isclose(loss, 2 * terms[0] + 3 * terms[1] + 0.5 * terms[2])
    assert sum(name.startswith("train/attention_") for name in logged_values) == 5
