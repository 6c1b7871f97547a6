"""Regenerate the shipped ONNX models: python -m scripts.export_starters --help"""

import logging
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Literal, get_args

import torch
from jsonargparse import auto_cli

from kinelens.inference.image_model import OnnxRunner
from kinelens.inference.image_network import ImageNetwork
from kinelens.inference.onnx_conversion import convert_network
from kinelens.networks.face_presence import FacePresenceNetwork
from kinelens.runs.checkpoint import STARTER_DIRECTORY, Checkpoint, compute_file_digest
from scripts.onnx_compression import halve_weights, quantize_model
from scripts.starter_samples import Samples, read_crops, read_faces, read_scenes

Name = Literal["finder", "behaviour", "expression", "face_presence"]

_SAMPLE_READERS: dict[str, Callable[[Path, Checkpoint], Samples]] = {
    "finder": read_scenes,
    "behaviour": read_crops,
    "expression": read_faces,
}
_MAX_SCORE_LOSS = 0.005
_MIN_SPEEDUP = 1.15


def export_starters(root: Path, names: Sequence[Name] = get_args(Name)) -> None:
    """Write kinelens/pretrained/NAME.onnx from the weights beside it, and print its scores.

    A model is int8 if that is faster and costs less than half a point, and otherwise float32.

    Args:
        root: A directory with ferplus, scbehavior, scut_head and cctv_classroom.
        names: The models to regenerate.
    """
    logging.disable(logging.WARNING)  # The quantizer advises a step that the exporter has done.
    for name in names:
        if name == "face_presence":
            model = halve_weights(_export_face_presence())
        else:
            checkpoint = Checkpoint.read(f"starter:{name}")
            samples = _SAMPLE_READERS[name](root, checkpoint)
            model = _select_precision(name, ImageNetwork(checkpoint).export_onnx(), samples)
        (STARTER_DIRECTORY / f"{name}.onnx").write_bytes(model)
        print(f"Wrote {name}.onnx: {len(model) / 1e6:.1f} MB")


def _export_face_presence() -> bytes:
    path, network = STARTER_DIRECTORY / "face_presence.pt", FacePresenceNetwork().eval()
    network.load_state_dict(torch.load(path, weights_only=True))
    properties = {"model_digest": compute_file_digest(path)}
    return convert_network(network, ["batch", 1, "height", "width"], "output", properties).model


def _select_precision(name: str, model: bytes, samples: Samples) -> bytes:
    float_model, int8_model = halve_weights(model), quantize_model(model, samples.calibration)
    float_runner, int8_runner = OnnxRunner(float_model), OnnxRunner(int8_model)
    float_seconds, int8_seconds = (
        min(_measure_cpu_seconds(partial(runner, samples.calibration[0])) for _ in range(5))
        for runner in (float_runner, int8_runner)
    )
    print(f"{name}: int8 is {float_seconds / int8_seconds:.2f} times as fast as float32")
    if float_seconds < _MIN_SPEEDUP * int8_seconds:
        return float_model
    float_score, int8_score = map(samples.compute_score, (float_runner, int8_runner))
    print(f"{name}: {samples.metric} is {float_score:.4f} in float32, {int8_score:.4f} in int8")
    return int8_model if float_score - int8_score < _MAX_SCORE_LOSS else float_model


def _measure_cpu_seconds(function: Callable[[], object]) -> float:
    start_time = time.process_time()
    function()
    return time.process_time() - start_time


if __name__ == "__main__":
    auto_cli(export_starters)
