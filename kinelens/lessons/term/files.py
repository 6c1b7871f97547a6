"""Reading a term from its directory, and writing its own files. Neither needs a model."""

import json
import logging
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from filelock import Timeout

from kinelens.analysis.lesson.results import LessonSummary
from kinelens.analysis.term.records import LessonRecord
from kinelens.analysis.term.term import Term, compute_time_budgets
from kinelens.analysis.term.trends import compute_trends
from kinelens.errors import InputError
from kinelens.lessons.term.answers import Answers
from kinelens.lessons.term.store import TermStore
from kinelens.reports.page import Language
from kinelens.reports.term import write_term

logger = logging.getLogger(__name__)


def read_term(output_directory: Path | str) -> Term:
    """Return the term that `assess_lessons` wrote, from each lesson's current summary.json.

    Its `sheet` is only the file's name.
    """
    store = TermStore(output_directory)
    return _read_indexed_term(store, store.require_index())


def update_term_files(
    output_directory: Path | str,
    language: Language | None = None,
    names: Collection[str] | None = None,
) -> Term:
    """Apply new spot-check answers, and write the term's files again if a result has changed.

    Lessons that are not in `names`, if it is given, leave the term and keep their directories.
    """
    store = TermStore(output_directory)
    store.require_index()
    with store.get_lock():
        index = store.require_index()
        index["lessons"] = [r for r in index["lessons"] if names is None or r["lesson"] in names]
        language = language or index["language"]
        for name in filter(store.has_item, (row["lesson"] for row in index["lessons"])):
            _apply_answers(store, name, language)
        term = _read_indexed_term(store, index)
        write_term_files(store, term, language)
    return term


def build_term(store: TermStore, sheet: Path, names: Sequence[str]) -> Term:
    records, summaries = [], {}
    for name in filter(store.has_item, names):
        state = store.read_state(name)
        record = LessonRecord(
            lesson=name, directory=state.directory, error=state.error, **asdict(state.details)
        )
        try:
            if not state.error:  # Otherwise an earlier result would be for other inputs.
                summary = summaries[name] = read_summary(store.get_item_directory(name))
                edited_names = store.list_edited_files(state)
                record = replace(
                    record.add_summary(summary),
                    unused_edits=[item for item in edited_names if item not in state.input_names],
                    has_new_answers=Answers(store, state).are_new(),
                    room_key=f"{state.room}/{summary.get('room_view', 1)}",
                )
        except InputError as error:
            record = replace(record, error=str(error))
        records.append(record)
    trends, budgets = compute_trends(records), compute_time_budgets(records, summaries)
    return Term(sheet, store.directory, records, trends, budgets)


def write_term_files(store: TermStore, term: Term, language: Language) -> None:
    """The caller holds the term's lock."""
    index = {
        "sheet": term.sheet.name,
        "language": language,
        "lessons": [asdict(record) for record in term.records],
        "trends": [asdict(trend) for trend in term.trends],
        "teachers": [asdict(budget) for budget in term.teachers],
    }
    store.update_batch_files(index, partial(write_term, term, language=language))


def _apply_answers(store: TermStore, name: str, language: Language) -> None:
    """A lesson that is being assessed is skipped: that run applies its answers."""
    with suppress(Timeout), store.get_lock(name).acquire(blocking=False):
        state = store.read_state(name)
        answers = Answers(store, state)
        try:
            if not state.error and answers.are_new():
                store.write_state(answers.apply(language))
        except InputError as error:
            logger.warning(f"{name}: {error}")


def _read_indexed_term(store: TermStore, index: Mapping[str, Any]) -> Term:
    return build_term(store, Path(index["sheet"]), [row["lesson"] for row in index["lessons"]])


def read_summary(directory: Path) -> LessonSummary:
    try:
        return json.loads((directory / "summary.json").read_bytes())
    except FileNotFoundError, ValueError:
        raise InputError(
            f"{directory.name}/summary.json is absent or damaged. Assess the lesson again."
        ) from None
