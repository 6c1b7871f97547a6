"""A job's process: `python -m kinelens_app.web.jobs.worker PROJECT_DIRECTORY JOB_ID`."""

import os
import pkgutil
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path

from kinelens_app.logging_setup import configure_logging
from kinelens_app.process_setup import configure_process
from kinelens_app.web.errors import convert_error
from kinelens_app.web.jobs.progress import Progress
from kinelens_app.web.jobs.store import DISK_FULL_STATUS, JobStore
from kinelens_app.web.project import Project

_REPORT_INTERVAL_SECONDS = 0.4
# Imported by name, so that a job loads only the libraries that it needs.
_TASKS = {
    "train": "training:train_model",
    "propose": "analysis:propose_drafts",
    "count": "analysis:count_project_holes",
    "assess": "lessons:assess_project_lessons",
    "adapt": "lessons:adapt_lesson_model",
    "example": "example:create_example",
}


def run_job(project: Project, job_id: str) -> int:
    """Return the exit status."""
    store, progress = JobStore(project), Progress()
    with store.process_lock:
        with project.lock():
            if not ((job := store.read_job(job_id)) and job.is_active):
                return 0
            changes = {"started_at": time.time(), "start_count": job.start_count + 1}
            store.write_job(job := job.model_copy(update=changes | {"state": "running"}))
        is_finished = threading.Event()
        arguments = project, store, job_id, progress, is_finished
        threading.Thread(target=_report_progress, args=arguments, daemon=True).start()
        try:
            task = pkgutil.resolve_name(f"kinelens_app.web.jobs.{_TASKS[job.kind]}")
            task(project, job, progress)
            job = job.finish("done")
        except Exception as error:
            with suppress(OSError):
                traceback.print_exc()
            job = job.finish("failed", convert_error(error))
        with project.lock():
            is_finished.set()
            store.write_job(job)
    return 0


def _report_progress(
    project: Project, store: JobStore, job_id: str, progress: Progress, is_finished: threading.Event
) -> None:
    """Exit on cancellation. Within the lock, no edit of the project is half done."""
    while not is_finished.wait(_REPORT_INTERVAL_SECONDS):
        fraction, stage = progress.measure()
        with suppress(OSError), project.lock():
            if is_finished.is_set():
                return
            if not ((job := store.read_job(job_id)) and job.is_active):
                os._exit(0)
            if (fraction, stage) != (job.progress, job.stage):
                store.write_job(job.model_copy(update={"progress": fraction, "stage": stage}))


def main() -> int:
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    os.environ["WANDB_MODE"] = "disabled"  # Nothing leaves the machine.
    if hasattr(os, "nice"):
        os.nice(5)  # Playback and edits take precedence.
    configure_process()
    configure_logging()
    try:
        return run_job(Project(Path(sys.argv[1])), sys.argv[2])
    except OSError as error:
        if convert_error(error).code != "disk_full":
            raise
        return DISK_FULL_STATUS


if __name__ == "__main__":
    sys.exit(main())
