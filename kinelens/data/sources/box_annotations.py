"""Discovery of COCO and YOLO data sets, and matching of their boxes to detected students."""

import logging
import os
from collections.abc import Container
from dataclasses import replace
from pathlib import Path

import numpy as np

from kinelens.data.sources.lists import find_split_files
from kinelens.detection.boxes import Boxes, contains_centers, match_boxes
from kinelens.detection.finder import Students
from kinelens.errors import InputError
from kinelens.formats.boxes import AnnotatedImage
from kinelens.formats.coco import read_coco
from kinelens.formats.paths import get_relative_path
from kinelens.formats.split_names import parse_split_name
from kinelens.formats.yolo import (
    find_yolo_description,
    get_yolo_label_path,
    read_yolo,
    read_yolo_description,
)
from kinelens.media.files import IMAGES, is_system_file, list_files

logger = logging.getLogger(__name__)

_COCO_PATTERNS = (
    *("annotations.json", "result.json", "_annotations.coco.json", "*/_annotations.coco.json"),
    *("annotations/instances_*.json", "annotations/*.json"),
)


def read_annotated_images(
    root: Path, problems: list[str] | None = None
) -> list[AnnotatedImage] | None:
    """The images with their splits and groups, or None if `root` is neither COCO nor YOLO.

    Invalid boxes are appended to `problems` or, without it, raise one InputError.
    """
    directory = root if root.is_dir() else root.parent
    if coco_files := _find_coco_files(root):
        return [
            _apply_directory_names(replace(image, split=split), directory, infer_split=True)
            for file, split in coco_files.items()
            for image in read_coco(file, problems)
        ]
    if description_file := find_yolo_description(root):
        description = read_yolo_description(description_file)
        splits = _list_subset_images(description.subsets or [("", directory)], description_file)
        if description.subsets:
            directory = Path(os.path.commonpath([path for _, path in description.subsets]))
        return [
            _apply_directory_names(image, directory, infer_split=not description.subsets)
            for image in read_yolo(description, splits, problems)
        ]
    if root.is_dir() and any(map(_has_yolo_labels, filter(IMAGES.includes, list_files(root)))):
        raise InputError(
            f"{root} has YOLO label files but no class names. Add classes.txt with one name per "
            "line, starting with class 0, or pass the data set's YAML file as --data.root."
        )
    return None


def match_heads_to_boxes(
    boxes: Boxes, labels: list[str], students: Students, group_labels: Container[str]
) -> dict[int, int]:
    """The box index for each student index. A student without a box is omitted, not negative."""
    single_indices = [index for index, label in enumerate(labels) if label not in group_labels]
    matches = match_boxes(boxes[single_indices], students.boxes)
    box_indices = {student_index: single_indices[i] for i, student_index in matches.items()}
    for box_index, student_index in np.argwhere(contains_centers(boxes, students.heads)).tolist():
        if labels[box_index] in group_labels:
            box_indices.setdefault(student_index, box_index)
    return box_indices


def _find_coco_files(root: Path) -> dict[Path, str]:
    """Each annotation file, with the split that its name states."""
    if root.is_file():
        if root.suffix.lower() != ".json":
            return {}
        splits = {path: split for split, path in find_split_files(root).items()}
        return splits if len(splits) > 1 else {root: ""}
    for pattern in _COCO_PATTERNS:
        if files := [file for file in sorted(root.glob(pattern)) if not is_system_file(file.name)]:
            return {file: parse_split_name(file.stem) for file in files}
    return {}


def _list_subset_images(subsets: list[tuple[str, Path]], description_file: Path) -> dict[Path, str]:
    """Each image's split. An image that is in several subsets is trained on, and not scored."""
    splits: dict[Path, str] = {}
    repeated_images = set()
    for split, path in sorted(subsets, key=lambda subset: subset[0] != "train"):
        for image in filter(IMAGES.includes, list_files(path) if path.is_dir() else [path]):
            if splits.setdefault(image, split) != split:
                repeated_images.add(image)
    if repeated_images:
        logger.warning(
            f"{description_file.name} lists {len(repeated_images)} image(s) in several subsets. "
            "Each is used in only one, which is train if it is listed there."
        )
    if not splits:
        raise InputError(f"{description_file}: the data set has no images.")
    return splits


def _apply_directory_names(image: AnnotatedImage, root: Path, infer_split: bool) -> AnnotatedImage:
    """The directories below `root` name the image's split and its group, usually a room."""
    names = get_relative_path(image.path.parent, root).split("/")
    split = next(filter(None, map(parse_split_name, names)), "") if infer_split else ""
    group_names = [
        name
        for name in names
        if not parse_split_name(name) and name.casefold() not in {"images", ".", ".."}
    ]
    return replace(image, split=image.split or split, group="/".join(group_names))


def _has_yolo_labels(image: Path) -> bool:
    label_path = get_yolo_label_path(image)
    return label_path.is_file() and label_path.read_bytes()[:1].isdigit()
