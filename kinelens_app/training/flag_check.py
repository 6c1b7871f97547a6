"""Refusing a misspelled flag before torch and Lightning are imported, which takes seconds.

Parameter names are read from source files. The check only refuses names that no shipped class
has; LightningCLI's parser remains the authority on all others.
"""

import ast
import importlib.util
import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

from kinelens.errors import InputError
from kinelens.runs.allowlist import collect_class_paths
from kinelens.runs.config_files import read_configs
from kinelens_app.console import format_command
from kinelens_app.training.parse_errors import suggest_flags

_SOURCES_BY_PREFIX = {
    "trainer.": "lightning/pytorch/trainer/trainer.py",
    "wandb.": "kinelens_app/training/wandb_settings.py",
    "data.": "datamodules/*.py",
    "data.augmentation.": "kinelens/data/transforms/*.py",
    "model.": "lightning_modules/*.py",
    "model.network.": "kinelens/networks/*.py",
    "model.optimizer.": "torch/optim/*.py",
}
_SHIPPED_PACKAGES = ("callbacks.", "datamodules.", "kinelens.", "lightning_modules.", "torch.")
_PARSER_KEYWORDS = {"help", "class_path", "dict_kwargs", "prior_init_args"}
_PARSER_FLAGS = {"trainer", "model", "data", "seed_everything", "print_config", "print_completion"}


def reject_unknown_flags(command: str, args: Sequence[str]) -> None:
    """Raise InputError for the first flag in `args` that cannot be valid."""
    tokens = [part for arg in args for part in (arg.split("=", 1) if arg[:2] == "--" else [arg])]
    keys = {
        token: token[2:].rstrip("+").replace(".init_args", "")
        for token in tokens
        if re.fullmatch(r"--[\w.+-]+", token)
    }
    if any(key.endswith("help") for key in keys.values()):
        return
    for flag, key in keys.items():
        prefix = next(_find_invalid_prefixes(key), None)
        if prefix is None or (prefix.startswith(("data.", "model.")) and _may_name_class(tokens)):
            continue
        known_flags = [
            f"--{known_prefix}{name}"
            for known_prefix in dict.fromkeys((prefix, "", "trainer.", "data.", "model."))
            for name in sorted(_read_names(known_prefix))
        ]
        raise InputError(
            f"unrecognized arguments: {flag}{suggest_flags(key, known_flags)}\n"
            f"See: {format_command(command, '--help')}"
        )


def _find_invalid_prefixes(key: str) -> Iterator[str]:
    """Yield each prefix of `key` that is followed by an unknown name."""
    for prefix in ("", *_SOURCES_BY_PREFIX):
        name = key.removeprefix(prefix).partition(".")[0]
        if key.startswith(prefix) and name not in _read_names(prefix) | _PARSER_KEYWORDS:
            yield prefix


def _may_name_class(tokens: Sequence[str]) -> bool:
    """Whether a flag, config or checkpoint may select a class whose source is not read here."""
    class_flags = {f"--{prefix[:-1]}" for prefix in _SOURCES_BY_PREFIX} - {"--trainer", "--wandb"}
    flags = {token.replace(".init_args", "").removesuffix(".class_path") for token in tokens}
    has_checkpoint = flags & {"--ckpt_path", "--init_from"}
    if flags & class_flags or (has_checkpoint and any(".optimizer." in flag for flag in flags)):
        return True
    configs = read_configs([name for flag, name in pairwise(tokens) if flag in {"-c", "--config"}])
    layers = [config.settings for config in configs]
    if re.search(r"'(model|data|network|optimizer|augmentation)': '", repr(layers)):
        return True  # A class or a file is named without `class_path`.
    class_paths = collect_class_paths(layers)
    is_foreign = not all(path.startswith(_SHIPPED_PACKAGES) for path in class_paths)
    return is_foreign or not (class_paths or has_checkpoint)


@cache
def _read_names(prefix: str) -> set[str]:
    """Return the names that may follow `prefix`: constructor parameters and dataclass fields."""
    if not prefix:
        sources = _read_sources("kinelens_app/[ct]*/*.py")
        return _PARSER_FLAGS.union(*(re.findall(r'"--(\w+)[".]', source) for source in sources))
    names: set[str] = set()
    for source in _read_sources(_SOURCES_BY_PREFIX[prefix]):
        classes = (node for node in ast.parse(source).body if isinstance(node, ast.ClassDef))
        for node in (node for class_node in classes for node in class_node.body):
            match node:
                case ast.FunctionDef(name="__init__", args=arguments):
                    names.update(arg.arg for arg in (*arguments.args[1:], *arguments.kwonlyargs))
                case ast.AnnAssign(target=ast.Name(id=name)):
                    names.add(name)
    return names


def _read_sources(pattern: str) -> list[str]:
    package, _, file_pattern = pattern.partition("/")
    spec = importlib.util.find_spec(package)
    directories = (spec and spec.submodule_search_locations) or ()
    return [
        path.read_text("utf-8") for name in directories for path in Path(name).glob(file_pattern)
    ]
