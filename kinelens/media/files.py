"""Listing video and image files, and fingerprinting them."""

import hashlib
import logging
import os
from pathlib import Path
from typing import NamedTuple

from natsort import natsorted, ns

from kinelens.errors import InputError
from kinelens.formats.video_index import VIDEO_SUFFIXES

logger = logging.getLogger(__name__)


class MediaType(NamedTuple):
    name: str
    suffixes: list[str]

    def includes(self, path: Path) -> bool:
        return path.suffix.lower() in self.suffixes


VIDEOS = MediaType("video", VIDEO_SUFFIXES)
IMAGES = MediaType("image", ".bmp .gif .jfif .jpeg .jpg .pgm .png .ppm .tif .tiff .webp".split())
_SYSTEM_FILE_NAMES = frozenset({"thumbs.db", "desktop.ini", "__macosx"})
_CHUNK_BYTES, _CHUNK_COUNT = 1 << 16, 64


def is_system_file(name: str) -> bool:
    """Whether `name` is hidden, or a metadata file of the operating system."""
    return name.startswith(".") or name.lower() in _SYSTEM_FILE_NAMES


def list_files(directory: Path) -> list[Path]:
    """List files recursively, in natural order: `2.mp4` before `10.mp4`."""
    paths: list[Path] = []
    for parent, subdirectories, names in os.walk(directory, onerror=_raise_error, followlinks=True):
        subdirectories[:] = [name for name in subdirectories if not is_system_file(name)]
        paths += (Path(parent, name) for name in names if not is_system_file(name))
    return natsorted(paths, alg=ns.PATH | ns.IGNORECASE)


def list_media_files(directory: Path, media_type: MediaType) -> list[Path]:
    """Like `list_files`, for one `media_type`. Warns about other files."""
    files = list_files(directory)
    if skipped_names := [
        path.name for path in files if path.suffix.lower() not in media_type.suffixes
    ]:
        names = ", ".join(skipped_names[:5]) + (", …" if len(skipped_names) > 5 else "")
        logger.warning(
            f"{directory}: skipping {len(skipped_names)} file(s) "
            f"with no {media_type.name} suffix: {names}"
        )
    if len(skipped_names) == len(files):
        other_type = IMAGES if media_type is VIDEOS else VIDEOS
        has_other_type = any(other_type.includes(path) for path in files)
        hint = f" It contains {other_type.name}s: is the checkpoint or config one for another task?"
        raise InputError(
            f"{directory}: there are no {media_type.name}s in this directory."
            + hint * has_other_type
        )
    return [path for path in files if media_type.includes(path)]


def _raise_error(error: OSError) -> None:
    raise error


def compute_fingerprint(path: Path) -> str:
    """Hash the size and content. Files over 4 MB are sampled at 64 offsets."""
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        if size <= _CHUNK_BYTES * _CHUNK_COUNT:
            digest.update(file.read())
        else:
            for chunk_index in range(_CHUNK_COUNT):
                file.seek(chunk_index * (size - _CHUNK_BYTES) // (_CHUNK_COUNT - 1))
                digest.update(file.read(_CHUNK_BYTES))
    return digest.hexdigest()[:24]
