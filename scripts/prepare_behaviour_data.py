"""Write the crops and sheets that train starter:behaviour.

pip install --no-deps facenet-pytorch==2.6.0
python -m scripts.prepare_behaviour_data scut_head scbehavior crops

The sheets are scut_head.csv, all.csv, and without_ROOM.csv for each room of SCBehavior.
"""

import argparse
import hashlib
import io
import json
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch.nn import functional as F

from kinelens.data.sources.box_annotations import match_heads_to_boxes
from kinelens.detection.boxes import (
    Boxes,
    as_boxes,
    compute_centers,
    compute_sizes,
    make_square_boxes,
)
from kinelens.detection.crops import EMPTY, crop_students, sample_background_boxes
from kinelens.formats.coco import read_coco
from kinelens.formats.table import read_table, write_table
from kinelens.inference.finders import StarterFinder
from kinelens.media.frame import Pixels
from kinelens.media.images import read_rgb
from kinelens.runs.config_files import CONFIG_DIRECTORY, read_yaml

_HEAD_DOWN = "reading|writing"
_ANY_STUDENT = "looking_up|reading|writing|turning|raising_hand|standing|discussing"
_CLASS_NAMES = {
    **read_yaml(CONFIG_DIRECTORY / "classroom.yaml")["data"]["init_args"]["renamed"],
    **dict.fromkeys(("head_down", "sleeping", "using_phone"), _HEAD_DOWN),
    "unclear": _ANY_STUDENT,
}
# The most crops per label. Limits keep a room's appearance from predicting its commonest class.
_FIRST_STAGE_LIMITS = {EMPTY: 400, _ANY_STUDENT: 1200}
_PHOTO_LIMITS = {"looking_up": 1200, "standing": 250, EMPTY: 250, _ANY_STUDENT: 0}
_ROOM_LIMITS = {"looking_up": 600, "reading": 300, "writing": 300, "turning": 450}
_ROOM_LIMITS |= {"standing": 250, "discussing": 150, EMPTY: 100}
_VALIDATION_LIMITS = {EMPTY: 50, _ANY_STUDENT: 0}
_REPEATED_HAND_COUNT, _MAX_HAND_REPEATS = 300, 3
_MIN_UNLABELLED_FACE_SIZE = 20
_LANDMARK_WEIGHTS_SHA256 = "165bfbe42940416ccfb977545cf0e976d5bf321f67083ae2aaaa5c764280118d"


class Scene(NamedTuple):
    path: Path
    boxes: Boxes
    faces: Boxes
    labels: list[str]


class Crop(NamedTuple):
    path: str
    label: str
    group: str
    yaw: float | None


def read_scut_head(root: Path) -> Iterator[Scene]:
    rows = read_table(root / "postures.csv", {"annotation_id": (), "label": ()}, ("label",))
    postures = {int(row["annotation_id"]): row["label"] for row in rows}
    coco, annotations = json.loads((root / "annotations.json").read_bytes()), defaultdict(list)
    for annotation in coco["annotations"]:
        annotations[annotation["image_id"]].append(annotation)
    for image in coco["images"]:
        boxes = as_boxes([annotation["bbox"] for annotation in annotations[image["id"]]])
        boxes[:, 2:] += boxes[:, :2]
        # The detector's face box, relative to a box around the whole head.
        sizes = compute_sizes(boxes)
        faces = make_square_boxes(compute_centers(boxes) + np.outer(sizes, (0, 0.15)), 0.62 * sizes)
        labels = [
            postures.get(annotation["id"], "unclear" if size > _MIN_UNLABELLED_FACE_SIZE else "")
            for annotation, size in zip(annotations[image["id"]], compute_sizes(faces), strict=True)
        ]
        yield Scene(root / image["file_name"], boxes, faces, labels)


def read_scbehavior(root: Path) -> Iterator[Scene]:
    finder = StarterFinder()
    for image in read_coco(root / "annotations.json"):
        students = finder.find(np.asarray(read_rgb(image.path)))
        boxes, names = as_boxes([b.edges for b in image.boxes]), [b.label for b in image.boxes]
        matches = match_heads_to_boxes(boxes, names, students, {"discuss"})
        labels = [names[matches[i]] if i in matches else "" for i in range(len(students))]
        yield Scene(image.path, boxes, students.heads, labels)


@cache
def load_landmark_network() -> torch.nn.Module:
    """Return MTCNN's last stage (Zhang and others 2016)."""
    from facenet_pytorch.models.mtcnn import ONet

    content = files("facenet_pytorch").joinpath("data/onet.pt").read_bytes()
    # The file predates the format that `weights_only` reads, so only this one is unpickled.
    if hashlib.sha256(content).hexdigest() != _LANDMARK_WEIGHTS_SHA256:
        raise ValueError("onet.pt is not the file of facenet-pytorch 2.6.0.")
    network = ONet(pretrained=False)
    network.load_state_dict(torch.load(io.BytesIO(content), weights_only=False))
    return network.eval()


@torch.inference_mode()
def estimate_yaws(crops: Pixels) -> list[float | None]:
    """Return the nose's offset from the eyes and mouth, or None where no face is visible."""
    faces = torch.from_numpy(crops[:, 25:57, 32:64]).movedim(-1, 1).float()
    faces = (F.interpolate(faces, 48, mode="bicubic") - 127.5) / 128
    _, landmarks, scores = load_landmark_network()(torch.cat([faces, faces.flip(3)]))
    x, y = landmarks.split(5, dim=1)  # Two eyes, the nose, two mouth corners.
    heights = (y[:, 3:].mean(dim=1) - y[:, :2].mean(dim=1)).clamp(min=0.15)
    offsets, mirrored_offsets = ((x[:, 2] - x[:, [0, 1, 3, 4]].mean(dim=1)) / heights).chunk(2)
    yaws = ((offsets - mirrored_offsets) / 0.6).clamp(-1.5, 1.5)  # A profile is about ±1.
    is_visible = scores[:, 1].view(2, -1).mean(dim=0) > 0.6
    return [round(float(yaw), 3) if ok else None for yaw, ok in zip(yaws, is_visible, strict=True)]


def write_crops(scene: Scene, output: Path) -> Iterator[Crop]:
    image, name = read_rgb(scene.path), f"{scene.path.parent.name}_{scene.path.stem}"
    background = sample_background_boxes(scene.boxes, scene.faces, image.size, scene.path.name)[:2]
    faces = np.concatenate([scene.faces[np.flatnonzero(scene.labels)], background])
    labels = [_CLASS_NAMES.get(label, label) for label in scene.labels if label]
    labels += [EMPTY] * len(background)
    crops = crop_students(image, faces, 96)
    yaws = estimate_yaws(crops) if labels else []
    for index, (crop, label, yaw) in enumerate(zip(crops, labels, yaws, strict=True)):
        if label != _ANY_STUDENT or yaw is not None:
            Image.fromarray(crop).save(output / (path := f"images/{name}_{index}.png"))
            yield Crop(path, label, name, None if label == EMPTY else yaw)


def select_crops(crops: Sequence[Crop], limits: Mapping[str, int]) -> list[Crop]:
    crops_by_label = defaultdict(list)
    for crop in random.Random(0).sample(crops, len(crops)):
        crops_by_label[crop.label].append(crop)
    return [crop for label, items in crops_by_label.items() for crop in items[: limits.get(label)]]


def repeat_raised_hands(crops: list[Crop]) -> list[Crop]:
    hands = [crop for crop in crops if crop.label == "raising_hand"]
    return crops + hands * (min(_REPEATED_HAND_COUNT // max(len(hands), 1), _MAX_HAND_REPEATS) - 1)


def prepare_behaviour_data(scut_head: Path, scbehavior: Path, output: Path) -> None:
    (output / "images").mkdir(parents=True)
    subsets: dict[str, list[Crop]] = defaultdict(list)
    for scene in (*read_scut_head(scut_head), *read_scbehavior(scbehavior)):
        subsets[scene.path.parent.name] += write_crops(scene, output)
    validation_crops = select_crops(subsets.pop("test"), _VALIDATION_LIMITS)

    def write_sheet(name: str, crops: list[Crop]) -> None:
        rows = [(*crop, "train") for crop in crops] + [(*crop, "val") for crop in validation_crops]
        write_table(output / f"{name}.csv", (*Crop._fields, "split"), rows)

    photo_crops = subsets.pop("train")
    write_sheet("scut_head", select_crops(photo_crops, _FIRST_STAGE_LIMITS))
    for held_out_room in (*subsets, None):
        crops = repeat_raised_hands(select_crops(photo_crops, _PHOTO_LIMITS))
        for room in sorted(subsets.keys() - {held_out_room}):
            crops += repeat_raised_hands(select_crops(subsets[room], _ROOM_LIMITS))
        write_sheet(f"without_{held_out_room}" if held_out_room else "all", crops)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in ("scut_head", "scbehavior", "output"):
        parser.add_argument(argument, type=Path)
    prepare_behaviour_data(**vars(parser.parse_args()))
