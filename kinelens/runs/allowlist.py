"""Validating the class paths in a checkpoint's config, before any of them is imported."""

import pkgutil
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

from kinelens.errors import InputError

# Base classes are named by string, because importing Lightning takes seconds.
_OPTIMIZER, _SCHEDULER = "torch.optim:Optimizer", "torch.optim.lr_scheduler:LRScheduler"
_CALLBACK, _LOGGER = "lightning:Callback", "lightning.pytorch.loggers:Logger"
_MODULE, _LOSS = "torch.nn:Module", "torch.nn.modules.loss:_Loss"
_ALLOWED_BASES = {
    "lightning_modules.": ("lightning:LightningModule",),
    "datamodules.": ("lightning:LightningDataModule",),
    "callbacks.": (_CALLBACK,),
    "kinelens.networks.": (_MODULE,),
    "kinelens.schedulers": (_SCHEDULER,),
    "kinelens.inference.finders": ("kinelens.detection.finder:Finder",),
    "torch.nn.": (_LOSS,),
    "torch.optim.": (_OPTIMIZER, _SCHEDULER),
    "timm.loss.": (_MODULE,),
    "timm.optim.": (_OPTIMIZER,),
    "torchmetrics.classification.": ("torchmetrics:Metric",),
    "lightning.pytorch.callbacks.": (_CALLBACK,),
    "lightning.pytorch.loggers.csv_logs.": (_LOGGER,),
    "lightning.pytorch.loggers.CSVLogger": (_LOGGER,),
    "lightning.pytorch.loggers.tensorboard.": (_LOGGER,),
    "lightning.pytorch.loggers.TensorBoardLogger": (_LOGGER,),
}
_PUBLIC_METRIC = re.compile(r"torchmetrics\.[A-Z]\w+")
_PLAIN_TYPES = {str, int, float, bool, type(None), Path, Ellipsis}
_IDENTIFIER = re.compile(r"[\w:-]*")


def validate_class_paths(
    config: dict[str, Any], source: Path, trusted_class_paths: set[str]
) -> None:
    """Raise unless every class in `config` is on the allowlist or in `trusted_class_paths`."""
    try:
        for key, value in config.items():
            if key == "trainer":
                _validate_init_args(
                    pkgutil.resolve_name("lightning:Trainer"), value, trusted_class_paths
                )
            elif key in {"model", "data"}:
                _validate_value(value, trusted_class_paths)
            elif "." in key or key.endswith("+") or key == "config":
                raise _UntrustedNameError(key)
    except _UntrustedNameError as error:
        raise InputError(
            f"{source} names '{error}', which is not part of Kinelens and could run any code. "
            "If you trust it, pass the YAML file that names it with --config."
        ) from None


def collect_class_paths(config: Any) -> set[str]:
    if isinstance(config, dict):
        class_paths = {str(config["class_path"])} if "class_path" in config else set()
        return class_paths | collect_class_paths(list(config.values()))
    return set().union(*map(collect_class_paths, config)) if isinstance(config, list) else set()


def collect_imported_class_paths(config: Any) -> set[str]:
    """Return the class paths in `config` that name torch classes of the caller's own modules.

    Those are modules that are already imported and are not installed packages.
    """
    bases = tuple(map(pkgutil.resolve_name, (_MODULE, _OPTIMIZER, _SCHEDULER)))
    class_paths = set()
    for class_path in collect_class_paths(config):
        module_name, _, class_name = class_path.rpartition(".")
        attributes = getattr(sys.modules.get(module_name), "__dict__", {})
        cls = attributes.get(class_name)
        is_installed = "-packages" in (attributes.get("__file__") or "")
        is_defined_there = isinstance(cls, type) and cls.__module__ == module_name
        if cls and is_defined_there and issubclass(cls, bases) and not is_installed:
            class_paths.add(class_path)
    return class_paths


class _UntrustedNameError(Exception):
    pass


def _validate_value(value: Any, trusted_class_paths: set[str]) -> None:
    """Validate a value in which the parser would import any dotted string or `class_path`."""
    if isinstance(value, list):
        for element in value:
            _validate_value(element, trusted_class_paths)
    elif isinstance(value, dict) and "class_path" in value:
        if extra_keys := value.keys() - {"class_path", "init_args"}:
            raise _UntrustedNameError(extra_keys.pop())
        cls = _resolve_class(value["class_path"], trusted_class_paths)
        _validate_init_args(cls, value.get("init_args", {}), trusted_class_paths)
    elif isinstance(value, dict):
        _validate_value([*value, *value.values()], trusted_class_paths)
    elif isinstance(value, str) and not _IDENTIFIER.fullmatch(value):
        raise _UntrustedNameError(value)


def _resolve_class(class_path: Any, trusted_class_paths: set[str]) -> type:
    is_trusted = str(class_path) in trusted_class_paths
    is_allowed = str(class_path).startswith(tuple(_ALLOWED_BASES))
    if not (is_trusted or is_allowed or _PUBLIC_METRIC.fullmatch(str(class_path))):
        raise _UntrustedNameError(class_path)
    try:
        cls = pkgutil.resolve_name(class_path)
    except (ImportError, AttributeError, ValueError) as error:
        if is_trusted:
            raise InputError(f"The class {class_path} cannot be imported: {error}") from None
        raise _UntrustedNameError(class_path) from None
    # An allowed module also exposes its imports, so the defining module decides.
    if is_trusted or any(
        isinstance(cls, type)
        and f"{cls.__module__}.".startswith(prefix)
        and issubclass(cls, tuple(map(pkgutil.resolve_name, bases)))
        for prefix, bases in _ALLOWED_BASES.items()
    ):
        return cls
    raise _UntrustedNameError(class_path)


def _validate_init_args(cls: type, init_args: Any, trusted_class_paths: set[str]) -> None:
    if not isinstance(init_args, dict):
        raise _UntrustedNameError(init_args)
    type_hints: dict[str, Any] = {}
    for base in reversed(cls.__mro__):
        try:
            type_hints |= get_type_hints(base.__init__)  # type: ignore[misc]
        except NameError, TypeError:
            continue  # Arguments without a type hint are validated strictly.
    for name, value in init_args.items():
        if not _IDENTIFIER.fullmatch(str(name)):
            raise _UntrustedNameError(name)
        if not _is_plain_type(type_hints.get(name, Any)):
            _validate_value(value, trusted_class_paths)


def _is_plain_type(type_hint: Any) -> bool:
    origin = get_origin(type_hint)
    if origin is None or origin is Literal:
        return origin is Literal or type_hint in _PLAIN_TYPES
    return origin not in {Callable, type} and all(map(_is_plain_type, get_args(type_hint)))
