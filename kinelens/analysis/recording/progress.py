"""The stored progress of a clip model's pass: what was measured in each slice, and the scores.

An entry holds consecutive slices, and the scores of every batch that begins in one of them. It is
keyed by the index of its first slice, so entries of interrupted or concurrent passes fit together.
"""

import io
import time
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from kinelens.analysis.recording.frame_records import SLICE_DTYPE
from kinelens.media.frame import Pixels

type BatchKey = tuple[int, int, int]
"""The slice indices of a batch's first and last sample, and its number of windows."""

_RECORD_DTYPE = np.dtype(
    [*SLICE_DTYPE.descr, ("difference", "f8"), ("file_index", "i4"), ("frame_seconds", "f8")]
)
_MAX_UNSAVED_SLICES, _MAX_UNSAVED_SECONDS = 500, 10.0


class ArrayStore(Protocol):
    def load_arrays(self, key: str) -> dict[str, np.ndarray]:
        """Return an empty dict if there is no such entry."""

    def save_arrays(self, key: str, arrays: Mapping[str, object]) -> object: ...


@dataclass(slots=True)
class SliceRecord:
    """One slice of file time. The fields before `jpeg` are those of `_RECORD_DTYPE`.

    Args:
        difference: `Sample.difference`.
        frame_seconds: The longest nominal frame interval of the files so far.
        is_resume_point: The last stored slice of an unfinished pass, which is decoded again.
    """

    start: float
    end: float
    gap_cause: bytes = b""
    frame_time: float = 0.0
    is_black: bool = False
    change: int = 0
    magnitude: float = 0.0
    luma_thumbnail: Pixels | int = 0
    jpeg_size: int = 0
    difference: float = 0.0
    file_index: int = 0
    frame_seconds: float = 0.0
    jpeg: bytes = b""
    is_resume_point: bool = False


class ProgressLog:
    """One thread reads and appends slices, while another, which lags behind, handles the scores."""

    def __init__(self, store: ArrayStore, key: str) -> None:
        self._store, self._key = store, key
        self._stored_scores: dict[BatchKey, NDArray[np.float32]] = {}
        self._unsaved_records: deque[SliceRecord] = deque()
        self._unsaved_scores: dict[BatchKey, NDArray[np.float32]] = {}
        self._saved_count, self._save_time = 0, time.monotonic()
        self._stored_records = self._load_records()
        self._next_record = next(self._stored_records, None)

    def read_records(self, file_index: int) -> Iterator[SliceRecord]:
        """Yield the stored slices of one file. Files must be read in order."""
        while (record := self._next_record) and record.file_index == file_index:
            self._next_record = next(self._stored_records, None)
            yield record

    def append_record(self, record: SliceRecord) -> None:
        self._unsaved_records.append(record)

    def pop_scores(self, key: BatchKey) -> NDArray[np.float32] | None:
        return self._stored_scores.pop(key, None)

    def append_scores(self, key: BatchKey, scores: NDArray[np.float32]) -> None:
        """No later batch needs a slice before this one's first, so those can be saved."""
        slice_count = key[0] - self._saved_count
        is_overdue = time.monotonic() - self._save_time > _MAX_UNSAVED_SECONDS
        if slice_count >= _MAX_UNSAVED_SLICES or (slice_count > 0 and is_overdue):
            self._save_entry(slice_count, is_final=False)
        self._unsaved_scores[key] = scores

    def finish(self) -> None:
        """Save the remainder, after the last batch."""
        if self._unsaved_records:
            self._save_entry(len(self._unsaved_records), is_final=True)

    def _save_entry(self, slice_count: int, is_final: bool) -> None:
        records = [self._unsaved_records.popleft() for _ in range(slice_count)]
        if not is_final:
            records.append(self._unsaved_records[0])
        rows = [tuple(getattr(r, name) for name in _RECORD_DTYPE.names or ()) for r in records]
        scores: list[np.ndarray] = list(self._unsaved_scores.values())
        entry: dict[str, object] = {
            "records": np.array(rows, _RECORD_DTYPE),
            "jpegs": np.frombuffer(b"".join(record.jpeg for record in records), np.uint8),
            "batch_keys": np.array(list(self._unsaved_scores), np.int64),
            "scores": np.concatenate(scores) if scores else [],
            "is_final": is_final,
        }
        self._store.save_arrays(f"{self._key} {self._saved_count}", entry)
        self._saved_count += slice_count
        self._unsaved_scores, self._save_time = {}, time.monotonic()

    def _load_records(self) -> Iterator[SliceRecord]:
        resume_point = None
        while entry := self._store.load_arrays(f"{self._key} {self._saved_count}"):
            scores, jpegs = entry["scores"], io.BytesIO(entry["jpegs"].tobytes())
            for first_index, last_index, window_count in entry["batch_keys"].tolist():
                batch_scores, scores = np.split(scores, [window_count])
                self._stored_scores[first_index, last_index, window_count] = batch_scores
            records = [SliceRecord(*row) for row in entry["records"].tolist()]
            for record in records:
                record.jpeg = jpegs.read(record.jpeg_size)
            resume_point = None if entry["is_final"] else records.pop()
            self._saved_count += len(records)
            yield from records
            if resume_point is None:
                return
        if resume_point:
            resume_point.is_resume_point = True
            yield resume_point
