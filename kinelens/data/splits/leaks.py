"""Detecting footage that a model was trained on, by content."""

import bisect
import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from kinelens.data.splits.assignment import Fingerprints
from kinelens.formats.clips import Clip

FootageIndex = Mapping[str, Sequence[Sequence[float]]]
"""Maps a file's fingerprint to (start, end) intervals in seconds."""

WHOLE_FILE = ((0.0, math.inf),)
TOLERANCE_SECONDS = 0.05


def build_footage_index(
    clips: Iterable[Clip], fingerprints: Fingerprints, base_index: FootageIndex
) -> FootageIndex:
    """Return `base_index` extended by the intervals of `clips`."""
    footage = defaultdict(set, {key: set(map(tuple, spans)) for key, spans in base_index.items()})
    for clip in clips:
        footage[fingerprints[clip.path]].add(clip.span)
    return {key: sorted(map(list, spans)) for key, spans in footage.items()}


def resolve_aliases(footage: FootageIndex, aliases: Mapping[str, str]) -> FootageIndex:
    """Return `footage` with each key that is in `aliases` replaced by its value there."""
    resolved_footage: dict[str, list[Sequence[float]]] = {}
    for key, spans in footage.items():
        resolved_footage.setdefault(aliases.get(key, key), []).extend(spans)
    return resolved_footage


def find_clips_in_index(
    footage: FootageIndex, clips: Iterable[Clip], fingerprints: Fingerprints
) -> list[Clip]:
    """Return the clips that overlap `footage` by more than `TOLERANCE_SECONDS`."""
    if not footage:
        return []
    # Per file: the sorted interval starts, and the running maximum of the interval ends.
    bounds = {}
    for key, spans in footage.items():
        intervals = sorted((start, end) for start, end in spans if end - start > TOLERANCE_SECONDS)
        max_ends = list(itertools.accumulate((end for _, end in intervals), max))
        bounds[key] = [start for start, _ in intervals], max_ends

    def overlaps_footage(clip: Clip) -> bool:
        (start, end), (starts, max_ends) = clip.span, bounds.get(fingerprints[clip.path], ([], []))
        index = bisect.bisect_left(starts, end - TOLERANCE_SECONDS) - 1
        return index >= 0 and min(max_ends[index], end) - start > TOLERANCE_SECONDS

    return list(filter(overlaps_footage, clips))


def describe_leaks(
    leaked_clips: Iterable[Clip], training_clips: Iterable[Clip], fingerprints: Fingerprints
) -> list[str]:
    """Return a line per leaked clip, naming the training clip that it overlaps if there is one."""
    clips_by_fingerprint = defaultdict(list)
    for clip in training_clips:
        clips_by_fingerprint[fingerprints[clip.path]].append(clip)
    lines = []
    for clip in leaked_clips:
        candidates = clips_by_fingerprint[fingerprints[clip.path]]
        start, end = clip.span
        source = next((c for c in candidates if c.start < end and start < c.span[1]), None)
        lines.append(f"{clip} ({clip.split}) repeats {source} (train)" if source else str(clip))
    return lines
