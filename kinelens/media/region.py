"""The region of interest: the part of a frame that a model receives."""

import math
import re
from dataclasses import dataclass

from kinelens.errors import InputError


@dataclass(frozen=True)
class Region:
    """A box on the upright frame, in pixels, or in fractions if no value exceeds 1.

    `frame_size` is the (width, height) that the pixels refer to. With it, the box scales to frames
    of any other size.
    """

    x: float
    y: float
    width: float
    height: float
    frame_size: tuple[int, int] | None = None

    @classmethod
    def parse(cls, text: str | None, frame_size: tuple[int, int] | None = None) -> Region | None:
        if text is None:
            return None
        try:
            x, y, width, height = map(float, re.split(r"[,，\s]+", text.strip("[]() ")))
        except ValueError:
            raise InputError(
                f"The region '{text}' is not four numbers x,y,width,height, as in 400,200,800,600."
            ) from None
        if min(x, y) < 0 or min(width, height) <= 0 or not math.isfinite(x + y + width + height):
            raise InputError(f"The region '{text}' needs x and y from 0, and a positive size.")
        return cls(x, y, width, height, frame_size)

    @property
    def is_in_pixels(self) -> bool:
        return max(self.x, self.y, self.width, self.height) > 1

    def to_fractions(
        self, frame_width: int, frame_height: int
    ) -> tuple[float, float, float, float]:
        """Return left, top, right and bottom as fractions of a frame of this size."""
        reference_size = self.frame_size or (frame_width, frame_height)
        x_scale, y_scale = reference_size if self.is_in_pixels else (1, 1)
        right, bottom = (self.x + self.width) / x_scale, (self.y + self.height) / y_scale
        if max(right, bottom) > 1 + 1e-6:
            raise InputError(
                f"The region {self} (x,y,width,height) extends outside "
                f"the {reference_size[0]}×{reference_size[1]} frame."
            )
        return self.x / x_scale, self.y / y_scale, min(right, 1), min(bottom, 1)

    def __str__(self) -> str:
        return f"{self.x:g},{self.y:g},{self.width:g},{self.height:g}"
