"""Video metadata and decoded clips in the disk cache, so that each is computed once."""

import hashlib
import io
import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kinelens.console import create_progress_bar
from kinelens.data.cache import DiskCache
from kinelens.errors import InputError
from kinelens.media.clips import ClipRequest, read_clips
from kinelens.media.files import compute_fingerprint
from kinelens.media.fingerprint import probe_stream
from kinelens.media.video import UnreadableVideo, Video

# Part of every key. Increment it when probing, decoding or scaling changes.
_DECODER_VERSION = 2
_MIN_DECLARED_DURATION_FRACTION = 0.8
_WORKER_COUNT = min(os.cpu_count() or 1, 16)


class VideoMetadata(NamedTuple):
    """What probing a video yields.

    Args:
        content_digest: The hash of the whole file, which keys its decoded clips.
        file_fingerprint: The sampled hash of the file, which format version 1 stored.
        stream_fingerprint: The hash of the coded frames, which remuxing does not change.
        seconds: The measured duration.
        declared_seconds: The header's duration if the file is truncated, else None.
    """

    content_digest: str
    file_fingerprint: str
    stream_fingerprint: str
    seconds: float
    declared_seconds: float | None


class ClipCache:
    """Decoded clips are keyed by file content, so copies of a video share them."""

    def __init__(self, cache_dir: Path) -> None:
        self._cache = DiskCache(cache_dir)
        self._digests: dict[Path, str] = {}

    def inspect(self, paths: Iterable[Path]) -> dict[Path, VideoMetadata | str]:
        """Return each file's metadata, or the reason why it cannot be read."""
        unique_paths = list(dict.fromkeys(paths))
        results = {}
        with create_progress_bar("Checking videos", len(unique_paths), "file") as bar:
            for path, result in _map_in_threads(self._inspect_file, unique_paths):
                results[path] = result
                bar.update()
        return results

    def get_frame_size(self, path: Path) -> tuple[int, int] | None:
        """Return the display size of an inspected video; None if no frame can be decoded."""

        def decode_frame_size() -> tuple[int, int] | None:
            with Video(path) as video:
                return next((frame.display_size for frame in video.read_frames()), None)

        size = self._get_or_compute(f"frame size {self._digests[path]}", decode_frame_size)
        return tuple(size) if size else None

    def get_entry_path(self, path: Path, request: ClipRequest) -> Path:
        """Return the path of the NumPy file, (frames, size, size, 3), that `fill` writes."""
        return self._cache.get_path(f"{_DECODER_VERSION} {self._digests[path]} {request!r}")

    def fill(self, requests: Sequence[tuple[Path, ClipRequest]]) -> dict[Path, str]:
        """Decode the missing and corrupt entries. Return the cause of each failure by entry path.

        The entries stay reserved for the lifetime of this object.
        """
        entries: dict[Path, dict[Path, ClipRequest]] = defaultdict(dict)
        for path, request in requests:
            entries[path][self.get_entry_path(path, request)] = request
        self._cache.reserve(entry for file_entries in entries.values() for entry in file_entries)
        checked_files = _map_in_threads(
            lambda path: self._find_missing_entries(entries[path]), list(entries)
        )
        missing_entries = {
            path: file_entries for path, file_entries in checked_files if file_entries
        }
        if not missing_entries:
            return {}
        pending_requests = {
            entry: request for items in missing_entries.values() for entry, request in items.items()
        }
        self._cache.reserve_space(sum(r.frames * r.size**2 * 3 for r in pending_requests.values()))
        thread_count = max(_WORKER_COUNT // len(missing_entries), 1)
        failures: dict[Path, str] = {}
        with create_progress_bar("Decoding clips", len(pending_requests), "clip") as bar:

            def decode_file(path: Path) -> dict[Path, str]:
                return self._decode_file(path, missing_entries[path], thread_count, bar.update)

            for _, file_failures in _map_in_threads(decode_file, list(missing_entries)):
                failures |= file_failures
        return failures

    def _get_or_compute(self, key: str, compute: Callable[[], object]) -> Any:
        entry_path = self._cache.get_path(f"{_DECODER_VERSION} {key}")
        if (payload := self._cache.read(entry_path)) is None:
            payload = json.dumps(compute()).encode()
            self._cache.write(entry_path, payload)
        return json.loads(payload)

    def _inspect_file(self, path: Path) -> VideoMetadata | str:
        if not path.is_file():
            return "no such file"
        try:
            fingerprint = compute_fingerprint(path)
        except OSError as error:
            return f"cannot be opened ({error.strerror})"
        # The fingerprint only samples a large file, so a new mtime has the file hashed again.
        key = f"metadata {fingerprint} {path.stat().st_mtime_ns}"
        try:
            metadata = VideoMetadata(
                *self._get_or_compute(key, lambda: _probe_video(path, fingerprint))
            )
        except UnreadableVideo as error:
            return error.cause
        self._digests[path] = metadata.content_digest
        return metadata

    def _find_missing_entries(self, entries: dict[Path, ClipRequest]) -> dict[Path, ClipRequest]:
        return {entry: request for entry, request in entries.items() if not self._cache.read(entry)}

    def _decode_file(
        self,
        path: Path,
        entries: dict[Path, ClipRequest],
        thread_count: int,
        on_progress: Callable[[], object],
    ) -> dict[Path, str]:
        failures = {}
        with self._cache.get_lock(self._digests[path]):
            # Another process may have written entries while this one waited for the lock.
            entries = self._find_missing_entries(entries)
            entry_paths, requests = list(entries), list(entries.values())
            try:
                for index, pixels in read_clips(path, requests, thread_count) if requests else ():
                    if isinstance(pixels, UnreadableVideo):
                        failures[entry_paths[index]] = pixels.cause
                    else:
                        np.save(buffer := io.BytesIO(), pixels)
                        self._cache.write(entry_paths[index], buffer.getvalue())
                    on_progress()
            except UnreadableVideo as error:
                return dict.fromkeys(entry_paths, error.cause)
            except InputError as error:
                raise InputError(f"{path}: {error}") from None
        return failures


def _probe_video(path: Path, file_fingerprint: str) -> VideoMetadata:
    stream_fingerprint, seconds, declared_seconds = probe_stream(path)
    with path.open("rb") as file:
        content_digest = hashlib.file_digest(file, "sha256").hexdigest()
    is_truncated = seconds < _MIN_DECLARED_DURATION_FRACTION * (declared_seconds or 0) - 0.1
    return VideoMetadata(
        content_digest,
        file_fingerprint,
        stream_fingerprint,
        round(seconds, 3),
        declared_seconds if is_truncated else None,
    )


def _map_in_threads[Result](
    function: Callable[[Path], Result], paths: list[Path]
) -> Iterator[tuple[Path, Result]]:
    pool = ThreadPoolExecutor(_WORKER_COUNT)
    try:
        yield from zip(paths, pool.map(function, paths), strict=True)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
