"""Turning box annotations into labelled crops, extracted around detected heads as in `lesson`."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kinelens.console import create_progress_bar
from kinelens.data.sources.box_annotations import match_heads_to_boxes
from kinelens.data.sources.discovery import infer_groups
from kinelens.data.stores.images import CropStore
from kinelens.detection.boxes import as_boxes
from kinelens.detection.crops import EMPTY, crop_students, sample_background_boxes
from kinelens.detection.finder import Finder
from kinelens.formats.boxes import AnnotatedImage
from kinelens.formats.clips import Clip
from kinelens.media.images import UnreadableImage, read_rgb

logger = logging.getLogger(__name__)

_BACKGROUND_CROPS_PER_IMAGE = 4


@dataclass(kw_only=True)
class BoxCropExtractor:
    """Adds the crops of annotated images to `store`.

    Args:
        rename_label: Maps a box's label to its crop's label.
        is_group_label: Whether boxes with this crop label enclose several students.
        group_pattern: Finds a group in the file name, which takes precedence over the annotation's.
    """

    finder: Finder
    store: CropStore
    rename_label: Callable[[str], str]
    is_group_label: Callable[[str], bool]
    group_pattern: str

    def extract_clips(self, annotations: Sequence[AnnotatedImage]) -> list[Clip]:
        clips: list[Clip] = []
        with create_progress_bar("Detecting students", len(annotations), "image") as bar:
            for annotation in annotations:
                try:
                    clips += self._extract_image(annotation) if annotation.boxes else []
                except UnreadableImage as cause:
                    self.store.annotation_errors.append(f"{annotation.path}: {cause}")
                bar.update()
        box_count = sum(len(annotation.boxes) for annotation in annotations)
        matched_count = len({(clip.path, clip.location) for clip in clips if clip.location})
        if 0 < matched_count < box_count:
            logger.warning(
                f"Skipping {box_count - matched_count} of {box_count} boxes: "
                "the finder detected no student in them."
            )
        return clips

    def _extract_image(self, annotation: AnnotatedImage) -> list[Clip]:
        image = read_rgb(annotation.path)
        students = self.finder.find(np.asarray(image))
        boxes = as_boxes(annotation.scale_boxes(*image.size))
        labels = [self.rename_label(box.label) for box in annotation.boxes]
        group_labels = set(filter(self.is_group_label, labels))
        box_indices = match_heads_to_boxes(boxes, labels, students, group_labels)
        matches = sorted(box_indices.items(), key=lambda m: (m[1], students.heads[m[0], 0]))
        background = sample_background_boxes(
            boxes, students.heads, image.size, annotation.path.name
        )[:_BACKGROUND_CROPS_PER_IMAGE]
        heads = np.concatenate([students.heads[[student for student, _ in matches]], background])
        self.store.add_crops(annotation.path, crop_students(image, heads, self.store.size))
        crop_labels = [(labels[index], annotation.boxes[index].location) for _, index in matches]
        crop_labels += [(EMPTY, "")] * len(background)
        (image_clip,) = infer_groups([Clip(annotation.path)], self.group_pattern)
        group = image_clip.group or annotation.group
        image_clip = replace(image_clip, group=group, split=annotation.split)
        return [
            replace(image_clip, label=label, start=float(index), end=index + 1.0, location=location)
            for index, (label, location) in enumerate(crop_labels)
        ]
