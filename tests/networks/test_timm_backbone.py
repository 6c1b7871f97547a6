import pytest
import timm
import torch
from torch import nn

from kinelens.networks.behaviour import BehaviourNetwork
from kinelens.networks.expression import SingleBranch
from kinelens.networks.timm_backbone import TimmBackbone
from kinelens.runs.migrations import migrate_training_state

MOBILENET = "mobilenetv3_small_050"


def capture_model_input(backbone, images):
    inputs = []
    backbone.model.register_forward_pre_hook(lambda _, args: inputs.append(args[0]))
    backbone.eval()(images)
    return inputs[0][0, :, 0, 0].tolist()


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize(
    ("name", "expected"), [(MOBILENET, [2.249, 2.429, 2.64]), ("test_resnet", [1, 1, 1])]
)
def test_rgb_input_is_normalized_with_the_model_mean_and_std(name, expected, pooled):
    actual = capture_model_input(TimmBackbone(name, pooled=pooled), torch.ones(1, 3, 32, 32))
    assert actual == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("name", "expected"), [(MOBILENET, 1), ("test_resnet", 0.35)])
def test_standardized_grayscale_input_is_rescaled_to_the_model_range(name, expected):
    actual = capture_model_input(TimmBackbone(name, grayscale=True), torch.ones(1, 1, 32, 32))
    assert actual == pytest.approx([expected])


@pytest.mark.parametrize("dropped_stages", [0, 1, 2])
@pytest.mark.parametrize("name", [MOBILENET, "test_efficientnet", "test_convnext", "test_resnet"])
@pytest.mark.parametrize(("network_class", "channels"), [(BehaviourNetwork, 3), (SingleBranch, 1)])
def test_every_parameter_gets_a_gradient(network_class, channels, name, dropped_stages):
    options = {"resolution": 64} if channels == 1 else {}
    network = network_class(2, name, dropped_stages=dropped_stages, **options)
    network(torch.rand(2, channels, 64, 64)).sum().backward()
    assert [key for key, value in network.named_parameters() if value.grad is None] == []


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize("name", [MOBILENET, "test_vit"])
def test_load_pretrained_copies_weights_and_rejects_another_model(name, pooled):
    backbone = TimmBackbone(name, pooled=pooled, dropped_stages=1)
    source = timm.create_model(name)
    backbone.load_pretrained(source.state_dict())
    assert torch.equal(next(backbone.parameters()), next(source.parameters()))
    with pytest.raises(ValueError, match="missing"):
        backbone.load_pretrained(timm.create_model("test_resnet").state_dict())


def test_invalid_arguments_are_named():
    with pytest.raises(ValueError, match="no model named 'resnet19'"):
        TimmBackbone("resnet19")
    with pytest.raises(ValueError, match="dropped_stages=7"):
        TimmBackbone("test_resnet", dropped_stages=7)


def test_version_1_weights_keep_their_outputs_and_optimizer_state():
    """0.2.0 stored the dropped stages, and used a mean of 0.45 and a std of 0.226."""
    stored_model = timm.create_model(MOBILENET, features_only=True, out_indices=[-2]).eval()
    stored_optimizer = torch.optim.SGD(stored_model.parameters(), 0.1, momentum=0.9)
    images = torch.rand(2, 3, 32, 32)
    (expected,) = stored_model((images - 0.45) / 0.226)
    expected.sum().backward()
    module = nn.ModuleDict({"network": TimmBackbone(MOBILENET, dropped_stages=1)}).eval()

    module.load_state_dict(stored_model.state_dict(prefix="network.model."))
    torch.testing.assert_close(module["network"](images), expected)

    stored_optimizer.step()
    checkpoint = {
        "state_dict": stored_model.state_dict(prefix="network.model."),
        "optimizer_states": [stored_optimizer.state_dict()],
    }
    migrate_training_state(checkpoint, module)
    optimizer = torch.optim.SGD(module.parameters(), 0.1, momentum=0.9)
    optimizer.load_state_dict(checkpoint["optimizer_states"][0])
    assert all(
        optimizer.state[parameter]["momentum_buffer"].shape == parameter.shape
        for parameter in module.parameters()
    )
