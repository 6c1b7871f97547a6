"""The YAML file of --prompts: `class_name: [description, …]`."""

from pathlib import Path

from kinelens.errors import InputError, raise_problems
from kinelens.formats.clips import UNCERTAIN
from kinelens.formats.labels import normalize_label
from kinelens.runs.config_files import find_config, read_yaml

type Prompts = dict[str, list[str]]

_MAX_DESCRIPTION_COUNT = 5000


def read_prompts(path: Path) -> Prompts:
    """A single description needs no list."""
    prompts: Prompts = {}
    names: dict[str, str] = {}
    problems = []
    for key, value in read_yaml(find_config(path)).items():
        name, texts = str(key).strip(), value if isinstance(value, list) else [value]
        if isinstance(key, bool | None) or not name:
            problems.append(f"'{name}': put the class name in quotes, or YAML reads it as a value")
        elif normalize_label(name) == UNCERTAIN:
            problems.append(f"'{name}' is reserved for low confidence; name the class 'other'")
        elif normalize_label(name) in names:
            problems.append(f"'{name}' and '{names[normalize_label(name)]}' are the same class")
        elif not texts or not all(isinstance(text, str) and text.strip() for text in texts):
            problems.append(f"'{name}': expected descriptions; put one with a colon in quotes")
        else:
            prompts[name] = [" ".join(text.split()) for text in texts]
        names[normalize_label(name)] = name
    raise_problems(f"{path} must have lines of 'class_name: [description, …]':", problems)
    if len(prompts) < 2:
        raise InputError(f"{path}: at least two classes are needed, each with a description.")
    if (count := sum(map(len, prompts.values()))) > _MAX_DESCRIPTION_COUNT:
        raise InputError(f"{path} has {count} descriptions; the limit is {_MAX_DESCRIPTION_COUNT}.")
    return prompts
