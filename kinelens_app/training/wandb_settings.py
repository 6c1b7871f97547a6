"""A W&B run's mode and names, from --wandb.*, a configured WandbLogger and wandb's settings."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

import wandb
from wandb.sdk import wandb_setup
from wandb.sdk.lib import wbauth

from kinelens.errors import InputError
from kinelens.runs.config_files import read_yaml
from kinelens.runs.metadata import CheckpointMetadata
from kinelens.runs.privacy import drop_upload_options
from kinelens_app.training.sweep_file import format_variant_name

Mode = Literal["online", "offline", "disabled"]
InitArgs = dict[str, Any]
"""Keyword arguments of `wandb.init`."""

_MAX_TAG_LENGTH = 64
_MAX_GROUP_LENGTH = 128


@dataclass
class WandbOptions:
    """Weights & Biases. An option that is not set follows wandb's own settings.

    Args:
        mode: `auto` follows wandb's mode setting, and is offline without a login.
        project: Default: kinelens.
        entity: The user or team. Default: that of the login.
        name: The run's display name. Default: the config's name and the run's id.
        group: Default: the config's name, with a sweep's settings.
        tags: Tags besides the task, the network, `demo` and `clip-level split`.
        upload_examples: Send a few scored clips or faces, in this command only.
        upload_checkpoint: Send the best checkpoint, in this command only.
    """

    mode: Literal["auto", "online", "offline", "disabled"] = "auto"
    project: str | None = None
    entity: str | None = None
    name: str | None = None
    group: str | None = None
    tags: list[str] = field(default_factory=list)
    upload_examples: bool = False
    upload_checkpoint: bool = False

    def __post_init__(self) -> None:
        if self.project and self.mode != "disabled":
            validate_project(self.project)

    def to_init_args(self) -> InitArgs:
        values = asdict(self) | {"mode": None if self.mode == "auto" else self.mode}
        return drop_upload_options(values)


def validate_project(project: str) -> None:
    with _translate_settings_errors():
        wandb.Settings(project=project)


def read_wandb_settings() -> wandb.Settings:
    """Return what wandb reads from its settings files and the environment. Starts no service."""
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    with _translate_settings_errors():
        return wandb_setup.singleton().settings


def is_logged_in() -> bool:
    """Whether wandb finds credentials for its configured host. Sends no request."""
    host = read_wandb_settings().base_url
    with _translate_settings_errors():
        credentials = wbauth.authenticate_session(
            host=host, source="Kinelens", prompt=False, update_session=False
        )
    return credentials is not None


def select_mode(requested_mode: str | None, demo: bool) -> Mode:
    """`requested_mode` overrides wandb's mode setting. A demo is never online."""
    mode = requested_mode or read_wandb_settings().mode
    if mode == "disabled":
        return "disabled"
    return "offline" if demo or mode in {"offline", "dryrun"} or not is_logged_in() else "online"


def resolve_init_args(metadata: CheckpointMetadata, *layers: InitArgs) -> InitArgs:
    """Merge the defaults, wandb's settings and `layers`. Later values win, and tags accumulate."""
    settings = read_wandb_settings()
    defaults = {
        "id": metadata.run_id,
        "project": "kinelens",
        "name": f"{metadata.recipe}-{metadata.run_id}",
        "group": f"{metadata.recipe} {_format_agent_variant(settings)}".strip(),
        "tags": _get_default_tags(metadata),
    }
    configured_args = {
        "id": settings.run_id,
        "project": settings.project,
        "name": settings.run_name,
        "group": settings.run_group,
        "tags": settings.run_tags,
        "dir": settings.root_dir if "root_dir" in settings.model_fields_set else None,
    }
    layers = (defaults, configured_args, *layers)
    init_args = {key: value for layer in layers for key, value in layer.items() if value}
    tags = (str(tag) for layer in layers for tag in layer.get("tags") or () if tag != "")
    validate_project(init_args["project"])
    return init_args | {
        "group": _shorten_name(init_args["group"], _MAX_GROUP_LENGTH),
        "tags": list(dict.fromkeys(_shorten_name(tag, _MAX_TAG_LENGTH) for tag in tags)),
    }


@contextmanager
def _translate_settings_errors() -> Iterator[None]:
    try:
        yield
    except (wandb.Error, ValueError) as error:
        raise InputError(f"A W&B setting is invalid. {error}") from None


def _shorten_name(name: str, max_length: int) -> str:
    """The digest suffix keeps names with a common prefix distinct."""
    if len(name) <= max_length:
        return name
    return f"{name[: max_length - 7]}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def _get_default_tags(metadata: CheckpointMetadata) -> list[str]:
    model = metadata.config["model"]
    network = model.get("init_args", {}).get("network")
    class_paths = [spec["class_path"] for spec in (model, network) if isinstance(spec, dict)]
    flags = {"demo": metadata.demo, "clip-level split": metadata.data.clip_level_split}
    class_names = [path.rpartition(".")[2].removesuffix("Module") for path in class_paths]
    return [*class_names, *(name for name, is_set in flags.items() if is_set)]


def _format_agent_variant(settings: wandb.Settings) -> str:
    """Name the parameters that `wandb agent` assigned, so that a variant's seeds form a group."""
    parameters = read_yaml(Path(settings.sweep_param_path)) if settings.sweep_param_path else {}
    return format_variant_name(
        {key: spec["value"] for key, spec in parameters.items() if isinstance(spec, dict)}
    )
