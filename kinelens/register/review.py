"""Reading a counted hole and saving a reviewer's decisions, without the model or the footage."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import Timeout

from kinelens.analysis.recording.matching import compute_overlap_fraction
from kinelens.analysis.rods.count import CountSummary, Review, Rod, RodCount
from kinelens.analysis.rods.register import HoleRecord
from kinelens.analysis.rods.review import apply_review, build_rod_row
from kinelens.errors import InputError, InputErrorList
from kinelens.formats.rods import RodRow
from kinelens.register.acceptance import Acceptance
from kinelens.register.hole_result import (
    compute_review_digest,
    read_inputs,
    read_stored_review,
    summarize_count,
    update_result,
)
from kinelens.register.store import RegisterStore
from kinelens.register.stored_count import load_count, open_thumbnails
from kinelens.reports.rod_count import write_count, write_rod_sheet
from kinelens.runs.batch import compute_content_digest, compute_digest

_LOCK_TIMEOUT_SECONDS = 3


class StaleReviewError(InputError):
    """The hole has changed since the caller read it."""


class UncountedHoleError(InputError):
    """The register has no result for the hole."""


class BusyHoleError(InputError):
    """Another process is counting the hole."""


@dataclass(frozen=True)
class HoleReview:
    """A hole after its review. `revision` differs after every change to it."""

    record: HoleRecord
    count: RodCount
    summary: CountSummary
    revision: str


def read_hole(output_directory: Path | str, hole: str) -> HoleReview:
    """Return `hole` of the register in `output_directory`, with the decisions in its rods.csv."""
    with _open_hole(RegisterStore(output_directory), hole) as editor:
        return editor.build_review()


def review_rod(
    output_directory: Path | str,
    hole: str,
    rod_index: int,
    decision: Review,
    *,
    reviewer: str | None = None,
    revision: str | None = None,
) -> HoleReview:
    """Save `decision` for `count.rods[rod_index]`. "" clears it. An added rod is then removed.

    Raises StaleReviewError if `revision` is given and is not the hole's.
    """

    def edit_rods(count: RodCount) -> list[Rod]:
        if decision not in {"accept", "reject", ""}:
            raise InputError(f"The decision '{decision}' is not accept, reject or empty.")
        if not 0 <= rod_index < len(count.rods):
            raise InputError(f"Hole {hole} has no rod at index {rod_index}.")
        rods = list(count.rods)
        rods[rod_index] = replace(rods[rod_index], review=decision)
        return [rod for rod in rods if rod.steps or rod.review == "accept"]

    with _open_hole(RegisterStore(output_directory), hole, revision) as editor:
        return editor.save_rods(edit_rods, reviewer)


def add_rod(
    output_directory: Path | str,
    hole: str,
    start: float,
    end: float,
    *,
    reviewer: str | None = None,
    revision: str | None = None,
) -> HoleReview:
    """Save a missed rod, in recording time. It replaces a doubtful or rejected rod there."""

    def edit_rods(count: RodCount) -> list[Rod]:
        if not 0 <= start < end <= count.recording.seconds + 1e-3:
            raise InputError(
                f"A rod from {start:g} to {end:g} s is not within the hole's "
                f"{count.recording.seconds:g} s."
            )
        new_rod = Rod(start, end, review="accept")
        covered_rods = [rod for rod in count.rods if compute_overlap_fraction(rod, new_rod) >= 0.5]
        if any(rod.status == "confirmed" for rod in covered_rods):
            raise InputError(f"A counted rod already covers {start:g} to {end:g} s.")
        return [new_rod, *(rod for rod in count.rods if rod not in covered_rods[:1])]

    with _open_hole(RegisterStore(output_directory), hole, revision) as editor:
        return editor.save_rods(edit_rods, reviewer)


def accept_hole(
    output_directory: Path | str,
    hole: str,
    reason: str,
    *,
    reviewer: str | None,
    revision: str | None = None,
) -> HoleReview:
    """Change the verdict "needs review" to "accepted". An empty `reason` withdraws that."""
    with _open_hole(RegisterStore(output_directory), hole, revision) as editor:
        return editor.save_acceptance((reviewer or "").strip(), reason.strip())


def refresh_hole_report(store: RegisterStore, hole: str) -> HoleRecord:
    """Write the decisions that were saved since the hole was counted into its report."""
    with _open_hole(store, hole) as editor:
        return editor.write_report()


class _HoleEditor:
    """The caller holds the hole's lock."""

    def __init__(self, store: RegisterStore, hole: str) -> None:
        self._store, self._state = store, store.read_state(hole)
        if self._state.error:
            raise UncountedHoleError(f"Hole {hole} was not counted: {self._state.error}")
        self._hole, self._directory = hole, store.get_item_directory(hole)
        self._rods_digest = compute_content_digest(self._directory / "rods.csv")
        self._model_count = load_count(self._directory)
        self._count = self._apply_rows(read_stored_review(self._directory))

    def get_revision(self) -> str:
        state = self._state
        claim = state.record.rod_length, state.record.claimed_depth, state.record.shared_with
        return compute_digest(self._rods_digest, state.analysis_digest, claim, state.acceptance)

    def build_review(self) -> HoleReview:
        state, summary = update_result(self._state, self._count, {})
        return HoleReview(state.record, self._count, summary, self.get_revision())

    def save_rods(
        self, edit_rods: Callable[[RodCount], list[Rod]], reviewer: str | None
    ) -> HoleReview:
        if self._state.has_review_sheet:
            raise InputError(
                f"The decisions on hole {self._hole} are in the file that the column reviewed "
                "names. Edit that file, or empty the cell and count again."
            )
        recording = self._count.recording
        rows = [build_rod_row(recording, rod, rod.review) for rod in edit_rods(self._count)]
        try:
            self._count = self._apply_rows(rows)
        except InputErrorList as error:  # Its heading and advice are for a sheet of another count.
            raise InputError("\n".join(error.lines)) from None
        sheet = self._directory / "rods.csv"
        if self._rods_digest not in {"", self._state.rods_digest}:
            self._store.copy_to_history([sheet])  # It may have columns that a person added.
        try:
            write_rod_sheet(self._count, self._directory, self._state.language)
        except PermissionError:
            raise InputError(
                f"{sheet} cannot be replaced. If Excel has it open, close it."
            ) from None
        self._rods_digest = compute_content_digest(sheet)
        self._state = replace(
            self._state,
            record=replace(self._state.record, reviewer=reviewer or self._state.record.reviewer),
            rods_digest=self._rods_digest,
            review_digest=compute_review_digest(rows),
        )
        return self._save_state()

    def save_acceptance(self, reviewer: str, reason: str) -> HoleReview:
        record, acceptance = self._state.record, None
        if reason:
            summary = summarize_count(self._count, record)
            if not reviewer:
                raise InputError(f"Accepting hole {self._hole} needs the reviewer's name.")
            if summary["verdict"] != "needs review":
                raise InputError(
                    f"Only a hole that needs review can be accepted, and {self._hole} is "
                    f"{summary['verdict'] or 'without a claimed depth'}."
                )
            acceptance = Acceptance.create(reviewer, reason, summary, record.shared_with)
            record = replace(record, reviewer=record.reviewer or reviewer)
        self._state = replace(self._state, record=record, acceptance=acceptance)
        return self._save_state()

    def write_report(self) -> HoleRecord:
        state, summary = update_result(self._state, self._count, read_inputs(self._directory))
        with (
            open_thumbnails(self._directory) as thumbnails,
            self._store.replace_files(self._hole) as staging_directory,
        ):
            write_count(self._count, summary, staging_directory, state.language, thumbnails)
            (staging_directory / "rods.csv").unlink()  # It is the source, and may be open.
        self._store.write_state(replace(state, is_report_stale=False))
        return state.record

    def _save_state(self) -> HoleReview:
        review = self.build_review()
        self._store.write_state(replace(self._state, record=review.record, is_report_stale=True))
        return review

    def _apply_rows(self, rows: Sequence[RodRow]) -> RodCount:
        return apply_review(self._model_count, rows) if rows else self._model_count


@contextmanager
def _open_hole(
    store: RegisterStore, hole: str, revision: str | None = None
) -> Iterator[_HoleEditor]:
    if not store.has_item(hole):
        raise UncountedHoleError(f"The register in {store.directory} has no hole '{hole}'.")
    try:
        with store.get_lock(hole).acquire(_LOCK_TIMEOUT_SECONDS):
            editor = _HoleEditor(store, hole)
            if revision is not None and revision != editor.get_revision():
                raise StaleReviewError(f"Hole {hole} was changed elsewhere. Load it again.")
            yield editor
    except Timeout:
        raise BusyHoleError(
            f"Hole {hole} is being counted. Try again when it is finished."
        ) from None
