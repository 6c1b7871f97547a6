"""Writing and announcing the result of `predict`."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kinelens.data.samples import Item
from kinelens.formats.paths import get_display_path
from kinelens.reports.evaluation import write_predictions
from kinelens.runs.outputs import require_new_file

logger = logging.getLogger(__name__)


def save_predictions(
    path: Path,
    items: Sequence[Item],
    probabilities: NDArray[np.float32],
    class_names: Sequence[str],
    demo: bool,
    unchecked: bool = False,
) -> None:
    require_new_file(path, ".csv", "predict")
    write_predictions(path, items, probabilities, class_names, demo, unchecked)
    if rejected_count := int(np.isnan(probabilities).any(axis=1).sum()):
        logger.warning(
            f"{rejected_count} input(s) are unlike the model's training data, such as an image "
            "without a face. Their rows have no prediction."
        )
    logger.info(f"Wrote {len(items)} rows to {get_display_path(path)}{' (demo)' * demo}")
