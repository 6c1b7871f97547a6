"""Jobs as JSON files, which the server and the job processes change within the project's lock."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

from filelock import FileLock

from kinelens.formats.json_file import write_json
from kinelens_app.web.errors import ApiError, ErrorBody, Text
from kinelens_app.web.project import Project
from kinelens_app.web.schemas import OptionalName, Schema
from kinelens_app.web.sheets import CachedFile

type JobState = Literal["queued", "running", "done", "failed", "cancelled"]

DISK_FULL_STATUS = 3
"""The exit status of a job process that could not even record its failure."""


class JobRequest(Schema):
    kind: Literal["train", "propose", "count", "assess", "adapt", "example"]
    recording_id: OptionalName = None
    lesson_id: OptionalName = None
    source: Literal["model", "prompts"] | None = None


class Job(JobRequest):
    """`start_count` exceeds 1 if a run was interrupted, as by a shutdown. Times are Unix times."""

    id: str
    state: JobState = "queued"
    progress: float | None = None
    stage: Text | None = None
    error: ErrorBody | None = None
    start_count: int = 0
    created_at: float
    started_at: float | None = None
    finished_at: float | None = None

    @property
    def is_active(self) -> bool:
        return self.state in {"queued", "running"}

    @property
    def request(self) -> JobRequest:
        return JobRequest.model_validate(self.model_dump())

    def finish(self, state: JobState, error: ApiError | None = None) -> Job:
        changes = {"state": state, "error": error and error.body, "finished_at": time.time()}
        return self.model_copy(update=changes | {"stage": None, "progress": None})


class JobStore:
    """A job process holds `process_lock` while it runs. The system releases it if that dies."""

    def __init__(self, project: Project) -> None:
        self.directory = project.state_directory / "jobs"
        self.process_lock = FileLock(project.state_directory / "job.lock")
        self._files: dict[Path, CachedFile[Job | None]] = {}

    def list_jobs(self) -> list[Job]:
        """Return the newest first."""
        jobs = (self.read_job(path.stem) for path in self.directory.glob("[!.]*.json"))
        return sorted(filter(None, jobs), key=lambda job: job.created_at, reverse=True)

    def read_job(self, job_id: str) -> Job | None:
        with suppress(ApiError, FileNotFoundError):  # A damaged record holds no user data.
            return self._get_file(job_id).read()
        return None

    def write_job(self, job: Job) -> None:
        file = self._get_file(job.id)
        write_json(file.path, job.model_dump())
        file.set_written_value(job)

    def delete_job(self, job_id: str) -> None:
        self._get_file(job_id).path.unlink(missing_ok=True)
        self.get_log_path(job_id).unlink(missing_ok=True)

    def get_log_path(self, job_id: str) -> Path:
        return self.directory / f"{job_id}.log"

    def _get_file(self, job_id: str) -> CachedFile[Job | None]:
        path = self.directory / f"{job_id}.json"
        if path not in self._files:
            self._files[path] = CachedFile(
                path, lambda path: Job.model_validate_json(path.read_bytes()), None
            )
        return self._files[path]
