"""Reading and writing text files in the documented encodings."""

import json
import re
import unicodedata
from pathlib import Path
from typing import Any

import charset_normalizer

from kinelens.errors import InputError
from kinelens.formats.atomic import write_atomically

MAX_BYTES = 200_000_000
# Listing ascii makes the library return UTF-8 as soon as that is valid.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "gb18030", "cp1252"]
# For each encoding: the other encoding that its bytes can be, and the bytes that rule it out.
_AMBIGUOUS_ENCODINGS = {
    "utf_8": ("GBK", "gb2312", rb"[\xe0-\xff]|[A-Za-z][\xc2-\xc5]|[\xc2-\xc5].[A-Za-z]"),
    "gb18030": ("Windows-1252", "cp1252", rb"(?<![A-Za-z\x80-\xff])[\x80-\xff]{2}|[\x80-\xff]{4}"),
}


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    """Decode UTF-8, UTF-16, GBK or Windows-1252. Raises InputError if the bytes are ambiguous."""
    check_file_size(path, max_bytes)
    # These settings turn off the library's statistics, which a few labels among paths mislead.
    # It then returns the first encoding in which the whole file is valid.
    match = charset_normalizer.from_path(
        path, steps=1, chunk_size=1, threshold=10.0, cp_isolation=_ENCODINGS, language_threshold=2.0
    ).best()
    if match is None:
        raise InputError(f"{path}: not a text file. Save it as 'CSV UTF-8' or as xlsx.")
    _check_unambiguous(path, match)
    return str(match)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 atomically, in a form that `read_text` and Excel cannot take for GBK."""
    # Scripts are simpler without a byte order mark, so ASCII gets none.
    with write_atomically(path, is_durable=True) as temporary_path:
        temporary_path.write_text(text, "utf-8" if text.isascii() else "utf-8-sig", newline="")


def read_any_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not JSON ({error.msg}).") from None


def check_file_size(path: Path, max_bytes: int = MAX_BYTES) -> None:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if path.stat().st_size > max_bytes:
        raise InputError(f"{path}: larger than the limit of {max_bytes // 10**6} MB.")


def get_display_width(text: str) -> int:
    """Return the width of `text` in columns. CJK characters occupy two."""
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)


def _check_unambiguous(path: Path, match: charset_normalizer.CharsetMatch) -> None:
    if match.bom or match.encoding not in _AMBIGUOUS_ENCODINGS or match.raw.isascii():
        return
    if match.encoding == "gb18030" and _is_big5(bytes(match.raw)):
        raise InputError(
            f"{path}: the encoding appears to be Big5. Save it as 'CSV UTF-8' or xlsx."
        )
    other_name, other_encoding, conclusive_pattern = _AMBIGUOUS_ENCODINGS[match.encoding]
    if re.search(conclusive_pattern, match.raw):
        return
    if "\ufffd" not in (other_text := match.raw.decode(other_encoding, "replace")):
        word, other_word = (
            re.findall(r"\w*[^\0-\x7f]+\w*", t)[0] for t in (str(match), other_text)
        )
        raise InputError(
            f"{path}: the encoding is ambiguous: '{word}' is '{other_word}' in {other_name}. "
            "Save the file as 'CSV UTF-8' (UTF-8 with a byte order mark) or as xlsx."
        )


def _is_big5(data: bytes) -> bool:
    """Big5 is also valid GBK, in which over half of its common characters are rare or unused."""
    pairs = set(re.findall(rb"[\x81-\xff].", data, re.S))
    rare_count = sum(bool(re.match(rb"[\xa4-\xaf]|[\xb0-\xc6][\x40-\x7e]", p)) for p in pairs)
    return 4 * rare_count > len(pairs) and "\ufffd" not in data.decode("cp950", "replace")
