"""COCO JSON annotations."""

from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

from kinelens.errors import InputError, raise_problems
from kinelens.formats.boxes import AnnotatedImage, Box
from kinelens.formats.json_file import write_json
from kinelens.formats.paths import get_relative_path, resolve_path
from kinelens.formats.text import read_any_json


def read_coco(file: Path, problems: list[str] | None = None) -> list[AnnotatedImage]:
    """Invalid annotations are appended to `problems` or, without it, raise one InputError."""
    content = read_any_json(file)
    try:
        labels = {category["id"]: str(category["name"]) for category in content["categories"]}
        # Label Studio states an EXIF-rotated image's stored size, but its boxes are upright.
        is_label_studio = file.name == "result.json" or "Label Studio" in str(content.get("info"))
        images = {e["id"]: _parse_image(e, file, is_label_studio) for e in content["images"]}
        annotations = list(content["annotations"])
    except KeyError, TypeError, ValueError:
        raise InputError(
            f"{file}: not a COCO file, which has images (id, file_name), categories (id, name) "
            "and annotations."
        ) from None
    invalid_annotations = [] if problems is None else problems
    for annotation_number, annotation in enumerate(annotations, start=1):
        location = f"{file.parent.name}/{file.name}, annotation {annotation_number}"
        try:
            left, top, width, height = map(float, annotation["bbox"])
            label = labels[annotation["category_id"]]
            box = Box.from_xywh(label, left, top, width, height, location)
            images[annotation["image_id"]].boxes.append(box)
        except KeyError, TypeError, ValueError:
            invalid_annotations.append(
                f"{location}: it needs a listed image_id and category_id, "
                "and a bbox of x, y and a positive width and height"
            )
    if problems is None:
        raise_problems(f"{file} has boxes that cannot be read:", invalid_annotations)
    return list(images.values())


def write_coco(file: Path, images: Sequence[AnnotatedImage]) -> None:
    labels = sorted({box.label for image in images for box in image.boxes})
    entries: list[dict[str, object]] = []
    annotations: list[dict[str, object]] = []
    for image_id, image in enumerate(images):
        width, height = image.reference_size or (None, None)
        file_name = get_relative_path(image.path, file.parent)
        entries.append({"id": image_id, "file_name": file_name, "width": width, "height": height})
        for label, (left, top, right, bottom), _ in image.boxes:
            ids = {"id": len(annotations), "image_id": image_id, "category_id": labels.index(label)}
            annotations.append(ids | {"bbox": [left, top, right - left, bottom - top]})
    categories = [{"id": index, "name": label} for index, label in enumerate(labels)]
    write_json(file, {"images": entries, "categories": categories, "annotations": annotations})


def _parse_image(entry: dict[str, Any], file: Path, boxes_are_upright: bool) -> AnnotatedImage:
    """The image is relative to `file`, in `images` beside it, or in COCO's own layout."""
    subset, file_name = file.stem.removeprefix("instances_"), str(entry["file_name"])
    root = file.parents[1] if file.parent.name.casefold() == "annotations" else file.parent
    directories = [root / "images" / subset, root / subset, file.parent, root / "images", root]
    candidates = [resolve_path(file_name, directory) for directory in directories]
    # Label Studio can state a path on its server.
    candidates.append(resolve_path(PureWindowsPath(file_name).name, root / "images"))
    path = next(filter(Path.is_file, candidates), resolve_path(file_name, file.parent))
    size = float(entry.get("width") or 0), float(entry.get("height") or 0)
    return AnnotatedImage(
        path, [], size if all(size) else None, boxes_are_upright=boxes_are_upright
    )
