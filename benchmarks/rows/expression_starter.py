"""The expression starter against EfficientNet-B0 at 224², in the same runtime and settings."""

from collections.abc import Callable, Iterator

import numpy as np
import torch

from benchmarks.faces import load_faces
from benchmarks.measurement import Options
from benchmarks.network_timing import measure_median_seconds
from benchmarks.peers.efficientnet import INPUT_SIZE, EfficientNetClassifier
from benchmarks.results import Check, Result
from kinelens.inference.image_model import OnnxRunner, load_image_model
from kinelens.inference.image_network import ImageNetwork, TorchRunner
from kinelens.inference.onnx_conversion import convert_network
from kinelens.media.frame import Pixels
from kinelens.media.images import resize_square
from kinelens.runs.checkpoint import Checkpoint
from scripts.onnx_compression import quantize_model

_TASK, _STARTER = "Expression starter", "starter:expression"

type Runner = Callable[[Pixels], np.ndarray]


def run_benchmark(options: Options) -> Iterator[Result]:
    model = load_image_model(_STARTER, "expression", options.device)
    size, is_cuda = model.metadata.data.preprocessing.size, options.device == "cuda"
    batch_sizes = (1, 2) if options.quick else (1, 256 if is_cuda else 32)
    faces = np.stack([resize_square(face, size) for face in load_faces(256)[:, 0].numpy()])
    faces = faces[..., None]
    with torch.no_grad():
        expected = ImageNetwork(Checkpoint.read(_STARTER))(torch.from_numpy(faces[:64])).numpy()
    difference = float(np.abs(model.predict(faces[:64]) - expected).max(axis=1).mean())
    check = Check.from_difference("probabilities and PyTorch's in float32", difference, 0.05)
    peer_shape = (max(batch_sizes), INPUT_SIZE, INPUT_SIZE, 3)
    peer_images = np.random.default_rng(0).integers(0, 256, peer_shape, np.uint8)
    peers = _create_peers(options.device, peer_images[:2])
    for batch_size in batch_sizes:
        cost = _measure_milliseconds(model.predict, faces[:batch_size], options)
        peer_cost, peer = min(
            (_measure_milliseconds(runner, peer_images[:batch_size], options), name)
            for name, runner in peers.items()
        )
        case = f"batches of {batch_size}, {'PyTorch' if is_cuda else 'ONNX Runtime'}"
        yield Result(_TASK, case, "ms per face", cost, peer, peer_cost, 5, check)


def _create_peers(device: str, calibration_images: Pixels) -> dict[str, Runner]:
    """On a CPU, the peer runs in both precisions, and the faster one counts."""
    network = EfficientNetClassifier()
    if device == "cuda":
        network.to(memory_format=torch.channels_last)
        return {"EfficientNet-B0": TorchRunner(network, device)}
    input_shape = ["batch", INPUT_SIZE, INPUT_SIZE, 3]
    model = convert_network(network, input_shape, "output", {}, is_uint8=True).model
    return {
        "EfficientNet-B0, float32": OnnxRunner(model),
        "EfficientNet-B0, int8": OnnxRunner(quantize_model(model, [calibration_images])),
    }


def _measure_milliseconds(runner: Runner, images: Pixels, options: Options) -> float:
    """Return the median time per image, after one warm-up call."""
    runner(images)
    budget_seconds = 0 if options.quick else 1.5
    seconds = measure_median_seconds(lambda: runner(images), options.device, budget_seconds)
    return 1000 * seconds / len(images)
