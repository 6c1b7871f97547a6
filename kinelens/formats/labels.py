"""The one definition of when two spellings name the same label."""

import re
import unicodedata

_SEPARATORS_BETWEEN_DIGITS = re.compile(r"(?<=\d)[\s_-]+(?=\d)")
# A hyphen is a separator only between two letters: elsewhere it can be a sign, as in "B-".
_WORD_SEPARATORS = re.compile(r"[\s_]|(?<=[^\W\d_])-(?=[^\W\d_])")


def normalize_label(text: str) -> str:
    """Remove case, full-width forms, word separators and a trailing period from `text`.

    Digits stay separated, so "1-2" differs from "12".
    """
    text = _SEPARATORS_BETWEEN_DIGITS.sub("-", unicodedata.normalize("NFKC", text).casefold())
    return _WORD_SEPARATORS.sub("", text).rstrip(".。")
