"""Listing the files of one recording, and the checks that precede decoding them."""

import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from kinelens.analysis.recording.file_names import (
    is_date_directory,
    parse_channel,
    parse_clock_interval,
    parse_clock_intervals,
)
from kinelens.analysis.recording.model import ENTIRE_RECORDING, Limitation, TimeRange
from kinelens.errors import InputError, raise_problems
from kinelens.media.files import VIDEOS, list_media_files
from kinelens.media.fingerprint import compute_stream_fingerprint
from kinelens.media.region import Region
from kinelens.media.video import (
    MIN_CLOCK_JUMP_SECONDS,
    UnreadableVideo,
    Video,
    measure_file_duration,
)

logger = logging.getLogger(__name__)

type VideoPaths = Sequence[Path | str] | Path | str

_ASPECT_RATIO_TOLERANCE = 0.02


class DuplicateFootageError(InputError):
    def __init__(self, original: Path, duplicate: Path) -> None:
        cause = f"{duplicate} is a copy of footage in {original}"
        if original == duplicate:
            cause = f"{original} is given twice"
        super().__init__(
            f"{cause}. It would be counted twice: "
            "give one stream of one camera, with its files in recording order."
        )


def list_recording_files(videos: VideoPaths) -> list[Path]:
    """List files by the clock times in their names, or else in argument and natural order.

    Raises InputError for several channels, and for subdirectories that are not named by date.
    """
    paths = [Path(path) for path in ([videos] if isinstance(videos, Path | str) else videos)]
    raise_problems("No such file or directory:", [str(path) for path in paths if not path.exists()])
    files = [
        file.resolve()
        for path in paths
        for file in (_list_directory(path) if path.is_dir() else [path])
    ]
    if not files:
        raise InputError("No video is given.")
    channels = {channel: file for file in files if (channel := parse_channel(file)) is not None}
    if len(channels) > 1:
        raise_problems(
            "These files are from different channels, so they are not one recording:",
            [str(file) for file in channels.values()],
            "Give the files of one channel.",
        )
    intervals = [interval for interval in parse_clock_intervals(files) if interval]
    if len(intervals) < len(files):
        return files
    indices = sorted(range(len(files)), key=lambda index: intervals[index].start)
    if indices != sorted(indices):
        logger.warning("The files were reordered by the clock times in their names.")
    return [files[index] for index in indices]


def require_distinct_streams(files: Sequence[Path]) -> None:
    """Reject identical and remuxed copies. Re-encoded ones are found while decoding."""
    first_indices: dict[str, int] = {}
    for index, file in enumerate(files if len(files) > 1 else ()):
        with suppress(UnreadableVideo):  # It becomes a gap.
            first_index = first_indices.setdefault(compute_stream_fingerprint(file), index)
            if first_index != index:
                raise DuplicateFootageError(files[first_index], file)


def check_region(files: Sequence[Path], region: Region | None) -> Limitation | None:
    """Check that `region` fits every file, and return what remains uncertain about it."""
    if region is None or not region.is_in_pixels:
        return None
    files_by_size: dict[tuple[int, int], Path] = {}
    for file in files:
        with suppress(UnreadableVideo), Video(file) as video:
            if frame := next(video.read_frames(keep_corrupt=True), None):
                files_by_size.setdefault(frame.display_size, file)
    for size, file in files_by_size.items():
        try:
            region.to_fractions(*size)
        except InputError as error:
            raise InputError(f"{file}: {error}") from None
    if region.frame_size:
        ratio = region.frame_size[0] / region.frame_size[1]
        deviations = [abs(width / height / ratio - 1) for width, height in files_by_size]
        is_distorted = max(deviations, default=0) > _ASPECT_RATIO_TOLERANCE
        return "region aspect ratio" if is_distorted else None
    if len(files_by_size) > 1:
        raise_problems(
            f"The region {region} is in pixels, but the files have different frame sizes:",
            [f"{file}: {width}×{height}" for (width, height), file in files_by_size.items()],
            "Give --region in fractions of the frame, as in 0.25,0.2,0.5,0.6.",
        )
    is_full_frame = all(region.to_fractions(*size) == (0, 0, 1, 1) for size in files_by_size)
    return None if is_full_frame else "pixel region"


def split_time_range(files: Sequence[Path], time_range: TimeRange) -> list[tuple[float, float]]:
    """Return the bounds of `time_range` in each file's time. They are equal outside the range."""
    start, end = time_range.bounds
    if time_range == ENTIRE_RECORDING:
        return [(start, end)] * len(files)
    bounds, offset = [], 0.0
    for file in files:
        duration = measure_file_duration(file) if offset < end else 0.0
        is_outside = offset >= end or (offset < start and offset + duration <= start + 1e-3)
        bounds.append((0.0, 0.0) if is_outside else (max(start - offset, 0.0), end - offset))
        offset += duration
    if start >= offset - 1e-3:
        raise InputError(f"--start is {start:g} s, but the recording ends at {offset:g} s.")
    return bounds


def estimate_duration(
    files: Sequence[Path], time_range: TimeRange = ENTIRE_RECORDING, skip_clock_jumps: bool = False
) -> float | None:
    """Sum the headers' durations, if all have one. Raises InputError if no file can be opened.

    `skip_clock_jumps` reads the packets of each file that is long enough to contain a jump.
    """
    durations, problems = [], []
    for path in files:
        try:
            with Video(path) as video:
                duration = video.declared_duration or video.estimated_duration
                if skip_clock_jumps and (duration or 0) > MIN_CLOCK_JUMP_SECONDS:
                    duration = video.measure_duration(skip_clock_jumps=True)
                durations.append(duration)
        except UnreadableVideo as error:
            problems.append(str(error))
    if not durations:
        raise_problems("There is nothing to analyse:", problems)
    start, end = time_range.bounds
    return max(min(sum(filter(None, durations)), end) - start, 0.0) if all(durations) else None


def _list_directory(directory: Path) -> list[Path]:
    """Subdirectories belong to one recording only if the recorder named them by date and hour."""
    files = list_media_files(directory, VIDEOS)
    common_depth = len(Path(os.path.commonpath([file.parent for file in files])).parts)
    common_names = set.intersection(*(set(file.parent.parts) for file in files))
    for file in files:
        interval = parse_clock_interval(file.absolute())
        for name in set(file.parent.parts[common_depth:]) - common_names:
            if not (interval and is_date_directory(name, interval.start)):
                raise InputError(
                    f"{directory} has videos in several directories, such as '{name}', so it may "
                    "hold several recordings. Give one of them, or list the files of one "
                    "recording in order. For one directory per borehole, use count --holes."
                )
    return files
