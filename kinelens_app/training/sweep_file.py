"""Expanding a W&B sweep file's grid into `fit` commands."""

import itertools
import math
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Any

from kinelens.comparison.recipes import format_setting
from kinelens.errors import InputError
from kinelens.runs.config_files import CONFIG_DIRECTORY, find_config, read_configs, read_yaml
from kinelens.runs.settings import flatten_settings

_SEED_KEY, _FOLD_KEY, _FOLD_COUNT_KEY = "seed_everything", "data.fold", "data.folds"
_REPLICATE_PREFIXES = {_FOLD_KEY: "fold", _SEED_KEY: "seed"}
_ENVIRONMENT_VARIABLE = re.compile(r"\$\{envvar:(\w+)\}")
_MAX_TRIAL_COUNT = 10_000


@dataclass(frozen=True)
class Trial:
    """`variant` names the swept settings, and `name` adds the fold and the seed."""

    variant: str
    name: str
    args: list[str]

    @property
    def resume_args(self) -> list[str]:
        """Without --init_from: a resumed run loads the weights of its own checkpoint."""
        groups = _group_by_flag(self.args)
        return [arg for group in groups if not group[0].startswith("--init_from") for arg in group]

    def sets_explicitly(self, key: str) -> bool:
        """Whether a flag or a user's config sets `key`, and not a default or shipped config."""
        for flag, *values in _group_by_flag(self.args):
            name, _, value = flag.removeprefix("--").partition("=")
            if f"{key}.".startswith(f"{_normalize_key(name)}."):
                return True
            if name == "config":
                path = Path(value or values[0]).resolve()
                is_shipped = path.is_relative_to(CONFIG_DIRECTORY)
                if not is_shipped and key in flatten_settings(read_yaml(path)):
                    return True
        return False

    def with_settings(self, settings: dict[str, Any]) -> Trial:
        flags = [f"--{key}={format_setting(value)}" for key, value in settings.items()]
        return replace(self, args=self.args + flags)


@dataclass(frozen=True)
class SweepFile:
    path: Path
    fit_args: list[str]
    grid: dict[str, list[Any]]

    @classmethod
    def read(cls, name: Path) -> SweepFile:
        try:
            path = find_config(name)
        except InputError:
            shipped_names = sorted(
                f"configs/sweeps/{file.name}" for file in CONFIG_DIRECTORY.glob("sweeps/*.yaml")
            )
            raise InputError(
                f"{name}: no such file. Kinelens includes: {', '.join(shipped_names)}"
            ) from None
        content = read_yaml(path)
        parameters, command = content.get("parameters"), content.get("command") or []
        if not (parameters and isinstance(parameters, dict)):
            raise InputError(f"{path} is not a sweep file: it has no `parameters`.")
        if content.get("method") != "grid":
            raise InputError(
                f"{path}: sweep supports only `method: grid`. For random or bayes, use wandb agent."
            )
        if unsupported_keys := content.keys() & {"early_terminate", "run_cap"}:
            raise InputError(f"{path}: remove `{unsupported_keys.pop()}`, or use wandb agent.")
        if command and not (isinstance(command, list) and "fit" in command):
            raise InputError(f"{path}: `command` must be a list of arguments that contains fit.")
        fit_args = command[command.index("fit") + 1 :] if command else []
        grid = {str(key): _parse_values(path, key, spec) for key, spec in parameters.items()}
        return cls(path, [str(arg) for arg in fit_args if arg != "${args}"], grid)

    def list_trials(
        self, configs: list[str], flags: list[str], seeds: list[int] | None, fold_count: int | None
    ) -> list[Trial]:
        """Ordered by seed, then fold, so that a partial sweep already covers every variant."""
        grid = self.grid | ({_SEED_KEY: seeds} if seeds else {})
        if fold_count is not None:
            grid |= {_FOLD_COUNT_KEY: [fold_count], _FOLD_KEY: list(range(max(fold_count, 1)))}
        self._validate_flags(grid, flags)
        shared_args = self._build_shared_args([_resolve_config(name) for name in configs], flags)
        if "config" in grid:
            grid["config"] = [_resolve_config(name) for name in grid["config"]]
        keys = sorted(grid, key=lambda key: (key != _SEED_KEY, key != _FOLD_KEY))
        if math.prod(map(len, grid.values())) > _MAX_TRIAL_COUNT:
            raise InputError(f"{self.path}: more than the limit of {_MAX_TRIAL_COUNT:,} runs.")
        trials = []
        for values in itertools.product(*(grid[key] for key in keys)):
            point = dict(zip(keys, values, strict=True))
            variant = format_variant_name({key: point[key] for key in keys if len(grid[key]) > 1})
            suffixes = [f"{p}{point[key]}" for key, p in _REPLICATE_PREFIXES.items() if key in grid]
            name = "_".join(filter(None, [variant, *suffixes])) or "run"
            trials.append(Trial(variant, name, shared_args).with_settings(point))
        name, count = Counter(trial.name.casefold() for trial in trials).most_common(1)[0]
        if count > 1:
            raise InputError(
                f"{self.path}: {count} runs are named {name}. Remove duplicate values."
            )
        return trials

    def _validate_flags(self, grid: dict[str, list[Any]], flags: Sequence[str]) -> None:
        swept_keys = {_normalize_key(key) for key in grid}
        for flag in (flag.partition("=")[0] for flag in flags if flag.startswith("--")):
            if flag in {"--run_dir", "--ckpt_path"}:
                raise InputError(f"sweep does not accept {flag}. Its runs are written to --output.")
            if _normalize_key(flag[2:]) in swept_keys:
                advice = "Use --seeds." if flag[2:] == _SEED_KEY else "Edit a copy of the file."
                raise InputError(f"{flag} is a parameter that {self.path} varies. {advice}")

    def _build_shared_args(self, configs: list[str], flags: list[str]) -> list[str]:
        """A user's config that names a model replaces the file's; an overlay is appended."""
        model = read_configs(configs)[0].settings.get("model") if configs else None
        overridden_flags = {flag.partition("=")[0] for flag in flags}
        if isinstance(model, dict) and "class_path" in model:
            overridden_flags.add("--config")
        args = []
        for group in _group_by_flag(self.fit_args):
            flag = group[0].partition("=")[0]
            variables = _ENVIRONMENT_VARIABLE.findall(" ".join(group))
            unset_variables = [name for name in variables if not os.environ.get(name)]
            if flag in overridden_flags or (unset_variables and flag == "--data.root"):
                continue
            if unset_variables:
                raise InputError(
                    f"{self.path} needs the environment variable {unset_variables[0]}."
                )
            group = [_ENVIRONMENT_VARIABLE.sub(lambda m: os.environ[m[1]], arg) for arg in group]
            args += [flag, *map(_resolve_config, group[1:])] if group[0] == "--config" else group
        return [*args, *(f"--config={name}" for name in configs), *flags]


def format_variant_name(parameters: dict[str, Any]) -> str:
    """Format swept settings, except seed and fold, as a directory name or a W&B group."""
    settings = {key: value for key, value in parameters.items() if key not in _REPLICATE_PREFIXES}
    leaf_counts = Counter(key.rpartition(".")[2] for key in settings)
    parts = []
    for key, value in settings.items():
        leaf, value_path = key.rpartition(".")[2], PureWindowsPath(format_setting(value))
        label = leaf if leaf_counts[leaf] == 1 else key
        parts.append(value_path.stem if key == "config" else f"{label}={value_path.name}")
    return re.sub(r"[^\w.=+-]+", "-", "_".join(parts).replace(" ", "")).rstrip(".-")


def _parse_values(path: Path, key: object, spec: Any) -> list[Any]:
    if isinstance(spec, dict) and "value" in spec:
        return [spec["value"]]
    if isinstance(spec, dict) and isinstance(spec.get("values"), list) and spec["values"]:
        return spec["values"]
    raise InputError(
        f"{path}: the parameter '{key}' needs `values: [a, b]` or `value: a`. "
        "Name a nested setting with dots, as in data.frames."
    )


def _resolve_config(name: object) -> str:
    """Resolved once, so that the fallback to a shipped config is logged once and not per run."""
    return str(find_config(Path(str(name))))


def _group_by_flag(args: Sequence[str]) -> list[list[str]]:
    """Return each flag together with the arguments that follow it."""
    groups: list[list[str]] = []
    for arg in args:
        if arg.startswith("--") or not groups:
            groups.append([])
        groups[-1].append(arg)
    return groups


def _normalize_key(key: str) -> str:
    return key.replace(".init_args", "")
