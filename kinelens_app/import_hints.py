"""Hints for a user's module that cannot be imported."""

import re
from pathlib import Path

from kinelens.runs.migrations import MOVED_IMPORTS
from kinelens_app.process_setup import TOP_LEVEL_PACKAGES


def describe_import_failure(message: str) -> str:
    """Return lines that explain the failed imports in an error `message`, or an empty string."""
    hints = []
    if match := re.search(r"No module named '([\w.]+)'", message):
        hints = [
            f"Since 0.3.0, replace `from {module} import {names}` with "
            f"`from {package} import {names}`."
            for module, (package, names) in MOVED_IMPORTS.items()
            if f"{module}.".startswith(f"{match[1]}.")
        ]
    for name in TOP_LEVEL_PACKAGES:
        path = next(filter(Path.exists, (Path(f"{name}.py"), Path(name))), None)
        is_checkout = Path("kinelens_app").is_dir()
        if path and not is_checkout and re.search(rf"(module|named) '{name}[.']", message):
            hints.append(f"{path.resolve()} has the name of a Kinelens package. Rename it.")
    return "".join(f"\n{hint}" for hint in hints)
