"""The migration table: from what earlier releases stored to the current format."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kinelens import PUBLIC_MODULES
from kinelens.runs.metadata import FORMAT_VERSION, Task

if TYPE_CHECKING:  # Reading a config must not import torch.
    from torch import Tensor, nn

MOVED_MODULES = {
    "datamodules.clip_data": "datamodules.clips",
    "experiment.finders": "kinelens.inference.finders",
    "lightning_modules.schedules": "kinelens.schedulers",
    **{
        f"networks.{name}": f"kinelens.networks.{name}"
        for name in (
            *("behaviour", "drill_rod_cnn", "expression", "frame_classifier"),
            *("kinetics_baselines", "student_finder", "tsdcfn"),
        )
    },
}
RENAMED_CLASSES = {
    "lightning_modules.classifier.Classifier": (
        "lightning_modules.classification.ClassificationModule"
    )
}
MOVED_IMPORTS = {
    "analysis.lesson.assessment": ("kinelens", "assess_lesson"),
    "analysis.lesson.summary": ("kinelens", "summarise"),
    "analysis.predictor": ("kinelens", "Predictor"),
    "analysis.rod_count": ("kinelens", "count_rods"),
    "analysis.timeline": ("kinelens", "make_timeline"),
    "datamodules.examination": ("kinelens_app", "examine"),
    "experiment.checking": ("kinelens_app", "check_data"),
    "experiment.comparison": ("kinelens_app", "compare_runs"),
    "experiment.export": ("kinelens", "export_onnx"),
    "experiment.finders": ("kinelens", "HubFinder, StarterFinder"),
    "experiment.lesson_setup": ("kinelens", "load_lesson_setup"),
    "experiment.predictor": ("kinelens", "load_predictor"),
    "feedback.errors": ("kinelens", "InputError"),
    "sheets.clips": ("kinelens", "Clip"),
    "students.finder": ("kinelens", "Finder, Students"),
}
"""The modules that the 0.2.0 docs imported from, with the package and the names to use now."""


def migrate_class_path(text: str) -> str:
    """Return the current path of a moved class, and any other text unchanged.

    A public name becomes the path of its defining module, so that each class has one path.
    """
    module, _, name = text.rpartition(".")
    if module == "kinelens" and name in PUBLIC_MODULES:
        return f"{PUBLIC_MODULES[name]}.{name}"
    # A module of the user's in the working directory may have an old module's name.
    if module in MOVED_MODULES and not Path(module.replace(".", "/") + ".py").is_file():
        return f"{MOVED_MODULES[module]}.{name}"
    return RENAMED_CLASSES.get(text, text)


def migrate_config(config: Any) -> Any:
    """Return a copy of `config` with every class path in its current module."""
    if isinstance(config, dict):
        return {key: migrate_config(value) for key, value in config.items()}
    if isinstance(config, list):
        return [migrate_config(value) for value in config]
    return migrate_class_path(config) if isinstance(config, str) else config


def migrate_metadata(stored_metadata: dict[str, Any]) -> dict[str, Any]:
    """Return a checkpoint's `kinelens` entry in the current format version."""
    for version in range(stored_metadata["format_version"], FORMAT_VERSION):
        stored_metadata = _MIGRATIONS[version](stored_metadata)
    return stored_metadata


def migrate_weights(weights: dict[str, Tensor], module: nn.Module, prefix: str = "") -> None:
    """Update `weights` in place to the keys of `module.state_dict(prefix=prefix)`."""
    for name, submodule in module.named_modules():
        if migrate := getattr(submodule, "migrate_state_dict", None):
            migrate(weights, f"{prefix}{name}." if name else prefix)


def migrate_training_state(checkpoint: dict[str, Any], module: nn.Module) -> None:
    """Update a Lightning checkpoint's weights and optimizer state in place."""
    stored_keys = set(checkpoint["state_dict"])
    migrate_weights(checkpoint["state_dict"], module)
    removed_keys = stored_keys - checkpoint["state_dict"].keys()
    # Version 1 optimized a backbone's dropped stages, as the last parameters of the last group.
    if removed_count := sum(key.endswith((".weight", ".bias")) for key in removed_keys):
        for optimizer_state in checkpoint.get("optimizer_states", []):
            del optimizer_state["param_groups"][-1]["params"][-removed_count:]


def _migrate_version_1(stored_metadata: dict[str, Any]) -> dict[str, Any]:
    preprocessing, config = (
        stored_metadata.get("preprocessing", {}),
        migrate_config(stored_metadata["config"]),
    )
    if config.get("data", {}).get("class_path", "").endswith(".ClassroomDataModule"):
        config["data"].setdefault("init_args", {})["flip"] = 0.5  # Version 1 always flipped crops.
    data = _select_keys(
        stored_metadata, "clip_seconds", "trained_on", "repeated_faces", "clip_level_split"
    )
    data["legacy_columns"] = True
    data["preprocessing"] = {
        **_select_keys(preprocessing, "size", "frames", "region"),
        "grayscale": bool(preprocessing.get("grey")),
    }
    return {
        **_select_keys(
            stored_metadata, "class_names", "metrics", "run_id", "recipe", "demo", "starter"
        ),
        "task": _infer_version_1_task(stored_metadata["config"]["model"], preprocessing),
        "config": config,
        "data": data,
        "selection": {},
        "kinelens_version": "0.2.0",
    }


def _infer_version_1_task(model: dict[str, Any], preprocessing: dict[str, Any]) -> Task:
    """Version 1 stored no task, and its model class may be a user's subclass."""
    if "frames" in preprocessing:
        is_drill_rod = model.get("class_path", "").endswith("DrillRodModule")
        return "drill_rod" if is_drill_rod else "teacher_action"
    tasks: dict[str, Task] = {
        "finds_students": "detection",
        "student_crops": "behaviour",
        "grey": "expression",
    }
    return next((task for key, task in tasks.items() if preprocessing.get(key)), "classification")


def _select_keys(mapping: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: mapping[key] for key in keys if key in mapping}


_MIGRATIONS: dict[int, Callable[[dict[str, Any]], dict[str, Any]]] = {1: _migrate_version_1}
