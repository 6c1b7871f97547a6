"""Synthetic video for the demos: tiles that translate over a fixed background.

The tiles wrap around the edges, so the direction cannot be inferred from a single frame.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from filelock import FileLock
from PIL import Image

from kinelens.formats.atomic import write_atomically
from kinelens.formats.table import write_table
from kinelens.media.frame import Pixels
from kinelens.media.writing import write_video

Motions = Mapping[str, tuple[int, int]]
"""Each label's direction as (dx, dy). Other labels have no motion."""
Script = Sequence[tuple[str, float]]
"""A sequence of (label, duration in seconds)."""

RATE = 12
_WIDTH, _HEIGHT, _TILE_SIZE, _TILE_COUNT = 160, 120, 32, 4


def generate_once(directory: Path, generate: Callable[[Path], None]) -> Path:
    """Create `directory` atomically with `generate`, unless it exists."""
    directory.parent.mkdir(0o700, parents=True, exist_ok=True)
    with FileLock(directory.with_suffix(".lock")):
        if not directory.exists():
            with write_atomically(directory) as temporary_directory:
                generate(temporary_directory)
    return directory


def write_footage(path: Path, script: Script, motions: Motions, seed: int) -> None:
    write_video(path, _render_frames(script, motions, np.random.default_rng(seed)), RATE)


def write_labels(sheet: Path, scripts: Mapping[str, Script], motions: Motions) -> None:
    """Write the segments with motion as a sheet, for recordings in the sheet's directory."""
    rows = []
    for name, script in scripts.items():
        end_index = 0
        for label, seconds in script:
            start_index, end_index = end_index, end_index + round(seconds * RATE)
            if label in motions:
                start, end = round(start_index / RATE, 3), round(end_index / RATE, 3)
                rows.append((name, label, start, end))
    write_table(sheet, ("path", "label", "start", "end"), rows)


def _render_frames(script: Script, motions: Motions, rng: np.random.Generator) -> Iterator[Pixels]:
    background = _generate_texture(rng, _WIDTH, _HEIGHT, 30, 110)
    tiles = [_generate_texture(rng, _TILE_SIZE, _TILE_SIZE, 130, 245) for _ in range(_TILE_COUNT)]
    corners = rng.uniform(0, (_WIDTH, _HEIGHT), (_TILE_COUNT, 2))
    for label, seconds in script:
        velocity = np.array(motions.get(label, (0, 0))) * rng.uniform(24, 40) / RATE
        for _ in range(round(seconds * RATE)):
            corners += velocity
            frame = background.copy()
            for tile, (left, top) in zip(tiles, corners.astype(int), strict=True):
                rows, columns = np.arange(top, top + _TILE_SIZE), np.arange(left, left + _TILE_SIZE)
                frame[np.ix_(rows % _HEIGHT, columns % _WIDTH)] = tile
            yield frame + rng.integers(0, 10, (_HEIGHT, _WIDTH, 1), dtype=np.uint8)


def _generate_texture(
    rng: np.random.Generator, width: int, height: int, low: int, high: int
) -> Pixels:
    patches = Image.fromarray(rng.integers(low, high, (4, 4, 3), dtype=np.uint8))
    return np.asarray(patches.resize((width, height), Image.Resampling.BILINEAR))
