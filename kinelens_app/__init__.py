"""The applications, and the public functions that need Lightning, imported on first use."""

import importlib
from typing import Any

_MODULE_BY_NAME = {
    "check_data": "training.check",
    "compare_runs": "training.comparison",
    "examine": "training.examination",
}
__all__ = sorted(_MODULE_BY_NAME)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'kinelens_app' has no attribute '{name}'")
    return getattr(importlib.import_module(f"kinelens_app.{_MODULE_BY_NAME[name]}"), name)
