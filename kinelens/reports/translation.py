"""Errors and warnings in Chinese.

The library raises and logs in English. The console and the app translate the finished text, one
sentence at a time, with the templates in errors_zh.yaml. Unknown sentences stay in English.
"""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

import yaml

from kinelens.reports.page import Language, load_messages

CATALOG_PATH = Path(__file__).with_name("errors_zh.yaml")
_SENTENCE_BOUNDARY = re.compile(r"(?<=[.?]) +")
_MAX_SENTENCE_PARTS = 4  # A file name may contain a period and a space.
_ROW_LOCATION = re.compile(r", row (\d+)(, \w+)?$")
_FINAL_PUNCTUATION = {".": "。", ":": "："}
_TERM_SEPARATOR = re.compile(r"(, |; | \(|\)$)")
_CHINESE_SEPARATORS = {", ": "、", "; ": "；", " (": "（", ")": "）"}


class _Template(NamedTuple):
    longest_literal: str
    pattern: re.Pattern[str]
    chinese: str


class _Value(str):
    """A value in a sentence. It may be a user's text, so only the format spec `t` translates it."""

    def __format__(self, format_spec: str) -> str:
        text = str(self)
        return (_translate_sentence(text) or _translate_terms(text)) if format_spec else text


def translate_text(text: str, language: Language) -> str:
    """Translate the message of an InputError or of a log record."""
    return "\n".join(map(_translate_line, text.split("\n"))) if language == "zh" else text


def format_error_cell(error: str | None, language: Language = "en") -> str:
    """Translate a stored error, and join its lines for a table's cell."""
    return " ".join(map(str.strip, translate_text(error or "", language).splitlines()))


def _translate_line(line: str) -> str:
    result = line[: len(line) - len(line.lstrip())]
    parts = _SENTENCE_BOUNDARY.split(line.strip())
    while parts:
        for count in range(1, _MAX_SENTENCE_PARTS + 1):
            if translation := _translate_sentence(" ".join(parts[:count])):
                break
        else:
            count, translation = 1, parts[0] + " " * (len(parts) > 1)
        result, parts = result + translation, parts[count:]
    return result


def _translate_sentence(sentence: str) -> str | None:
    punctuation = _FINAL_PUNCTUATION.get(sentence[-1:], "")
    body = sentence[:-1] if punctuation else sentence
    for template in _load_templates():
        if template.longest_literal in body and (match := template.pattern.fullmatch(body)):
            return template.chinese.format(*map(_Value, match.groups())) + punctuation
    if translation := _load_terms().get(sentence):
        return translation
    location, separator, cause = sentence.partition(": ")
    if separator and (translation := _translate_sentence(cause)):
        return f"{_translate_location(location)}：{translation}"
    return None


def _translate_location(location: str) -> str:
    return _ROW_LOCATION.sub(r" 第 \1 行\2", location)


def _translate_terms(text: str) -> str:
    """Translate a location, or a list of classes, causes or verdicts."""
    if _ROW_LOCATION.search(text) or len(parts := _TERM_SEPARATOR.split(text)) == 1:
        return _translate_location(text)
    return "".join(
        _CHINESE_SEPARATORS.get(part) or _translate_sentence(part) or part for part in parts
    )


@cache
def _load_templates() -> list[_Template]:
    """Return the templates with the most literal text first."""
    sections = yaml.safe_load(CATALOG_PATH.read_bytes()).values()
    catalog = {english: chinese for section in sections for english, chinese in section.items()}
    templates = []
    for english in sorted(catalog, key=lambda text: -len(text.replace("{}", ""))):
        literals = english.split("{}")
        pattern = "(.*?)".join(map(re.escape, literals))
        if not literals[0]:  # A leading value does not include the location before it.
            pattern = "((?:(?!: ).)*?)" + pattern.removeprefix("(.*?)")
        templates.append(_Template(max(literals, key=len), re.compile(pattern), catalog[english]))
    return templates


@cache
def _load_terms() -> dict[str, str]:
    """The reports' fixed texts, by key and by English text. Logs quote some of them."""
    return {
        text: chinese
        for key, (english, chinese, *_) in load_messages().items()
        if "{" not in english
        for text in (english, key)
    }
