"""From a data root to labelled clips: class directories, a sheet, a list or an export."""

import re
from dataclasses import replace
from pathlib import Path

from kinelens.data.sources.ferplus import FerPlus
from kinelens.data.sources.lists import LIST_SUFFIXES, find_split_files, read_lists
from kinelens.data.sources.rafdb import find_rafdb_list, read_rafdb
from kinelens.errors import InputError
from kinelens.formats.clips import Clip, PartialReadError, read_clip_sheet
from kinelens.formats.elan_document import find_elan_documents
from kinelens.formats.headers import ColumnMap
from kinelens.formats.split_names import parse_split_name
from kinelens.formats.table import SHEET_SUFFIXES, MissingHeaderError
from kinelens.media.files import IMAGES, VIDEOS, MediaType, list_media_files


def find_clips(
    root: Path,
    labelled: bool = True,
    video_dir: Path | None = None,
    media_type: MediaType = VIDEOS,
    frame_rate: float | None = None,
    column_map: ColumnMap | None = None,
) -> list[Clip]:
    """Every clip that `root` describes. Without `labelled`, it may be any file or directory."""
    is_video, suffix = media_type is VIDEOS, root.suffix.lower()
    if root.is_dir() and not labelled:
        return [Clip(path) for path in list_media_files(root, media_type)]
    if not is_video and (rafdb_list := find_rafdb_list(root)):
        return read_rafdb(rafdb_list)
    if root.is_dir():
        if is_video and find_elan_documents(root):
            return read_clip_sheet(root, labelled, video_dir, frame_rate, column_map)
        return _read_directory(root, media_type)
    if suffix in SHEET_SUFFIXES | LIST_SUFFIXES or (is_video and suffix in {".json", ".eaf"}):
        try:
            return read_clip_sheet(root, labelled, video_dir, frame_rate, column_map)
        except MissingHeaderError:
            if suffix not in LIST_SUFFIXES:
                raise
        return read_lists(root, video_dir, labelled)
    if labelled:
        raise InputError(
            f"{root}: not a directory of classes, a sheet (CSV, TSV, xlsx), an export or a list."
        )
    return [Clip(root)]


def find_unlabelled_faces(
    root: Path, ferplus: FerPlus | None, column_map: ColumnMap | None = None
) -> list[Clip]:
    if ferplus and (ferplus.pixel_file or root.is_file()):
        return ferplus.all_faces
    return find_clips(root, labelled=False, media_type=IMAGES, column_map=column_map)


def infer_groups(clips: list[Clip], pattern: str) -> list[Clip]:
    """Fill empty groups from the file name: `pattern`'s first capture group, or its whole match."""
    try:
        regex = re.compile(pattern)
    except re.error as error:
        raise InputError(f"--data.group_pattern '{pattern}' is not valid: {error}") from None
    return [
        replace(clip, group=match[min(regex.groups, 1)] or "")
        if not clip.group and (match := regex.search(clip.path.name))
        else clip
        for clip in clips
    ]


def _read_directory(root: Path, media_type: MediaType) -> list[Clip]:
    """The lists in `root`, if a training list has a sibling, and else the class directories."""
    files = [path for path in root.iterdir() if path.suffix.lower() in LIST_SUFFIXES]
    training_lists = [path for path in sorted(files) if len(find_split_files(path)) > 1]
    if len(training_lists) > 1:
        names = ", ".join(path.name for path in training_lists)
        raise InputError(f"{root} has the training lists {names}. Pass one as --data.root.")
    if training_lists:
        return read_lists(training_lists[0], None, labelled=True)
    return _read_class_directories(root, media_type)


def _read_class_directories(root: Path, media_type: MediaType) -> list[Clip]:
    directories = {
        path: path.relative_to(root).parts[:-1] for path in list_media_files(root, media_type)
    }
    split_depth = _find_split_depth(set(directories.values()))
    clips, misplaced_files = [], []
    for path, names in directories.items():
        if split_depth is None and names:
            clips.append(Clip(path, names[0]))
        elif split_depth is not None and names[1:] and parse_split_name(names[split_depth]):
            split = parse_split_name(names[split_depth])
            clips.append(Clip(path, names[1 - split_depth], split=split))
        else:
            misplaced_files.append(str(path))
    if misplaced_files:
        layout = {None: "<class>", 0: "{train,val,test}/<class>", 1: "<class>/{train,val,test}"}
        raise PartialReadError(
            clips,
            f"These {media_type.name}s are outside the layout {root}/{layout[split_depth]}:",
            misplaced_files,
            "Move them, or pass a sheet with the columns path and label as --data.root.",
        )
    return clips


def _find_split_depth(directories: set[tuple[str, ...]]) -> int | None:
    """The level of the split directories: 0 is above the classes, 1 is below them."""
    if any(names[1:] and parse_split_name(names[0]) for names in directories):
        return 0
    for depth in (0, 1):
        splits = {parse_split_name(names[depth]) for names in directories if names[depth:]}
        if "train" in splits and splits & {"val", "test"}:
            return depth
    return None
