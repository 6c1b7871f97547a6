"""The options of a lesson's assessment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kinelens.errors import InputError

_MAX_SPOT_CHECK_COUNT = 1000


@dataclass(frozen=True, kw_only=True)
class LessonOptions:
    """The flags of `lesson`, under the same names. docs/lesson.md describes them."""

    config: Sequence[Path] = ()
    behaviour_ckpt_path: Path | None = None
    expression_ckpt_path: Path | None = None
    device: str | None = None
    start: float | None = None
    end: float | None = None
    step: float | None = None
    exclude: Sequence[str] = ()
    seats: Path | None = None
    room_seats: Path | None = None
    language: Literal["en", "zh"] = "en"
    show_faces: bool = False
    truth: Path | None = None
    spot_check: int | None = None
    teacher_video: Sequence[Path] = ()
    teacher_ckpt_path: Path | None = None
    teacher_offset: float = 0.0
    teacher_timeline: Path | None = None
    prompts: Path | None = None
    prompt_model: str | None = None
    st_mapping: Path | None = None
    column_map: Mapping[str, str] | None = None
    frame_rate: float | None = None

    def __post_init__(self) -> None:
        if self.spot_check is not None and not 1 <= self.spot_check <= _MAX_SPOT_CHECK_COUNT:
            raise InputError(
                f"--spot_check is {self.spot_check}. It must be from 1 to {_MAX_SPOT_CHECK_COUNT}."
            )
        sources = self.teacher_ckpt_path, self.prompts, self.teacher_timeline
        flags = "--teacher_ckpt_path, --prompts or --teacher_timeline"
        if sum(map(bool, sources)) > 1:
            raise InputError(f"Give only one of {flags}.")
        if self.teacher_video and not any(sources):
            raise InputError(f"--teacher_video must be used together with {flags}.")
        if self.seats and self.room_seats:
            raise InputError("--seats already numbers the seats, so omit --room_seats.")

    def describe_inputs(self) -> dict[str, object]:
        """Return the options that are set, for `inputs` in summary.json."""
        values = {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in vars(self).items()
        }
        return {name: value for name, value in values.items() if value not in (None, [])}
