"""Counting one hole into its directory, unless the directory is already up to date."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from kinelens.analysis.recording.footage_rows import Footage, select_footage
from kinelens.analysis.recording.model import ENTIRE_RECORDING, TimeRange
from kinelens.analysis.recording.predictor import AnyPredictor
from kinelens.analysis.recording.thumbnails import Thumbnails
from kinelens.analysis.rods.count import RodCount, count_rods
from kinelens.analysis.rods.register import HoleRecord
from kinelens.analysis.rods.review import apply_review, require_same_videos, transfer_decisions
from kinelens.errors import InputError
from kinelens.formats.holes import Hole
from kinelens.formats.paths import get_display_path, get_relative_path
from kinelens.formats.rods import RodRow, read_rod_sheet
from kinelens.media.files import compute_fingerprint
from kinelens.register.acceptance import Acceptance
from kinelens.register.hole_result import (
    build_model_record,
    compute_review_digest,
    read_stored_review,
    summarize_count,
    update_result,
)
from kinelens.register.shared_footage import write_footage_index
from kinelens.register.store import (
    FOOTAGE_FILE_NAME,
    REPORT_FILE_NAMES,
    HoleState,
    RegisterStore,
)
from kinelens.register.stored_count import load_count, open_thumbnails, save_count
from kinelens.reports.page import Language
from kinelens.reports.rod_count import write_count
from kinelens.runs.batch import compute_content_digest, compute_digest
from kinelens.runs.metadata import KINELENS_VERSION

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class RegisterOptions:
    """The flags of `count`. The first four are defaults for the sheet's empty cells."""

    rod_length: float | None = None
    claimed_depth: float | None = None
    reviewer: str | None = None
    time_range: TimeRange = ENTIRE_RECORDING
    cycle: Sequence[str] | None = None
    min_confidence: float | None = None
    stride: float | None = None
    language: Language = "en"


@dataclass(frozen=True)
class HoleCounter:
    """The caller holds a hole's lock while calling `update_hole`."""

    store: RegisterStore
    sheet: Path
    predictor: AnyPredictor
    options: RegisterOptions

    def compute_request_digest(self, hole: Hole) -> str:
        rows = [(row.path, row.start, row.end) for row in hole.rows]
        options = replace(self.options, reviewer=None)
        settings = hole.rod_length, hole.claimed_depth, hole.reviewed_sheet, hole.error, options
        return compute_digest(rows, settings, self.predictor.digest, self.predictor.region)

    def update_hole(self, hole: Hole, shared_with: list[str] | None = None) -> HoleState:
        def compute_state(old_state: HoleState) -> HoleState:
            names = old_state.record.shared_with if shared_with is None else shared_with
            return self._compute_state(hole, old_state, names)

        request_digest = self.compute_request_digest(hole)
        return self.store.update_item(hole.name, request_digest, compute_state, self.sheet)

    def _compute_state(self, hole: Hole, old_state: HoleState, shared_with: list[str]) -> HoleState:
        if hole.error:
            raise InputError(hole.error)
        options, predictor = self.options, self.predictor
        lengths = hole.rod_length or options.rod_length, hole.claimed_depth or options.claimed_depth
        if lengths[1] and not lengths[0]:
            raise InputError("A claimed depth needs the column rod_length, or --rod_length.")
        directory = self.store.get_item_directory(hole.name)
        rods_digest = compute_content_digest(directory / "rods.csv")
        is_edited = rods_digest not in {"", old_state.rods_digest}
        has_index = compute_content_digest(directory / FOOTAGE_FILE_NAME) == old_state.index_digest
        is_intact = has_index and all((directory / name).is_file() for name in REPORT_FILE_NAMES)
        has_same_decisions = not (is_edited or _has_new_reason(hole, old_state.acceptance))
        has_same_sharing = shared_with == old_state.record.shared_with
        reviewer = self._select_reviewer(hole, old_state.record, has_new_review=False)
        unchanged_state = replace(
            old_state, record=replace(old_state.record, reviewer=reviewer), error=None
        )
        is_repeated = old_state.request_digest == self.compute_request_digest(hole)
        is_final = is_repeated and is_intact and has_same_decisions and not old_state.error
        if is_final and has_same_sharing and not all(row.path.exists() for row in hole.rows):
            logger.warning(f"{hole.name}: its footage is gone. Keeping the earlier result.")
            return unchanged_state

        footage = select_footage(hole.rows, options.time_range)
        review_sheet = _resolve_review_sheet(hole, directory)
        analysis_digest = compute_digest(
            [(path.name, compute_fingerprint(path)) for path in footage.files],
            (footage.time_range, options.cycle, options.min_confidence, options.stride),
            (predictor.digest, predictor.region, KINELENS_VERSION),
        )
        report_digest = compute_digest(
            [get_relative_path(path, directory) for path in footage.files],
            (*lengths, options.language, compute_content_digest(review_sheet)),
        )
        is_same_analysis = analysis_digest == old_state.analysis_digest
        stored_count = _load_count(directory, footage) if is_same_analysis and has_index else None
        is_same_report = is_intact and report_digest == old_state.report_digest
        is_current = bool(stored_count) and is_same_report and has_same_decisions
        if is_current and has_same_sharing:
            return unchanged_state

        review = _read_review(review_sheet, directory, is_edited, is_same_analysis)
        require_same_videos(review, footage.files)
        is_carried_over = bool(rods_digest) and not (is_edited or review_sheet)
        has_new_review = (
            not is_carried_over and compute_review_digest(review) != old_state.review_digest
        )
        with self.store.replace_files(hole.name, keep_history=not is_current) as staging_directory:
            model_count = stored_count or self._count_footage(hole, footage, staging_directory)
            array_directory = directory if stored_count else staging_directory
            if review and not (review_sheet or is_same_analysis):
                review = transfer_decisions(model_count, review)
            count = apply_review(model_count, review) if review else model_count
            record = replace(
                build_model_record(hole.name, directory.name, model_count),
                rod_length=lengths[0],
                claimed_depth=lengths[1],
                shared_with=shared_with,
                reviewer=self._select_reviewer(hole, old_state.record, has_new_review),
            )
            state = HoleState(
                record=record,
                analysis_digest=analysis_digest,
                report_digest=report_digest,
                review_digest=compute_review_digest(review),
                index_digest=compute_content_digest(array_directory / FOOTAGE_FILE_NAME),
                acceptance=self._select_acceptance(hole, old_state.acceptance, count, record),
                language=options.language,
                has_review_sheet=bool(review_sheet),
            )
            state, summary = update_result(state, count, self._describe_inputs(hole, footage))
            with open_thumbnails(array_directory) as thumbnails:
                write_count(count, summary, staging_directory, options.language, thumbnails)
            if compute_content_digest(directory / "rods.csv") != rods_digest:
                raise InputError("rods.csv was saved during the count. Repeat the command.")
            new_rods_digest = compute_content_digest(staging_directory / "rods.csv")
        return replace(state, rods_digest=new_rods_digest)

    def _count_footage(self, hole: Hole, footage: Footage, directory: Path) -> RodCount:
        """Run the model, and write its arrays into `directory`."""
        logger.info(f"Counting hole {hole.name}.")
        options, predictor = self.options, self.predictor
        with Thumbnails() as thumbnails:
            count = count_rods(
                footage.files,
                predictor,
                options.cycle,
                options.min_confidence,
                options.stride,
                thumbnails,
                footage.time_range,
            )
            save_count(directory, count, thumbnails)
            write_footage_index(directory / FOOTAGE_FILE_NAME, count, thumbnails, predictor.region)
        return count

    def _select_acceptance(
        self, hole: Hole, acceptance: Acceptance | None, count: RodCount, record: HoleRecord
    ) -> Acceptance | None:
        """A reason in the sheet is for the result at the time when it first appears there."""
        if not _has_new_reason(hole, acceptance):
            return acceptance
        if not hole.acceptance_reason:
            return None
        if not (reviewer := hole.reviewer or self.options.reviewer):
            raise InputError("An acceptance_reason needs the column reviewer, or --reviewer.")
        summary = summarize_count(count, record)
        acceptance = Acceptance.create(
            reviewer, hole.acceptance_reason, summary, record.shared_with
        )
        return replace(acceptance, is_from_sheet=True)

    def _select_reviewer(self, hole: Hole, record: HoleRecord, has_new_review: bool) -> str | None:
        """--reviewer must not replace the reviewer of an earlier run's decisions."""
        if hole.reviewer or has_new_review:
            return hole.reviewer or self.options.reviewer
        if record.reviewed:
            return record.reviewer or self.options.reviewer
        return self.options.reviewer or record.reviewer

    def _describe_inputs(self, hole: Hole, footage: Footage) -> dict[str, object]:
        inputs = {
            "holes": self.sheet,
            "hole": hole.name,
            **asdict(footage.time_range),
            "reviewed": hole.reviewed_sheet,
            "region": self.predictor.region and str(self.predictor.region),
            "min_confidence": self.options.min_confidence,
            "stride": self.options.stride,
        }
        return {name: value for name, value in inputs.items() if value is not None}


def _has_new_reason(hole: Hole, acceptance: Acceptance | None) -> bool:
    """Whether the sheet's acceptance_reason was written, changed or emptied."""
    if hole.acceptance_reason:
        return acceptance is None or acceptance.reason != hole.acceptance_reason
    return acceptance is not None and acceptance.is_from_sheet


def _load_count(directory: Path, footage: Footage) -> RodCount | None:
    """Return None if count.npz is absent or damaged, or if the footage has moved."""
    with suppress(InputError):
        count = load_count(directory)
        if {file.path for file in count.recording.files} <= set(footage.files):
            return count
    return None


def _resolve_review_sheet(hole: Hole, directory: Path) -> Path | None:
    """Return the sheet under `reviewed`, unless it is the hole's own rods.csv."""
    sheet = hole.reviewed_sheet
    if sheet and not sheet.is_file():
        raise InputError(f"The column reviewed names {sheet}, which is not a file.")
    return None if sheet and sheet.resolve() == directory / "rods.csv" else sheet


def _read_review(
    review_sheet: Path | None, directory: Path, is_edited: bool, is_same_analysis: bool
) -> list[RodRow]:
    if review_sheet and is_edited:
        raise InputError(
            f"{get_display_path(directory / 'rods.csv')} was edited, but the column reviewed "
            f"names {review_sheet}. Empty that cell to apply the edits, or delete the edited file."
        )
    if review_sheet:
        return read_rod_sheet(review_sheet, needs_review=True)
    rows = read_stored_review(directory)
    decisions = [row for row in rows if row.review]
    # Another model or time range finds other rods, so only the reviewer's decisions carry over.
    return rows if is_same_analysis and (decisions or is_edited) else decisions
