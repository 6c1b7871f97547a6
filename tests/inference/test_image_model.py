"""The shipped ONNX models, the cached export of other checkpoints, and the choice of runtime."""

import json
import os
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.ops import nms

from kinelens.data.synthetic.faces import write_demo_faces
from kinelens.data.synthetic.students import write_demo_students
from kinelens.detection.boxes import NMS_IOU, select_detections
from kinelens.errors import InputError
from kinelens.inference.image_model import OnnxRunner, load_image_model, open_onnx_model
from kinelens.inference.image_network import ImageNetwork, TorchRunner
from kinelens.media.images import read_grayscale
from kinelens.networks.face_presence import FacePresenceNetwork
from kinelens.runs.checkpoint import STARTER_DIRECTORY, Checkpoint, compute_file_digest
from tests.support import ROOT, read_csv_rows, run_cli, run_cli_expecting_error

ADVICE = "Regenerate it: python -m scripts.export_starters"
STORED_CHECKPOINT = ROOT / "tests/stored/format_1_behaviour/checkpoints/last.ckpt"
# Runs a command, and fails if it imported a slow package.
COMMAND_SCRIPT = """
import sys
from kinelens_app.cli import main
status = main(sys.argv[1:])
slow_packages = {"torch", "lightning", "matplotlib", "sklearn", "scipy.stats"} & set(sys.modules)
sys.exit(f"Imported {slow_packages}" if slow_packages else status)
"""


@pytest.fixture(scope="module")
def face_directory(tmp_path_factory):
    write_demo_faces(directory := tmp_path_factory.mktemp("faces"), person_count=2)
    return directory


@pytest.fixture(scope="module")
def crop_directory(tmp_path_factory):
    write_demo_students(directory := tmp_path_factory.mktemp("crops"))
    return directory


def read_crops(directory, size, count=9):
    paths = sorted(path for path in directory.rglob("*") if path.is_file())
    return np.stack([Image.open(path).resize((size, size)) for path in paths[::23][:count]])


def run_in_new_process(*args):
    command = [sys.executable, "-c", COMMAND_SCRIPT, *map(str, args)]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    process = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr


@pytest.mark.parametrize("name", ["finder", "behaviour", "expression"])
def test_shipped_model_matches_its_checkpoint(name, face_directory, crop_directory):
    checkpoint, path = Checkpoint.read(f"starter:{name}"), STARTER_DIRECTORY / f"{name}.onnx"
    model = open_onnx_model(path.read_bytes(), checkpoint.metadata.task)
    assert model.digest == checkpoint.digest, ADVICE
    stored, expected = (
        json.dumps(replace(metadata, data=metadata.data.preprocessing).to_dict())
        for metadata in (model.metadata, checkpoint.metadata)
    )
    assert stored == expected, ADVICE
    assert path.stat().st_size <= 8_000_000
    size = checkpoint.metadata.data.preprocessing.size
    images = read_crops(crop_directory, 128 if name == "finder" else size)
    if name == "expression":
        images = np.stack([read_grayscale(p, size) for p in face_directory.glob("*/*")])[..., None]
    with torch.no_grad():
        expected = ImageNetwork(checkpoint)(torch.from_numpy(images)).numpy()
    # int8 changes single outputs by more than this, but a different network changes all of them.
    errors, expected = (
        values.reshape(-1, values.shape[-1])
        for values in (model.predict(images) - expected, expected)
    )
    assert (np.abs(errors).mean(axis=0) < 0.02 + 0.05 * expected.std(axis=0)).all(), ADVICE


def test_shipped_face_presence_model_matches_its_weights(face_directory):
    path, network = STARTER_DIRECTORY / "face_presence.pt", FacePresenceNetwork().eval()
    network.load_state_dict(torch.load(path, weights_only=True))
    runner = OnnxRunner(path.with_suffix(".onnx").read_bytes())
    assert json.loads(runner.properties["model_digest"]) == compute_file_digest(path), ADVICE
    for size in (32, 48, 130):
        faces = np.stack([read_grayscale(path, size) for path in face_directory.glob("*/*")])
        inputs = faces[:, None].astype(np.float32) / 255
        expected = network(torch.from_numpy(inputs)).detach().numpy()
        assert runner(inputs) == pytest.approx(expected, abs=0.05)


def test_result_does_not_depend_on_the_batch_or_on_pickling(crop_directory):
    model = load_image_model("starter:behaviour", "behaviour")
    crops = read_crops(crop_directory, model.metadata.data.preprocessing.size)
    expected = np.concatenate([model.predict(crop[None]) for crop in crops])
    assert pickle.loads(pickle.dumps(model)).predict(crops) == pytest.approx(expected, abs=1e-4)


def test_checkpoint_is_exported_once_and_matches_torch(crop_directory, tmp_path, monkeypatch):
    monkeypatch.setenv("KINELENS_CACHE", str(tmp_path))
    checkpoint = Checkpoint.read(STORED_CHECKPOINT)
    crops = read_crops(crop_directory, checkpoint.metadata.data.preprocessing.size)
    with torch.no_grad():
        expected = ImageNetwork(checkpoint)(torch.from_numpy(crops)).numpy()

    def load_model():
        return load_image_model(STORED_CHECKPOINT, "behaviour", "cpu")

    with monkeypatch.context() as patch:
        patch.setattr(torch.onnx, "export", None)
        assert isinstance((model := load_model()).predict, TorchRunner)
        assert model.predict(crops) == pytest.approx(expected, abs=0.02)  # It may use bfloat16.
    assert isinstance(load_model().predict, OnnxRunner)
    monkeypatch.setattr(Checkpoint, "read", None)
    assert (model := load_model()).predict(crops) == pytest.approx(expected, abs=1e-4)
    assert (model.digest, model.metadata.class_names) == (checkpoint.digest, checkpoint.class_names)
    with pytest.raises(InputError, match="its task is behaviour, not expression"):
        load_image_model(STORED_CHECKPOINT, "expression", "cpu")


def test_gpu_uses_torch_and_an_invalid_device_is_refused(monkeypatch):
    with pytest.raises(InputError, match="--device is 'gpu'"):
        load_image_model("starter:expression", "expression", "gpu")
    monkeypatch.setattr(torch.nn.Module, "to", lambda module, *args, **kwargs: module)
    selection = torch.device("cuda"), torch.float16
    monkeypatch.setattr("kinelens.inference.hardware.select_device", lambda name: selection)
    model = load_image_model("starter:expression", "expression", "cuda")
    assert isinstance(model.predict, TorchRunner)


def test_non_maximum_suppression_matches_torchvision():
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, 200, (300, 2))
    heads = np.hstack([corners, corners + rng.uniform(5, 40, (300, 2))])
    logits = rng.normal(0, 3, (300, 2))
    candidates = np.hstack([logits, heads + 2, heads + 1, heads])
    scores, faces, boxes, selected_heads = select_detections(candidates, 0.5)
    logits, heads = (torch.from_numpy(values[logits[:, 0] >= 0]) for values in (logits, heads))
    indices = nms(heads, logits[:, 0], NMS_IOU)
    assert selected_heads == pytest.approx(heads[indices].numpy())
    assert (faces, boxes) == (pytest.approx(selected_heads + 2), pytest.approx(selected_heads + 1))
    assert scores == pytest.approx(logits[indices].sigmoid().numpy())
    assert len(select_detections(np.full((5, 14), -9.0), 0.5)[1]) == 0


def test_starter_commands_do_not_import_torch(face_directory, shared_data):
    run_in_new_process("predict", "--ckpt_path=starter:expression", "--data.root", face_directory)
    assert len(read_csv_rows(next(Path().glob("runs/predict/*/predictions.csv")))) == 8
    still = min((shared_data / "scbehavior/room_b").iterdir())
    run_in_new_process("lesson", still, "--config", "configs/wca.yaml", "--output", "report")
    run_in_new_process("crops", still, "--output", "crops")
    assert len(read_csv_rows("report/observations.csv")) > 20


@pytest.mark.parametrize("task", ["expression", "behaviour"])
def test_predict_agrees_with_lightning(task, face_directory, crop_directory, capsys):
    source_directory = face_directory if task == "expression" else crop_directory
    paths = sorted(source_directory.glob("*/*"))[:6]
    Path("broken.png").write_text("not an image")
    Path("images.csv").write_text(
        "\n".join(["path,label", *(f"{path},some" for path in [*paths, "broken.png"])])
    )
    args = ("predict", "--ckpt_path", f"starter:{task}", "--data.root", "images.csv")
    lightning_args = ("--data.batch_size", 4)
    message = run_cli_expecting_error(capsys, *args)
    assert "broken.png" in message
    assert message == run_cli_expecting_error(capsys, *args, *lightning_args)
    args += ("--data.skip_unreadable", "true")
    assert run_cli(*args, "--output", "onnx.csv") == 0
    assert run_cli(*args, *lightning_args, "--output", "torch.csv") == 0
    for row, expected in zip(read_csv_rows("onnx.csv"), read_csv_rows("torch.csv"), strict=True):
        assert list(row) == list(expected)
        for name in ("path", "start", "end", "label"):
            assert row[name] == expected[name]
        for name in (name for name in row if name.startswith("p_")):
            assert float(row[name]) == pytest.approx(float(expected[name]), abs=0.1)
