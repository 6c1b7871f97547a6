"""Finding the local video that an annotation export refers to. No URL is ever opened."""

import logging
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from kinelens.errors import InputError
from kinelens.formats.paths import resolve_path

logger = logging.getLogger(__name__)

VIDEO_SUFFIXES = (
    ".264 .265 .3g2 .3gp .asf .avi .dav .f4v .flv .h264 .h265 .hevc .m2ts .m4v .mkv .mov .mp4"
    " .mpeg .mpg .mts .mxf .ogv .rm .rmvb .ts .vob .webm .wmv"
).split()
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")


def is_video_name(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in VIDEO_SUFFIXES


def convert_url_to_path(url: str) -> str:
    """The path part of a file, cloud or Label Studio URL."""
    _, is_local_storage, local_path = url.partition("/local-files/?d=")
    if is_local_storage:
        return unquote(local_path)
    if url.startswith("file:"):
        return unquote(re.sub(r"^file:/*(?=[A-Za-z]:)|^file:/*(?=/)|^file:", "", url))
    return unquote(urlsplit(url).path if "://" in url else url)


class VideoIndex:
    """The videos at any depth below `root`, or `root` itself if it is a file.

    Non-empty `videos` are searched instead of the directory.
    """

    def __init__(self, root: Path, videos: Sequence[Path] = ()) -> None:
        if not root.exists():
            raise InputError(f"--data.video_dir {root}: no such directory")
        root = root.resolve()
        self._directory = root if root.is_dir() else root.parent
        self._videos = [root] if root.is_file() else [video.resolve() for video in videos]
        self._matches: dict[str, Path] = {}

    def find_by_path(self, stated_path: str) -> Path:
        """The video whose path has the longest suffix in common with `stated_path`.

        A missing video is returned too, and is reported with the other unreadable files.
        Raises ValueError if several match equally.
        """
        if stated_path not in self._matches:
            self._matches[stated_path] = self._match_path(stated_path)
        return self._matches[stated_path]

    def find_by_stem(self, annotation_path: str, allow_any: bool = False) -> Path:
        """The video that is named like an annotation file or, with `allow_any`, the only video.

        Raises ValueError with the cause.
        """
        stated_path = PurePosixPath(annotation_path.replace("\\", "/"))
        videos = [video for videos in self._videos_by_name.values() for video in videos]
        candidates = [video for video in videos if video.stem == stated_path.stem]
        if candidates:
            return _select_best_match(candidates, stated_path)
        if allow_any and len(videos) == 1:
            logger.warning(
                f"{stated_path.name} names no video, and is applied to {videos[0].name}."
            )
            return videos[0]
        if allow_any or not self._videos:
            raise ValueError(
                f"it names no video, and none of the {len(videos)} videos is named "
                f"'{stated_path.stem}'. Give {stated_path.name} its video's name, or pass the "
                "video or its directory as --data.video_dir"
            )
        return self._directory / stated_path.stem  # Ground truth can cover further videos.

    @cached_property
    def _videos_by_name(self) -> dict[str, list[Path]]:
        videos = self._videos or [
            Path(parent, name)
            for parent, _, names in os.walk(self._directory, followlinks=True)
            for name in names
            if is_video_name(name)
        ]
        videos_by_name = defaultdict(list)
        for video in videos:
            videos_by_name[_normalize_file_name(video.name)].append(video)
        return videos_by_name

    def _match_path(self, text: str) -> Path:
        if (exact_path := resolve_path(text, self._directory)).is_file():
            return exact_path
        stated_path = PurePosixPath(text.replace("\\", "/"))
        original_name = _UPLOAD_PREFIX.sub("", stated_path.name)
        for name in (stated_path.name, original_name):
            if candidates := self._videos_by_name.get(_normalize_file_name(name)):
                return _select_best_match(candidates, stated_path)
        return self._directory / original_name


def _normalize_file_name(name: str) -> str:
    """Label Studio replaces the spaces in an upload's name and removes other punctuation."""
    return re.sub(r"[^-\w.]", "", unicodedata.normalize("NFC", name).strip().replace(" ", "_"))


def _select_best_match(candidates: list[Path], stated_path: PurePosixPath) -> Path:
    def count_common_directories(path: Path) -> int:
        pairs = zip(path.parts[-2::-1], stated_path.parts[-2::-1], strict=False)
        return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))

    max_count = max(map(count_common_directories, candidates))
    best_matches = [path for path in candidates if count_common_directories(path) == max_count]
    if len(best_matches) > 1:
        raise ValueError(f"'{stated_path}' could be {' or '.join(map(str, sorted(best_matches)))}")
    return best_matches[0]
