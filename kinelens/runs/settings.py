"""A run's config as flat settings, named as on the command line."""

from typing import Any

_IGNORED_PREFIXES = (
    *("wandb.", "cpu_config", "data.num_workers", "data.cache_dir", "data.class_names"),
    *("data.conditions", "data.subset_dir", "data.skip_unreadable", "trainer.enable_"),
    *("trainer.logger", "trainer.log_every", "trainer.profiler", "trainer.default_root_dir"),
)


def flatten_settings(config: dict[str, Any]) -> dict[str, Any]:
    """Return the settings that can change a score, such as {"model.optimizer.lr": 0.1}."""
    settings = {
        key: value
        for key, value in _flatten_config(config).items()
        if not key.startswith(_IGNORED_PREFIXES)
    }
    for name in ("frames", "size"):  # The network's values are copied from the data's.
        if f"data.{name}" in settings:
            settings.pop(f"model.network.{name}", None)
    return settings


def find_changed_settings(old_settings: dict[str, Any], new_settings: dict[str, Any]) -> list[str]:
    """Compare only the keys that both have, since a newer release may add settings."""
    return [key for key, value in old_settings.items() if new_settings.get(key, value) != value]


def _flatten_config(value: Any, name: str = "") -> dict[str, Any]:
    if not isinstance(value, dict):
        return {name: value}
    settings: dict[str, Any] = {}
    for key, item in value.items():
        is_part_of_name = key not in {"class_path", "init_args"}
        settings |= _flatten_config(item, f"{name}.{key}".lstrip(".") if is_part_of_name else name)
    return settings
