"""The jobs that apply a model to recordings: proposing drafts, and counting the holes."""

from kinelens.analysis.labelling import Segment
from kinelens.analysis.recording.predictor import AnyPredictor
from kinelens.analysis.timeline import make_timeline
from kinelens.errors import InputError
from kinelens.inference.predictor import load_predictor
from kinelens.register.counting import count_holes
from kinelens.register.hole_counter import RegisterOptions
from kinelens_app.web.errors import ApiError, describe_error
from kinelens_app.web.holes import compute_hole_digests, require_counting_model
from kinelens_app.web.jobs import prompts
from kinelens_app.web.jobs.progress import Progress, read_progress_bar
from kinelens_app.web.jobs.store import Job
from kinelens_app.web.label_store import Drafts
from kinelens_app.web.models import require_active_model
from kinelens_app.web.project import Project


def propose_drafts(project: Project, job: Job, progress: Progress) -> None:
    path = project.find_recording(job.recording_id or "")
    project.require_recordings([path])
    if job.source == "prompts":
        predictor = _load_prompt_predictor(project)
    else:  # A new camera's footage is unfamiliar, and is what needs drafts most.
        predictor = load_predictor(require_active_model(project).checkpoint, keep_unfamiliar=True)
    progress.start_stage("analysing", 0.05, 1, read_progress_bar)
    segments = [
        Segment(start, end, label, confidence)
        for _, start, end, label, confidence in make_timeline(path, predictor).rows()
    ]
    with project.lock():
        project.get_draft_sheet(path).write(Drafts(segments, job.source or "model"))


def count_project_holes(project: Project, _: Job, progress: Progress) -> None:
    with project.lock():
        model, settings = require_counting_model(project), project.read_settings()
        digests = compute_hole_digests(project)
    options = RegisterOptions(
        rod_length=settings.rod_length,
        reviewer=settings.reviewer or None,
        cycle=settings.cycle,
        language=settings.language or "en",
    )
    predictor = load_predictor(model.checkpoint)
    on_progress = progress.start_batch("counting", 0.05, 1, len(digests))
    register = count_holes(
        project.holes.path, predictor, project.register_directory, options, on_progress=on_progress
    )
    for record in register.failed_records:
        digests.pop(record.hole, None)
    project.write_result_digests("holes", digests)


def _load_prompt_predictor(project: Project) -> AnyPredictor:
    from kinelens.inference.prompts import load_prompt_predictor

    if not (path := prompts.write_prompts(project)):
        raise ApiError("not_ready", "needs_prompts")
    region = project.read_settings().region
    try:
        return load_prompt_predictor(
            path,
            str(region.to_region()) if region else None,
            model=prompts.find_prompt_model(project),
        )
    except InputError as error:
        directory = project.directory / prompts.MODEL_DIRECTORY_NAME
        values = {"directory": directory, "cause": describe_error(error)}
        raise ApiError("not_ready", "needs_prompt_model", **values) from None
