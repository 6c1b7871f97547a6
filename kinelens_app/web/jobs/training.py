"""The train job: `fit` on a snapshot of the labels, then the held-out comparison."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kinelens.analysis.held_out import HeldOutScores, score_held_out_clips
from kinelens.analysis.lesson.intervals import compute_wilson_interval
from kinelens.comparison.paired_test import compute_paired_p_value
from kinelens.data.splits.assignment import is_clip_level
from kinelens.data.splits.retraining import draw_comparable_split, select_trained_clips
from kinelens.data.windows import subsample_pauses
from kinelens.errors import InputError
from kinelens.formats.clips import UNCERTAIN, Clip, read_clip_sheet, write_clip_sheet
from kinelens.formats.json_file import write_json
from kinelens.inference.initial_weights import download_weights
from kinelens.inference.predictor import load_predictor
from kinelens.runs.config_files import CONFIG_DIRECTORY
from kinelens.runs.outputs import create_unique_directory
from kinelens.runs.run_directory import RunDirectory
from kinelens_app.training.fit import run_fit
from kinelens_app.web import models
from kinelens_app.web.jobs.progress import Progress, read_progress_bar
from kinelens_app.web.jobs.store import Job
from kinelens_app.web.label_store import IDLE_LABEL
from kinelens_app.web.project import EVALUATION_FILE_NAME, Project

_DEMO_CONFIG = CONFIG_DIRECTORY / "demo" / "segmentation.yaml"


def train_model(project: Project, _: Job, progress: Progress) -> None:
    with project.lock():
        labels = models.require_training_labels(project)
        clips = [clip for clip in read_clip_sheet(project.labels.path) if clip.path in labels]
        evaluation = models.Evaluation(
            classes=[],
            demo=all(map(project.is_example, labels)),
            labels_digest=models.compute_labels_digest(project),
            labelled_seconds=round(sum(entry.seconds for entry in labels.values()), 1),
            region=project.read_settings().region,
        )
    previous_model = models.find_active_model(project)
    if previous_model and previous_model.demo and not evaluation.demo:
        previous_model = None
    previous_clips = _read_split(previous_model.checkpoint.parents[1]) if previous_model else []
    args = _list_config_args(project, evaluation)
    for directory in filter(models.is_unfinished_run, project.runs_directory.glob("*/")):
        shutil.rmtree(directory)  # Left by a cancelled job. Only one job runs at a time.
    run = RunDirectory(create_unique_directory(project.runs_directory))
    (marker := run.path / models.UNFINISHED_MARKER_NAME).touch()
    sheet = run.path / "training.csv"
    write_clip_sheet(sheet, _prepare_clips(clips, previous_clips))
    progress.start_stage("training", 0.03, 0.9, lambda: measure_training(run))
    run_fit([*args, f"--data.root={sheet}", f"--run_dir={run.path}"], evaluation.demo)

    progress.start_stage("scoring", 0.9, 1)
    clips = read_clip_sheet(run.split_file)
    evaluation.classes = run.read_record()["class_names"]
    evaluation.is_optimistic, evaluation.has_predecessor = (
        is_clip_level(clips),
        bool(previous_model),
    )
    if test_clips := [clip for clip in clips if clip.split == "test"]:
        scores = _score_checkpoint(run.checkpoints / "best.ckpt", test_clips)
        evaluation.accuracy, evaluation.held_out_seconds = scores.accuracy, scores.seconds
        evaluation.accuracy_ci95 = list(compute_wilson_interval(scores.accuracy, len(test_clips)))
        evaluation.per_class = scores.compute_recalls()
        if previous_model and previous_clips:
            evaluation.previous = _compare_models(scores, previous_model, previous_clips)
    write_json(run.path / EVALUATION_FILE_NAME, evaluation.model_dump())
    marker.unlink()


def measure_training(run: RunDirectory) -> float:
    """Encoding the frames counts as the first half, and the epochs as the second."""
    if not (epoch_count := len(run.read_history())):
        return (read_progress_bar("Encoding") or read_progress_bar("Epoch") > 0) / 2
    return (1 + epoch_count / run.read_config()["trainer"]["max_epochs"]) / 2


def _list_config_args(project: Project, evaluation: models.Evaluation) -> list[str]:
    """Also sets `evaluation.lacks_pretraining`."""
    args = [f"--config={_DEMO_CONFIG if evaluation.demo else models.TRAINING_CONFIG}"]
    weights, overlay = (project.directory / n for n in (models.ENCODER_FILE_NAME, "training.yaml"))
    if overlay.exists():
        args.append(f"--config={overlay}")
    if weights.exists() and not evaluation.demo:
        args.append(f"--model.weights={weights}")
    elif not (evaluation.demo or overlay.exists()):
        try:
            download_weights(models.read_encoder_repository())
        except InputError:  # Offline. The motion features need no weights.
            evaluation.lacks_pretraining = True
            args.append("--model.pretrained=null")
    if evaluation.region:
        args.append(f"--data.region={evaluation.region.to_region()}")
    # Idle time is explicit in labels.csv. Unlabelled time may contain work.
    return [*args, "--data.fully_labelled=false", "--trainer.devices=1"]


def _prepare_clips(clips: Sequence[Clip], previous_clips: Sequence[Clip]) -> list[Clip]:
    segments = [clip for clip in clips if clip.label not in {IDLE_LABEL, UNCERTAIN}]
    pauses = subsample_pauses([clip for clip in clips if clip.label == IDLE_LABEL], segments)
    clips = [
        *segments,
        *(replace(c, start=round(c.start, 3), end=round(c.span[1], 3)) for c in pauses),
    ]
    if any(clip.split for clip in clips):
        return clips
    return draw_comparable_split(clips, previous_clips)


def _read_split(run_directory: Path) -> list[Clip]:
    split_file = RunDirectory(run_directory).split_file
    return read_clip_sheet(split_file) if split_file.exists() else []


def _score_checkpoint(checkpoint: Path, clips: Sequence[Clip]) -> HeldOutScores:
    return score_held_out_clips(load_predictor(checkpoint, keep_unfamiliar=True), clips)


def _compare_models(
    scores: HeldOutScores, previous_model: models.Model, previous_clips: Sequence[Clip]
) -> models.ModelComparison | None:
    trained_clips = select_trained_clips(scores.clips, previous_clips)
    clips = [
        c for c in scores.clips if c not in trained_clips and c.label in previous_model.classes
    ]
    if not clips:
        return None
    old_scores = _score_checkpoint(previous_model.checkpoint, clips)
    new_scores = scores.select_clips(clips)
    return models.ModelComparison(
        id=previous_model.id,
        accuracy=old_scores.accuracy,
        current_accuracy=new_scores.accuracy,
        seconds=new_scores.seconds,
        p_value=compute_paired_p_value(
            new_scores.is_correct[None],
            old_scores.is_correct[None],
            new_scores.clip_indices.tolist(),
        ),
    )
