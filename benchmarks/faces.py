"""Synthetic faces. A network's speed is independent of the image content."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from benchmarks.footage import get_cached_directory
from kinelens.data.synthetic.faces import write_demo_faces
from kinelens.media.images import read_grayscale


def get_face_directory() -> Path:
    return get_cached_directory("faces", write_demo_faces)


def load_faces(count: int) -> Tensor:
    """Return uint8 faces (count, 1, 48, 48), repeating the files if necessary."""
    paths = sorted(get_face_directory().glob("*/*.png"), key=lambda path: path.name)[:count]
    faces = torch.from_numpy(np.stack([read_grayscale(path, 48) for path in paths]))
    return faces[torch.arange(count) % len(faces), None]
