"""Loading the rules and models of a lesson assessment from YAML files and checkpoints."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jsonargparse import ArgumentError, ArgumentParser
from numpy.typing import NDArray
from PIL import Image

from kinelens.analysis.lesson.models import CropClassifier, LessonModels
from kinelens.analysis.lesson.rules import Rules
from kinelens.detection.finder import Finder
from kinelens.errors import InputError, raise_problems
from kinelens.inference.face_presence import detect_face_presence
from kinelens.inference.image_model import WrongTaskError, load_image_model
from kinelens.media.frame import Pixels
from kinelens.runs.allowlist import collect_class_paths
from kinelens.runs.config_files import CONFIG_DIRECTORY, ConfigFile, read_configs
from kinelens.runs.metadata import Task


class LessonSettings(NamedTuple):
    """`custom_behaviours` are the names in `rules` that configs/lesson.yaml does not have."""

    finder: Finder
    rules: Rules
    custom_behaviours: set[str]
    trusted_class_paths: set[str]


def load_lesson_setup(
    configs: Sequence[Path | str] = (),
    behaviour_ckpt_path: Path | str | None = None,
    expression_ckpt_path: Path | str | None = None,
    device: str | None = None,
) -> tuple[LessonModels, Rules]:
    """Return the models and rules for `assess_lesson`: by default, the starters and lesson.yaml.

    Args:
        configs: YAML files that override configs/lesson.yaml. A training config among them only
            marks its class paths as trusted.
        device: auto, cpu, cuda or cuda:N. Default: cpu for the starters, and otherwise auto.
    """
    finder, rules, custom_behaviours, trusted_class_paths = read_lesson_settings(configs)
    if expression_ckpt_path and not rules.reads_expressions:
        raise InputError("Expressions are classified only with --config configs/wca.yaml.")
    finder.device = device
    behaviour_classifier = _load_classifier(
        behaviour_ckpt_path, "behaviour", device, trusted_class_paths
    )
    raise_problems(
        f"{', '.join(map(str, configs))}: the rules name behaviours that the model does not have:",
        sorted(custom_behaviours - set(behaviour_classifier.class_names)),
        f"Its classes are {', '.join(behaviour_classifier.class_names)}.",
    )
    if not rules.reads_expressions:
        return LessonModels(finder, behaviour_classifier), rules
    expression_classifier = _load_classifier(
        expression_ckpt_path, "expression", device, trusted_class_paths
    )
    return LessonModels(finder, behaviour_classifier, expression_classifier), rules


def read_lesson_settings(configs: Sequence[Path | str] = ()) -> LessonSettings:
    defaults = ConfigFile.read(CONFIG_DIRECTORY / "lesson.yaml")
    files = [defaults, *read_configs(list(map(str, configs)))]
    parser = ArgumentParser(exit_on_error=False)
    parser.add_argument("--finder", type=Finder)
    parser.add_class_arguments(Rules, "rules")
    settings: dict[str, Any] = {}
    for file in (file for file in files if "model" not in file.settings):
        settings = _merge_configs(settings, file.settings)
        try:  # After each file, so that an error names the file that caused it.
            namespace = parser.parse_object(settings)
        except ArgumentError as error:
            message = " ".join(str(error).split())[:400]
            raise InputError(f"{file.path}: invalid setting. {message}") from None
    instances = parser.instantiate(namespace)
    return LessonSettings(
        instances.finder,
        instances.rules,
        instances.rules.behaviour_names - Rules(**defaults.settings["rules"]).behaviour_names,
        collect_class_paths([file.settings for file in files]),
    )


def _merge_configs(base: Any, override: Any) -> Any:
    """Merge mappings recursively. A mapping with another `class_path` replaces `base`."""
    if not (isinstance(base, dict) and isinstance(override, dict)):
        return override
    if override.get("class_path", base.get("class_path")) != base.get("class_path"):
        return override
    return base | {str(key): _merge_configs(base.get(key), override[key]) for key in override}


def _load_classifier(
    path: Path | str | None, task: Task, device: str | None, trusted_class_paths: set[str]
) -> CropClassifier:
    try:
        model = load_image_model(path or f"starter:{task}", task, device, trusted_class_paths)
    except WrongTaskError as error:
        raise InputError(f"--{task}_ckpt_path {error}") from None
    metadata, size = model.metadata, model.metadata.data.preprocessing.size
    if size is None:
        raise InputError(f"--{task}_ckpt_path {path} does not record its input size.")

    def predict_probabilities(crops: Pixels) -> NDArray[np.float32]:
        return model.predict(_to_grayscale(crops)[..., None] if task == "expression" else crops)

    def detect_faces(crops: Pixels) -> NDArray[np.bool_]:
        return detect_face_presence(_to_grayscale(crops)[:, None])

    return CropClassifier(
        predict_probabilities,
        metadata.class_names,
        size,
        metadata.demo,
        metadata.starter,
        model.digest,
        metadata,
        detect_faces if task == "expression" and not metadata.demo else None,
    )


def _to_grayscale(crops: Pixels) -> Pixels:
    return np.stack([np.asarray(Image.fromarray(crop).convert("L")) for crop in crops])
