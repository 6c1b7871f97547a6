"""Merge SCUT-HEAD and SCBehavior into the COCO data set that trains starter:finder.

python -m scripts.prepare_finder_data scut_head scbehavior heads
"""

import argparse
import shutil
from dataclasses import replace
from pathlib import Path

from kinelens.formats.boxes import AnnotatedImage
from kinelens.formats.coco import read_coco, write_coco

_VALIDATION_INTERVAL = 12
HELD_OUT_ROOM = "room_b"
# The frames of Part A whose caption names hall 1-401. Those of 1-403 and 3-107B are held out.
_TRAINING_HALL_FRAMES = """
0098 0106 0112 0152 0162 0224 0250 0256 0266 0290 0342 0408 0416 0498 0570 0597 0673 0699 0709 0713
0715 0813 0827 0863 0901 0957 0989 1015 1041 1085 1167 1183 1185 1203 1207 1221 1257 1311 1329 1343
1371 1379 1389 1439 1477 1491 1549 1551 1553 1571 1605 1609 1631 1657 1663 1701 1787 1837 1869 1877
1893 1905 1957 1991 1997
""".split()


def split_scut_head(root: Path) -> dict[str, list[AnnotatedImage]]:
    """Return the subsets `train`, `val`, `test` (the photos in test/) and `halls`."""
    subsets: dict[str, list[AnnotatedImage]] = {"test": [], "halls": [], "PartA": [], "PartB": []}
    for image in sorted(read_coco(root / "annotations.json"), key=lambda image: image.path.name):
        name, frame = image.path.stem.split("_")
        if name == "PartA" and frame[1:] not in _TRAINING_HALL_FRAMES:
            name = "halls"
        subsets["test" if image.path.parent.name == "test" else name].append(image)
    parts = [list(enumerate(subsets.pop(name))) for name in ("PartB", "PartA")]
    return subsets | {
        "train": [image for part in parts for i, image in part if i % _VALIDATION_INTERVAL],
        "val": [image for part in parts for i, image in part if not i % _VALIDATION_INTERVAL],
    }


def read_student_boxes(root: Path) -> list[AnnotatedImage]:
    """Return SCBehavior's training rooms with `body`, `group` and `face` boxes."""
    faces = {image.path: image.boxes for image in read_coco(root / "faces.json")}
    images = []
    for image in read_coco(root / "annotations.json"):
        boxes = [b._replace(label="group" if b.label == "discuss" else "body") for b in image.boxes]
        if image.path.parent.name != HELD_OUT_ROOM:
            images.append(replace(image, boxes=boxes + faces[image.path]))
    return images


def prepare_finder_data(scut_head: Path, scbehavior: Path, output: Path) -> None:
    subsets, copies = split_scut_head(scut_head), []
    subsets["train"] += read_student_boxes(scbehavior)
    for split in ("train", "val", "test"):
        (output / split).mkdir(parents=True)
        for image in subsets[split]:
            path = shutil.copyfile(image.path, output / split / image.path.name)
            copies.append(replace(image, path=path))
    write_coco(output / "annotations.json", copies)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in ("scut_head", "scbehavior", "output"):
        parser.add_argument(argument, type=Path)
    prepare_finder_data(**vars(parser.parse_args()))
