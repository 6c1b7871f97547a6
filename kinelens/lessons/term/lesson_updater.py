"""Assessing one lesson into its directory, unless the directory is already up to date."""

import logging
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from kinelens.analysis.lesson.results import LessonSummary
from kinelens.analysis.recording.files import list_recording_files
from kinelens.analysis.recording.footage_rows import select_footage
from kinelens.analysis.recording.model import TimeRange
from kinelens.errors import InputError
from kinelens.formats.lessons import LessonEntry
from kinelens.formats.paths import get_relative_path
from kinelens.inference.lesson_setup import load_lesson_setup
from kinelens.lessons.inputs import LessonSetup
from kinelens.lessons.options import LessonOptions
from kinelens.lessons.pipeline import report_lesson
from kinelens.lessons.term.answers import Answers
from kinelens.lessons.term.files import read_summary
from kinelens.lessons.term.store import (
    EDITABLE_FILE_NAMES,
    LessonState,
    TermStore,
)
from kinelens.media.files import compute_fingerprint, list_files
from kinelens.media.video import measure_file_duration
from kinelens.runs.batch import compute_content_digest, compute_digest, make_safe_name
from kinelens.runs.metadata import KINELENS_VERSION

logger = logging.getLogger(__name__)

# Rules and models are identified by what was loaded. A room's sheet grows with every lesson.
_UNDIGESTED_OPTIONS = {
    "config",
    "device",
    "behaviour_ckpt_path",
    "room_seats",
    "spot_check",
    "language",
}


class LessonUpdater:
    """The caller holds a lesson's lock while calling `update_lesson`."""

    def __init__(
        self, store: TermStore, sheet: Path, options: LessonOptions, setup: LessonSetup
    ) -> None:
        self._store, self._sheet, self._options, self._setup = store, sheet, options, setup
        self._load_setup = lru_cache(maxsize=2)(load_lesson_setup)

    def compute_request_digest(self, entry: LessonEntry) -> str:
        rows = [(row.path, row.start, row.end) for row in entry.rows]
        options = replace(self._options, device=None)
        return compute_digest(
            rows, entry.options, entry.error, options, _identify_setup(self._setup)
        )

    def update_lesson(self, entry: LessonEntry) -> None:
        compute_state = partial(self._compute_state, entry)
        state = self._store.update_item(
            entry.name, self.compute_request_digest(entry), compute_state, self._sheet
        )
        if state.details != entry.details:
            self._store.write_state(replace(state, details=entry.details))

    def _compute_state(self, entry: LessonEntry, state: LessonState) -> LessonState:
        if entry.error:
            raise InputError(entry.error)
        directory = self._store.get_item_directory(entry.name)
        options, summary = self._build_options(entry), self._read_intact_summary(directory)
        is_repeated = state.request_digest == self.compute_request_digest(entry) and not state.error
        truth = get_relative_path(options.truth, self._store.directory) if options.truth else None
        answers = Answers(self._store, replace(state, truth=truth, error=None))
        if answers.sheet:  # They are not an input of the analysis, because they need no pass.
            options = replace(options, truth=None)
        if summary and is_repeated and not all(row.path.exists() for row in entry.rows):
            logger.warning(f"{entry.name}: its footage is gone. Keeping the earlier result.")
            return answers.apply(options.language)
        files, options = _select_files(entry, options)
        setup, has_check = self._get_setup(options), answers.directory.exists()
        digest = _compute_analysis_digest(entry, files, options, setup, directory)
        is_report_current = options.language == state.language and not answers.are_new()
        if (
            summary
            and digest == state.analysis_digest
            and (has_check or not options.spot_check or not summary["observations"])
            and (is_report_current or answers.can_update_report())
        ):
            return answers.apply(options.language)

        state = replace(answers.mark_applied(), analysis_digest=digest, language=options.language)
        selection_digest = compute_digest(
            _identify_value([files, options.start, options.end, options.exclude, options.seats])
        )
        if options.spot_check and answers.sheet and selection_digest != state.selection_digest:
            logger.warning(
                f"{entry.name}: its spot check is of other footage or seats. Drawing a new one."
            )
        elif has_check and (options.truth or answers.sheet):
            options = replace(options, truth=options.truth or answers.sheet, spot_check=None)
        if options.spot_check:
            self._store.archive_check_directory(entry.name)
            state = replace(state, draw_digest=digest, selection_digest=selection_digest)
        state = self._assess(entry, state, files, options, setup)
        return Answers(self._store, state).mark_applied() if options.spot_check else state

    def _assess(
        self,
        entry: LessonEntry,
        state: LessonState,
        files: list[Path],
        options: LessonOptions,
        setup: LessonSetup,
    ) -> LessonState:
        logger.info(f"Assessing lesson {entry.name}.")
        directory = self._store.get_item_directory(entry.name)
        check_directory = self._store.get_check_directory(entry.name)
        room = entry.details.room or entry.details.class_name or ""
        if not (options.seats or options.room_seats):
            options = replace(options, room_seats=self._get_room_sheet(room))
        input_paths = {path.resolve() for path in (options.truth, options.seats) if path}
        input_names = [name for name in EDITABLE_FILE_NAMES if directory / name in input_paths]
        digests = dict(state.sheet_digests)
        with self._store.replace_files(entry.name) as staging_directory:
            result = report_lesson(
                files, staging_directory, options, setup=setup, spot_check_directory=check_directory
            )
            preserved_names = {*input_names, *self._store.list_edited_files(state)}
            for name in EDITABLE_FILE_NAMES:
                if name in preserved_names and (directory / name).exists():
                    (staging_directory / name).unlink()
                else:
                    digests[name] = compute_content_digest(staging_directory / name)
        state = replace(state, sheet_digests=digests, input_names=input_names, room=room)
        if result.truth_error:
            error = self._store.format_error(result.truth_error, self._sheet)
            return replace(state, analysis_digest="", error=error)
        return state

    def _build_options(self, entry: LessonEntry) -> LessonOptions:
        options = self._options
        if "teacher_timeline" in entry.options or "teacher_video" not in entry.options:
            options = replace(options, teacher_ckpt_path=None, prompts=None, prompt_model=None)
        if "seats" in entry.options:
            options = replace(options, room_seats=None)
        return replace(options, **entry.options)

    def _get_setup(self, options: LessonOptions) -> LessonSetup:
        if options.behaviour_ckpt_path == self._options.behaviour_ckpt_path:
            return self._setup
        checkpoints = options.behaviour_ckpt_path, options.expression_ckpt_path
        return self._load_setup(tuple(options.config), *checkpoints, options.device)

    def _get_room_sheet(self, room: str) -> Path:
        name = make_safe_name(room)
        suffix = f"-{compute_digest(room)[:6]}" * (name != room)
        return self._store.get_room_directory() / f"{name or '_'}{suffix}.csv"

    def _read_intact_summary(self, directory: Path) -> LessonSummary | None:
        with suppress(InputError):
            if all((directory / name).is_file() for name in self._store.item_file_names):
                return read_summary(directory)
        return None


def _select_files(entry: LessonEntry, options: LessonOptions) -> tuple[list[Path], LessonOptions]:
    """Return the files that the lesson's times select, and `options` with times in those files."""
    files, time_range = select_footage(entry.rows, TimeRange(options.start, options.end))
    offset = options.teacher_offset
    if (options.teacher_video or options.teacher_timeline) and entry.rows[0].start:
        all_files = list_recording_files([*dict.fromkeys(row.path for row in entry.rows)])
        offset -= sum(map(measure_file_duration, all_files[: all_files.index(files[0])]))
    return files, replace(
        options, start=time_range.start, end=time_range.end, teacher_offset=offset
    )


def _compute_analysis_digest(
    entry: LessonEntry,
    files: list[Path],
    options: LessonOptions,
    setup: LessonSetup,
    directory: Path,
) -> str:
    values = {k: v for k, v in vars(options).items() if k not in _UNDIGESTED_OPTIONS}
    return compute_digest(
        [get_relative_path(path, directory) for path in files],
        _identify_value([files, *values.values()]),
        (_identify_setup(setup), entry.details.room, KINELENS_VERSION),
    )


def _identify_setup(setup: LessonSetup) -> object:
    models, rules = setup
    return models.get_model_ids(), rules


def _identify_value(value: object) -> object:
    """Replace paths by the fingerprints of their files."""
    if isinstance(value, list | tuple):
        return list(map(_identify_value, value))
    if isinstance(value, Path) and value.exists():
        return list(map(compute_fingerprint, list_files(value) if value.is_dir() else [value]))
    return value
