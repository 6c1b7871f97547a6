"""Restoring a run's saved split, and filtering clips by label and split."""

import logging
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from kinelens.data.samples import Item
from kinelens.errors import InputError, raise_problems
from kinelens.formats.clips import UNCERTAIN, Clip, read_clip_sheet
from kinelens.formats.legacy_columns import build_legacy_column_map
from kinelens.formats.paths import get_relative_path
from kinelens.runs.source_run import SourceRun

logger = logging.getLogger(__name__)


def get_base_directory(root: Path) -> Path:
    return root if root.is_dir() else root.parent


def list_items(clips: list[Clip], root: Path) -> list[Item]:
    directory = get_base_directory(root)
    return [
        Item(
            get_relative_path(clip.path, directory),
            clip.end and round(clip.start, 3),
            clip.end and round(clip.end, 3),
            clip.label,
        )
        for clip in clips
    ]


def load_saved_split(run: SourceRun | None, root: Path, clips: list[Clip]) -> list[Clip] | None:
    """Return the split of `run` if `root` is that run's data, which may have been moved."""
    if run is None or run.root is None or run.split_file is None:
        return None
    if run.root == root:
        return read_clip_sheet(run.split_file)
    if run.root.exists():
        return None
    old_base, new_base = (run.root, root) if root.is_dir() else (run.root.parent, root.parent)
    moved_clips = [
        replace(clip, path=new_base / clip.path.relative_to(old_base))
        if old_base in clip.path.parents
        else clip
        for clip in read_clip_sheet(run.split_file)
    ]
    return moved_clips if {c.path for c in moved_clips} <= {c.path for c in clips} else None


def find_saved_column_map(run: SourceRun | None, root: Path) -> dict[str, str]:
    """Return the columns to ignore if `root` is the sheet from which 0.2.0 made `run`'s split."""
    if run and run.metadata.data.legacy_columns and run.split_file and root.is_file():
        with suppress(InputError):  # Reading the data reports it.
            if column_map := build_legacy_column_map(root):
                clips = [] if run.root == root else read_clip_sheet(root, column_map=column_map)
                return column_map if load_saved_split(run, root, clips) else {}
    return {}


def apply_current_labels(
    saved_clips: list[Clip], current_clips: list[Clip], idle_label: str | None
) -> list[Clip]:
    """Return the saved split with the current labels, without added or removed clips."""
    candidates = defaultdict(list)
    for clip in current_clips:
        candidates[clip.path, clip.start].append(clip)
    added_keys = candidates.keys() - {(clip.path, clip.start) for clip in saved_clips}
    added_by_name = {(path.name, start): (path, start) for path, start in sorted(added_keys)}
    restored_clips = []
    for saved_clip in saved_clips:
        key = saved_clip.path, saved_clip.start
        if key not in candidates and not saved_clip.path.exists():
            # Either moved to another class directory, or missing, which is reported later.
            key = added_by_name.get((saved_clip.path.name, saved_clip.start), key)
            added_keys.discard(key)
            candidates.setdefault(key, [saved_clip])
        if key in candidates:
            current_clip = _find_closest_clip(saved_clip, candidates[key])
            restored_clips.append(
                replace(
                    current_clip, end=current_clip.end or saved_clip.end, split=saved_clip.split
                )
            )
        elif saved_clip.label == idle_label:
            restored_clips.append(saved_clip)
    if added_keys:
        logger.warning(
            f"Using the run's saved split; skipping {len(added_keys)} clip(s) not in it."
        )
    if removed_count := len(saved_clips) - len(restored_clips):
        logger.warning(f"{removed_count} clip(s) of the saved split are no longer in the data.")
    return restored_clips


def drop_uncertain(clips: list[Clip]) -> list[Clip]:
    labelled_clips = [clip for clip in clips if clip.label != UNCERTAIN]
    if dropped_count := len(clips) - len(labelled_clips):
        logger.warning(f"Skipping {dropped_count} row(s) labelled '{UNCERTAIN}'.")
    return labelled_clips


def validate_labels(clips: list[Clip], classes: list[str]) -> None:
    known_labels = {*classes, UNCERTAIN}
    examples = {clip.label: clip for clip in reversed(clips) if clip.label not in known_labels}
    raise_problems(
        f"The model's classes are {', '.join(classes)}. These labels are not among them:",
        [f"'{label}' ({clip})" for label, clip in examples.items()],
        "Map them to classes with --data.label_map, or add classes with fit --init_from.",
    )


def select_split(clips: list[Clip], split: str, root: Path) -> list[Clip]:
    """Return the clips of `split`, or all clips if the data states no split."""
    if not any(clip.split for clip in clips):
        return [replace(clip, split=split) for clip in clips]
    if selected_clips := [clip for clip in clips if clip.split == split]:
        return selected_clips
    raise InputError(
        f"{root} has no '{split}' clips. Give --data.root a sheet or directory of other clips."
    )


def _find_closest_clip(saved_clip: Clip, candidates: list[Clip]) -> Clip:
    """Several rows can share a file and a start. Prefer the same label, then the same end."""
    return min(
        candidates, key=lambda clip: (clip.label != saved_clip.label, clip.end != saved_clip.end)
    )
