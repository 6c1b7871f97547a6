"""Finding and reading the YAML files that a command names."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from kinelens.errors import InputError
from kinelens.formats.text import read_text
from kinelens.runs.migrations import migrate_config

logger = logging.getLogger(__name__)

_PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]
# A wheel holds the configs inside the package; a checkout holds them beside it.
CONFIG_DIRECTORY = (
    _PACKAGE_DIRECTORY if (_PACKAGE_DIRECTORY / "configs").is_dir() else _PACKAGE_DIRECTORY.parent
) / "configs"
_SECTIONS = {"trainer", "model", "data", "wandb"}


@dataclass(frozen=True)
class ConfigFile:
    """`demo` and `base` name other configs. `settings` holds all other keys."""

    path: Path
    settings: dict[str, Any]
    demo: str | None = None
    base: str | None = None

    @classmethod
    def read(cls, name: str | Path) -> ConfigFile:
        path = find_config(Path(name))
        # A section whose lines are all commented out reads as null.
        settings = {
            key: value
            for key, value in read_yaml(path).items()
            if value is not None or key not in _SECTIONS
        }
        demo, base = settings.pop("demo", None), settings.pop("base", None)
        if not isinstance(demo or "", str) or not isinstance(base or "", str):
            raise InputError(f"{path}: 'base' and 'demo' each take the name of one config.")
        return cls(path, settings, demo, base)

    @property
    def name(self) -> str:
        """The value of --config that selects this file."""
        path = self.path.resolve()
        is_shipped = path.is_relative_to(CONFIG_DIRECTORY)
        return (
            path.relative_to(CONFIG_DIRECTORY.parent).as_posix() if is_shipped else str(self.path)
        )

    def read_reference(self, name: str) -> ConfigFile:
        """Read a config that this one names: a sibling file, or else a shipped one."""
        sibling_path = self.path.parent / name
        return ConfigFile.read(sibling_path if sibling_path.is_file() else CONFIG_DIRECTORY / name)


def read_configs(names: list[str]) -> list[ConfigFile]:
    """The files in order. If the first is an overlay, its base is inserted before it."""
    configs = [ConfigFile.read(name) for name in names]
    while configs and configs[0].base:
        base = configs[0].read_reference(configs[0].base)
        if any(base.path.samefile(config.path) for config in configs):
            raise InputError(f"{configs[0].path} is an overlay: pass it after {base.name}.")
        configs.insert(0, base)
    return configs


def find_config(path: Path) -> Path:
    """The file itself or, for a missing `configs/NAME`, the one that ships with the package."""
    if path.is_file():
        return path
    parts = Path(str(path).replace("\\", "/")).parts
    if (
        parts[:1] == ("configs",)
        and (shipped_path := CONFIG_DIRECTORY.joinpath(*parts[1:])).is_file()
    ):
        logger.info(f"There is no {path} here; using the one that ships with Kinelens.")
        return shipped_path
    names = ", ".join(f"configs/{file.name}" for file in sorted(CONFIG_DIRECTORY.glob("*.yaml")))
    raise InputError(f"{path}: no such config. These ship with Kinelens: {names}")


class _UniqueKeyLoader(yaml.SafeLoader):
    """PyYAML would let a second `data:` block silently replace the first."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen_keys = set()
        for key, _ in node.value:
            if str(key.value) in seen_keys:
                raise yaml.MarkedYAMLError(
                    problem=f"'{key.value}' is given twice; merge the two",
                    problem_mark=key.start_mark,
                )
            seen_keys.add(str(key.value))
        return node


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        content = yaml.load(read_text(path), _UniqueKeyLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        raise InputError(f"{path}{line}: not YAML ({getattr(error, 'problem', error)})") from None
    if not isinstance(content, dict | None):
        raise InputError(f"{path}: expected 'key: value' lines.")
    return migrate_config(content or {})
