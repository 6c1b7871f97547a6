"""UCF101's and MMAction2's lists: one `path label` line per clip, and one file per split."""

import re
from dataclasses import replace
from pathlib import Path

from kinelens.errors import InputError, raise_problems
from kinelens.formats.clips import Clip
from kinelens.formats.paths import resolve_path
from kinelens.formats.split_names import SPLIT_NAMES
from kinelens.formats.text import read_text

LIST_SUFFIXES = frozenset({".txt", ".list", ".lst"})
_LINE = re.compile(r"(?P<path>.+?\.\w{2,4})(?:\s+(?P<label>[^.,\t]+))?")
# More labels, frame numbers or a split would otherwise become part of the label.
_EXTRA_COLUMNS = re.compile(r"\d+\s.*|.*\s\d+\s+\d+|.*\s(train|val|test)")


def find_split_files(file: Path) -> dict[str, Path]:
    """By split, a training file and its siblings that have another split name in their name.

    Any other file is returned alone, under an empty split.
    """
    match = re.fullmatch(r"(?i)(.*)train(?:ing)?(?!.*(?:val|test))(.*)", file.name)
    if not match:
        return {"": file}
    prefix, suffix = match[1].casefold(), match[2].casefold()
    siblings = {path.name.casefold(): path for path in file.parent.iterdir()}
    return {
        split: siblings[prefix + name + suffix]
        for name, split in SPLIT_NAMES.items()
        if prefix + name + suffix in siblings
    } | {"train": file}


def read_lists(list_file: Path, video_dir: Path | None, labelled: bool) -> list[Clip]:
    """Read `list_file` and, if it is a training list, its validation and test lists."""
    lists = find_split_files(list_file) if labelled else {"": list_file}
    clips = [clip for split, path in lists.items() for clip in _read_list(path, split, video_dir)]
    return _apply_class_names(clips, list_file.parent) if labelled else clips


def parse_list_lines(list_file: Path) -> list[tuple[str, str, str]]:
    """Each line's location, path and label, which may be empty."""
    entries, problems = [], []
    for line_number, line in enumerate(read_text(list_file).splitlines(), start=1):
        location, match = f"{list_file.name}, line {line_number}", _LINE.fullmatch(line.strip())
        if match and not _EXTRA_COLUMNS.fullmatch(match["label"] or ""):
            entries.append((location, match["path"], match["label"] or ""))
        elif line.strip():
            problems.append(f"{location}: {line.strip()[:80]}")
    raise_problems(
        f"{list_file} has no header row, and these lines are not 'path label':",
        problems,
        "For more columns, use a sheet with a header, such as path,label,start,end.",
    )
    if not entries:
        raise InputError(f"{list_file}: the list is empty.")
    return entries


def _read_list(list_file: Path, split: str, video_dir: Path | None) -> list[Clip]:
    entries = parse_list_lines(list_file)
    root = video_dir or list_file.parent
    # The layouts of MMAction2 and UCF101. The list's name picks one of videos_train, videos_val.
    subsets = [split] if split else re.findall("train|val|test", list_file.name.casefold())[-1:]
    names = [*(f"videos_{name}" for name in subsets), ".", "videos", "UCF-101", *subsets]
    candidates = [root / name for name in (*names, "../UCF-101", "../videos")]
    directory = max(
        candidates, key=lambda d: sum(resolve_path(path, d).exists() for _, path, _ in entries[:20])
    )
    directory = directory if directory.is_dir() else root
    return [
        Clip(resolve_path(path, directory), label, split=split, location=location)
        for location, path, label in entries
    ]


def _apply_class_names(clips: list[Clip], directory: Path) -> list[Clip]:
    """Name numbered classes by their directories, if those map one to one, or by label_map.txt."""
    class_names: dict[str, str] = {}
    pairs = {(clip.label, clip.path.parent.name) for clip in clips if clip.label}
    is_one_to_one = len(pairs) == len(dict(pairs)) == len({name for _, name in pairs})
    if is_one_to_one and len(pairs) > 1 and all(label.isdigit() for label, _ in pairs):
        class_names = dict(pairs)
    elif (directory / "label_map.txt").is_file():
        lines = read_text(directory / "label_map.txt").splitlines()
        class_names = {str(class_index): name.strip() for class_index, name in enumerate(lines)}
    # UCF101's test lists have no labels, so the directory is the class.
    return [
        replace(clip, label=class_names.get(clip.label, clip.label) or clip.path.parent.name)
        for clip in clips
    ]
