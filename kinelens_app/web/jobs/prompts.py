"""The project's class descriptions, as the file that `--prompts` takes."""

from pathlib import Path

import yaml

from kinelens.formats.text import write_text
from kinelens_app.web.project import Project

MODEL_DIRECTORY_NAME = "prompt_model"


def write_prompts(project: Project) -> Path | None:
    """Return None if fewer than two classes have a description."""
    items = project.read_settings().prompts.items()
    prompts = {name: list(filter(None, texts)) for name, texts in items if any(texts)}
    if len(prompts) < 2:
        return None
    path = project.state_directory / "prompts.yaml"
    write_text(path, yaml.safe_dump(prompts, allow_unicode=True))
    return path


def find_prompt_model(project: Project) -> str | None:
    """Return the project's offline copy of the model, if it has one."""
    directory = project.directory / MODEL_DIRECTORY_NAME
    return str(directory) if directory.is_dir() else None
