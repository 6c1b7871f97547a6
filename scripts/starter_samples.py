"""Real inputs for each starter: training data to calibrate int8, and other data to score it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kinelens.data.sources.ferplus import FerPlus
from kinelens.detection.boxes import (
    Boxes,
    as_boxes,
    contains_centers,
    select_detections,
    solve_assignment,
)
from kinelens.detection.crops import crop_students
from kinelens.formats.boxes import AnnotatedImage
from kinelens.formats.coco import read_coco
from kinelens.inference.finders import StarterFinder
from kinelens.inference.image_model import OnnxRunner
from kinelens.media.frame import Pixels
from kinelens.media.images import read_grayscale, read_rgb
from kinelens.runs.checkpoint import Checkpoint

_CALIBRATION_BATCH_COUNT = 24
# The classes that count as correct for each label of cctv_classroom.
_HEAD_DOWN = {"reading", "writing", "head_down"}
_ACCEPTED_BEHAVIOURS = {
    "up": {"looking_up"},
    "lookaround": {"turning", "discussing"},
    "down": _HEAD_DOWN,
    "phone": _HEAD_DOWN,
}


class Samples(NamedTuple):
    calibration: list[Pixels]
    metric: str
    compute_score: Callable[[OnnxRunner], float]


def read_faces(root: Path, checkpoint: Checkpoint) -> Samples:
    ferplus = FerPlus.find(root / "ferplus")
    size = checkpoint.metadata.data.preprocessing.size
    assert ferplus and size
    training_faces = [face for face in ferplus.faces if face.split == "train"]
    validation_faces = [face for face in ferplus.faces if face.split == "val"]
    calibration_images, validation_images = (
        np.stack([read_grayscale(face.path, size) for face in faces])[..., None]
        for faces in (training_faces[:: len(training_faces) // 384], validation_faces)
    )
    labels = [checkpoint.class_names.index(face.label) for face in validation_faces]
    return Samples(
        np.array_split(calibration_images, _CALIBRATION_BATCH_COUNT),
        "accuracy on FERPlus's validation faces",
        lambda runner: np.mean(runner(validation_images).argmax(axis=1) == labels),
    )


def read_crops(root: Path, checkpoint: Checkpoint) -> Samples:
    """Crops are made as `lesson` makes them, around the detector's heads."""
    finder, size = StarterFinder(), checkpoint.metadata.data.preprocessing.size
    assert size

    def crop_scene(scene: AnnotatedImage) -> tuple[Pixels, dict[int, int]]:
        image = read_rgb(scene.path)
        heads = finder.find(np.asarray(image)).heads
        matches = _match_heads(as_boxes(scene.scale_boxes(*image.size)), heads)
        return crop_students(image, heads, size), matches

    crops, labels = [], []
    for scene in read_coco(root / "cctv_classroom/annotations.json"):
        scene_crops, matches = crop_scene(scene)
        crops.append(scene_crops[list(matches.values())])
        labels += [scene.boxes[index].label for index in matches]

    def compute_accuracy(runner: OnnxRunner) -> float:
        probabilities = runner(np.concatenate(crops))[:, : len(checkpoint.class_names)]
        names = np.array(checkpoint.class_names)[probabilities.argmax(axis=1)]
        pairs = zip(names, labels, strict=True)
        return float(np.mean([name in _ACCEPTED_BEHAVIOURS[label] for name, label in pairs]))

    batches = [crop_scene(scene)[0][:16] for scene in _list_calibration_scenes(root)]
    calibration = [batch for batch in batches if len(batch)]
    return Samples(calibration, "accuracy on cctv_classroom", compute_accuracy)


def read_scenes(root: Path, _: Checkpoint) -> Samples:
    finder = StarterFinder()

    def read_scene(scene: AnnotatedImage) -> Pixels:
        return finder.resize_image(np.asarray(read_rgb(scene.path)))[None]

    def compute_f1(runner: OnnxRunner) -> float:
        match_count = box_count = 0
        for scene in _list_scut_scenes(root, "test"):
            images = read_scene(scene)
            heads = select_detections(runner(images)[0], finder.threshold)[1]
            true_heads = as_boxes(scene.scale_boxes(images.shape[2], images.shape[1]))
            match_count += len(_match_heads(true_heads, heads))
            box_count += len(true_heads) + len(heads)
        return 2 * match_count / box_count

    calibration = [read_scene(scene) for scene in _list_calibration_scenes(root)]
    return Samples(calibration, "F1 on scut_head/test", compute_f1)


def _match_heads(true_heads: Boxes, heads: Boxes) -> dict[int, int]:
    return solve_assignment(contains_centers(true_heads, heads).astype(float))


def _list_scut_scenes(root: Path, split: str) -> list[AnnotatedImage]:
    scenes = read_coco(root / "scut_head/annotations.json")
    return [scene for scene in scenes if scene.path.parent.name == split]


def _list_calibration_scenes(root: Path) -> Sequence[AnnotatedImage]:
    scenes = [*read_coco(root / "scbehavior/annotations.json"), *_list_scut_scenes(root, "train")]
    return scenes[:: len(scenes) // _CALIBRATION_BATCH_COUNT]
