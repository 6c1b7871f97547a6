"""Inference with an image checkpoint: in ONNX Runtime on the CPU, or in PyTorch on a GPU.

PyTorch is imported only if there is no ONNX model of the checkpoint yet, or for a GPU.
"""

import json
import logging
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kinelens.data.cache import DiskCache, get_default_cache_dir
from kinelens.errors import InputError, find_root_cause
from kinelens.inference.onnx_session import create_session, get_thread_count
from kinelens.media.frame import Pixels
from kinelens.runs.checkpoint import (
    STARTER_DIRECTORY,
    Checkpoint,
    compute_file_digest,
    resolve_checkpoint_path,
)
from kinelens.runs.metadata import KINELENS_VERSION, CheckpointMetadata, Task

logger = logging.getLogger(__name__)

_ONNX_BATCH_SIZE = 4  # The activations of a larger batch do not fit in the CPU's cache.


class WrongTaskError(InputError):
    """A checkpoint is for another task than the expected one."""


@dataclass(frozen=True)
class ImageModel:
    """`predict` maps uint8 images (N, H, W, channels) to the outputs of `ImageNetwork`."""

    predict: Callable[[Pixels], NDArray[np.float32]]
    metadata: CheckpointMetadata
    digest: str


class OnnxRunner:
    """Runs a model of `ImageNetwork.export_onnx`.

    A classifier's batch is split among threads, which scales better than parallel operators do.
    """

    def __init__(self, model: bytes, is_detector: bool = False) -> None:
        self._init_args = model, is_detector
        thread_count = get_thread_count() if is_detector else 1
        self._session = create_session(model, thread_count, approximate_gelu=True)
        self.properties: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def __reduce__(self) -> tuple[type, tuple[bytes, bool]]:
        return type(self), self._init_args  # A session cannot be pickled.

    def __call__(self, images: np.ndarray) -> NDArray[np.float32]:
        if len(images) <= _ONNX_BATCH_SIZE:
            return self._session.run(None, {"input": images})[0]
        batches = np.array_split(images, -(-len(images) // _ONNX_BATCH_SIZE))
        with ThreadPoolExecutor(get_thread_count()) as pool:
            return np.concatenate(list(pool.map(self, batches)))


def load_image_model(
    ckpt_path: Path | str,
    task: Task,
    device: str | None = None,
    trusted_class_paths: set[str] | None = None,
) -> ImageModel:
    """Load a checkpoint or `starter:NAME`, or raise WrongTaskError if it is not for `task`.

    Args:
        device: auto, cpu, cuda or cuda:N. Default: cpu for a starter, and otherwise auto.
    """
    path = resolve_checkpoint_path(ckpt_path)
    is_shipped = path.parent == STARTER_DIRECTORY
    is_cpu = device == "cpu" or (device is None and (is_shipped or not shutil.which("nvidia-smi")))
    if not is_cpu:
        from kinelens.inference.hardware import select_device

        is_cpu = select_device(device)[0].type == "cpu"
    if is_cpu and (model := _find_onnx_model(path, task)):
        _require_task(model.metadata, task, ckpt_path)
        return model

    from kinelens.inference.image_network import ImageNetwork, TorchRunner

    checkpoint = Checkpoint.read(path)
    _require_task(checkpoint.metadata, task, ckpt_path)
    network = ImageNetwork(checkpoint, trusted_class_paths)
    # The code of a user's own network class may change while its checkpoint does not.
    if is_cpu and type(network.network).__module__.startswith("kinelens.networks."):
        logger.info(f"Converting {ckpt_path} for ONNX Runtime. Later runs reuse the result.")
        try:
            onnx_model = network.export_onnx()
        except Exception as error:  # The exporter raises many exception types.
            cause = type(find_root_cause(error)).__name__
            logger.info(f"{ckpt_path} cannot be converted ({cause}). Using PyTorch.")
        else:
            with suppress(OSError):  # A read-only cache only costs the conversion on each run.
                cache, entry_path = _get_cache_entry(checkpoint.digest)
                cache.reserve_space(len(onnx_model))
                cache.write(entry_path, onnx_model)
            return open_onnx_model(onnx_model, task)
    return ImageModel(TorchRunner(network, device), checkpoint.metadata, checkpoint.digest)


def open_onnx_model(onnx_model: bytes, task: Task) -> ImageModel:
    runner = OnnxRunner(onnx_model, task == "detection")
    metadata = CheckpointMetadata.from_dict(json.loads(runner.properties["metadata"]))
    return ImageModel(runner, metadata, json.loads(runner.properties["model_digest"]))


def _find_onnx_model(path: Path, task: Task) -> ImageModel | None:
    """Return the shipped or cached ONNX model that was converted from the file at `path`."""
    digest, shipped_path = compute_file_digest(path), path.with_suffix(".onnx")
    if path.parent == STARTER_DIRECTORY and shipped_path.is_file():
        model = open_onnx_model(shipped_path.read_bytes(), task)
        if model.digest == digest:
            return model
    cache, entry_path = _get_cache_entry(digest)
    with suppress(OSError):
        if onnx_model := cache.read(entry_path):
            return open_onnx_model(onnx_model, task)
    return None


def _get_cache_entry(digest: str) -> tuple[DiskCache, Path]:
    cache = DiskCache(get_default_cache_dir())
    return cache, cache.get_path(f"onnx model {KINELENS_VERSION} {digest}")


def _require_task(metadata: CheckpointMetadata, task: Task, ckpt_path: Path | str) -> None:
    if metadata.task != task:
        raise WrongTaskError(f"{ckpt_path}: its task is {metadata.task}, not {task}.")
