"""Heat maps, against their formulas and against inputs whose evidence is known."""

from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from kinelens import (
    TSDCFN,
    DrillRodCNN,
    Explainer,
    FiveBranches,
    FrameClassifier,
    InputError,
    SharedTrunk,
)
from tests.support import read_csv_rows, read_json, run_cli, run_cli_expecting_error


def create_color_detector():
    """Class i responds to color channel i."""
    convolution = nn.Conv3d(3, 3, 1, bias=False)
    nn.init.dirac_(convolution.weight)
    return nn.Sequential(convolution, nn.ReLU(inplace=True), nn.AdaptiveAvgPool3d(1), nn.Flatten())


@pytest.mark.parametrize("method", ["grad_cam", "hires_cam"])
def test_map_marks_the_frames_and_pixels_of_the_explained_class(method):
    clip = torch.zeros(3, 4, 8, 8)
    clip[0, 1, :4, :4], clip[2, 3, 6:, 6:] = 1, 1
    explainer = Explainer(network := create_color_detector(), method=method)
    np.testing.assert_allclose(explainer.explain_input(clip).activation_map, clip[0], atol=1e-6)
    np.testing.assert_allclose(explainer.explain_input(clip, 2).activation_map, clip[2], atol=1e-6)
    assert network[0].weight.requires_grad
    assert not any(module._forward_hooks for module in network.modules())


def test_non_local_map_is_a_row_of_the_attention_matrix():
    torch.manual_seed(0)
    network = TSDCFN(3, block_layers=(1,), growth=4, bottleneck=8, stem_channels=4)
    block, inputs = network.blocks[0].layers[0].non_local2, []
    block.register_forward_hook(lambda _, args, __: inputs.append(args[0]))
    result = Explainer(network).explain_input(torch.rand(3, 4, 8, 8))
    theta, phi, _ = block.theta_phi_g(inputs[-1][0].flatten(1).T).detach().chunk(3, dim=1)
    row = (theta @ phi.T).softmax(dim=1).view(4, 8, 8, 4, 8, 8)[result.query]
    np.testing.assert_allclose(result.attention_map, row / row.max(), atol=1e-5)


@pytest.mark.parametrize(
    ("create_network", "shape", "layer_count", "image_count"),
    [
        (lambda: DrillRodCNN(3), (3, 10, 32, 32), 1, 10),
        (lambda: FrameClassifier(3, "test_resnet", 0, 2, None, 4), (3, 4, 96, 96), 1, 4),
        (lambda: FrameClassifier(3, "test_vit"), (3, 2, 64, 64), 1, 2),
        (lambda: FiveBranches(3, "test_resnet", 96, shared=False), (1, 48, 48), 5, 5),
        (lambda: SharedTrunk(3, "test_resnet"), (1, 48, 48), 1, 1),
    ],
)
def test_shipped_networks_have_a_map_per_image(create_network, shape, layer_count, image_count):
    torch.manual_seed(0)
    network = create_network()
    for module in network.modules():
        if isinstance(module, nn.Linear):
            nn.init.normal_(module.weight, std=0.1)
    result = Explainer(network, method="hires_cam").explain_input(torch.rand(shape))
    assert result.activation_map.shape == result.images.shape[:3] == (image_count, *shape[-2:])
    assert result.activation_map.max() == 1
    assert len(result.layers) == layer_count
    assert len(result.branch_weights) == (5 if shape[0] == 1 else 0)


def test_unknown_layer_is_refused():
    with pytest.raises(InputError, match="no layer 'head'"):
        Explainer(create_color_detector(), "head")


def test_command_explains_a_sample_of_the_items(capsys):
    Path("faces").mkdir()
    for index in range(3):
        pixels = np.random.default_rng(index).integers(0, 255, (48, 48), np.uint8)
        Image.fromarray(pixels).save(f"faces/{index}.png")
    args = ("explain", "--ckpt_path", "starter:expression", "--data.root", "faces")
    assert run_cli(*args, "--max_items", 2, "--class_name", "anger", "--output", "maps") == 0
    rows = read_csv_rows("maps/explanations.csv")
    assert [(row["path"], row["explained"]) for row in rows] == [
        (f"{i}.png", "anger") for i in "02"
    ]
    assert all(0 < float(row["weight_occluded"]) < 1 for row in rows)
    assert rows[0]["image"] in Path("maps/report.html").read_text("utf-8")
    assert Image.open(Path("maps", rows[0]["image"])).size == (128, 258)
    assert read_json("maps/summary.json")["item_count"] == 3
    assert "already holds" in run_cli_expecting_error(capsys, *args, "--output", "maps")
    assert "not one of" in run_cli_expecting_error(capsys, *args, "--class_name", "joy")
