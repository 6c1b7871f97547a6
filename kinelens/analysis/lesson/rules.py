"""Scoring rules: the valence of each class. configs/lesson.yaml documents every field."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from kinelens.errors import InputError, raise_problems, require_fraction

Valence = Literal["positive", "neutral", "negative", "apart"]


@dataclass(frozen=True)
class Rules:
    behaviours: dict[str, Valence]
    head_up: list[str]
    head_down: list[str]
    head_turned: list[str]
    standing: list[str]
    reads_expressions: bool
    alpha: float
    beta: float
    least_face_pixels: float
    classroom_expressions: dict[str, str]
    expressions: dict[str, Valence]

    def __post_init__(self) -> None:
        require_fraction(self.alpha, "rules.alpha")
        if abs(self.alpha + self.beta - 1) > 1e-6:
            raise InputError(
                f"rules.alpha ({self.alpha}) and rules.beta ({self.beta}) must sum to 1."
            )
        if self.alpha and not self.reads_expressions:
            raise InputError(f"rules.alpha ({self.alpha}) requires rules.reads_expressions: true.")

    def map_expression(self, label: str) -> str:
        """Map a FERPlus class to a classroom expression. Other labels are unchanged."""
        return self.classroom_expressions.get(label, label)

    def is_positive_expression(self, label: str) -> bool:
        return self.expressions.get(self.map_expression(label)) == "positive"

    @property
    def positive_names(self) -> list[str]:
        return [name for name, valence in self.behaviours.items() if valence == "positive"]

    @property
    def scored_names(self) -> list[str]:
        return [name for name, valence in self.behaviours.items() if valence != "apart"]

    @property
    def averted_names(self) -> set[str]:
        """The behaviours during which no expression is classified."""
        return {*self.head_down, *self.head_turned}

    @property
    def behaviour_names(self) -> set[str]:
        return {*self.behaviours, *self.head_up, *self.head_down, *self.head_turned, *self.standing}

    def replace_head_down_valence(self, valence: Valence) -> Rules:
        names = self.behaviours.keys() & self.head_down
        return replace(self, behaviours=self.behaviours | dict.fromkeys(names, valence))

    def validate_classes(self, behaviours: Sequence[str], expressions: Sequence[str]) -> None:
        raise_problems(
            "The rules have no entry for these model classes:",
            [f"behaviour '{name}'" for name in behaviours if name not in self.behaviours]
            + [
                f"expression '{name}'"
                for name in expressions
                if self.map_expression(name) not in self.expressions
            ],
            "List each under rules.behaviours or rules.expressions in a YAML file like "
            "configs/lesson.yaml, and pass it with --config.",
        )
        if not set(self.head_up) & set(behaviours):
            raise InputError(
                f"rules.head_up contains none of the model's classes ({', '.join(behaviours)}). "
                "Add the classes that count towards the head-up rate."
            )
