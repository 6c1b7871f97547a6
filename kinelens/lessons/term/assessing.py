"""`assess_lessons`: assessing the lessons of a sheet, and writing the term's files once."""

from dataclasses import replace
from pathlib import Path

from kinelens.analysis.lesson.st_analysis import STMapping
from kinelens.analysis.term.term import Term
from kinelens.errors import InputError
from kinelens.formats.clip_columns import CLIP_COLUMNS
from kinelens.formats.lessons import LESSON_COLUMNS, read_lesson_sheet
from kinelens.inference.lesson_setup import load_lesson_setup
from kinelens.lessons.inputs import LessonSetup
from kinelens.lessons.options import LessonOptions
from kinelens.lessons.term.files import build_term, write_term_files
from kinelens.lessons.term.lesson_updater import LessonUpdater
from kinelens.lessons.term.store import TermStore
from kinelens.runs.batch import ProgressCallback


def assess_lessons(
    sheet: Path | str,
    output_directory: Path | str,
    options: LessonOptions | None = None,
    *,
    setup: LessonSetup | None = None,
    rank: int = 0,
    world_size: int = 1,
    on_progress: ProgressCallback | None = None,
) -> Term:
    """Bring the term in `output_directory` up to date with `sheet`, and return it.

    Only lessons whose inputs changed are assessed. A lesson's failure is the `error` of its
    record; InputError is raised for problems that concern all lessons.

    Args:
        options: They apply to each lesson whose row has no value of its own.
        setup: The result of `load_lesson_setup`, instead of the models that `options` names.
        rank: The index of this process among `world_size` processes that make the same call.
        on_progress: Called with the numbers of finished lessons and of all lessons.
    """
    sheet, options = Path(sheet).resolve(), options or LessonOptions()
    for name in ("truth", "teacher_video", "teacher_timeline"):
        if getattr(options, name):
            raise InputError(f"--{name} is for one lesson. With --lessons, use the column {name}.")
    STMapping.read(options.st_mapping)
    # One map serves the sheet and the teachers' timelines.
    sheet_map, timeline_map = (
        {key: name for key, name in (options.column_map or {}).items() if name not in other_names}
        for other_names in (
            CLIP_COLUMNS.keys() - LESSON_COLUMNS,
            LESSON_COLUMNS.keys() - CLIP_COLUMNS,
        )
    )
    entries = {entry.name: entry for entry in read_lesson_sheet(sheet, sheet_map)}
    checkpoints = options.behaviour_ckpt_path, options.expression_ckpt_path
    setup = setup or load_lesson_setup(options.config, *checkpoints, options.device)
    store = TermStore.create(output_directory, sheet, list(entries))
    updater = LessonUpdater(store, sheet, replace(options, column_map=timeline_map or None), setup)
    digests = {name: updater.compute_request_digest(entry) for name, entry in entries.items()}
    store.share_items(
        digests, lambda name: updater.update_lesson(entries[name]), rank, world_size, on_progress
    )
    with store.get_lock():
        term = build_term(store, sheet, list(entries))
        write_term_files(store, term, options.language)
    return term
