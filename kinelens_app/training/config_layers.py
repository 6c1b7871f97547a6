"""Turning config layers and flags into arguments for LightningCLI's parser."""

import copy
import inspect
import json
import pkgutil
import re
from collections.abc import Sequence
from typing import Any

import yaml
from torch.optim import AdamW

_OPTIMIZER_FLAG = re.compile(r"--model(\.init_args)?\.(optimizer|scheduler)(\.class_path)?")


def build_parser_args(layers: Sequence[dict[str, Any]], flags: Sequence[str]) -> list[str]:
    """Return one `--config=JSON` per layer, in ascending precedence, then the flags.

    Two of jsonargparse's rules are changed. Lists of callbacks and loggers are extended, not
    replaced. Another optimizer or scheduler class inherits no argument from the previous one.
    """
    class_names = {"optimizer": "AdamW", "scheduler": ""}

    def reset_if_changed(key: str, spec: Any) -> Any:
        spec = {"class_path": spec} if isinstance(spec, str) else spec
        if not (isinstance(spec, dict) and "class_path" in spec):
            return spec
        previous_name, class_names[key] = class_names[key], str(spec["class_path"]).split(".")[-1]
        init_args = spec.get("init_args") or {}
        if previous_name == class_names[key] or not isinstance(init_args, dict):
            return spec
        if key == "optimizer":  # `discard` alone still inherits from the default class, AdamW.
            init_args = _get_optimizer_defaults(str(spec["class_path"])) | init_args
        return spec | {"init_args": init_args, "prior_init_args": "discard"}

    args = []
    for layer in copy.deepcopy(layers):
        model, trainer = layer.get("model"), layer.get("trainer")
        init_args = model.get("init_args", model) if isinstance(model, dict) else {}
        for key in class_names.keys() & (init_args if isinstance(init_args, dict) else {}):
            init_args[key] = reset_if_changed(key, init_args[key])
        for key in ("callbacks", "logger"):
            if isinstance(trainer, dict) and isinstance(trainer.get(key), list):
                trainer[f"{key}+"] = trainer.pop(key)
        args.append(f"--config={json.dumps(layer, default=str)}")

    # Class flags go first, so that `--model.optimizer.lr` applies at any position.
    other_flags, remaining_flags = [], list(flags)
    while remaining_flags:
        name, equals, value = (flag := remaining_flags.pop(0)).partition("=")
        match = _OPTIMIZER_FLAG.fullmatch(name)
        if not (match and layers and (equals or remaining_flags)):
            other_flags.append(flag)
            continue
        spec = reset_if_changed(match[2], _parse_yaml(value or remaining_flags.pop(0)))
        args.append(f"--model.{match[2]}={json.dumps(spec, default=str)}")
    return args + other_flags


def _get_optimizer_defaults(class_path: str) -> dict[str, Any]:
    """Return the class's own defaults for the parameters that it shares with AdamW."""
    try:
        cls = pkgutil.resolve_name(class_path if "." in class_path else f"torch.optim.{class_path}")
        parameters = inspect.signature(cls).parameters
    except ImportError, AttributeError, ValueError, TypeError:
        return {}  # The parser reports it.
    return {
        name: parameter.default
        for name, parameter in parameters.items()
        if name in inspect.signature(AdamW).parameters and parameter.default is not parameter.empty
    }


def _parse_yaml(text: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError:
        return text  # The parser reports it.
