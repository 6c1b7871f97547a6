"""The trained models with their results in plain words, and whether training can start."""

from collections import defaultdict
from typing import TypedDict

from fastapi import APIRouter

from kinelens_app.web import models
from kinelens_app.web.context import Context
from kinelens_app.web.errors import ApiError, Text, format_text, join_texts
from kinelens_app.web.label_store import IDLE_LABEL

router = APIRouter(prefix="/api")

_SIGNIFICANCE_LEVEL = 0.05
_RECOMMENDED_MINUTES = 15


class ModelView(models.Model):
    summary: Text


class TrainingView(TypedDict):
    can_train: bool
    message: Text | None
    seconds_by_class: dict[str, float]
    has_new_labels: bool


class ModelsView(TypedDict):
    models: list[ModelView]
    active_id: str | None
    training: TrainingView


@router.get("/models")
def list_models(context: Context) -> ModelsView:
    project, seconds = context.project, defaultdict[str, float](float)
    for entry in models.select_training_labels(project).values():
        for segment in entry.segments:
            seconds[segment.label] += segment.end - segment.start
    message, can_train = None, True
    try:
        labels = models.require_training_labels(project)
        if project.read_settings().cycle and IDLE_LABEL not in seconds:
            message = format_text("advice_idle")
        elif sum(seconds.values()) < 60 * _RECOMMENDED_MINUTES and not all(
            map(project.is_example, labels)
        ):
            message = format_text("advice_more_labels", minutes=_RECOMMENDED_MINUTES)
    except ApiError as error:
        message, can_train = error.text, False
    trained_models, active_model = models.list_models(project), models.find_active_model(project)
    trained_digest = trained_models[0].labels_digest if trained_models else None
    return {
        "models": [ModelView(summary=_summarize_model(m), **dict(m)) for m in trained_models],
        "active_id": active_model.id if active_model else None,
        "training": {
            "can_train": can_train,
            "message": message,
            "seconds_by_class": {label: round(value, 1) for label, value in seconds.items()},
            "has_new_labels": can_train and trained_digest != models.compute_labels_digest(project),
        },
    }


def _summarize_model(model: models.Model) -> Text:
    if model.accuracy is None or model.accuracy_ci95 is None:
        return format_text("model_unscored")
    low, high = model.accuracy_ci95
    duration = _format_length(model.held_out_seconds or 0)
    texts = [
        format_text(
            "model_accuracy", accuracy=model.accuracy, low=low, high=high, duration=duration
        )
    ]
    if comparison := model.previous:
        outcome = "better" if comparison.current_accuracy > comparison.accuracy else "worse"
        key = outcome if comparison.p_value < _SIGNIFICANCE_LEVEL else "similar"
        old, new = comparison.accuracy, comparison.current_accuracy
        duration = _format_length(comparison.seconds)
        texts += [
            format_text("model_comparison", old=old, new=new, duration=duration),
            format_text(f"model_{key}"),
        ]
    elif model.has_predecessor:
        texts.append(format_text("model_incomparable"))
    if model.demo or model.is_optimistic:
        texts.append(format_text("model_demo" if model.demo else "model_optimistic"))
    if model.lacks_pretraining:
        texts.append(
            format_text("model_not_pretrained", repository=models.read_encoder_repository())
        )
    return join_texts(*texts)


def _format_length(seconds: float) -> Text:
    if seconds < 120:
        return format_text("seconds", count=seconds)
    return format_text("minutes", count=seconds / 60)
