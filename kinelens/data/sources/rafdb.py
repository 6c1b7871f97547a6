"""RAF-DB in its published layout."""

from pathlib import Path

from kinelens.data.sources.lists import parse_list_lines
from kinelens.formats.clips import Clip
from kinelens.formats.paths import resolve_path
from kinelens.formats.split_names import parse_split_name

_LIST_NAME = "list_patition_label.txt"  # Spelled as published.
_BASIC_EXPRESSIONS = ("surprise", "fear", "disgust", "happiness", "sadness", "anger", "neutral")


def find_rafdb_list(root: Path) -> Path | None:
    """The label list, if `root` is that list or one of the three directories above it."""
    if root.is_file():
        return root if root.name == _LIST_NAME else None
    candidates = (root / name / _LIST_NAME for name in (".", "EmoLabel", "basic/EmoLabel"))
    return next(filter(Path.is_file, candidates), None)


def read_rafdb(list_file: Path) -> list[Clip]:
    """The aligned faces. The prefix of a file's name is its split."""
    entries = parse_list_lines(list_file)
    class_names = {str(class_id): name for class_id, name in enumerate(_BASIC_EXPRESSIONS, start=1)}
    if any(label not in class_names for *_, label in entries):  # The compound set has 11 classes.
        class_names = {}
    candidates = [
        list_file.parent / name for name in ("../Image/aligned", "Image/aligned", "aligned")
    ]
    directory = next(filter(Path.is_dir, candidates), candidates[0])
    return [
        Clip(
            resolve_path(f"{Path(name).stem.removesuffix('_aligned')}_aligned.jpg", directory),
            class_names.get(label, label),
            split=parse_split_name(name.partition("_")[0]),
            location=location,
        )
        for location, name, label in entries
    ]
