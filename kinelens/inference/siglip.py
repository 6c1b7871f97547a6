"""SigLIP's image and text encoders, through transformers."""

import hashlib
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from kinelens.errors import InputError
from kinelens.inference import hardware
from kinelens.media.frame import Pixels

DEFAULT_MODEL = "google/siglip2-base-patch16-224"
_BATCH_SIZE = 8
_DIGEST_SAMPLE_COUNT = 256  # Per tensor. Hashing all 1.5 GB would take seconds at each start.


class SiglipEncoder:
    """Maps images and texts to unit vectors, whose dot product times `logit_scale` is a logit.

    Args:
        model: A name on Hugging Face, downloaded once, or a directory with that model's files.
        device: cpu, cuda or cuda:N. The default is a GPU if one is usable.
    """

    def __init__(self, model: str | Path | None = None, device: str | None = None) -> None:
        self._device, self._dtype = hardware.select_device(device)
        self._network, self._tokenizer = _load_model(str(model or DEFAULT_MODEL))
        self.size: int = self._network.config.vision_config.image_size
        self.width: int = self._network.config.vision_config.hidden_size
        self.logit_scale = float(self._network.logit_scale.detach().exp())
        digest = hashlib.sha256()
        for tensor in self._network.state_dict().values():
            digest.update(tensor.flatten()[:_DIGEST_SAMPLE_COUNT].numpy().tobytes())
        self.digest = digest.hexdigest()[:16]
        self._network.vision_model.to(self._device)  # The few texts are encoded on the CPU.

    @torch.inference_mode()
    def encode_images(self, images: Pixels) -> NDArray[np.float16]:
        """Encode RGB `images` (N, `size`, `size`, 3)."""
        embeddings = np.zeros((len(images), self.width), np.float16)
        for start in range(0, len(images), _BATCH_SIZE):
            batch = torch.tensor(images[start : start + _BATCH_SIZE], device=self._device)
            with hardware.create_autocast(self._device, self._dtype):
                outputs = self._network.get_image_features(batch.movedim(-1, 1) / 127.5 - 1)
            embeddings[start : start + _BATCH_SIZE] = _normalize_outputs(outputs)
        return embeddings

    @torch.inference_mode()
    def encode_texts(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Raises InputError for a text that is longer than the model's context."""
        # The model was trained on lower-case text, padded to its full context.
        length = self._network.config.text_config.max_position_embeddings
        lower_texts = [text.lower() for text in texts]
        token_ids = self._tokenizer(lower_texts, padding="max_length", max_length=length).input_ids
        for text, ids in zip(texts, token_ids, strict=True):
            if len(ids) > length:
                raise InputError(f"'{text[:40]}…' has {len(ids)} tokens; the limit is {length}.")
        return np.concatenate(
            [
                _normalize_outputs(self._network.get_text_features(torch.tensor(batch)))
                for batch in itertools.batched(token_ids, _BATCH_SIZE, strict=False)
            ]
        )


def _normalize_outputs(outputs: Any) -> NDArray[np.float32]:
    return torch.nn.functional.normalize(outputs.pooler_output.float(), dim=1).cpu().numpy()


def _load_model(model: str) -> tuple[Any, Any]:
    try:
        from transformers import AutoConfig, AutoTokenizer, SiglipModel
    except ImportError:
        raise InputError('--prompts needs the hub extra: pip install -e ".[hub]"') from None
    try:
        config = AutoConfig.from_pretrained(model, trust_remote_code=False)
        if config.model_type != "siglip":
            raise InputError(
                f"--prompt_model {model} is of type '{config.model_type}'; expected a "
                f"fixed-resolution SigLIP model, such as {DEFAULT_MODEL}."
            )
        tokenizer = AutoTokenizer.from_pretrained(model, trust_remote_code=False)
        result: Any = SiglipModel.from_pretrained(
            model, use_safetensors=True, dtype=torch.float32, output_loading_info=True
        )
        network, loading_info = result
        # transformers substitutes random weights and an empty vocabulary for missing ones.
        if loading_info["missing_keys"] or len(tokenizer) < config.text_config.vocab_size / 2:
            raise ValueError("incomplete files")
    except InputError:
        raise
    except Exception as error:  # The hub client raises many unrelated exception types.
        raise InputError(
            f"The model {model} could not be loaded ({type(error).__name__}). Offline, put the "
            f"config.json, model.safetensors, tokenizer.json and tokenizer_config.json of "
            f"{DEFAULT_MODEL} in a directory, and pass it as --prompt_model. To download from a "
            "mirror, set HF_ENDPOINT."
        ) from None
    return network.eval(), tokenizer
