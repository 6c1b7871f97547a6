"""Submitting, listing, cancelling and retrying jobs."""

from fastapi import APIRouter

from kinelens_app.web import holes, lessons, models
from kinelens_app.web.context import Context
from kinelens_app.web.errors import ApiError
from kinelens_app.web.jobs.store import Job, JobRequest
from kinelens_app.web.project import Project

router = APIRouter(prefix="/api/jobs")


@router.get("")
def list_jobs(context: Context) -> dict[str, list[Job]]:
    return {"jobs": context.jobs.list_jobs()}


@router.post("")
def submit_job(context: Context, request: JobRequest) -> Job:
    is_training = any(job.kind == "train" and job.is_active for job in context.jobs.list_jobs())
    try:
        _require_inputs(context.project, request)
    except ApiError as error:
        # The queued training may supply the model. The job checks its inputs again.
        if not (is_training and error.key in {"needs_model", "unknown_step"}):
            raise
    return context.jobs.submit_job(request)


@router.post("/{job_id}/cancel")
def cancel_job(context: Context, job_id: str) -> Job:
    return context.jobs.cancel_job(job_id)


@router.post("/{job_id}/retry")
def retry_job(context: Context, job_id: str) -> Job:
    return submit_job(context, context.jobs.find_job(job_id).request)


def _require_inputs(project: Project, request: JobRequest) -> None:
    match request.kind:
        case "train":
            models.require_training_labels(project)
        case "propose":
            project.require_recordings([project.find_recording(request.recording_id or "")])
            if request.source != "prompts":
                models.require_active_model(project)
            elif sum(map(any, project.read_settings().prompts.values())) < 2:
                raise ApiError("not_ready", "needs_prompts")
        case "count":
            holes.require_counting_model(project)
        case "assess" if not lessons.open_lessons(project).read_groups():
            raise ApiError("not_ready", "needs_lessons")
        case "adapt":
            name = lessons.open_lessons(project).find_name(request.lesson_id or "")
            lessons.require_adaptation_sheet(project, name)
        case "example" if not all(map(project.is_example, project.list_recordings().values())):
            raise ApiError("not_ready", "needs_empty_project")
