"""The input shape of a checkpoint's network, and example inputs."""

import torch
from torch import Tensor

from kinelens.errors import InputError
from kinelens.runs.checkpoint import Checkpoint


def get_input_shape(checkpoint: Checkpoint) -> tuple[int, ...]:
    """Return (channels, frames, size, size) for a clip, or (channels, size, size) for an image."""
    preprocessing = checkpoint.metadata.data.preprocessing
    if preprocessing.size is None:
        raise InputError(
            f"{checkpoint.path} does not record its input size: the `preprocessing` of its "
            "DataModule's get_metadata() needs `size`, and `frames` for clips."
        )
    frames = [preprocessing.frames] if preprocessing.frames else []
    return (1 if preprocessing.grayscale else 3, *frames, preprocessing.size, preprocessing.size)


def generate_example_input(*shape: int) -> Tensor:
    """Return seeded values in 0..1. Samples differ in brightness, so that their outputs differ."""
    generator = torch.Generator().manual_seed(0)
    brightness = torch.linspace(1, 0.4, shape[0]).view(-1, *[1] * (len(shape) - 1))
    return torch.rand(shape, generator=generator) * brightness
