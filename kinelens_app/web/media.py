"""Probing, indexing and transcoding recordings on demand, through the disk cache."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from kinelens.data.cache import DiskCache, get_default_cache_dir
from kinelens.errors import InputError
from kinelens.media import playback
from kinelens.media.playback import VideoProperties
from kinelens.media.seeking import FrameReader, KeyFrame, SeekableVideo
from kinelens_app.web.errors import ApiError, describe_error
from kinelens_app.web.sheets import get_file_state

_CACHE_VERSION = 1  # Increment it when probing, indexing or encoding changes.
_EVICTION_INTERVAL_BYTES = 200_000_000
_INDEX_TIMEOUT_SECONDS = 2.0
_IDLE_READER_SECONDS = 5.0  # Windows cannot move a file while it is open.
_THUMBNAIL_TOLERANCE_SECONDS = 4.0


@dataclass
class _Source:
    """One version of a file. `key_frames` grows while it is scanned."""

    path: Path
    cache_key: str
    properties: VideoProperties
    key_frames: list[KeyFrame] = field(default_factory=list)
    is_indexed: threading.Event = field(default_factory=threading.Event)
    is_scanning: bool = False


class MediaLibrary:
    """Methods raise ApiError for a recording that is missing or unreadable."""

    def __init__(self) -> None:
        self._cache = DiskCache(get_default_cache_dir())
        self._sources: dict[str, _Source | ApiError] = {}
        self.finished_scan_count = 0
        self._written_bytes = _EVICTION_INTERVAL_BYTES
        self._scan_lock, self._reader_lock = threading.Lock(), threading.Lock()
        self._reader: tuple[_Source, FrameReader] | None = None
        self._reader_timer = threading.Timer(0, self._close_reader)

    def get_properties(self, path: Path) -> VideoProperties:
        return self._get_source(path).properties

    def is_indexing(self, path: Path) -> bool:
        source = self._get_source(path)
        return source.is_scanning and not source.is_indexed.is_set()

    def scan_in_background(self, paths: list[Path]) -> None:
        """Index the files one after another, so that a hard disk reads sequentially."""

        def scan_files() -> None:
            for path in paths:
                with suppress(ApiError):
                    self._start_scan(self._get_source(path)).wait()

        threading.Thread(target=scan_files, daemon=True).start()

    def wait_for_duration(self, path: Path) -> float:
        """Return the exact duration or, if the scan takes long, the container's estimate."""
        source = self._get_source(path)
        self._start_scan(source).wait(_INDEX_TIMEOUT_SECONDS)
        if source.properties.duration is None:
            raise ApiError("indexing", name=path.name)
        return source.properties.duration

    def get_chunk(self, path: Path, chunk_index: int) -> bytes:
        source = self._get_indexed_source(path, (chunk_index + 1) * playback.CHUNK_SECONDS)

        def encode_chunk() -> bytes:
            with self._reader_lock:
                self._reader_timer.cancel()
                if self._reader and self._reader[0] is not source:
                    self._reader[1].close()
                    self._reader = None
                self._reader = self._reader or (source, FrameReader(path, source.key_frames))
                self._reader_timer = threading.Timer(_IDLE_READER_SECONDS, self._close_reader)
                self._reader_timer.daemon = True
                self._reader_timer.start()
                return playback.encode_chunk(self._reader[1], source.properties, chunk_index)

        return self._get_or_compute(f"{source.cache_key} chunk {chunk_index}", encode_chunk)

    def get_image(self, path: Path, time: float, width: int, is_thumbnail: bool) -> bytes:
        source = self._get_indexed_source(path, time)
        tolerance_seconds = _THUMBNAIL_TOLERANCE_SECONDS * is_thumbnail

        def encode_image() -> bytes:
            with FrameReader(path, source.key_frames) as reader:
                frame = reader.read_frame(time + 0.001, tolerance_seconds)  # Times are rounded.
                return playback.encode_image(frame, source.properties, width)

        if not is_thumbnail:
            return encode_image()
        return self._get_or_compute(f"{source.cache_key} image {time} {width}", encode_image)

    def _get_source(self, path: Path) -> _Source:
        if (state := get_file_state(path)) is None:
            raise ApiError("recording_missing", path=path)
        key = f"playback {_CACHE_VERSION} {path.as_uri()} {state[:2]}"
        if key not in self._sources:
            self._sources.setdefault(key, self._probe_file(path, key))
        if isinstance(source := self._sources[key], ApiError):
            del self._sources[key]  # Its permissions may change without its mtime.
            raise source
        return source

    def _probe_file(self, path: Path, key: str) -> _Source | ApiError:
        try:
            content = self._get_or_compute(
                key, lambda: json.dumps(playback.probe_video(path)).encode()
            )
        except (InputError, OSError) as error:
            return ApiError("recording_unreadable", cause=describe_error(error))
        source = _Source(path, key, VideoProperties(*json.loads(content)))
        if not source.properties.needs_scan:
            source.is_indexed.set()
        elif duration := self._cache.read(self._cache.get_path(f"{key} duration")):
            source.properties = source.properties._replace(duration=float(duration))
        return source

    def _get_indexed_source(self, path: Path, time: float) -> _Source:
        """Without an index, only the key frames before `time` reveal clock jumps before it."""
        source = self._get_source(path)
        is_indexed = self._start_scan(source)
        for _ in range(round(_INDEX_TIMEOUT_SECONDS / 0.05)):
            if (source.key_frames and source.key_frames[-1].time > time) or is_indexed.wait(0.05):
                return source
        raise ApiError("indexing", name=path.name)

    def _start_scan(self, source: _Source) -> threading.Event:
        with self._scan_lock:
            if not (source.is_scanning or source.is_indexed.is_set()):
                source.is_scanning = True
                threading.Thread(target=self._scan_file, args=[source], daemon=True).start()
        return source.is_indexed

    def _scan_file(self, source: _Source) -> None:
        def scan_key_frames() -> bytes:
            with SeekableVideo(source.path) as video:
                for key_frame in video.scan_key_frames():
                    source.key_frames.append(key_frame)
                return json.dumps([video.scanned_seconds, source.key_frames]).encode()

        try:
            content = self._get_or_compute(f"{source.cache_key} index", scan_key_frames)
            duration, rows = json.loads(content)
            source.key_frames[:] = [KeyFrame(*row) for row in rows]
            source.properties = source.properties._replace(duration=duration)
            self._get_or_compute(f"{source.cache_key} duration", str(duration).encode)
        except InputError, OSError:  # The file was moved during the scan.
            self._sources.pop(source.cache_key, None)
        finally:
            source.is_indexed.set()
            self.finished_scan_count += 1

    def _close_reader(self) -> None:
        with self._reader_lock:
            if self._reader:
                self._reader[1].close()

    def _get_or_compute(self, key: str, compute: Callable[[], bytes]) -> bytes:
        path = self._cache.get_path(key)
        if (content := self._cache.read(path)) is None:
            content = compute()
            with suppress(OSError):  # A full disk must not stop playback.
                self._cache.write(path, content)
                self._written_bytes += len(content)
                if self._written_bytes > _EVICTION_INTERVAL_BYTES:
                    self._written_bytes = 0
                    arguments = [_EVICTION_INTERVAL_BYTES]
                    evict = self._cache.reserve_space
                    threading.Thread(target=evict, args=arguments, daemon=True).start()
        return content
