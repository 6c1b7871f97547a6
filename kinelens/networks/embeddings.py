"""Reading the embeddings of any classifier through hooks on its output layers."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

MAX_EMBEDDING_WIDTH = 512


@contextmanager
def record_embeddings(network: nn.Module, class_count: int) -> Iterator[Callable[[Tensor], Tensor]]:
    """Yield a function that maps the logits of the block's forward pass to embeddings (B, width).

    An embedding is the input of the output layers, averaged over positions. Those are the linear
    layers with `class_count` outputs, or else the last such convolution. Without either, it is
    the logits.
    """
    modules = list(network.modules())
    layers: list[nn.Module] = [
        m for m in modules if isinstance(m, nn.Linear) and m.out_features == class_count
    ]
    convolutions = [m for m in modules if isinstance(m, nn.Conv1d | nn.Conv2d | nn.Conv3d)]
    layers = layers or [m for m in convolutions if m.out_channels == class_count][-1:]  # type: ignore[assignment]
    layer_inputs: dict[nn.Module, Tensor] = {}

    def record_input(layer: nn.Module, args: tuple[Tensor, ...]) -> None:
        if args:
            layer_inputs[layer] = args[0].movedim(-1 if isinstance(layer, nn.Linear) else 1, -1)

    def get_embeddings(logits: Tensor) -> Tensor:
        parts = [
            inputs.reshape(len(logits), -1, inputs.shape[-1]).float().mean(dim=1)
            for layer in layers
            if (inputs := layer_inputs.get(layer)) is not None
        ]
        return _reduce_width(torch.cat(parts or [logits.float()], dim=1))

    with ExitStack() as stack:
        for layer in layers:
            stack.enter_context(layer.register_forward_pre_hook(record_input))
        yield get_embeddings


def _reduce_width(embeddings: Tensor) -> Tensor:
    """Apply feature hashing, which approximately preserves angles and cannot be inverted."""
    width = embeddings.shape[1]
    if width <= MAX_EMBEDDING_WIDTH:
        return embeddings
    # Stored calibrations depend on these signs, and NumPy never changes RandomState's sequence.
    signs = torch.from_numpy(np.random.RandomState(0).choice([-1, 1], width)).to(embeddings)
    padded = F.pad(embeddings * signs, (0, -width % MAX_EMBEDDING_WIDTH))
    return padded.unflatten(1, (-1, MAX_EMBEDDING_WIDTH)).sum(dim=1)
