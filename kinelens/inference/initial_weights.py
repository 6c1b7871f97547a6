"""Initial weights for a new run: from a model hub, a local file or an earlier checkpoint."""

import logging
from pathlib import Path

import safetensors.torch
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from torch import Tensor, nn

from kinelens.errors import InputError
from kinelens.formats.labels import normalize_label
from kinelens.runs.checkpoint import Checkpoint

logger = logging.getLogger(__name__)

_HUB_FILE = "model.safetensors"


def load_pretrained(network: nn.Module, pretrained: str | None, weights: Path | str | None) -> None:
    """Load the file `weights` or else the Hugging Face repository `pretrained`, if one is set."""
    path = weights or (pretrained and download_weights(pretrained))
    if not path:
        return
    load_weights = getattr(network, "load_pretrained", network.load_state_dict)
    try:
        load_weights(_read_tensors(Path(path)))
    except (ValueError, RuntimeError, KeyError) as error:
        cause = " ".join(str(error).split())[:300]
        raise InputError(
            f"{path}: these weights are not for this {type(network).__name__}: {cause}\n"
            "Another backbone needs its own --model.pretrained or --model.weights."
        ) from None


def load_for_fine_tuning(
    network: nn.Module, class_names: list[str], checkpoint: Checkpoint, per_class_keys: set[str]
) -> None:
    """Copy every tensor. Of those in `per_class_keys`, copy the rows of classes of equal name."""
    checkpoint.validate_shapes(network, ignored_keys=per_class_keys)
    old_names = [normalize_label(name) for name in checkpoint.class_names]
    new_names = [normalize_label(name) for name in class_names]
    new_rows = [index for index, name in enumerate(new_names) if name in old_names]
    old_rows = [old_names.index(new_names[index]) for index in new_rows]
    state = network.state_dict()
    for key, tensor in checkpoint.network_weights.items():
        if key not in per_class_keys:
            state[key] = tensor
        elif tensor.shape[1:] == state[key].shape[1:]:
            state[key][new_rows] = tensor[old_rows].to(state[key])
    network.load_state_dict(state)
    logger.info(
        f"Fine-tuning {checkpoint.path}: {len(new_rows)} classes keep their weights and "
        f"{len(class_names) - len(new_rows)} are new."
    )


def download_weights(repository: str) -> str:
    try:
        if isinstance(cached_path := try_to_load_from_cache(repository, _HUB_FILE), str):
            return cached_path
        logger.info(f"Downloading the pretrained weights {repository}.")
        return hf_hub_download(repository, _HUB_FILE)
    except Exception as error:  # The hub client propagates every type of network error.
        raise InputError(
            f"The pretrained weights could not be downloaded ({type(error).__name__}). On a "
            f"machine with internet, fetch https://huggingface.co/{repository}/resolve/main/"
            f"{_HUB_FILE} and pass that file with --model.weights."
        ) from None


def _read_tensors(path: Path) -> dict[str, Tensor]:
    if not path.is_file():
        raise InputError(f"--model.weights {path}: no such file")
    try:
        if path.suffix == ".safetensors":
            return safetensors.torch.load_file(path)
        content = torch.load(path, map_location="cpu", weights_only=True)
        return dict(content.get("model_state") or content.get("state_dict") or content)
    except Exception:  # Unpickling an arbitrary file can raise any exception.
        raise InputError(
            f"{path}: not a file of plain tensors. Files that hold code are never loaded."
        ) from None
