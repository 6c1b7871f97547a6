"""YOLO annotations: the description file (Ultralytics or Darknet) and the label files."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import yaml

from kinelens.errors import InputError, raise_problems
from kinelens.formats.boxes import AnnotatedImage, Box
from kinelens.formats.paths import resolve_path
from kinelens.formats.split_names import parse_split_name
from kinelens.formats.text import read_text

logger = logging.getLogger(__name__)

_DESCRIPTION_SUFFIXES = {".yaml", ".yml", ".data"}
_DESCRIPTION_FILES = (
    *("data.yaml", "dataset.yaml", "data.yml", "obj.data"),
    *("classes.txt", "obj.names", "labels/classes.txt"),
)
_MAX_COORDINATE = 1.01


@dataclass(frozen=True)
class YoloDescription:
    """`subsets` are each stated subset's split, which may be empty, and an image or directory."""

    class_names: dict[int, str]
    subsets: list[tuple[str, Path]] = field(default_factory=list)
    has_keypoints: bool = False


def find_yolo_description(root: Path) -> Path | None:
    """The file in `root` that names the classes, or `root` itself if it is such a file."""
    if root.is_file():
        return root if root.suffix.lower() in _DESCRIPTION_SUFFIXES else None
    return next(filter(Path.is_file, (root / name for name in _DESCRIPTION_FILES)), None)


def read_yolo_description(file: Path) -> YoloDescription:
    if file.suffix.lower() == ".data":
        return _read_darknet_description(file)
    if file.suffix.lower() in _DESCRIPTION_SUFFIXES:
        return _read_ultralytics_description(file)
    return YoloDescription(dict(enumerate(_read_lines(file))))


def get_yolo_label_path(image: Path) -> Path:
    """Return NAME.txt in the directory of `image`, or else in the parallel `labels` directory."""
    sibling = image.with_suffix(".txt")
    directory = next((parent for parent in image.parents if parent.name == "images"), None)
    if directory is None or sibling.is_file():
        return sibling
    return directory.with_name("labels") / sibling.relative_to(directory)


def read_yolo(
    description: YoloDescription, splits: Mapping[Path, str], problems: list[str] | None = None
) -> list[AnnotatedImage]:
    """Read the label file of each image in `splits`, which maps an image to its split.

    Invalid rows are appended to `problems` or, without it, raise one InputError.
    """
    images, missing_label_paths = [], {}
    invalid_rows = [] if problems is None else problems
    for path, split in splits.items():
        label_path = get_yolo_label_path(path)
        if not label_path.is_file():
            missing_label_paths[path] = label_path
            continue
        images.append(image := AnnotatedImage(path, [], (1, 1), split))
        for row_number, line in enumerate(read_text(label_path).splitlines(), start=1):
            location = f"{label_path.parent.name}/{label_path.name}, row {row_number}"
            try:
                image.boxes.extend(
                    [_parse_box(line, description, location)] if line.strip() else []
                )
            except KeyError, ValueError:
                invalid_rows.append(
                    f"{location}: expected a class from 0 to {len(description.class_names) - 1}, "
                    "then x, y and a positive width and height, or a polygon's points, from 0 to 1"
                )
    if missing_label_paths:
        path, label_path = next(iter(missing_label_paths.items()))
        message = (
            f"{len(missing_label_paths)} image(s) have no labels, such as {path} ({label_path})."
        )
        if not images:
            raise InputError(f"All {message}")
        logger.warning(f"{message} They are skipped.")
    if problems is None:
        raise_problems("These boxes cannot be read:", invalid_rows)
    return images


def _parse_box(line: str, description: YoloDescription, location: str) -> Box:
    class_index, *fields = line.split()
    values = list(map(float, fields[:4] if description.has_keypoints else fields))
    if not all(value <= _MAX_COORDINATE for value in values):
        raise ValueError(f"a coordinate exceeds {_MAX_COORDINATE}")
    if len(values) >= 6 and len(values) % 2 == 0:  # A polygon's x, y pairs.
        left, top = min(values[::2]), min(values[1::2])
        width, height = max(values[::2]) - left, max(values[1::2]) - top
    else:
        center_x, center_y, width, height = values
        left, top = center_x - width / 2, center_y - height / 2
    label = description.class_names[int(class_index)]
    return Box.from_xywh(label, left, top, width, height, location)


def _read_ultralytics_description(file: Path) -> YoloDescription:
    try:
        content = yaml.safe_load(read_text(file))
        names = content["names"]
        items = names.items() if isinstance(names, dict) else enumerate(names)
        class_names = {int(class_index): str(name) for class_index, name in items}
    except yaml.YAMLError, KeyError, TypeError, ValueError:
        raise InputError(f"{file}: expected YAML that lists the classes under 'names'.") from None
    # Ultralytics resolves a relative `path` against its `datasets` directory.
    stated_root = _find_existing_path(
        str(content.get("path") or "."), [file.parent, file.parent / "datasets"]
    )
    roots = [stated_root or file.parent, file.parent]
    subsets = [
        (split, path)
        for key, value in content.items()
        if value and (split := parse_split_name(str(key)))
        for entry in (value if isinstance(value, list) else [value])
        for path in _resolve_subset(str(entry), roots, file, is_required=split != "test")
    ]
    return YoloDescription(class_names, subsets, "kpt_shape" in content)


def _read_darknet_description(file: Path) -> YoloDescription:
    """CVAT's obj.data, in which each further key is a subset."""
    pairs = (line.partition("=") for line in _read_lines(file))
    settings = {key.strip(): value.strip() for key, _, value in pairs}
    if not (names_file := _find_existing_path(settings.get("names", "obj.names"), [file.parent])):
        raise InputError(f"{file}: the file of class names under 'names' is missing.")
    list_files = {key: value for key, value in settings.items() if value.lower().endswith(".txt")}
    list_files.pop("names", None)
    subsets = [
        # CVAT calls the only subset of an unsplit task "train".
        (parse_split_name(key) if len(list_files) > 1 else "", path)
        for key, entry in list_files.items()
        for path in _resolve_subset(entry, [file.parent], file, is_required=True)
    ]
    return YoloDescription(dict(enumerate(_read_lines(names_file))), subsets)


def _resolve_subset(entry: str, roots: list[Path], file: Path, is_required: bool) -> list[Path]:
    """The directory that `entry` names, or the images that the file `entry` lists."""
    if not (path := _find_existing_path(entry, roots)):
        message = f"{file} names '{entry}', which is not in {roots[0]}."
        if is_required:
            raise InputError(message)
        logger.warning(message)  # Roboflow names a test directory even if it exports none.
        return []
    if path.is_dir():
        return [path]
    directories = [path.parent, *roots]
    return [
        _find_existing_path(line, directories) or resolve_path(line, roots[0])
        for line in _read_lines(path)
    ]


def _find_existing_path(text: str, directories: Sequence[Path]) -> Path | None:
    """Resolve `text`, dropping leading directories until it exists.

    Exports prefix their paths: `data/` (CVAT), `../` (Roboflow), or another machine's root.
    """
    parts = PurePosixPath(text.replace("\\", "/")).parts or (".",)
    candidates = (
        resolve_path(str(PurePosixPath(*parts[index:])), directory)
        for index in range(len(parts))
        for directory in directories
    )
    return next(filter(Path.exists, candidates), None)


def _read_lines(file: Path) -> list[str]:
    return list(filter(None, map(str.strip, read_text(file).splitlines())))
