"""Spot checks and other --truth sheets, on a class that the model reads wrongly.

The model sees everybody looking up. According to the labels, seats 1 to 5 are turning.
"""

import shutil
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from PIL import Image

from kinelens import Answer, InputError, LessonOptions, SpotCheck, report_lesson
from kinelens.analysis.lesson.assessment import assess_lesson
from kinelens.analysis.lesson.observation_sampler import ObservationSampler
from kinelens.formats.class_names import CLASS_SPELLINGS
from kinelens.formats.seats import read_seat_sheet
from kinelens.formats.table import write_table
from kinelens.lessons import pipeline
from kinelens.reports import lesson_images
from tests.classroom import (
    RULES,
    SEATS,
    WCA,
    create_models,
    draw_classroom,
    fill_seats,
    write_lesson_video,
)
from tests.support import read_csv_rows, read_json

TRUE_SCORE = 3 / 8
SHEET = Path("first_spot_check/spot_check.csv")


@pytest.fixture(scope="module", autouse=True)
def patch_pipeline():
    """Skip the slow anonymization, and make the draw independent of the video encoder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lesson_images, "anonymize_image", lambda image: image)
        patch.setattr(pipeline, "compute_fingerprint", lambda path: "")
        yield


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("first_run")
    video = write_lesson_video(directory / "lesson.mp4", [draw_classroom(fill_seats())] * 30)
    options = LessonOptions(spot_check=150, language="zh")
    report_lesson(video, directory / "first", options, setup=(create_models(), RULES))
    return directory


@pytest.fixture(autouse=True)
def copy_first_run(first_run, tmp_path):
    shutil.copytree(first_run, tmp_path, dirs_exist_ok=True)


def get_true_label(seat):
    return "turning" if int(seat) <= 5 else "looking_up"


def label_rows(path):
    return [row | {"behaviour": get_true_label(row["seat"])} for row in read_csv_rows(path)]


def save_rows(path, rows):
    write_table(path, list(rows[0]), [list(row.values()) for row in rows])
    return path


def rerun(truth, output="second", models=None, rules=RULES, **options):
    setup = models or create_models(), rules
    result = report_lesson("lesson.mp4", output, LessonOptions(truth=truth, **options), setup=setup)
    assert result.truth_error is None
    return result.summary


def read_title(directory="second"):
    return Path(directory, "report.html").read_text("utf-8").split("<h1>")[1].split("</h1>")[0]


def get_width(summary):
    return np.ptp(summary["score_ci95"])


def test_an_unchecked_lesson_has_a_range_and_no_grade():
    summary = read_json("first/summary.json")
    assert (summary["score"], summary["grade"], summary["spot_checked"]) == (1, None, 0)
    assert (summary["no_grade_reason"], summary["grade_range"]) == (
        "not_spot_checked",
        ["C-", "A+"],
    )
    assert {seat["grade"] for seat in summary["per_seat"]} == {None}
    assert read_title("first").startswith("估计得分 100.0%")


def test_the_sheet_is_outside_the_result_and_hides_the_predictions():
    rows = read_csv_rows(SHEET)
    assert len({(row["time"], row["seat"]) for row in rows}) == 150
    assert "looking_up" not in SHEET.read_text("utf-8")
    assert {path.suffix for path in Path("first").iterdir()} == {".csv", ".json", ".html", ".xlsx"}
    crop = np.asarray(Image.open(SHEET.parent / rows[0]["crop"]), int)
    assert crop[175, 200] == pytest.approx((240, 20, 20), abs=30)
    with pytest.raises(InputError, match="no row has a behaviour"):
        rerun(SHEET)
    shutil.rmtree("first")
    with pytest.raises(InputError, match="may hold labels"):
        rerun(None, "first", spot_check=10)


def test_the_workbook_labelled_in_chinese_corrects_the_score():
    workbook = openpyxl.load_workbook(path := SHEET.with_suffix(".xlsx"))
    header, *rows = workbook.worksheets[0].iter_rows(min_row=2)
    columns = [cell.value for cell in header]
    for row in rows:
        label = get_true_label(row[columns.index("seat")].value)
        row[columns.index("行为")].value = CLASS_SPELLINGS[label][1]
    workbook.save(path)
    summary = rerun(path)
    assert (summary["grade"], summary["spot_checked"], summary["model_score"]) == ("C", 150, 1)
    assert summary["score_ci95"][0] < TRUE_SCORE < summary["score_ci95"][1]
    assert get_width(summary) < 0.2
    assert read_title().startswith("Grade C (")
    # The breakdowns agree with the headline.
    assert summary["behaviour_shares"]["looking_up"] == pytest.approx(summary["score"], abs=1e-3)
    assert all(seat["grade"] == "C" for seat in summary["per_seat"])


def test_answers_narrow_the_interval_and_rewrite_the_report_without_the_footage():
    check = SpotCheck(SHEET.parent)
    answers = {item.number: Answer(get_true_label(item.seat)) for item in check.items}
    estimates = [
        check.estimate(dict(list(answers.items())[:count])) for count in (0, 5, 30, 99, 100, 150)
    ]
    assert [estimate.grade is None for estimate in estimates] == [True] * 4 + [False] * 2
    widths = [np.ptp(estimate.score_ci95) for estimate in estimates]
    assert widths == sorted(widths, reverse=True)
    assert estimates[0].score_ci95 == read_json("first/summary.json")["score_ci95"]
    check.save_answers(answers)
    assert SpotCheck(SHEET.parent).read_answers() == answers
    expected_summary = rerun(SHEET)

    Path("lesson.mp4").unlink()
    check.update_report("first", "en")
    summary = read_json("first/summary.json")
    assert summary.items() >= asdict(estimates[-1]).items()
    assert summary["per_seat"] == expected_summary["per_seat"]
    assert summary["files"][0]["path"] == "../lesson.mp4"
    assert read_title("first") == read_title("second")
    with pytest.raises(InputError, match="does not hold the result"):
        check.update_report("elsewhere")
    with pytest.raises(InputError, match="'dancing' is not in"):
        check.save_answers({1: Answer("dancing")})


def test_sorting_or_repeating_rows_changes_nothing():
    rows = label_rows(SHEET)
    expected = rerun(save_rows(SHEET, rows), "expected")
    summary = rerun(save_rows(SHEET, sorted(rows + rows[:9], key=lambda row: row["seat"])))
    assert (summary["score_ci95"], summary["spot_checked"]) == (expected["score_ci95"], 150)
    with pytest.raises(InputError, match=r"row 152: it repeats .*row 2 with another label"):
        rerun(save_rows(SHEET, [*rows, rows[0] | {"behaviour": "reading"}]), "third")


def test_deleting_the_unfavourable_rows_does_not_hide_the_true_score():
    rows = [row for row in label_rows(SHEET) if int(row["seat"]) > 2]
    summary = rerun(save_rows(SHEET, rows))
    assert summary["score"] > TRUE_SCORE + 0.08
    assert summary["score_ci95"][0] < TRUE_SCORE
    assert summary["incomplete_checks"]["skipped"] > 20
    assert "The sheet omits" in Path("second/report.html").read_text("utf-8")


def test_empty_answers_leave_the_score_and_unclear_ones_widen_it():
    check = SpotCheck(SHEET.parent)

    def estimate(answer):
        labels = {item.number: answer if item.seat <= 5 else "looking_up" for item in check.items}
        return check.estimate({number: Answer(label) for number, label in labels.items()})

    empty, unclear = estimate("empty"), estimate("unclear")
    assert (empty.score, empty.head_up_rate, empty.spot_checked, empty.grade) == (1, 1, 150, "A+")
    assert unclear.spot_checked == sum(item.seat > 5 for item in check.items)
    assert unclear.grade is None
    assert unclear.score_ci95[0] < empty.score_ci95[0] - 0.1


@pytest.mark.parametrize("is_stored", [True, False])
def test_a_model_adapted_on_the_labels_or_another_step_does_not_narrow_the_interval(is_stored):
    expected = rerun(save_rows(SHEET, label_rows(SHEET)), "expected")
    if not is_stored:
        (SHEET.parent / "lesson.npz").unlink()
    models = create_models(names=("turning", "reading", "looking_up", "standing"))
    models = replace(models, behaviour=replace(models.behaviour, digest="adapted"))
    summary = rerun(SHEET, models=models, step=3)
    assert summary["score_ci95"] == pytest.approx(expected["score_ci95"], abs=0.002)
    assert (summary["grade"], summary["model_score"]) == ("C", 0)
    assert summary["truth"]["from_other_run"]


def test_a_spot_check_of_another_time_range_only_measures():
    summary = rerun(save_rows(SHEET, label_rows(SHEET)), end=40)
    assert (summary["truth"]["kind"], summary["score"], summary["grade"]) == (
        "other_selection",
        1,
        None,
    )
    assert read_title().startswith("Your sheet contradicts the model")


def test_a_sheet_of_all_observations_replaces_the_predictions():
    summary = rerun(save_rows(Path("first/all.csv"), label_rows("first/observations.csv")))
    assert (summary["score"], summary["grade"], summary["spot_checked"]) == (TRUE_SCORE, "C", 240)
    assert [seat["grade"] for seat in summary["per_seat"]] == ["C-"] * 5 + ["A+"] * 3


def test_the_models_own_predictions_are_not_a_check():
    swapped_models = create_models(names=("turning", "reading", "looking_up", "standing"))
    for output, models in {"same": create_models(), "other": swapped_models}.items():
        summary = rerun(Path("first/observations.csv"), output, models)
        assert (summary["truth"]["kind"], summary["spot_checked"]) == ("unchanged", 0)


def test_a_sheet_corrected_only_at_its_start_keeps_the_models_error():
    rows = read_csv_rows("first/observations.csv")
    rows[:32] = label_rows("first/observations.csv")[:32]
    summary = rerun(save_rows(Path("first/all.csv"), rows))
    assert summary["incomplete_checks"]["unchanged"] > 200
    assert summary["score_ci95"][0] < summary["score"] - 0.25
    rows[16:] = read_csv_rows("first/observations.csv")[16:]
    summary = rerun(save_rows(Path("first/all.csv"), rows), "third")
    assert (summary["grade"], summary["truth"]["students"]) == (None, 16)
    assert "37.5% in the sheet" in read_title("third")


def test_a_partial_sheet_only_measures_but_its_contradiction_is_the_title():
    summary = rerun(save_rows(Path("first/part.csv"), label_rows("first/observations.csv")[:40]))
    assert (summary["score"], summary["grade"], summary["spot_checked"]) == (1, None, 0)
    assert "score 37.5% in the sheet, against an estimated 100.0%" in read_title()
    assert openpyxl.load_workbook("second/report.xlsx").active["A1"].value == read_title()


def test_expressions_are_corrected_too():
    rules, models = replace(WCA, least_face_pixels=8), create_models(with_expressions=True)
    rerun(None, "wca", models, rules, spot_check=120)
    check = SpotCheck("wca_spot_check")
    behaviours = {item.number: Answer("looking_up") for item in check.items}
    assert (check.estimate(behaviours).score, check.estimate(behaviours).grade) == (1, None)
    check.save_answers(
        {
            item.number: Answer("looking_up", "happy" if item.seat > 4 else "confused")
            for item in check.items
        }
    )
    summary = rerun(check.sheet, "second", models, rules)
    assert summary["score_ci95"][0] < 0.75 < summary["score_ci95"][1] < 0.85
    assert summary["grade"] is not None
    assert summary["score_by_head_down"]["negative"] == pytest.approx(summary["score"], abs=1e-3)


def test_a_few_given_seats_still_fill_the_sample():
    x, y = SEATS[0]
    Path("seats.csv").write_text(f"seat,x,y,w,h\n1,{x - 15},{y - 12},30,32\n")
    sampler, seats = ObservationSampler(25, ""), read_seat_sheet(Path("seats.csv"))
    lesson = assess_lesson("lesson.mp4", create_models(), RULES, seats=seats, sampler=sampler)
    assert len(sampler.draw(lesson.observations)) == 25


def test_every_observation_is_equally_likely_to_be_drawn():
    observations = assess_lesson("lesson.mp4", create_models(), RULES).observations
    # Later frames have fewer students, which would favour them if frames were drawn first.
    observations = observations.select_rows(
        (observations.frame_indices < 15) | (observations.track_ids < 3)
    )
    draw_counts, pixels = Counter(), np.zeros((2, 2, 3), np.uint8)
    for seed in range(60):
        sampler = ObservationSampler(10, str(seed))
        for index in range(30):
            sampler.add_frame(index, pixels, observations.heads[observations.get_frame_rows(index)])
        draw_counts.update(item.observation_index >= 120 for item in sampler.draw(observations))
    assert draw_counts[True] / 600 == pytest.approx(30 / 150, abs=0.045)
