"""From the generated example to a reviewed register and a checked lesson."""

import io
import shutil

import openpyxl
import pytest

from kinelens.lessons.spot_check import Answer, SpotCheck
from kinelens_app.training import fit
from kinelens_app.training.fit import run_fit
from kinelens_app.web.jobs import lessons as lesson_jobs
from kinelens_app.web.jobs.queue import JobQueue
from kinelens_app.web.jobs.store import JobRequest
from kinelens_app.web.jobs.worker import run_job
from kinelens_app.web.project import Project
from tests.prompt_model import write_prompt_model
from tests.support import read_csv_rows, read_json, run_cli

ITEM_KEYS = {"index", "image_url", "frame_url", "box", "recording_id", "time"}


def run_job_in_process(directory, **request):
    """This saves a process's imports. One that the dispatcher starts finds no work."""
    project = Project(directory)
    project.create()
    job_id = (queue := JobQueue(project)).submit_job(JobRequest(**request)).id
    run_job(project, job_id)
    assert queue.find_job(job_id).state == "done", queue.find_job(job_id).error


@pytest.fixture(scope="module")
def example_directory(tmp_path_factory):
    run_job_in_process(directory := tmp_path_factory.mktemp("example"), kind="example")
    return directory


@pytest.fixture
def project_directory(tmp_path, example_directory):
    """A copy, so every test also shows that a project can be moved."""
    return shutil.copytree(example_directory, tmp_path / "project")


def download_cells(api, url):
    workbook = openpyxl.load_workbook(io.BytesIO(api.http.get(url).content))
    return [cell for row in workbook.worksheets[0].iter_rows() for cell in row]


def test_a_decision_updates_the_verdict_and_the_register(api, project_directory):
    register = api.get("holes")
    verdicts = [hole["result"]["verdict"] for hole in register["holes"]]
    assert verdicts == ["supported", "short", "needs review"]
    assert not any(hole["is_stale"] for hole in register["holes"])
    api.edit("PATCH", "project", settings={"reviewer": "=1+1", "language": "zh"})
    path = f"holes/{register['holes'][2]['id']}/rods"
    old_rods = api.get(path)
    rod = next(rod for rod in old_rods["rods"] if rod["status"] == "doubtful")
    assert rod["missing"] and rod["steps"][0]["start"] == rod["start"]
    rods = api.edit("PUT", f"{path}/{rod['number']}", path, review="accept")
    assert rods["hole"]["result"]["verdict"] == "supported"
    api.send("PUT", f"{path}/1", {"revision": old_rods["revision"], "review": "reject"}, 409)

    api.send("DELETE", f"holes/{register['holes'][0]['id']}?revision={register['revision']}")
    cells = download_cells(api, register["workbook_url"])
    assert [cell.data_type for cell in cells if cell.value == "=1+1"] == ["s"]
    rows = read_csv_rows(project_directory / "register/holes.csv")
    assert [(r["hole"], r["verdict"]) for r in rows] == [("ZK-02", "short"), ("ZK-03", "supported")]
    assert "sandbox" in api.http.get(register["report_url"]).headers["Content-Security-Policy"]


def test_a_missed_rod_is_added_and_the_command_keeps_it(api, project_directory):
    path = f"holes/{api.get('holes')['holes'][1]['id']}/rods"
    first_rod = api.edit("PUT", f"{path}/1", path, review="reject")["rods"][0]
    short_end = first_rod["start"] | {"time": first_rod["start"]["time"] + 0.5}
    error = api.edit("POST", path, status=400, start=first_rod["start"], end=short_end)["error"]
    assert "too short" in error["message"]["en"] and "flags" not in error["message"]["en"]
    rods = api.edit("POST", path, start=first_rod["start"], end=first_rod["end"])
    assert (rods["hole"]["result"]["confirmed"], rods["hole"]["result"]["reviewed"]) == (4, 1)
    (checkpoint,) = project_directory.glob("runs/*/checkpoints/best.ckpt")
    args = "--holes", project_directory / "holes.csv", "--output", project_directory / "register"
    assert run_cli("count", *args, "--ckpt_path", checkpoint, "--rod_length", 1.5) == 0
    assert api.get(path)["rods"][0]["review"] == "accept"


def test_editing_a_hole_keeps_other_columns_and_marks_it_stale(api, project_directory):
    sheet = project_directory / "holes.csv"
    sheet.write_text("孔号,文件,申报孔深,备注\nZK-01,example/ZK-01.mp4,6 m,夜班\n", "utf-8-sig")
    (hole,) = api.get("holes")["holes"]
    hole |= {"claimed_depth": 7.5, "parts": [hole["parts"][0] | {"start": 2, "end": 30}]}
    (hole,) = api.edit("PUT", f"holes/{hole['id']}", "holes", **hole)["holes"]
    assert hole["is_stale"]
    (row,) = read_csv_rows(sheet)
    assert (row["claimed_depth"], row["start"], row["备注"]) == ("7.5", "2", "夜班")
    api.edit("POST", "holes", status=409, holes=[hole])


def test_retraining_uses_only_accepted_drafts_and_compares_fairly(api, project_directory):
    (first_model,) = api.get("models")["models"]
    assert first_model["demo"] and first_model["accuracy"] > 0.8
    path = f"recordings/{api.get('suggestion')['suggestion']['recording_id']}/labels"
    drafts = api.get(path)["drafts"]
    api.edit("POST", path, add=drafts[:5])
    assert api.get("models")["training"]["has_new_labels"]
    run_job_in_process(project_directory, kind="train")

    model = api.get("models")["models"][0]
    old_rows, rows = (
        read_csv_rows(project_directory / "runs" / run_id / "split.csv")
        for run_id in (first_model["id"], model["id"])
    )
    assert max(float(r["end"]) for r in rows if "ZK-03" in r["path"]) == drafts[4]["end"]
    old_starts, starts = ([r["start"] for r in x if r["split"] == "test"] for x in (old_rows, rows))
    assert starts == old_starts
    assert model["previous"]["accuracy"] == first_model["accuracy"]
    assert "previous model" in model["summary"]["en"]
    assert all(hole["is_stale"] for hole in api.get("holes")["holes"])


def test_answers_narrow_the_interval_and_give_a_grade(api, project_directory):
    lesson = api.get("lessons")["lessons"][0]
    assert lesson["result"]["grade"] is None and lesson["result"]["score_ci95"]
    check = api.get(path := f"lessons/{lesson['id']}/check")
    assert set(check["items"][0]) == ITEM_KEYS  # No prediction.
    assert api.http.get(check["items"][0]["image_url"]).content.startswith(b"\xff\xd8")
    widths = []
    for index in range(check["required_count"]):
        body = {
            "revision": check["revision"],
            "behaviour": "looking_up" if index % 5 else "turning",
        }
        check = api.send("PUT", f"{path}/{check['items'][0]['index']}", body)
        widths.append(check["result"]["score_ci95"][1] - check["result"]["score_ci95"][0])
    api.send("PUT", f"{path}/1", body, 409)
    assert widths[-1] < widths[9] and (grade := check["result"]["grade"])
    assert api.get("lessons")["lessons"][0]["result"]["grade"] == grade
    assert api.http.get(lesson["result"]["report_url"]).is_success
    assert read_json(project_directory / "term/7A-01/summary.json")["grade"] == grade
    assert read_csv_rows(project_directory / "term/lessons.csv")[0]["grade"] == grade
    undone = api.edit("PUT", f"{path}/{check['last_index']}", path, behaviour=None)
    assert undone["items"][0]["index"] == check["last_index"]


def test_an_adapted_model_is_used_for_the_rooms_lessons(api, project_directory, monkeypatch):
    monkeypatch.setattr(lesson_jobs, "assess_project_lessons", lambda *_: None)
    flags = [f"--trainer.{name}=1" for name in ("max_epochs", "check_val_every_n_epoch")]
    flags.append("--data.min_crops_per_epoch=1")
    monkeypatch.setattr(fit, "run_fit", lambda args: run_fit([*args, *flags]))
    lesson = api.get("lessons")["lessons"][0]
    api.send("POST", "jobs", {"kind": "adapt", "lesson_id": lesson["id"]}, 409)
    check = SpotCheck(project_directory / "term_spot_check/7A-01")
    check.save_answers({n: Answer(("turning", "looking_up")[n % 2]) for n in range(1, 22)})
    run_job_in_process(project_directory, kind="adapt", lesson_id=lesson["id"])
    new_lessons = [lesson | {"name": "same room"}, lesson | {"name": "other room", "room": "201"}]
    lessons = api.edit("POST", "lessons", lessons=new_lessons)["lessons"]
    assert [item["is_adapted"] for item in lessons] == [True, True, True, False]
    assert "Adapted on the checks of 7A-01" in lessons[0]["adaptation"]["en"]


def test_descriptions_give_drafts_but_no_labels(api, project_directory):
    write_prompt_model(project_directory / "prompt_model")
    api.edit("PATCH", "project", settings={"prompts": {"a": ["a worker"], "b": ["a rig"]}})
    recording_id = api.get("recordings")["recordings"][3]["id"]
    run_job_in_process(
        project_directory, kind="propose", recording_id=recording_id, source="prompts"
    )
    labels = api.get(f"recordings/{recording_id}/labels")
    assert (labels["draft_source"], labels["segments"]) == ("prompts", [])


def test_drawn_seats_and_excluded_areas_reach_the_assessment(api, project_directory):
    lesson, other_lesson = api.get("lessons")["lessons"]
    seats = api.get(path := f"lessons/{lesson['id']}/seats")["seats"]
    api.edit("PUT", path, status=400, seats=[seats[0], seats[0]])
    api.edit("PUT", path, seats=seats[:12])
    exclude = [{"x": 0, "y": 0.6, "width": 1, "height": 0.4}]
    lessons = api.edit("PUT", f"lessons/{lesson['id']}", "lessons", **lesson | {"exclude": exclude})
    assert [item["is_stale"] for item in lessons["lessons"]] == [True, False]
    assert api.get(f"lessons/{other_lesson['id']}/seats")["seats"] == seats
    run_job_in_process(project_directory, kind="assess")
    rows = read_csv_rows(project_directory / "term/7A-01/observations.csv")
    assert rows and {int(row["seat"]) for row in rows} <= set(range(7, 13))
