"""Turning annotated images into the detector's targets."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kinelens.console import create_progress_bar
from kinelens.data.catalog import LabelMap
from kinelens.data.datasets.detection import Scene
from kinelens.data.stores.base import SampleStore
from kinelens.detection.boxes import as_boxes, compute_sizes
from kinelens.errors import InputError
from kinelens.formats.boxes import AnnotatedImage
from kinelens.formats.clips import Clip
from kinelens.formats.labels import normalize_label
from kinelens.media.files import compute_fingerprint
from kinelens.media.images import UnreadableImage, read_rgb

_BOX_KINDS = ("head", "face", "body", "group")


class SceneStore(SampleStore):
    """Holds each image's boxes. The pixels are read again for every batch."""

    def __init__(self) -> None:
        super().__init__()
        self.scenes: dict[Path, Scene] = {}
        self.annotation_errors: list[str] = []
        self._annotations: dict[Path, AnnotatedImage] = {}
        self._box_kinds: dict[str, str] = {}

    def add_annotations(self, images: Sequence[AnnotatedImage], label_map: LabelMap) -> None:
        """Each label must map to a box kind, unless it is the only label, which means head."""
        labels = sorted({box.label for image in images for box in image.boxes})
        kinds = {label: normalize_label(label_map.map_label(label)) for label in labels}
        unknown_labels = [label for label in labels if kinds[label] not in _BOX_KINDS]
        if unknown_labels and len(labels) > 1:
            mapping = ", ".join(f"{label}: head" for label in unknown_labels)
            raise InputError(
                f"Box labels must be {', '.join(_BOX_KINDS)}. If the others mark whole heads, "
                f'pass --data.label_map "{{{mapping}}}"'
            )
        self._box_kinds = kinds | dict.fromkeys(unknown_labels, "head")
        self._annotations = {image.path: image for image in images}
        self.annotation_errors += [
            f"{image.path}: it is listed twice"
            for image in images
            if image is not self._annotations[image.path]
        ]

    def inspect(self, clips: list[Clip]) -> tuple[list[Clip], list[str]]:
        readable_clips, errors = [], list(self.annotation_errors)
        with create_progress_bar("Reading images", len(clips), "image") as progress_bar:
            for clip in clips:
                try:
                    if clip.path not in self.scenes:
                        self.scenes[clip.path] = self._read_scene(clip.path)
                        self.fingerprints[clip.path] = compute_fingerprint(clip.path)
                    readable_clips.append(clip)
                except UnreadableImage as cause:
                    errors.append(f"{clip}: {cause}")
                progress_bar.update()
        return readable_clips, errors

    def _read_scene(self, path: Path) -> Scene:
        size, annotation = read_rgb(path).size, self._annotations.get(path, AnnotatedImage(path))
        boxes = as_boxes(annotation.scale_boxes(*size)).clip(0, size * 2)
        for box, box_size in zip(annotation.boxes, compute_sizes(boxes), strict=True):
            if box_size < 1:
                raise UnreadableImage(f"{box.location} is outside the image, or under one pixel")
        kinds = np.array([self._box_kinds[box.label] for box in annotation.boxes], str)
        heads, faces, bodies, groups = (boxes[kinds == kind] for kind in _BOX_KINDS)
        if len(heads) == len(boxes):
            return Scene.from_heads(path, heads)
        if len(heads):
            raise UnreadableImage("it has head boxes, so it cannot have face, body or group boxes")
        return Scene.from_bodies(path, bodies, groups, faces)
