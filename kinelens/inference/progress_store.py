"""The disk cache's entries for one model's pass over one recording."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from kinelens.data.cache import ArrayCache, get_default_cache_dir
from kinelens.data.clip_cache import ClipCache
from kinelens.runs.metadata import KINELENS_VERSION

logger = logging.getLogger(__name__)


class ProgressStore:
    """Keyed by `model_key` and the content of `paths`. A disk error disables it."""

    def __init__(self, model_key: str, paths: Sequence[Path]) -> None:
        cache_dir = get_default_cache_dir()
        self._cache, self._is_enabled = ArrayCache(cache_dir), True
        with self._disable_on_error():
            results = ClipCache(cache_dir).inspect(paths)
            # An unreadable file is identified by its error.
            digests = [getattr(results[path], "content_digest", results[path]) for path in paths]
            self._prefix = f"progress {KINELENS_VERSION} {model_key} {digests}"

    def load_arrays(self, key: str) -> dict[str, np.ndarray]:
        if self._is_enabled:
            with self._disable_on_error():
                return self._cache.load_arrays(f"{self._prefix} {key}")
        return {}

    def save_arrays(self, key: str, arrays: Mapping[str, object]) -> None:
        if self._is_enabled:
            with self._disable_on_error():
                self._cache.save_arrays(f"{self._prefix} {key}", arrays)

    @contextmanager
    def _disable_on_error(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._is_enabled = False
            logger.warning(
                f"The cache {self._cache.directory} is unusable ({error.strerror}), so this "
                "analysis does not save its progress. KINELENS_CACHE sets another directory."
            )
