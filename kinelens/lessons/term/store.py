"""The output directory of a term, and the state of each lesson in it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from kinelens.formats.lessons import LessonDetails
from kinelens.lessons.spot_check import get_spot_check_directory
from kinelens.reports.page import Language
from kinelens.runs.batch import HISTORY_NAME, BatchStore, ItemState, compute_content_digest
from kinelens.runs.outputs import create_unique_directory

EDITABLE_FILE_NAMES = ("observations.csv", "seats.csv")
_ROOM_DIRECTORY_NAME = "rooms"


@dataclass(frozen=True, kw_only=True)
class LessonState(ItemState):
    """lesson.json: the lesson's details, and digests of the inputs of its files.

    Args:
        analysis_digest: Of the footage, the models, the options and the sheets that they name.
        draw_digest: The `analysis_digest` at the time when the spot check was drawn.
        selection_digest: Of the footage and seats that the spot check was drawn from.
        answers_digest: Of the spot check's answers that the report has.
        answers_stamp: Of the sizes and modification times of the spot check's sheets then.
        truth: The column `truth`, relative to the output directory.
        sheet_digests: Of each of `EDITABLE_FILE_NAMES` as it was written, to detect edits.
        input_names: Those of `EDITABLE_FILE_NAMES` that are inputs of the lesson.
        room: The name under which the lesson's seats were numbered.
        language: Of the lesson's report.
    """

    lesson: str
    directory: str
    details: LessonDetails = field(default_factory=LessonDetails)
    analysis_digest: str = ""
    draw_digest: str = ""
    selection_digest: str = ""
    answers_digest: str = ""
    answers_stamp: str = ""
    truth: str | None = None
    sheet_digests: dict[str, str] = field(default_factory=dict)
    input_names: list[str] = field(default_factory=list)
    room: str = ""
    language: Language = "en"

    @classmethod
    def create_empty(cls, name: str, directory_name: str) -> Self:
        return cls(lesson=name, directory=directory_name)

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Self:
        content["details"] = LessonDetails(**content["details"])
        return cls(**content)

    def get_names(self) -> tuple[str, str]:
        return self.lesson, self.directory


class TermStore(BatchStore[LessonState]):
    state_class = LessonState
    state_file_name = "lesson.json"
    batch_file_names = ("lessons.xlsx", "lessons.csv", "report.html", "term.json")
    item_file_names = ("report.xlsx", *EDITABLE_FILE_NAMES, "report.html", "summary.json")
    reserved_names = (_ROOM_DIRECTORY_NAME,)

    def get_room_directory(self) -> Path:
        return self.directory / _ROOM_DIRECTORY_NAME

    def get_check_directory(self, name: str) -> Path:
        return get_spot_check_directory(self.directory) / self.get_item_directory(name).name

    def archive_check_directory(self, name: str) -> None:
        """It is moved and not deleted, because a person may have saved a labelled copy in it."""
        if (directory := self.get_check_directory(name)).exists():
            archive_directory = create_unique_directory(directory.parent / HISTORY_NAME)
            directory.rename(archive_directory / directory.name)

    def list_edited_files(self, state: LessonState) -> list[str]:
        """A file with no recorded digest may have been edited, so it is listed too."""
        return [
            name
            for name in EDITABLE_FILE_NAMES
            if compute_content_digest(self.directory / state.directory / name)
            not in {"", state.sheet_digests.get(name)}
        ]
