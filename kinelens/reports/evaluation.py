"""A classifier's scores as metrics.json, predictions.csv and confusion.png."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kinelens.formats.table import write_table
from kinelens.reports.figure import create_figure


def write_predictions(
    path: Path,
    items: Sequence[Sequence[object]],
    probabilities: NDArray[np.float32],
    class_names: Sequence[str],
    demo: bool,
    unchecked: bool = False,
) -> None:
    """`items` are (path, start, end, label). NaN probabilities give empty cells."""
    header = ["path", "start", "end", "label", "predicted", "confidence"]
    header += [f"p_{name}" for name in class_names] + ["demo"] * demo + ["unchecked"] * unchecked
    rows = []
    for item, values in zip(items, probabilities.astype(float), strict=True):
        cells = [class_names[values.argmax()], *np.round([values.max(), *values], 5).tolist()]
        is_rejected = np.isnan(values).any()
        rows.append(
            (
                *item,
                *([None] * len(cells) if is_rejected else cells),
                *["true"] * (demo + unchecked),
            )
        )
    write_table(path, header, rows)


def draw_confusion(
    path: Path, confusion: NDArray[np.int64], class_names: Sequence[str], title: str
) -> None:
    size = min(3.5 + 0.45 * len(class_names), 30)
    with create_figure(path, size + 0.5, size) as figure:
        axes = figure.subplots()
        fractions = confusion / confusion.sum(axis=1, keepdims=True).clip(min=1)
        axes.imshow(fractions, cmap="Blues", vmin=0, vmax=1)
        for row, column in np.argwhere(confusion).tolist():
            color = "white" if fractions[row, column] > 0.55 else "black"
            axes.text(column, row, confusion[row, column], ha="center", va="center", color=color)
        ticks = range(len(class_names))
        axes.set_xticks(ticks, class_names, rotation=45, ha="right", rotation_mode="anchor")
        axes.set_yticks(ticks, class_names)
        axes.set(xlabel="Predicted", ylabel="True")
        axes.set_title(title, fontsize=10)
