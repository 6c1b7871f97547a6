"""Removing local paths from a config before it leaves the run directory."""

from pathlib import PureWindowsPath
from typing import Any

_USER_MAPPINGS = {"label_map", "column_map", "renamed"}
_PATH_KEYS = ("root", "weights", "dirpath", "filename", "_dir", "_path", "_file", "init_from")


def redact_paths(config: Any, key: str = "") -> Any:
    """Return a copy with None for every path, recognized by its key or by its value."""
    if key in _USER_MAPPINGS:
        return config
    if key == "wandb" and isinstance(config, dict):
        config = drop_upload_options(config)
    if isinstance(config, dict):
        return {name: redact_paths(value, str(name)) for name, value in config.items()}
    if isinstance(config, list):
        return [redact_paths(value, key) for value in config]
    if not isinstance(config, str) or key in {"class_path", "class_names", "pretrained"}:
        return config
    # PureWindowsPath understands both kinds of slash.
    is_absolute = bool(PureWindowsPath(config).root) and not key.endswith("pattern")
    return None if key.endswith(_PATH_KEYS) or is_absolute else config


def drop_upload_options(options: dict[str, Any]) -> dict[str, Any]:
    """An upload option applies for one command, so no checkpoint may store it."""
    return {name: value for name, value in options.items() if not name.startswith("upload_")}


def restore_paths(config: Any, local_config: Any) -> Any:
    """Invert `redact_paths`, taking only the paths from a run directory's `local_config`."""
    if isinstance(config, dict) and isinstance(local_config, dict):
        return {
            name: restore_paths(value, local_config.get(name)) for name, value in config.items()
        }
    if (
        isinstance(config, list)
        and isinstance(local_config, list)
        and len(config) == len(local_config)
    ):
        return list(map(restore_paths, config, local_config, strict=True))
    return local_config if config is None and isinstance(local_config, str) else config
