"""The types that several requests share, with their input limits."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from kinelens.media.region import Region
from kinelens_app.web.errors import ApiError

MAX_BODY_BYTES = 10_000_000
MAX_LIST_LENGTH = 2000
_NO_CONTROL_CHARACTERS = r"^[^\x00-\x1f\x7f\ufeff\u200b]*$"

OptionalName = (
    Annotated[
        str,
        StringConstraints(strip_whitespace=True, max_length=100, pattern=_NO_CONTROL_CHARACTERS),
    ]
    | None
)
Name = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, min_length=1, max_length=100, pattern=_NO_CONTROL_CHARACTERS
    ),
]
Sentence = Annotated[str, StringConstraints(strip_whitespace=True, max_length=500)]
PathText = Annotated[str, StringConstraints(min_length=1, max_length=4096, pattern=r"^[^\x00]*$")]
Seconds = Annotated[float, Field(ge=0, le=10_000_000)]
Metres = Annotated[float, Field(ge=0.001, le=100_000)]


class Schema(BaseModel):
    """Ignores unknown keys, so that a client can send back an object that it received."""

    model_config = ConfigDict(allow_inf_nan=False)


class Edit(Schema):
    revision: str

    def require_revision(self, current_revision: str) -> None:
        if self.revision != current_revision:
            raise ApiError("conflict")


class Box(Schema):
    """In fractions of the frame."""

    x: float = Field(ge=0, lt=1)
    y: float = Field(ge=0, lt=1)
    width: float = Field(ge=0.001, le=1)
    height: float = Field(ge=0.001, le=1)

    @model_validator(mode="after")
    def clip_to_frame(self) -> Self:
        self.x, self.y = min(round(self.x, 4), 0.999), min(round(self.y, 4), 0.999)
        self.width = round(min(self.width, 1 - self.x), 4)
        self.height = round(min(self.height, 1 - self.y), 4)
        return self

    def to_region(self) -> Region:
        return Region(self.x, self.y, self.width, self.height)
