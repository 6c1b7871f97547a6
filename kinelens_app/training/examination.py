"""A data set's problems, counts and example inputs, read through the DataModule interface."""

from collections import Counter
from pathlib import PurePosixPath
from typing import TypedDict

import numpy as np
import torch
from torch import Tensor

from datamodules.base import ClassificationData
from kinelens.reports.contact_sheet import Example

_TILES_PER_SPLIT = 8
_FRAMES_PER_CLIP = 4


class Problem(TypedDict):
    severity: str
    kind: str
    problem: str
    explanation: str


class CheckSummary(TypedDict):
    """`counts` are the usable items by class and split. `clip_level_split` is None on errors."""

    errors: int
    warnings: int
    problems: list[Problem]
    counts: dict[str, dict[str, int]]
    clip_level_split: bool | None


def examine(data: ClassificationData) -> CheckSummary:
    """Run the checks of `fit`, and return the errors instead of raising them."""
    with data.findings.collect_errors("stopped"):
        data.setup("fit")
    problems = [
        Problem(
            severity=finding.severity,
            kind=finding.kind,
            problem=line,
            explanation=finding.explanation,
        )
        for finding in sorted(data.findings, key=lambda finding: finding.severity)
        for line in finding.lines
    ]
    severity_counts = Counter(problem["severity"] for problem in problems)
    label_counts = {split: Counter(labels) for split, labels in data.get_labels_by_split().items()}
    return CheckSummary(
        errors=severity_counts["error"],
        warnings=severity_counts["warning"],
        problems=problems,
        counts={
            name: {split: counts[name] for split, counts in label_counts.items()}
            for name in (data.classes if label_counts else ())
        },
        clip_level_split=None if severity_counts["error"] else data.clip_level_split,
    )


def collect_examples(data: ClassificationData, split: str) -> dict[str, list[Example]]:
    """Return each class's first inputs from the split's loader; nothing if they are not images."""
    if not data.yields_pixels:
        return {}
    items = data.items(split)
    class_sizes = Counter(item.label for item in items)
    examples: dict[str, dict[int, Example]] = {label: {} for label in class_sizes}
    for inputs, _, ids in getattr(data, f"{split}_dataloader")():
        if inputs.ndim not in {4, 5} or inputs.shape[1] not in {1, 3}:
            return {}
        max_count = _TILES_PER_SPLIT // (_FRAMES_PER_CLIP if inputs.ndim == 5 else 1)
        for index, sample in zip(ids.tolist(), inputs, strict=True):
            item = items[index]
            if len(examples[item.label]) < max_count:
                time = f" {item.start:.0f} s" if item.start and inputs.ndim == 5 else ""
                caption = PurePosixPath(item.path).name + time
                examples[item.label][index] = Example(caption, _extract_frames(sample))
        if all(len(examples[label]) >= min(max_count, size) for label, size in class_sizes.items()):
            break
    return {label: list(by_index.values()) for label, by_index in examples.items()}


def _extract_frames(sample: Tensor) -> np.ndarray:
    """Convert an image (C, H, W) or a clip (C, T, H, W) to RGB frames (T, H, W, 3)."""
    if sample.ndim == 3:
        frames = sample[:, None]
    else:
        frames = sample[:, torch.linspace(0, sample.shape[1] - 1, _FRAMES_PER_CLIP).round().long()]
    return frames.expand(3, -1, -1, -1).movedim(0, -1).float().clamp(0, 1).numpy()
