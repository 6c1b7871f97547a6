"""An .npz file of nested dataclasses and arrays. Reading builds only the listed classes."""

import json
from collections.abc import Collection
from dataclasses import fields, is_dataclass
from datetime import datetime
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from kinelens.errors import InputError
from kinelens.formats.paths import get_relative_path, resolve_path


def save_archive(path: Path, content: object) -> None:
    """Paths in `content` are stored relative to the file."""
    arrays: dict[str, Any] = {}
    relative_paths: dict[Path, str] = {}

    def encode(value: Any) -> object:
        match value:
            case np.ndarray() | bytes():
                is_bytes, name = isinstance(value, bytes), f"array_{len(arrays)}"
                arrays[name] = np.frombuffer(value, np.uint8) if is_bytes else value
                return {"bytes" if is_bytes else "array": name}
            case np.generic():
                return value.item()
            case Path():
                if value not in relative_paths:
                    relative_paths[value] = get_relative_path(value, path.parent)
                return {"path": relative_paths[value]}
            case datetime():
                return {"datetime": value.isoformat()}
            case dict():
                return {"dict": [list(map(encode, item)) for item in value.items()]}
            case list():
                return list(map(encode, value))
            case tuple() if not hasattr(value, "_fields"):
                return {"tuple": list(map(encode, value))}
        if isinstance(value, tuple) or is_dataclass(value):
            names = getattr(value, "_fields", None) or [field.name for field in fields(value)]  # type: ignore[arg-type]
            return {type(value).__name__: [[name, encode(getattr(value, name))] for name in names]}
        return value

    document = json.dumps(encode(content)).encode()
    np.savez(path, content=np.frombuffer(document, np.uint8), **arrays)


def load_archive(path: Path, classes: Collection[type], advice: str) -> Any:
    """Raises InputError, ending in `advice`, if the file cannot be read."""
    classes_by_name = {cls.__name__: cls for cls in classes}
    directory = path.parent.resolve()

    def decode(tagged_value: dict[str, Any]) -> object:
        match next(iter(tagged_value.items())):
            case "array", name:
                return arrays[name]
            case "bytes", name:
                return arrays[name].tobytes()
            case "path", text:
                return resolve_path(text, directory)
            case "datetime", text:
                return datetime.fromisoformat(text)
            case "dict", items:
                return dict(items)
            case "tuple", items:
                return tuple(items)
        ((name, items),) = tagged_value.items()
        return classes_by_name[name](**dict(items))

    try:
        with path.open("rb") as file, np.load(file) as arrays:
            return json.loads(arrays["content"].tobytes(), object_hook=decode)
    except FileNotFoundError, BadZipFile, EOFError, KeyError, TypeError, ValueError:
        raise InputError(f"{path} is absent, damaged or from another version. {advice}") from None
