"""A plot of faces' views and their attention weights."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kinelens.reports.figure import create_figure


def draw_attention(
    path: Path,
    views: np.ndarray,
    weights: np.ndarray,
    view_names: Sequence[str],
    true_labels: Sequence[str],
    predicted_labels: Sequence[str],
) -> None:
    """A row per face. `views` (faces, views, H, W) are in 0..1; the largest weight is bold."""
    row_count, column_count = weights.shape
    with create_figure(path, 1.4 * column_count + 1.6, 1.55 * row_count) as figure:
        grid = figure.subplots(
            row_count, column_count, squeeze=False, subplot_kw={"xticks": [], "yticks": []}
        )
        for (row, column), weight in np.ndenumerate(weights):
            axes = figure.axes[row * column_count + column]
            axes.imshow(views[row, column], cmap="gray", vmin=0, vmax=1)
            font_weight = "bold" if weight == weights[row].max() else "normal"
            axes.set_title(f"{view_names[column]} {weight:.2f}", fontsize=9, fontweight=font_weight)
        for axes, label, predicted_label in zip(
            grid[:, 0], true_labels, predicted_labels, strict=True
        ):
            text = f"label: {label}\nmodel: {predicted_label}"
            axes.set_ylabel(text, rotation=0, ha="right", va="center", fontsize=9)
