"""`lesson` and `crops` from the command line, with the starters."""

import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from kinelens.data.synthetic.footage import write_footage
from kinelens.formats.workbook import Workbook
from kinelens.inference.finders import HubFinder
from kinelens.inference.lesson_setup import read_lesson_settings
from kinelens.lessons import teacher_pass
from kinelens.media.files import compute_fingerprint
from kinelens.media.video import Video
from kinelens.media.writing import write_video
from kinelens.runs.checkpoint import STARTER_DIRECTORY, Checkpoint
from kinelens.runs.config_files import CONFIG_DIRECTORY
from kinelens.runs.metadata import KINELENS_VERSION
from tests.classroom import draw_classroom, fill_seats, write_lesson_video
from tests.support import (
    MOTIONS,
    raise_disk_full,
    read_csv_rows,
    read_json,
    run_cli,
    run_cli_expecting_error,
)


@pytest.fixture(scope="module")
def class_video(shared_data, tmp_path_factory):
    """Eight stills of one class, two seconds each."""
    stills = sorted((shared_data / "scbehavior/room_a").glob("*.jpg"))[:8]
    images = [np.asarray(Image.open(still).resize((1280, 720))) for still in stills]
    path = tmp_path_factory.mktemp("class") / "一年级 1.mp4"
    write_video(path, (image for image in images for _ in range(2)), 1, preset="ultrafast")
    return path


def test_the_starters_are_small_and_have_cards():
    for name in ("behaviour", "finder"):
        assert (STARTER_DIRECTORY / f"{name}.ckpt").stat().st_size <= 8_000_000
        assert f"starter:{name}" in (STARTER_DIRECTORY / f"{name}.md").read_text("utf-8")


def test_the_behaviour_starter_stores_its_errors_in_left_out_rooms():
    assert len(Checkpoint.read(Path("starter:behaviour")).metadata.room_confusions) >= 3


def test_four_adults_keep_four_seats(shared_data):
    assert run_cli("lesson", shared_data / "adult_classroom.mp4", "--output", "report") == 0
    summary, centers = read_json("report/summary.json"), defaultdict(list)
    assert (summary["seats"], summary["coverage"], summary["expressions"]) == (4, 1, None)
    assert (summary["grade"], summary["no_grade_reason"]) == (None, "little_evidence")
    for row in read_csv_rows("report/observations.csv"):
        centers[row["seat"]].append(int(row["x"]) + int(row["w"]) / 2)
    assert all(
        len(values) == summary["samples"] and np.ptp(values) < 15 for values in centers.values()
    )


def test_an_empty_room_gets_no_grade(shared_data, capsys):
    with Video(shared_data / "adult_classroom.mp4") as video:
        image = next(video.read_frames()).to_rgb(480, 270)
    Image.fromarray(image[:110]).save("walls.png")
    assert run_cli("lesson", "walls.png", "--output", "report") == 0
    assert read_json("report/summary.json")["no_grade_reason"] == "no_students"
    assert "No student was found" in capsys.readouterr().out


def test_a_marching_band_is_not_a_classroom(shared_data):
    video = shared_data / "ucf9/BandMarching/v_BandMarching_g16_c02.mp4"
    assert run_cli("lesson", video, "--output", "report") == 0
    summary = read_json("report/summary.json")
    assert (summary["grade"], summary["no_grade_reason"]) == (None, "no_classroom")


def test_synthetic_tiles_get_no_grade(tmp_path):
    write_footage(tmp_path / "tiles.mp4", [("left", 6)], MOTIONS, 0)
    assert run_cli("lesson", "tiles.mp4", "--step", 2, "--output", "report") == 0
    assert read_json("report/summary.json")["grade"] is None


def test_the_papers_config_classifies_expressions_in_a_still(shared_data):
    still = "large.png"
    Image.open(shared_data / "scbehavior/room_c/0111.jpg").resize((2560, 1440)).save(still)
    assert run_cli("lesson", still, "--config", "configs/wca.yaml", "--output", "report") == 0
    summary = read_json("report/summary.json")
    row_count = sum(bool(row["expression"]) for row in read_csv_rows("report/observations.csv"))
    assert summary["expressions"]["read"] == row_count > 5
    assert "No person has checked this lesson" in Path("report/report.html").read_text("utf-8")
    assert 0 < summary["comparison"]["probability_fusion"] < 1


def test_crops_then_fine_tuning_then_evaluation(class_video, trained_run, capsys):
    assert run_cli("crops", class_video, "--step", 4, "--output", "crops") == 0
    assert "is not empty" in run_cli_expecting_error(
        capsys, "crops", class_video, "--output", "crops"
    )
    # Reduce the classes to two behaviours, one with a custom name.
    Path("crops/低头").mkdir()
    for crop in [*Path("crops").glob("reading/*"), *Path("crops").glob("writing/*")]:
        shutil.move(crop, "crops/低头")
    for name in ("reading", "writing", "turning", "standing", "discussing", "raising_hand"):
        shutil.rmtree(Path("crops", name))
    fit_command = "fit --init_from starter:behaviour --data.root crops --run_dir run"
    assert run_cli(*fit_command.split(), "--trainer.max_steps", 6, "--data.batch_size", 16) == 0
    assert read_json("run/run.json")["clip_level_split"] is False

    model_args = "--behaviour_ckpt_path", "run/checkpoints/best.ckpt"
    lesson_args = "lesson", class_video, "--step", 4, *model_args
    assert "behaviour '低头'" in run_cli_expecting_error(capsys, *lesson_args)
    Path("custom.yaml").write_text("rules: {behaviours: {低头: negative}}", "gb18030")
    teacher_args = "--teacher_video", "teacher.mp4", "--teacher_offset", 4
    teacher_args += ("--teacher_ckpt_path", trained_run / "checkpoints/best.ckpt")
    write_footage(Path("teacher.mp4"), [("left", 20)], MOTIONS, 0)
    assert run_cli(*lesson_args, "--config", "custom.yaml", *teacher_args, "--output", "first") == 0
    summary = read_json("first/summary.json")
    assert summary["behaviour_shares"].keys() == {"looking_up", "低头"}
    assert summary["seats"] >= 15
    assert not summary["starter"]
    assert summary["score"] == pytest.approx(summary["behaviour_shares"]["looking_up"])
    assert sum(action["seconds"] for action in summary["teacher"].values()) == pytest.approx(12)

    sheet = Path("first/observations.csv")
    sheet.write_text(sheet.read_text("utf-8").replace("低头", "looking_up"), "utf-8")
    assert (
        run_cli(*lesson_args, "--config", "custom.yaml", "--truth", sheet, "--output", "second")
        == 0
    )
    truth = read_json("second/summary.json")["truth"]
    assert truth["found"] == truth["students"] == summary["observations"]
    assert truth["accuracy"] == pytest.approx(summary["score"], abs=1e-5)


def test_a_config_selects_the_detector():
    Path("custom.yaml").write_text("finder: {class_path: tests.classroom.ColorFinder}")
    assert type(read_lesson_settings(["custom.yaml"]).finder).__name__ == "ColorFinder"
    assert isinstance(
        read_lesson_settings([CONFIG_DIRECTORY / "hub_finder.yaml"]).finder, HubFinder
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--behaviour_ckpt_path starter:expression", "its task is expression, not behaviour"),
        ("--expression_ckpt_path starter:expression", "only with --config configs/wca.yaml"),
        ("--teacher_video synthetic.mp4", "used together"),
        ("--config typo.yaml", "typo.yaml: invalid setting"),
        ("--config misspelt.yaml", "writting"),
        ("--config offline.yaml", "hub extra|to that directory"),
        ("--exclude 0,0,900,900", "outside the 384×216"),
        ("--step 0", "must be from 0.1"),
        ("--start 1:00", "the recording ends at 2 s"),
        ("--device abacus", "--device is 'abacus'"),
    ],
)
def test_invalid_input_gives_one_error_and_no_output(flags, message, tmp_path, capsys):
    write_lesson_video(tmp_path / "synthetic.mp4", [draw_classroom(fill_seats())])
    Path("typo.yaml").write_text("rules: {behaviours: {reading: good}}")
    finder_spec = "class_path: kinelens.inference.finders.HubFinder, init_args: {model: ./nowhere}"
    Path("offline.yaml").write_text(f"finder: {{{finder_spec}}}")
    Path("misspelt.yaml").write_text("rules: {behaviours: {writting: positive}}")
    stderr = run_cli_expecting_error(
        capsys, "lesson", "synthetic.mp4", *flags.split(), "--output", "report"
    )
    assert any(part in stderr for part in message.split("|"))
    assert not Path("report").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--step 0", "must be from 0.1"),
        ("--exclude 0,0,900,900", "outside the 384×216"),
        ("--config no_head_up.yaml", "head_up contains none"),
        ("--seats seats.csv", "lies outside"),
    ],
)
def test_lesson_inputs_are_validated_before_the_teacher_pass(flags, message, monkeypatch, capsys):
    monkeypatch.setattr(teacher_pass, "_predict_timeline", lambda options: pytest.fail("Too late"))
    video = write_lesson_video(Path("synthetic.mp4"), [draw_classroom(fill_seats())])
    Path("no_head_up.yaml").write_text("rules: {head_up: [listening]}")
    Path("seats.csv").write_text("seat,x,y,w,h\n1,900,5,20,20\n")
    teacher_args = "--teacher_video", video, "--teacher_ckpt_path", "unused.ckpt"
    assert message in run_cli_expecting_error(
        capsys, "lesson", video, *teacher_args, *flags.split()
    )


def test_a_full_disk_leaves_no_partial_report_and_the_retry_succeeds(monkeypatch, capsys):
    Image.fromarray(draw_classroom({})).save("room.png")
    args = "lesson", "room.png", "--exclude", "0,0,0.1,0.1", "--output", "report"
    with monkeypatch.context() as patch:
        patch.setattr(Workbook, "__enter__", raise_disk_full)  # The last file that is written.
        assert "No space left" in run_cli_expecting_error(capsys, *args)
    assert [path.name for path in Path().rglob("*") if path.is_file()] == ["room.png"]
    assert run_cli(*args) == 0
    summary = read_json("report/summary.json")
    for name in ("finder", "behaviour"):
        assert summary["models"][name] == Checkpoint.read(Path(f"starter:{name}")).digest
    assert summary["kinelens_version"] == KINELENS_VERSION
    assert summary["inputs"]["exclude"] == ["0,0,0.1,0.1"]
    assert summary["files"][0]["fingerprint"] == compute_fingerprint(Path("room.png"))


def test_the_teacher_offset_is_independent_of_start(trained_run):
    Path("color.yaml").write_text("finder: {class_path: tests.classroom.ColorFinder}")
    video = write_lesson_video(Path("synthetic.mp4"), [draw_classroom({})] * 6)
    write_footage(Path("teacher.mp4"), [("left", 4)], MOTIONS, 0)
    args = "--teacher_video teacher.mp4 --teacher_offset 4 --start 6 --step 2 --config color.yaml"
    checkpoint = trained_run / "checkpoints/best.ckpt"
    assert (
        run_cli(
            "lesson", video, *args.split(), "--teacher_ckpt_path", checkpoint, "--output", "out"
        )
        == 0
    )
    summary = read_json("out/summary.json")
    assert summary["seconds"] == pytest.approx(6)
    assert sum(action["seconds"] for action in summary["teacher"].values()) == pytest.approx(2)
    assert summary["models"]["teacher"] == Checkpoint.read(checkpoint).digest
