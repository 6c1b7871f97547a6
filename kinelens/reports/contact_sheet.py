"""A figure of network inputs, with a row per class and a panel per split."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kinelens.reports.figure import create_figure


class Example(NamedTuple):
    """`frames` are (T, H, W, 3) in 0..1."""

    caption: str
    frames: np.ndarray


Panel = Mapping[str, Sequence[Example]]
"""The examples of each class."""

_TILE_INCHES = 0.85
_ROW_HEIGHT, _COLUMN_GAP = 1.3, 0.08  # In tiles.
_CAPTION_CHARACTERS_PER_TILE = 16
_MAX_HEIGHT_INCHES = 200


def draw_contact_sheet(path: Path, panels: Mapping[str, Panel], classes: Sequence[str]) -> None:
    """Draw `panels` from left to right under their titles, without interpolation."""
    widths = [
        max(sum(len(frames) + _COLUMN_GAP for _, frames in row) for row in panel.values()) + 0.4
        for panel in panels.values()
    ]
    width, height = max(sum(widths), 4), len(classes) * _ROW_HEIGHT
    height_inches = min(height * _TILE_INCHES + 0.3, _MAX_HEIGHT_INCHES)
    label_inches = max(map(len, classes)) * 0.09 + 0.2
    with create_figure(path, width * _TILE_INCHES + label_inches, height_inches) as figure:
        axes = figure.subplots()
        offsets = np.cumsum([0, *widths[:-1]])
        for offset, (title, panel) in zip(offsets, panels.items(), strict=True):
            axes.text(offset, -0.12, title, fontweight="bold", fontsize=9)
            for row_index, name in enumerate(classes):
                x, y = offset, row_index * _ROW_HEIGHT
                for caption, frames in panel.get(name, ()):
                    extent = (x, x + len(frames), y + 1, y)
                    axes.imshow(np.hstack(list(frames)), extent=extent, interpolation="nearest")
                    suffix = caption[-_CAPTION_CHARACTERS_PER_TILE * len(frames) :]
                    axes.text(x, y + 1.04, suffix, fontsize=6, va="top")
                    x += len(frames) + _COLUMN_GAP
        axes.set(xlim=(0, width), ylim=(height, 0), xticks=[], frame_on=False, aspect="auto")
        axes.set_yticks([index * _ROW_HEIGHT + 0.5 for index in range(len(classes))], classes)
        axes.tick_params(length=0)
