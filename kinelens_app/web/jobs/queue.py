"""The server's side of the jobs: submitting, cancelling, and starting one process at a time.

A job process does not depend on the server. If the server is killed, the process finishes its
job, and the next server waits for its lock. So no job ever runs twice at the same time.
"""

import logging
import os
import secrets
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import Timeout

import kinelens_app
from kinelens_app.web.errors import ApiError, convert_error
from kinelens_app.web.jobs.store import DISK_FULL_STATUS, Job, JobRequest, JobStore
from kinelens_app.web.project import Project

logger = logging.getLogger(__name__)

MAX_ACTIVE_JOBS = 500
_MAX_FINISHED_JOBS = 50
_MAX_START_COUNT = 3
_POLL_SECONDS = 0.25


class JobQueue:
    def __init__(self, project: Project) -> None:
        self._project, self._store = project, JobStore(project)
        self._unsaved_jobs: dict[str, Job] = {}  # Failures that a full disk could not store.
        self._child: tuple[str, subprocess.Popen[bytes]] | None = None

    def list_jobs(self) -> list[Job]:
        # Windows cannot replace a file that another process is reading.
        with self._project.lock():
            return [self._unsaved_jobs.get(job.id, job) for job in self._store.list_jobs()]

    def find_job(self, job_id: str) -> Job:
        if job := next((job for job in self.list_jobs() if job.id == job_id), None):
            return job
        raise ApiError("not_found")

    def submit_job(self, request: JobRequest) -> Job:
        with self._project.lock():
            jobs = self.list_jobs()
            for job in jobs:
                if job.state == "queued" and job.request == request:
                    return job
            if sum(job.is_active for job in jobs) >= MAX_ACTIVE_JOBS:
                raise ApiError("busy", "too_many_jobs", limit=MAX_ACTIVE_JOBS)
            for job in [job for job in jobs if not job.is_active][_MAX_FINISHED_JOBS:]:
                self._store.delete_job(job.id)
            job = Job(id=secrets.token_hex(6), created_at=time.time(), **request.model_dump())
            self._store.write_job(job)
            return job

    def cancel_job(self, job_id: str) -> Job:
        """A running process reads the new state, and exits."""
        with self._project.lock():
            if (job := self.find_job(job_id)).is_active:
                self._store.write_job(job := job.finish("cancelled"))
            return job

    @contextmanager
    def run_dispatcher(self) -> Iterator[None]:
        is_stopped = threading.Event()

        def dispatch_until_stopped() -> None:
            while not is_stopped.wait(_POLL_SECONDS):
                try:
                    self._dispatch_job()
                except OSError as error:
                    logger.debug(f"Cannot read the job queue: {error}")

        thread = threading.Thread(target=dispatch_until_stopped, daemon=True)
        thread.start()
        try:
            yield
        finally:
            is_stopped.set()
            thread.join()

    def _dispatch_job(self) -> None:
        if self._child and self._child[1].poll() is None:
            return
        with suppress(Timeout), self._store.process_lock.acquire(timeout=0), self._project.lock():
            jobs = {job.id: job for job in reversed(self.list_jobs()) if job.is_active}
            if self._child and (job := jobs.pop(self._child[0], None)):
                self._fail_crashed_job(job, self._child[1].returncode)
            self._child = None
            # A job that is still "running" lost its process together with an earlier server.
            if job := next(iter(jobs.values()), None):
                if job.start_count >= _MAX_START_COUNT:
                    self._fail_crashed_job(job, None)
                else:
                    self._start_process(job)

    def _start_process(self, job: Job) -> None:
        command = [sys.executable, "-P", "-m", "kinelens_app.web.jobs.worker"]
        package_root = str(Path(kinelens_app.__file__).parents[1])
        search_path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), package_root]))
        try:
            with self._store.get_log_path(job.id).open("ab") as log_file:
                process = subprocess.Popen(
                    [*command, self._project.directory, job.id],
                    stdin=subprocess.DEVNULL,
                    stdout=log_file,
                    stderr=subprocess.STDOUT,
                    env=os.environ | {"PYTHONPATH": search_path, "PYTHONUTF8": "1"},
                    # Detached from the terminal, so that Ctrl+C stops only the server.
                    start_new_session=True,
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
            self._child = job.id, process
        except OSError as error:
            self._fail_job(job, convert_error(error))

    def _fail_crashed_job(self, job: Job, status: int | None) -> None:
        error = ApiError("internal", "job_crashed", log=self._store.get_log_path(job.id))
        self._fail_job(job, ApiError("disk_full") if status == DISK_FULL_STATUS else error)

    def _fail_job(self, job: Job, error: ApiError) -> None:
        try:
            self._store.write_job(job.finish("failed", error))
        except OSError:
            self._unsaved_jobs[job.id] = job.finish("failed", error)
