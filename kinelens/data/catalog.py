"""Discovery: a data set's labelled clips, with mapped labels and inferred groups."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from kinelens.data.checks import find_label_variants
from kinelens.data.sources.discovery import infer_groups
from kinelens.errors import InputError
from kinelens.findings import Findings
from kinelens.formats.clips import Clip, PartialReadError
from kinelens.formats.labels import normalize_label
from kinelens.formats.split_names import parse_split_name
from kinelens.media.files import is_system_file


class LabelMap:
    """Maps labels and numeric class ids to class names, ignoring case and word separators."""

    def __init__(self, mapping: Mapping[str | int, str] | None = None) -> None:
        self._keys = list(mapping or {})
        self._names = {_normalize_key(key): str(name) for key, name in (mapping or {}).items()}

    def __contains__(self, label: str) -> bool:
        return _normalize_key(label) in self._names

    def map_label(self, label: str) -> str:
        return self._names.get(_normalize_key(label), label)

    def find_unused_keys(self, labels: Iterable[str]) -> list[str]:
        used_keys = set(map(_normalize_key, labels))
        return [str(key) for key in self._keys if _normalize_key(key) not in used_keys]


class ClipCatalog:
    """The clips that `read_clips` returns, read once. Problems are added to `findings`.

    Labels that equal one of `class_names` stay distinct, even if they differ only in spelling.
    """

    def __init__(
        self,
        read_clips: Callable[[], list[Clip]],
        *,
        findings: Findings,
        group_pattern: str,
        label_map: LabelMap | None = None,
        class_names: Sequence[str] = (),
    ) -> None:
        self._read_clips, self._findings, self._group_pattern = read_clips, findings, group_pattern
        self._label_map, self._class_names = label_map or LabelMap(), class_names

    @cached_property
    def clips(self) -> list[Clip]:
        try:
            clips = self._read_clips()
        except InputError as error:
            self._findings.add_exception("row", error)
            if not (clips := error.clips if isinstance(error, PartialReadError) else []):
                self._findings.announce()
        self._findings.warn(
            "label_map",
            "These keys of --data.label_map match no label:",
            self._label_map.find_unused_keys({clip.label for clip in clips}),
        )
        clips = relabel_clips(clips, self._label_map.map_label)
        class_names = set(self._class_names)
        self._findings.error(
            "spelling",
            "These labels differ only in case, spacing or a trailing period:",
            find_label_variants(
                (c for c in clips if c.label not in class_names), lambda c: c.label
            ),
            "Use one spelling for each.",
        )
        labels = dict.fromkeys(clip.label for clip in clips)
        spellings = {normalize_label(label): label for label in reversed(labels)}
        clips = match_class_names(clips, [*spellings.values(), *self._class_names])
        return infer_groups(clips, self._group_pattern)

    @cached_property
    def labels(self) -> set[str]:
        return {clip.label for clip in self.clips}


def relabel_clips(clips: list[Clip], map_label: Callable[[str], str]) -> list[Clip]:
    labels = {label: map_label(label) for label in {clip.label for clip in clips}}
    return [c if c.label == labels[c.label] else replace(c, label=labels[c.label]) for c in clips]


def match_class_names(
    clips: list[Clip], class_names: Sequence[str], synonyms: Mapping[str, str] | None = None
) -> list[Clip]:
    """Spell labels as in `class_names`. `synonyms` apply to the labels that match no class."""
    names = {normalize_label(name): name for name in class_names}
    aliases = {alias: names[key] for alias, key in (synonyms or {}).items() if key in names}
    spellings = aliases | names
    return relabel_clips(
        clips,
        lambda label: (
            label if label in class_names else spellings.get(normalize_label(label), label)
        ),
    )


def list_class_directories(root: Path) -> list[Path]:
    """Return the directories at `root/<class>` and `root/<split>/<class>`, empty ones included."""
    return [
        directory
        for child in sorted(root.glob("*/"))
        for directory in (child, *(child.glob("*/") if parse_split_name(child.name) else ()))
        if not is_system_file(directory.name)
    ]


def _normalize_key(key: str | int) -> str:
    text = normalize_label(str(key))
    integer = text.removesuffix(".0")
    return str(int(integer)) if integer.isdecimal() else text
