"""A matplotlib figure that can show users' names."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

logger = logging.getLogger(__name__)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CHINESE_FONTS = (
    "Microsoft YaHei",
    "SimHei",
    "PingFang SC",
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
)


@contextmanager
def create_figure(path: Path, width: float, height: float) -> Iterator[Figure]:
    """Sizes are in inches. Chinese text is supported, and `$` does not start math text."""
    # Imported here: matplotlib takes a second, and most commands never draw.
    from matplotlib import font_manager, rc_context
    from matplotlib.figure import Figure

    installed_fonts = set(font_manager.get_font_names())
    fonts = ["DejaVu Sans", *(font for font in _CHINESE_FONTS if font in installed_fonts)]
    with rc_context({"font.family": fonts, "text.parse_math": False}):
        figure = Figure(figsize=(width, height), layout="constrained")
        yield figure
        with warnings.catch_warnings(record=True) as caught_warnings:
            warnings.filterwarnings("always", "Glyph")
            figure.savefig(path, dpi=130)
    for warning in caught_warnings:
        if str(warning.message).startswith("Glyph"):
            _warn_missing_font()
        else:
            warnings.warn_explicit(
                warning.message, warning.category, warning.filename, warning.lineno
            )


@cache  # Once, where matplotlib warns for each glyph of each figure.
def _warn_missing_font() -> None:
    logger.warning(
        "Plots show boxes for characters that no installed font has. "
        "For Chinese, install Noto Sans CJK, then delete matplotlib's font cache."
    )
