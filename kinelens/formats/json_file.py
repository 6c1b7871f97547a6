"""Indented UTF-8 JSON files."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from kinelens.errors import InputError
from kinelens.formats.atomic import write_atomically


def read_json(path: Path, *required_keys: str) -> dict[str, Any]:
    """Read a file of `write_json`. For another program's, `read_any_json` detects the encoding."""
    with suppress(ValueError):
        content = json.loads(path.read_bytes())
        if isinstance(content, dict) and content.keys() >= set(required_keys):
            return content
    raise InputError(f"{path}: damaged, or not written by Kinelens.")


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    with write_atomically(path, is_durable=True) as temporary_path:
        temporary_path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", "utf-8")
