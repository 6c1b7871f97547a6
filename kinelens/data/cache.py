"""A private, size-capped disk cache with checksummed entries and LRU eviction."""

import hashlib
import io
import math
import os
import shutil
import time
import uuid
import weakref
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import BaseFileLock, FileLock, Timeout
from platformdirs import user_cache_path

from kinelens.errors import InputError
from kinelens.formats.atomic import write_atomically

BYTES_PER_GB = 10**9
_DEFAULT_MAX_GB = 20
_CHECKSUM_BYTES = 4
_EVICTION_INTERVAL = 16
_STALE_TEMPORARY_FILE_SECONDS = 3600


def get_default_cache_dir() -> Path:
    return Path(os.environ.get("KINELENS_CACHE") or user_cache_path("kinelens", appauthor=False))


def get_max_cache_bytes() -> float:
    text = os.environ.get("KINELENS_CACHE_GB") or _DEFAULT_MAX_GB
    with suppress(ValueError):
        if 0 <= (gigabytes := float(text)) <= math.inf:
            return gigabytes * BYTES_PER_GB
    raise InputError(f"KINELENS_CACHE_GB is '{text}'; it must be a number of gigabytes, as in 50.")


class CacheUsage(NamedTuple):
    entry_count: int
    byte_count: int


class DiskCache:
    """Maps string keys to files that hold a payload followed by its CRC-32.

    Processes can share a cache. Reserved entries are never evicted, even above the size limit.
    """

    def __init__(self, cache_dir: Path) -> None:
        self.directory = cache_dir.expanduser().absolute() / "store-1"
        self._entry_directory = self.directory / "entries"
        self._legacy_directory = self.directory.with_name("clips-1")  # Written by release 0.2.0.

    def get_path(self, key: str) -> Path:
        name = _hash_key(key)
        return self._entry_directory / name[:2] / name

    def read(self, path: Path) -> bytes | None:
        """Return the payload and mark the entry as used; None if it is missing or corrupt."""
        try:
            content = path.read_bytes()
            os.utime(path)
        except FileNotFoundError:
            return None
        payload = content[:-_CHECKSUM_BYTES]
        return payload if payload and content.endswith(_compute_checksum(payload)) else None

    def write(self, path: Path, payload: bytes) -> None:
        self._create_directory()
        with write_atomically(path, timeout_seconds=5) as temporary_path:
            temporary_path.touch(0o600)
            temporary_path.write_bytes(payload + _compute_checksum(payload))

    def get_lock(self, key: str) -> BaseFileLock:
        """Return an inter-process lock for computing the entries of `key` only once."""
        return self._get_lock(_hash_key(key)[:3])  # Striped, to bound the number of lock files.

    def reserve(self, paths: Iterable[Path]) -> None:
        """Protect `paths` from eviction until this object is collected or the process ends."""
        lease_file = self.directory / "leases" / f"{uuid.uuid4().hex}.txt"
        with self._get_lock("eviction"):
            self._read_leases()  # Removes those of killed processes.
            lease_file.parent.mkdir(exist_ok=True)
            lock = FileLock(lease_file.with_suffix(".lock"), mode=0o600, thread_local=False)
            lock.acquire()
            weakref.finalize(self, lock.release)
            lease_file.touch(0o600)
            lease_file.write_text("\n".join(path.name for path in paths), encoding="ascii")

    def get_usage(self) -> CacheUsage:
        entries = self._list_entries()
        return CacheUsage(len(entries), sum(status.st_size for status in entries.values()))

    def reserve_space(self, byte_count: int) -> None:
        """Evict entries until `byte_count` more bytes fit within KINELENS_CACHE_GB."""
        self.prune(get_max_cache_bytes() - byte_count)

    def prune(self, max_bytes: float = 0) -> None:
        """Evict unreserved entries, least recently used first, down to `max_bytes`."""
        with self._get_lock("eviction"):
            entries, reserved_names = self._list_entries(), self._read_leases()
            excess_bytes = sum(status.st_size for status in entries.values()) - max_bytes
            for path in sorted(entries, key=lambda path: entries[path].st_mtime_ns):
                if excess_bytes <= 0:
                    break
                age_seconds = time.time() - entries[path].st_mtime
                is_being_written = ".part" in path.name and (
                    age_seconds < _STALE_TEMPORARY_FILE_SECONDS
                )
                if path.name not in reserved_names and not is_being_written:
                    with suppress(FileNotFoundError, PermissionError):  # Open, on Windows.
                        path.unlink()
                    excess_bytes -= entries[path].st_size
            if max_bytes <= 0:
                shutil.rmtree(self._legacy_directory, ignore_errors=True)

    def _create_directory(self) -> None:
        if not self.directory.is_dir():
            self.directory.parent.mkdir(0o700, parents=True, exist_ok=True)
            self.directory.mkdir(0o700, exist_ok=True)
            with suppress(OSError):
                self._legacy_directory.chmod(0o700)

    def _get_lock(self, name: str) -> BaseFileLock:
        self._create_directory()
        return FileLock(self.directory / "locks" / name, mode=0o600)

    def _list_entries(self) -> dict[Path, os.stat_result]:
        entries = {}
        for path in (*self._entry_directory.glob("*/*"), *self._legacy_directory.glob("*/*")):
            with suppress(FileNotFoundError):  # Another process renamed its temporary file.
                entries[path] = path.stat()
        return entries

    def _read_leases(self) -> set[str]:
        """Return the reserved entry names, and delete the leases whose locks were released."""
        reserved_names: set[str] = set()
        for lease_file in self.directory.glob("leases/*.txt"):
            lock_file = lease_file.with_suffix(".lock")
            try:
                with FileLock(lock_file, timeout=0):
                    lease_file.unlink()
                lock_file.unlink(missing_ok=True)
            except Timeout:
                reserved_names.update(lease_file.read_text(encoding="ascii").split())
        return reserved_names


class ArrayCache(DiskCache):
    """A cache whose entries are named NumPy arrays."""

    _write_count = 0

    def load_arrays(self, key: str) -> dict[str, np.ndarray]:
        """Return an empty dict if the entry is missing or corrupt."""
        payload = self.read(self.get_path(key))
        return dict(np.load(io.BytesIO(payload))) if payload else {}

    def save_arrays(self, key: str, values: Mapping[str, object]) -> dict[str, np.ndarray]:
        arrays = {name: np.asarray(value) for name, value in values.items()}
        np.savez(buffer := io.BytesIO(), allow_pickle=False, **arrays)
        if self._write_count % _EVICTION_INTERVAL == 0:  # Eviction lists the whole cache.
            self.reserve_space(_EVICTION_INTERVAL * buffer.tell())
        self._write_count += 1
        self.write(self.get_path(key), buffer.getvalue())
        return arrays


def _hash_key(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:32]


def _compute_checksum(payload: bytes) -> bytes:
    return zlib.crc32(payload).to_bytes(_CHECKSUM_BYTES)
