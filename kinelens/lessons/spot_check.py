"""A spot check's directory: writing it, storing answers, and correcting the result with them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from kinelens.analysis.lesson.corrections import compute_draw_id, create_spot_checks, match_truth
from kinelens.analysis.lesson.estimate import Estimate, Estimator
from kinelens.analysis.lesson.ground_truth import score_truth
from kinelens.analysis.lesson.observation_sampler import DrawnObservation
from kinelens.analysis.lesson.results import LessonSummary
from kinelens.analysis.lesson.summary import summarise
from kinelens.analysis.lesson.truth_sheet import read_labelled_rows
from kinelens.detection.crops import EMPTY
from kinelens.errors import InputError
from kinelens.formats.atomic import replace_path, stage_beside, write_atomically
from kinelens.formats.class_names import UNCLEAR
from kinelens.formats.observations import HEAD_COLUMNS, OBSERVATION_COLUMNS, ObservationRow
from kinelens.formats.paths import get_relative_path
from kinelens.formats.seats import BOX_COLUMNS
from kinelens.formats.table import write_table
from kinelens.lessons.stored_lesson import StoredLesson
from kinelens.reports.lesson import write_lesson_report
from kinelens.reports.page import Language
from kinelens.reports.spot_check import SpotCheckWorkbook, compute_outline, render_check_images

SHEET_NAME, WORKBOOK_NAME = "spot_check.csv", "spot_check.xlsx"
_LOCATION_COLUMNS = "seat", *BOX_COLUMNS, *HEAD_COLUMNS


class SpotCheckItem(NamedTuple):
    """`number` counts from 1, and `time` is in seconds from the start of `path`.

    `box` is the outline in the images: left, top, right and bottom as fractions of the frame.
    """

    number: int
    path: Path
    time: float
    seat: int
    crop_path: Path
    frame_path: Path
    box: list[float]


class Answer(NamedTuple):
    behaviour: str
    expression: str = ""


class SpotCheck:
    """Opens the directory that `lesson --spot_check` wrote. It needs no model and no footage.

    Attributes:
        items: The drawn observations. Label them in this order, and stop at any point.
        behaviours: The possible answers, ending in `empty` and `unclear`.
        expressions: The possible answers, if the rules read expressions.
        sheet: The file that holds the answers, for `--truth` and for `fit`.
    """

    def __init__(self, directory: Path | str, stored_lesson: StoredLesson | None = None) -> None:
        self.directory = Path(directory)
        self.sheet = self.directory / SHEET_NAME
        self._stored = stored_lesson or StoredLesson.load(self.directory)
        self._lesson = lesson = self._stored.lesson
        self._estimator, self._draw_id = Estimator(lesson), compute_draw_id(lesson)
        self.behaviours = [*lesson.behaviour_names, EMPTY, UNCLEAR]
        self.expressions = [*lesson.rules.expressions, UNCLEAR] if lesson.expression_names else []
        self._indices = np.array(self._stored.observation_indices, int)
        drawn_lesson = replace(lesson, observations=lesson.observations.select_rows(self._indices))
        self._cells = [
            dict(zip(OBSERVATION_COLUMNS, row, strict=True)) for row in drawn_lesson.rows()
        ]
        self.items = [self._create_item(number) for number in range(1, len(self._indices) + 1)]

    def read_answers(self) -> dict[int, Answer]:
        """Return the answers in `sheet`, by item number."""
        return {
            row.check: Answer(row.behaviour, row.expression)
            for row in self._read_rows()
            if row.check
        }

    def save_answers(self, answers: Mapping[int, Answer]) -> None:
        """Replace all answers in `sheet`."""
        self._validate_answers(answers)
        rows = self._tabulate(answers)
        write_table(self.sheet, list(rows[0]), [list(row.values()) for row in rows])

    def estimate(self, answers: Mapping[int, Answer]) -> Estimate:
        """Return the headline that `answers` give. It takes milliseconds."""
        self._validate_answers(answers)
        rows = []
        for number, answer in answers.items():
            item = self.items[number - 1]
            rows.append(
                ObservationRow("", item.path, item.time, item.seat, None, *answer, check=number)
            )
        indices = self._indices[[number - 1 for number in answers]]
        checks = create_spot_checks(self._lesson, rows, indices, self._lesson, indices)
        return self._estimator.estimate(checks)

    def update_report(
        self, result_directory: Path | str, language: Language | None = None
    ) -> LessonSummary:
        """Rewrite summary.json, report.html and report.xlsx with the answers in `sheet`."""
        directory, stored = Path(result_directory).resolve(), self._stored
        self._require_own_result(directory)
        rows = self._read_rows()
        truth = match_truth(self._lesson, rows) if rows else None
        lesson = replace(self._lesson, checks=truth.checks if truth else None)
        summary = cast(LessonSummary, {**stored.summary, **summarise(lesson, stored.teacher)})
        summary["models"], summary["demo"] = stored.summary["models"], stored.summary["demo"]
        language = language or stored.language
        summary["inputs"] = {**stored.summary["inputs"], "language": language}
        summary.pop("truth", None)
        summary["inputs"].pop("truth", None)
        if truth:
            summary["truth"] = score_truth(lesson, truth, summary)
            summary["inputs"]["truth"] = self.sheet.resolve()
        # In a sibling, paths relative to the report are the same.
        with stage_beside(directory) as staging_directory:
            staging_directory.mkdir()
            write_lesson_report(
                lesson,
                summary,
                staging_directory,
                language,
                stored.teacher or (),
                stored.show_faces,
            )
            for name in ("report.xlsx", "report.html", "summary.json"):
                replace_path(staging_directory / name, directory / name)
        return summary

    def write_files(self, drawn_observations: Sequence[DrawnObservation]) -> None:
        """Write a new spot check: its images, its empty sheets and the stored lesson."""
        lesson = self._lesson
        for item, (index, frame_jpeg) in zip(self.items, drawn_observations, strict=True):
            source_width = lesson.frames[lesson.observations.frame_indices[index]].source_size[0]
            jpegs = render_check_images(
                frame_jpeg, lesson.observations.heads[index], source_width, item.number
            )
            for path, jpeg in zip((item.crop_path, item.frame_path), jpegs, strict=True):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(jpeg)
        self.save_answers({})
        self._stored.save(self.directory)
        with SpotCheckWorkbook(self.directory / WORKBOOK_NAME) as workbook:
            workbook.write_checks(
                self._tabulate({}), self._get_choices(), self.directory, self._stored.language
            )

    def _create_item(self, number: int) -> SpotCheckItem:
        observations, index = self._lesson.observations, self._indices[number - 1]
        frame = self._lesson.frames[observations.frame_indices[index]]
        box = compute_outline(observations.heads[index]) / (frame.source_size * 2)
        return SpotCheckItem(
            number=number,
            path=frame.path,
            time=frame.file_time,
            seat=int(observations.track_ids[index]),
            crop_path=self.directory / f"crops/{number:04}.jpg",
            frame_path=self.directory / f"frames/{number:04}.jpg",
            box=box.clip(0, 1).round(4).tolist(),
        )

    def _get_choices(self) -> dict[str, list[str]]:
        choices = {"behaviour": self.behaviours, "expression": self.expressions}
        return {column: names for column, names in choices.items() if names}

    def _read_rows(self) -> list[ObservationRow]:
        files = [file.path for file in self._lesson.recording.files]
        return read_labelled_rows(self.sheet, files, self._lesson.rules)

    def _tabulate(self, answers: Mapping[int, Answer]) -> list[dict[str, object]]:
        """The model's predictions are left out, so that they do not bias the labels."""
        paths = {
            path: get_relative_path(path, self.directory)
            for path in {item.path for item in self.items}
        }
        return [
            {
                "check": item.number,
                "crop": f"crops/{item.crop_path.name}",
                **dict(
                    zip(self._get_choices(), answers.get(item.number, Answer("")), strict=False)
                ),
                "frame": f"frames/{item.frame_path.name}",
                "path": paths[item.path],
                "time": item.time,
                **{name: cells[name] for name in _LOCATION_COLUMNS},
                "draw": self._draw_id,
            }
            for item, cells in zip(self.items, self._cells, strict=True)
        ]

    def _validate_answers(self, answers: Mapping[int, Answer]) -> None:
        behaviours = {*self.behaviours, *self._lesson.rules.behaviours}
        for number, answer in answers.items():
            if not 1 <= number <= len(self.items):
                raise InputError(f"The spot check has items 1 to {len(self.items)}, not {number}.")
            if answer.behaviour not in behaviours or answer.expression not in {
                "",
                *self.expressions,
            }:
                choices = ", ".join(dict.fromkeys([*self.behaviours, *self.expressions]))
                raise InputError(
                    f"Item {number}: the answer '{' '.join(answer).strip()}' is not in: {choices}"
                )

    def _require_own_result(self, directory: Path) -> None:
        def identify_run(summary: Mapping[str, object]) -> list[object]:
            return [summary.get(key) for key in ("models", "samples", "observations", "seconds")]

        try:
            summary = json.loads((directory / "summary.json").read_bytes())
        except FileNotFoundError, ValueError:
            summary = {}
        if identify_run(summary) != identify_run(self._stored.summary):
            raise InputError(
                f"{directory} does not hold the result that {self.directory} was drawn from."
            )


def write_spot_check(
    directory: Path, stored_lesson: StoredLesson, drawn_observations: Sequence[DrawnObservation]
) -> None:
    require_no_spot_check(directory)
    with write_atomically(directory) as staging_directory:
        SpotCheck(staging_directory, stored_lesson).write_files(drawn_observations)


def get_spot_check_directory(result_directory: Path) -> Path:
    """It is outside the result directory, which users share, because it shows faces."""
    directory = result_directory.resolve()
    return directory.parent / f"{directory.name}_spot_check"


def require_no_spot_check(directory: Path) -> None:
    if directory.exists():
        raise InputError(
            f"{directory} already exists, and may hold labels. Name another --output, or delete it."
        )
