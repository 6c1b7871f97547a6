"""The browser side's message catalogues, checked against its source."""

import json
import re

from tests.support import ROOT

STATIC_DIRECTORY = ROOT / "kinelens_app" / "web" / "static"
SOURCE = "\n".join(path.read_text("utf-8") for path in STATIC_DIRECTORY.rglob("*.js"))
ENGLISH, CHINESE = (
    json.loads((STATIC_DIRECTORY / "locales" / f"{language}.json").read_text("utf-8"))
    for language in ("en", "zh")
)


def list_key_patterns():
    """A regular expression per key in the source. A template's expression matches any word."""
    keys = re.findall(r"(?:\bt\(\s*|catalogue\[)(?:\"([^\"]+)\"|`([^`]+)`)", SOURCE)
    parts = {tuple(re.split(r"\$\{[^}]+\}", literal or template)) for literal, template in keys}
    return [r"\w+".join(map(re.escape, key_parts)) for key_parts in parts]


def test_both_languages_have_the_same_keys_and_placeholders():
    def list_placeholders(catalogue):
        return {key: set(re.findall(r"\{\w+\}", text)) for key, text in catalogue.items()}

    assert list_placeholders(ENGLISH) == list_placeholders(CHINESE)
    assert not [key for key in ENGLISH if ENGLISH[key] == CHINESE[key]]


def test_every_used_key_exists_and_every_key_is_used():
    patterns = list_key_patterns()
    assert not [p for p in patterns if not any(re.fullmatch(p, key) for key in ENGLISH)]
    assert not [key for key in ENGLISH if not re.fullmatch("|".join(patterns), key)]


def test_no_script_parses_text_as_html():
    assert not re.findall(r"innerHTML|outerHTML|insertAdjacentHTML|document\.write", SOURCE)
