"""A running job's stage and progress."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from tqdm import tqdm

from kinelens_app.web.errors import Text, format_text


class Progress:
    """A task declares its stages. Another thread calls `measure`."""

    def __init__(self) -> None:
        self._scope = self._stage_range = 0.0, 1.0
        self._stage, self._fraction = format_text("stage_starting"), 0.0
        self._measure_stage: Callable[[], float] = lambda: 0.0

    def start_stage(
        self, key: str, start: float, end: float, measure: Callable[[], float] = lambda: 0.0
    ) -> None:
        """The stage is `start` to `end` of the task. `measure` returns its finished fraction."""
        self._measure_stage = measure
        self._stage, self._stage_range = format_text(f"stage_{key}"), self._scale(start, end)

    def start_batch(
        self, key: str, start: float, end: float, item_count: int
    ) -> Callable[[int, int], None]:
        """Start a stage of several recordings. Return the library's `on_progress` callback."""
        counts = [0, item_count]

        def set_counts(finished_count: int, total_count: int) -> None:
            counts[:] = finished_count, total_count

        self.start_stage(key, start, end, lambda: (counts[0] + read_progress_bar()) / counts[1])
        return set_counts

    @contextmanager
    def run_subtask(self, start: float, end: float) -> Iterator[None]:
        outer_scope, self._scope = self._scope, self._scale(start, end)
        yield
        self._scope = outer_scope

    def measure(self) -> tuple[float, Text]:
        (start, end), stage_fraction = self._stage_range, 0.0
        with suppress(Exception):  # It reads state that the task's thread is changing.
            stage_fraction = min(self._measure_stage(), 1)
        self._fraction = max(self._fraction, round(start + (end - start) * stage_fraction, 3))
        return self._fraction, self._stage

    def _scale(self, start: float, end: float) -> tuple[float, float]:
        scope_start, length = self._scope[0], self._scope[1] - self._scope[0]
        return scope_start + start * length, scope_start + end * length


def read_progress_bar(description: str = "Analysing") -> float:
    """Return the finished fraction of the library's open progress bar, or 0 if it has none."""
    bars = (bar for bar in list(tqdm._instances) if bar.desc.startswith(description) and bar.total)
    return next((bar.n / bar.total for bar in bars), 0.0)
