import copy

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from kinelens.networks.behaviour import BehaviourNetwork
from kinelens.networks.drill_rod_cnn import DrillRodCNN
from kinelens.networks.expression import FiveBranches, SharedTrunk, SingleBranch
from kinelens.networks.frame_classifier import FrameClassifier
from kinelens.networks.kinetics_baselines import X3D
from kinelens.networks.student_finder import StudentFinder
from kinelens.networks.tsdcfn import TSDCFN

CLIPS, FACES, IMAGES = (2, 3, 4, 16, 16), (2, 1, 16, 16), (2, 3, 64, 64)
FACE_OPTIONS = {"backbone": "test_resnet", "resolution": 16, "dropped_stages": 3}
TSDCFN_OPTIONS = {"block_layers": [2], "growth": 4, "bottleneck": 8, "pyramid_bins": [2]}
FRAME_OPTIONS = {"backbone": "test_vit", "train_frames": 2, "motion_channels": 2}


@pytest.mark.parametrize(
    ("network_class", "options", "shape", "backend"),
    [
        (TSDCFN, TSDCFN_OPTIONS, CLIPS, "eager"),
        (TSDCFN, TSDCFN_OPTIONS, CLIPS, "aot_eager"),
        (DrillRodCNN, {"frames": 4, "size": 16}, CLIPS, "eager"),
        (FrameClassifier, FRAME_OPTIONS, (2, 3, 3, 160, 160), "eager"),
        (X3D, {"depth_factor": 0.1}, CLIPS, "eager"),
        (FiveBranches, FACE_OPTIONS, FACES, "eager"),
        (SharedTrunk, FACE_OPTIONS, FACES, "eager"),
        (SingleBranch, FACE_OPTIONS, FACES, "eager"),
        (BehaviourNetwork, {"backbone": "test_convnext"}, IMAGES, "eager"),
        (StudentFinder, {"backbone": "test_resnet"}, IMAGES, "eager"),
    ],
    ids=lambda value: getattr(value, "__name__", value if isinstance(value, str) else ""),
)
def test_training_step_compiles_to_one_equivalent_graph(network_class, options, shape, backend):
    torch.compiler.reset()
    network, inputs = network_class(2, **options), torch.rand(shape)
    compiled_network = copy.deepcopy(network)
    compiled_network.compile(backend=backend, fullgraph=True)
    results = []
    for module in (compiled_network, network):
        torch.manual_seed(0)
        outputs = module(inputs)
        outputs.square().mean().backward()
        gradients = [parameter.grad for parameter in module.parameters()]
        results.append((outputs, gradients, list(module.buffers())))
    torch.testing.assert_close(*results)


class OperatorRecorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.host_operators = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **kwargs or {})
        if isinstance(result, torch.Tensor) and result.is_cpu:
            self.host_operators.append(func)
        return result


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("network_class", [FiveBranches, SharedTrunk, SingleBranch])
def test_face_networks_use_no_host_tensor(network_class, training, monkeypatch):
    """On the meta device, reading a value raises, which also detects synchronization."""
    network = network_class(2, **FACE_OPTIONS).to("meta").train(training)
    faces = torch.empty(FACES, device="meta")
    monkeypatch.setattr(torch, "tensor", None)
    monkeypatch.setattr(torch.Tensor, "new_tensor", None)
    with OperatorRecorder() as recorder:
        network.forward_features(faces) if hasattr(network, "head") else network(faces)
    assert recorder.host_operators == []
