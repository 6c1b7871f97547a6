"""Finding footage that several holes claim: in one file, in a copy, or in a re-encoded one."""

import bisect
import io
import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from kinelens.analysis.recording.matching import compute_overlap_seconds
from kinelens.analysis.recording.model import SourceFile
from kinelens.analysis.recording.signatures import Signature, find_lag, read_excerpt
from kinelens.analysis.recording.thumbnails import Thumbnails
from kinelens.analysis.rods.count import RodCount
from kinelens.media.fingerprint import compute_stream_fingerprint
from kinelens.media.region import Region
from kinelens.media.video import UnreadableVideo, Video

_MAX_SHARED_SECONDS = 1.0  # Times in a sheet are rounded to seconds.
_MIN_MOTION_COUNT = 6
_VIDEO_LUMA_RANGE = 219 / 255


@dataclass(frozen=True)
class _FileClaim:
    """The file times `start` to `end` of one stream. `excerpt` shows the first rod in them."""

    fingerprint: str
    start: float
    end: float
    excerpt: Signature


def write_footage_index(
    path: Path, count: RodCount, thumbnails: Thumbnails, region: Region | None
) -> None:
    """Store what identifies the footage of `count`. Decodes only one excerpt of each file."""
    arrays, claims = {}, {}
    for file in count.recording.files:
        if not file.seconds:
            continue
        with suppress(UnreadableVideo):  # It is a gap, so it supports no hole.
            start = file.to_file_time(file.offset)
            end = file.to_file_time(file.offset + file.seconds, is_end=True)
            excerpt = read_excerpt(file.path, _find_first_rod_time(count, file), region)
            frame_count = bisect.bisect(excerpt.times, end)
            signature = _build_signature(file, thumbnails)
            key = compute_stream_fingerprint(file.path)
            arrays[f"{key}.excerpt_times"] = np.array(excerpt.times[:frame_count])
            arrays[f"{key}.excerpt"] = np.array(excerpt.thumbnails[:frame_count])
            arrays[f"{key}.signature_times"] = np.array(signature.times)
            arrays[f"{key}.signature"] = np.array(signature.thumbnails)
            claims[key] = start, end
    fingerprints, intervals = np.array(list(claims)), np.array(list(claims.values()))
    np.savez_compressed(
        path, allow_pickle=False, fingerprints=fingerprints, intervals=intervals, **arrays
    )


def find_shared_footage(
    index_paths: Mapping[str, Path], get_known_result: Callable[[str, str], bool | None]
) -> dict[str, list[str]]:
    """Map each hole to the others that share footage with it.

    Of two intersecting intervals one contains the other's first rod, so each hole's excerpts are
    searched in all other holes. `get_known_result` returns None for a pair not compared before.
    """
    claims = {name: _read_claims(path) for name, path in index_paths.items()}
    shared_with = defaultdict(set)
    for name, path in index_paths.items():
        with np.load(path) as arrays:  # Signatures are large, so load one hole's at a time.
            signatures = [_read_signature(arrays, c.fingerprint, "signature") for c in claims[name]]
        for other_name in claims.keys() - {name}:
            is_shared = get_known_result(name, other_name)
            if is_shared is None:
                is_shared = any(
                    _is_shared(claim, signature, other_claim)
                    for claim, signature in zip(claims[name], signatures, strict=True)
                    for other_claim in claims[other_name]
                )
            if is_shared:
                shared_with[name].add(other_name)
                shared_with[other_name].add(name)
    return {name: sorted(shared_with[name]) for name in index_paths}


def _is_shared(claim: _FileClaim, signature: Signature, other_claim: _FileClaim) -> bool:
    if claim.fingerprint == other_claim.fingerprint:
        return compute_overlap_seconds(claim, other_claim) > _MAX_SHARED_SECONDS
    return find_lag(signature, other_claim.excerpt, _MIN_MOTION_COUNT) is not None


def _find_first_rod_time(count: RodCount, file: SourceFile) -> float:
    """Prefer a confirmed rod: a doubtful one may be transient noise in a static scene."""
    rods = [rod for rod in count.rods if file.offset <= rod.start < file.offset + file.seconds]
    rod = min(rods, key=lambda rod: rod.status != "confirmed", default=None)
    return file.to_file_time(rod.start if rod else file.offset)


def _build_signature(file: SourceFile, thumbnails: Thumbnails) -> Signature:
    with Video(file.path) as video:
        frame_seconds = video.frame_seconds
    signature = Signature(min_interval=0.0)
    for time, jpeg in thumbnails.iter_jpegs(file.offset, file.offset + file.seconds):
        luma = np.array(Image.open(io.BytesIO(jpeg)).convert("L")) * _VIDEO_LUMA_RANGE
        # A thumbnail has its sample's time, and shows the last frame before it.
        frame_index = math.floor((file.to_file_time(time) + 1e-3) / frame_seconds)
        signature.append_frame(frame_index * frame_seconds, luma.round().astype(np.uint8))
    return signature


def _read_claims(path: Path) -> list[_FileClaim]:
    with np.load(path) as arrays:
        return [
            _FileClaim(str(key), start, end, _read_signature(arrays, key, "excerpt"))
            for key, (start, end) in zip(arrays["fingerprints"], arrays["intervals"], strict=True)
        ]


def _read_signature(
    arrays: Mapping[str, np.ndarray], fingerprint: str, array_name: str
) -> Signature:
    key = f"{fingerprint}.{array_name}"
    return Signature(times=arrays[f"{key}_times"].tolist(), thumbnails=list(arrays[key]))
