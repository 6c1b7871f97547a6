"""The queue's failure modes. A job that is `assess` on a short video runs without torch."""

import pytest

from kinelens_app.web.jobs import lessons as lesson_jobs
from kinelens_app.web.jobs.queue import JobQueue
from kinelens_app.web.jobs.store import Job, JobRequest, JobStore
from kinelens_app.web.jobs.worker import run_job
from kinelens_app.web.project import Project
from tests.support import raise_disk_full, start_cli_process
from tests.web.support import ApiClient, run_server


@pytest.fixture
def project(project_directory, videos):
    project = Project(project_directory)
    project.create()
    project.lessons.write([{"lesson": "first", "path": str(videos / "a.mp4")}])
    return project


def test_missing_inputs_are_named_before_a_job_is_queued(api):
    for kind, cause in (("train", "Label at least"), ("count", "hole"), ("assess", "lesson")):
        error = api.send("POST", "jobs", {"kind": kind}, 409)["error"]
        assert error["code"] == "not_ready" and cause in error["message"]["en"]
    assert api.get("jobs")["jobs"] == []


def test_a_job_survives_a_killed_server_and_runs_once(project):
    process = start_cli_process("app", project.directory, "--no_browser", "--port", 0)
    try:
        api = ApiClient(process.stdout.readline().split()[4])
        job_id = api.post("jobs", kind="assess")["id"]
        assert api.wait_for_job(job_id, ("running", "done", "failed"))["state"] == "running"
    finally:
        process.kill()
        process.communicate()
    with run_server(project.directory) as url:
        job = (api := ApiClient(url)).wait_for_job(job_id)
        assert (job["state"], job["start_count"]) == ("done", 1)
        assert not api.get("lessons")["lessons"][0]["is_stale"]


@pytest.mark.parametrize(("start_count", "expected_state"), [(1, "done"), (3, "failed")])
def test_a_job_that_lost_its_process_is_restarted_up_to_a_limit(
    project, start_count, expected_state
):
    job = Job(id="1", kind="assess", state="running", start_count=start_count, created_at=0)
    JobStore(project).write_job(job)
    with run_server(project.directory) as url:
        assert ApiClient(url).wait_for_job("1")["state"] == expected_state


def test_cancelling_stops_the_process(project):
    store = JobStore(project)
    with run_server(project.directory) as url:
        (project.directory / "lessons.csv").unlink()
        job_id = (api := ApiClient(url)).post("jobs", kind="example")["id"]
        queued_id = (
            api.wait_for_job(job_id, ("running",)) and api.post("jobs", kind="example")["id"]
        )
        assert api.post("jobs", kind="example")["id"] == queued_id != job_id
        for cancelled_id in (queued_id, job_id):
            assert api.post(f"jobs/{cancelled_id}/cancel")["state"] == "cancelled"
        with store.process_lock.acquire(timeout=30):
            assert {job.state for job in store.list_jobs()} == {"cancelled"}
    assert not project.runs_directory.exists()


def test_a_full_disk_fails_the_job_with_its_cause(project, monkeypatch):
    monkeypatch.setattr(lesson_jobs, "assess_lessons", lambda *_, **__: raise_disk_full())
    queue = JobQueue(project)
    job_id = queue.submit_job(JobRequest(kind="assess")).id
    run_job(project, job_id)
    assert queue.find_job(job_id).error["code"] == "disk_full"
