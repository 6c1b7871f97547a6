"""The project's trained models: run directories under runs/, with their held-out results."""

from pathlib import Path

from pydantic import Field

from kinelens.formats.json_file import read_json
from kinelens.runs.batch import compute_digest
from kinelens.runs.config_files import CONFIG_DIRECTORY, read_yaml
from kinelens_app.web.errors import ApiError
from kinelens_app.web.label_store import IDLE_LABEL, RecordingLabels
from kinelens_app.web.project import EVALUATION_FILE_NAME, Project
from kinelens_app.web.schemas import Box, Schema

UNFINISHED_MARKER_NAME = ".unfinished_app_run"
MIN_TRAINING_SEGMENTS = 8
ENCODER_FILE_NAME = "model.safetensors"
TRAINING_CONFIG = CONFIG_DIRECTORY / "segmentation.yaml"


class ModelComparison(Schema):
    """Both models on the `seconds` of footage, of shared classes, that neither was trained on."""

    id: str
    accuracy: float
    current_accuracy: float
    seconds: float
    p_value: float


class Evaluation(Schema):
    """evaluation.json. A run that `kinelens fit` wrote into runs/ has none."""

    classes: list[str]
    demo: bool = False
    labels_digest: str | None = None
    labelled_seconds: float | None = None
    region: Box | None = None
    accuracy: float | None = None
    accuracy_ci95: list[float] | None = None
    held_out_seconds: float | None = None
    per_class: dict[str, float] = Field(default={})
    is_optimistic: bool = False
    lacks_pretraining: bool = False
    has_predecessor: bool = False
    previous: ModelComparison | None = None


class Model(Evaluation):
    id: str
    created_at: float
    checkpoint: Path = Field(exclude=True)


def list_models(project: Project) -> list[Model]:
    """Return the newest first."""
    paths = project.runs_directory.glob("*/checkpoints/best.ckpt")
    models = [_read_model(path) for path in paths if not is_unfinished_run(path.parents[1])]
    return sorted(filter(None, models), key=lambda model: model.created_at, reverse=True)


def find_active_model(project: Project) -> Model | None:
    models, model_id = list_models(project), project.read_settings().model_id
    return next((model for model in models if model.id == model_id), models[0] if models else None)


def require_active_model(project: Project) -> Model:
    if model := find_active_model(project):
        return model
    raise ApiError("not_ready", "needs_model")


def is_unfinished_run(directory: Path) -> bool:
    """Whether the app started this run, and has not scored it."""
    return (directory / UNFINISHED_MARKER_NAME).exists()


def read_encoder_repository() -> str:
    return read_yaml(TRAINING_CONFIG)["model"]["init_args"]["pretrained"]


def select_training_labels(project: Project) -> dict[Path, RecordingLabels]:
    """The generated example is left out as soon as any real recording has labels."""
    labels = dict(project.labels.read())
    is_example = project.is_example
    return {path: entry for path, entry in labels.items() if not is_example(path)} or labels


def compute_labels_digest(project: Project) -> str:
    labels = select_training_labels(project).values()
    entries = sorted((entry.revision, entry.group) for entry in labels)
    return compute_digest(entries, project.read_settings().region)


def require_training_labels(project: Project) -> dict[Path, RecordingLabels]:
    labels = select_training_labels(project)
    names = [segment.label for entry in labels.values() for segment in entry.segments]
    work_count = sum(name != IDLE_LABEL for name in names)
    if len(set(names)) < 2 or work_count < MIN_TRAINING_SEGMENTS:
        raise ApiError("not_ready", "needs_labels", count=MIN_TRAINING_SEGMENTS)
    project.require_recordings(labels)
    return labels


def _read_model(checkpoint: Path) -> Model | None:
    directory = checkpoint.parents[1]
    try:
        if (path := directory / EVALUATION_FILE_NAME).exists():
            content = read_json(path)
        else:
            record = read_json(directory / "run.json")
            content = {"classes": record["class_names"], "demo": record["demo"]}
        created_at = checkpoint.stat().st_mtime
        return Model(id=directory.name, created_at=created_at, checkpoint=checkpoint, **content)
    except Exception:  # Not a run directory, or a damaged one.
        return None
