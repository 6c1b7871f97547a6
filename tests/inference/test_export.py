import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from kinelens.data.synthetic.faces import write_demo_faces
from kinelens.errors import InputError
from kinelens.inference import traceable
from kinelens.inference.export import export_onnx
from kinelens.inference.network_loading import load_network
from kinelens.networks.drill_rod_cnn import DrillRodCNN
from kinelens.networks.expression import SharedTrunk
from kinelens.networks.frame_classifier import FrameClassifier
from kinelens.networks.kinetics_baselines import X3D
from kinelens.networks.tsdcfn import TSDCFN
from kinelens.runs.checkpoint import Checkpoint
from tests.support import ROOT, read_csv_rows, run_cli, run_cli_expecting_error

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
onnxruntime = pytest.importorskip("onnxruntime")
CLIPS = {"frames": 4, "size": 20, "region": None}
IMAGES = {"size": 8, "grey": False}


class PatchEmbedding(nn.Conv2d):
    def __init__(self, num_classes: int):
        super().__init__(3, num_classes, 8, 8)


class TraceDependentNetwork(PatchEmbedding):
    def forward(self, images):
        return super().forward(images).flatten(1) + 0.01 * torch.onnx.is_in_onnx_export()


def export_network(network_class, preprocessing, **arguments):
    """Add noise to all weights first: zero-initialized layers would hide conversion errors."""
    torch.manual_seed(0)
    network = network_class(3, **arguments)
    for parameter in network.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    config = {
        "class_path": f"{network_class.__module__}.{network_class.__name__}",
        "init_args": arguments,
    }
    metadata = {
        "format_version": 1,
        "config": {"model": {"init_args": {"network": config}}},
        "class_names": ["板书", "=1+1", "<b>"],
        "preprocessing": preprocessing,
        "demo": True,
    }
    weights = network.state_dict(prefix="network.")
    torch.save({"kinelens": metadata, "state_dict": weights, "epoch": 0}, "a.ckpt")
    Path("custom.yaml").write_text(json.dumps({"model": config}))
    export_onnx("a.ckpt", "a.onnx", ["custom.yaml"])
    return network.eval(), onnxruntime.InferenceSession("a.onnx")


def assert_outputs_match(network, session, inputs):
    (actual,) = session.run(None, {"input": inputs.numpy()})
    np.testing.assert_allclose(actual, network(inputs).detach().numpy(), atol=1e-4, rtol=1e-3)


def run_documented_script(name, argument):
    """Run a docs/export.md script with torch blocked, and return its class and probability."""
    page = (ROOT / "docs/export.md").read_text("utf-8")
    (code,) = re.findall(rf"# {name}\n(.*?)```", page, re.DOTALL)
    assert len(code.splitlines()) <= 10
    import_blocker = "import sys; sys.modules['torch'] = None\n"
    label, confidence = subprocess.check_output(
        [sys.executable, "-c", import_blocker + code, argument], text=True
    ).split()
    return label, pytest.approx(float(confidence), abs=1e-3)


@pytest.mark.parametrize(
    ("network_class", "preprocessing", "arguments"),
    [
        (DrillRodCNN, CLIPS, {"frames": 4, "size": 20, "grey": True}),
        (TSDCFN, CLIPS, {"block_layers": [1], "non_local": "block", "pyramid_bins": []}),
        (FrameClassifier, CLIPS, {"backbone": "test_vit", "frame_step": 2, "motion_channels": 2}),
        (X3D, CLIPS, {"depth_factor": 0.1}),
        (SharedTrunk, {"size": 48, "grey": True}, {"resolution": 32, "dropped_stages": 3}),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_each_network_runs_at_any_batch_size(network_class, preprocessing, arguments, monkeypatch):
    monkeypatch.setattr(traceable, "_QUERY_CHUNK_SIZE", 700)
    if network_class is FrameClassifier:
        preprocessing = preprocessing | {"size": 160}
    network, session = export_network(network_class, preprocessing, **arguments)
    properties = session.get_modelmeta().custom_metadata_map
    metadata = {key: json.loads(value) for key, value in properties.items()}
    assert (metadata["class_names"], metadata["demo"]) == (["板书", "=1+1", "<b>"], True)
    assert metadata["preprocessing"].items() >= preprocessing.items()
    assert_outputs_match(network, session, torch.rand(5, *metadata["input_shape"][1:]))


def test_detector_accepts_any_height_and_width():
    network, session = export_network(
        PatchEmbedding, {"size": 1024, "grey": False, "finds_students": True}
    )
    assert session.get_outputs()[0].name == "maps"
    assert_outputs_match(network, session, torch.rand(1, 3, 96, 32))


def test_documented_clip_script_matches_predict(trained_run, clips):
    model, clip = ("--ckpt_path", trained_run / "checkpoints/best.ckpt"), clips / "up/v_g00_c1.mp4"
    assert run_cli("export", *model, "--output", "model.onnx") == 0
    assert run_cli("predict", *model, "--data.root", clip, "--output", "predictions.csv") == 0
    (row,) = read_csv_rows("predictions.csv")
    assert (row["predicted"], float(row["confidence"])) == run_documented_script("clip.py", clip)
    network = load_network(Checkpoint.read(model[1])).eval()
    assert_outputs_match(
        network, onnxruntime.InferenceSession("model.onnx"), torch.rand(4, 3, 4, 16, 16)
    )
    for local_path in (ROOT, clips, trained_run, sys.prefix, ".py"):
        assert str(local_path).encode() not in Path("model.onnx").read_bytes()


def test_documented_face_script_matches_predict(tmp_path):
    write_demo_faces(tmp_path / "faces", person_count=1)
    Image.open(min(tmp_path.glob("faces/*/*"))).resize((90, 70)).save("face.png")
    model = ("--ckpt_path", "starter:expression")
    assert run_cli("export", *model, "--output", "model.onnx") == 0
    model += ("--data.batch_size", 1)  # Selects Lightning, and so float32.
    assert run_cli("predict", *model, "--data.root", "face.png", "--output", "predictions.csv") == 0
    (row,) = read_csv_rows("predictions.csv")
    assert (row["predicted"], float(row["confidence"])) == run_documented_script(
        "face.py", "face.png"
    )


def test_incorrect_conversion_is_not_written(capsys):
    with pytest.raises(InputError, match=r"differs from PyTorch by 0\.01"):
        export_network(TraceDependentNetwork, IMAGES)
    assert not Path("a.onnx").exists()
    message = run_cli_expecting_error(
        capsys, "export", "--ckpt_path", "a.ckpt", "--output", "a.onnx"
    )
    assert "not part of Kinelens" in message


def test_invalid_arguments_give_one_error_message(capsys):
    export_args = ("export", "--ckpt_path", "starter:expression", "--output")
    Path("existing.onnx").write_text("original")
    assert "already exists" in run_cli_expecting_error(capsys, *export_args, "existing.onnx")
    assert Path("existing.onnx").read_text() == "original"
    assert "end its name in .onnx" in run_cli_expecting_error(capsys, *export_args, "directory")


def test_telemetry_is_disabled_without_changing_the_environment(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    create_session, values = onnxruntime.InferenceSession, []

    def record_variable(*args, **kwargs):
        values.append(os.environ.get("ORT_DISABLE_TELEMETRY"))
        return create_session(*args, **kwargs)

    monkeypatch.setattr(onnxruntime, "InferenceSession", record_variable)
    export_network(PatchEmbedding, IMAGES)
    assert values == ["1", None]  # The second session is this test's own.
