"""The jobs on lessons: assessing them, and adapting the behaviour model to a room."""

from dataclasses import replace

from kinelens.formats.json_file import write_json
from kinelens.lessons.options import LessonOptions
from kinelens.lessons.term.assessing import assess_lessons
from kinelens.runs.config_files import CONFIG_DIRECTORY
from kinelens.runs.outputs import create_unique_directory
from kinelens_app.web import lessons
from kinelens_app.web.jobs.progress import Progress
from kinelens_app.web.jobs.prompts import find_prompt_model, write_prompts
from kinelens_app.web.jobs.store import Job
from kinelens_app.web.named_rows import merge_cells
from kinelens_app.web.project import EVALUATION_FILE_NAME, Project

_SPOT_CHECK_COUNT = 300


def assess_project_lessons(project: Project, _: Job, progress: Progress) -> None:
    with project.lock():
        digests, settings = lessons.compute_lesson_digests(project), project.read_settings()
    options = LessonOptions(language=settings.language or "en", spot_check=_SPOT_CHECK_COUNT)
    if model := lessons.find_teacher_model(project):
        options = replace(options, teacher_ckpt_path=model.checkpoint)
    elif any("teacher_video" in row for row in project.lessons.read()):
        prompts = write_prompts(project) or CONFIG_DIRECTORY / "teacher_prompts.yaml"
        options = replace(options, prompts=prompts, prompt_model=find_prompt_model(project))
    on_progress = progress.start_batch("assessing", 0.02, 1, len(digests))
    term = assess_lessons(
        project.lessons.path, project.term_directory, options, on_progress=on_progress
    )
    failed_names = {record.lesson for record in term.records if record.error}
    project.write_result_digests("lessons", {k: digests[k] for k in digests.keys() - failed_names})


def adapt_lesson_model(project: Project, job: Job, progress: Progress) -> None:
    """The model then assesses this lesson, and the unchecked lessons of the same room."""
    from kinelens.formats.clips import read_clip_sheet  # Only this job needs torch.
    from kinelens.runs.run_directory import RunDirectory
    from kinelens_app.training.fit import run_fit
    from kinelens_app.web.jobs.training import measure_training

    sheet = lessons.open_lessons(project)
    name = sheet.find_name(job.lesson_id or "")
    answer_sheet = lessons.require_adaptation_sheet(project, name)
    run = RunDirectory(create_unique_directory(project.directory / "room_models"))
    progress.start_stage("adapting", 0.02, 0.5, lambda: measure_training(run))
    args = ["--init_from=starter:behaviour", f"--data.root={answer_sheet}", "--trainer.devices=1"]
    run_fit([*args, f"--run_dir={run.path}"])
    metrics = run.read_history()[-1]
    evaluation = {
        "lesson": name,
        "count": sum(clip.split == "val" for clip in read_clip_sheet(run.split_file)),
        "accuracy": metrics["val/accuracy"],
        "source_accuracy": metrics["val/source_accuracy"],
    }
    write_json(run.path / EVALUATION_FILE_NAME, evaluation)
    # Not best.ckpt: selecting an epoch on so few crops would inflate their accuracy.
    cell = {lessons.MODEL_COLUMN: project.format_path(run.checkpoints / "last.ckpt")}
    with project.lock():
        groups, records = sheet.read_groups(), lessons.read_lesson_records(project)
        room = lessons.get_room(merge_cells(groups.get(name, [])))
        checked_names = {n for n, r in records.items() if r.spot_checked or r.has_new_answers}
        names = {n for n in groups if room and lessons.get_room(merge_cells(groups[n])) == room}
        names = names - checked_names | {name}
        rows = project.lessons.read()
        project.lessons.write(row | cell if row.get("lesson") in names else row for row in rows)
    with progress.run_subtask(0.5, 1):
        assess_project_lessons(project, job, progress)
