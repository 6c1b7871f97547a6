"""Messages in both languages, and the conversion of exceptions to API errors."""

import errno
from functools import cache
from pathlib import Path
from typing import TypedDict

import yaml

from kinelens.errors import InputError
from kinelens.reports.translation import translate_text

_STATUS_BY_CODE = {
    "invalid_input": 400,
    "forbidden": 403,
    "not_found": 404,
    "recording_missing": 410,
    "too_large": 413,
    "recording_unreadable": 422,
    "invalid_sheet": 422,
    "internal": 500,
    "indexing": 503,
    "disk_full": 507,
}
_CONFLICT_STATUS = 409


class Text(TypedDict):
    en: str
    zh: str


class ErrorBody(TypedDict):
    code: str
    message: Text


class ApiError(InputError):
    """`key` selects the message in messages.yaml. It defaults to `code`."""

    def __init__(self, code: str, key: str | None = None, /, **values: object) -> None:
        self.code, self.key = code, key or code
        self.text = format_text(self.key, **values)
        super().__init__(f"{self.text['en']}\n{self.text['zh']}")

    @property
    def status(self) -> int:
        return _STATUS_BY_CODE.get(self.code, _CONFLICT_STATUS)

    @property
    def body(self) -> ErrorBody:
        return {"code": self.code, "message": self.text}


def format_text(key: str, /, **values: object) -> Text:
    """Format the message `key`. A value that is a `Text` contributes its matching language."""
    en, zh = (
        template.format(**{k: v[language] if isinstance(v, dict) else v for k, v in values.items()})
        for language, template in zip(("en", "zh"), _load_messages()[key], strict=True)
    )
    return {"en": en, "zh": zh}


def join_texts(*texts: Text) -> Text:
    return {"en": " ".join(t["en"] for t in texts), "zh": "".join(t["zh"] for t in texts)}


def describe_error(error: Exception) -> Text:
    """Return a library error's message."""
    if isinstance(error, ApiError):
        return error.text
    return {"en": str(error), "zh": translate_text(str(error), "zh")}


def convert_error(error: Exception) -> ApiError:
    if isinstance(error, ApiError):
        return error
    if is_disk_full(error):
        return ApiError("disk_full")
    if isinstance(error, InputError):
        return ApiError("invalid_input", "cause", cause=describe_error(error))
    if isinstance(error, PermissionError):
        return ApiError("file_locked", path=error.filename2 or error.filename)
    return ApiError("internal", cause=f"{type(error).__name__}: {error}")


def is_disk_full(error: BaseException | None) -> bool:
    """Also searches the errors that `error` wraps, as torch and XlsxWriter do."""
    return error is not None and (
        getattr(error, "errno", None) in {errno.ENOSPC, errno.EDQUOT}
        or is_disk_full(error.__cause__ or error.__context__)
    )


@cache
def _load_messages() -> dict[str, list[str]]:
    return yaml.safe_load(Path(__file__).with_name("messages.yaml").read_bytes())
