"""Deciding whether horizontal flips preserve a data set's labels."""

import re
from collections.abc import Iterable

from kinelens.formats.ferplus import EXPRESSIONS
from kinelens.formats.labels import normalize_label

EXPRESSION_SYNONYMS = {
    "angry": "anger",
    "disgusted": "disgust",
    "fearful": "fear",
    "happy": "happiness",
    "sad": "sadness",
    "surprised": "surprise",
}
"""Maps the class names of FER-2013's Kaggle releases to those of FERPlus."""

_FLIP_INVARIANT_CLASSES = frozenset(
    map(
        normalize_label,
        (
            *EXPRESSIONS,
            *EXPRESSION_SYNONYMS,
            *("focused", "understanding", "confused", "frustrated", "resistant", "disdainful"),
            *("empty", "looking_up", "raising_hand", "reading", "writing", "turning", "standing"),
            *("discussing", "listening", "head_down", "sleeping", "using_phone"),
        ),
    )
)
_DIRECTION_PATTERN = re.compile(
    r"(?<![a-z])(left|right|east|west)(wards?)?(?![a-z])|clockwise|(?<![a-z])c?cw(?![a-z])"
    r"|[左右]|[顺逆]时针|[正反]转"
)


def get_default_flip_probability(class_names: Iterable[str]) -> float:
    """Return 0.5 if every class is known to be flip-invariant, else 0.

    A class name alone cannot show that: `facing_window` may mirror into `facing_door`.
    """
    return 0.5 if set(map(normalize_label, class_names)) <= _FLIP_INVARIANT_CLASSES else 0.0


def find_directional_classes(class_names: Iterable[str]) -> list[str]:
    return [
        name
        for name in class_names
        if _DIRECTION_PATTERN.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    ]
