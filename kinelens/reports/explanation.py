"""Heat map overlays, as one image per item and a page that lists them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from kinelens.formats.json_file import write_json
from kinelens.formats.table import write_table
from kinelens.reports.page import Language, write_page

_TILE_SIZE, _GAP = 128, 2
_MAX_TILE_COUNT = 8
_MAX_OPACITY = 0.7


def draw_overlays(
    path: Path, images: np.ndarray, maps: Sequence[np.ndarray], query: tuple[int, ...] | None
) -> None:
    """Draw a row of `images` (T, H, W, 3), then a row for each map (T, H, W).

    A circle in the last row marks `query`, whose frame is always shown.
    """
    from matplotlib import colormaps

    indices = np.linspace(0, len(images) - 1, min(len(images), _MAX_TILE_COUNT)).round().astype(int)
    if query:
        query_column = int(np.abs(indices - query[0]).argmin())
        indices[query_column] = query[0]
    rows = [images[indices]]
    gray = rows[0].mean(axis=-1, keepdims=True)
    for values in (values[indices] for values in maps):
        opacity = _MAX_OPACITY * np.sqrt(values)[..., None]
        rows.append(gray * (1 - opacity) + colormaps["plasma"](values)[..., :3] * opacity)
    pitch = _TILE_SIZE + _GAP
    sheet = Image.new("RGB", (pitch * len(indices) - _GAP, pitch * len(rows) - _GAP), "white")
    for row_index, row in enumerate(rows):
        for column, pixels in enumerate(row):
            tile = Image.fromarray((pixels.clip(0, 1) * 255).round().astype(np.uint8))
            sheet.paste(tile.resize((_TILE_SIZE,) * 2), (column * pitch, row_index * pitch))
    if query:
        y, x = (np.array(query[1:]) + 0.5) / images.shape[1:3] * _TILE_SIZE
        center = query_column * pitch + x, len(maps) * pitch + y
        ImageDraw.Draw(sheet).circle(center, 6, outline="cyan", width=2)
    sheet.save(path)


def write_explanations(
    directory: Path,
    rows: Sequence[Mapping[str, Any]],
    summary: Mapping[str, Any],
    language: Language,
) -> None:
    """Write explanations.csv, summary.json and report.html. `rows` share their keys."""
    write_table(directory / "explanations.csv", list(rows[0]), [list(row.values()) for row in rows])
    write_json(directory / "summary.json", summary)
    write_page(directory / "report.html", "explanation.html", language, rows=rows, summary=summary)
