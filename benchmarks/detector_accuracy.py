"""Score a head detector on rooms that starter:finder was not trained on.

python -m benchmarks.detector_accuracy DATA_DIRECTORY [--ckpt_path P]

The directory holds scut_head, cctv_classroom and scbehavior.
"""

import argparse
from pathlib import Path

import numpy as np

from kinelens.detection.boxes import as_boxes, match_boxes
from kinelens.formats.boxes import AnnotatedImage
from kinelens.formats.coco import read_coco
from kinelens.inference.finders import StarterFinder
from kinelens.media.images import read_rgb
from scripts.prepare_finder_data import HELD_OUT_ROOM, split_scut_head


def score_images(
    name: str, finder: StarterFinder, images: list[AnnotatedImage], field: str = "full_heads"
) -> None:
    """Match the detections' `field` to the annotations, one to one."""
    labels, detection_count, doubtful_count = [], 0, 0
    is_found: dict[float, list[bool]] = {0.3: [], 0.5: []}
    for annotation in images:
        image = read_rgb(annotation.path)
        students = finder.find(np.asarray(image))
        true_boxes = as_boxes(annotation.scale_boxes(*image.size))
        labels += [box.label for box in annotation.boxes]
        detection_count += len(students)
        doubtful_count += np.sum(students.is_doubtful)
        for min_iou, flags in is_found.items():
            matches = match_boxes(true_boxes, getattr(students, field), min_iou)
            flags += [index in matches for index in range(len(true_boxes))]
    print(
        f"{name}: {len(images)} images, {len(labels)} boxes, {detection_count} detections, "
        f"{doubtful_count / detection_count:.2f} of them doubtful"
    )
    for min_iou, flags in is_found.items():
        recalls = ", ".join(
            f"{label} {np.mean(flags, where=np.equal(labels, label)):.3f}"
            for label in sorted(set(labels))
        )
        print(
            f"  IoU {min_iou}: recall {np.mean(flags):.3f}, "
            f"precision {sum(flags) / detection_count:.3f} ({recalls})",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument("--ckpt_path", type=Path, help="Default: starter:finder")
    parser.add_argument("--size", type=int, default=1024)
    parser.add_argument("--sets", nargs="+", default=["test", "halls", "cctv", "students"])
    options = parser.parse_args()
    finder = StarterFinder(size=options.size, ckpt_path=options.ckpt_path)
    students = read_coco(options.root / "scbehavior/annotations.json")
    image_sets = split_scut_head(options.root / "scut_head") | {
        "cctv": read_coco(options.root / "cctv_classroom/annotations.json"),
        "students": [image for image in students if image.path.parent.name == HELD_OUT_ROOM],
    }
    for name in options.sets:
        score_images(
            name, finder, image_sets[name], "boxes" if name == "students" else "full_heads"
        )


if __name__ == "__main__":
    main()
