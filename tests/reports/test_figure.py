import warnings

import pytest

from kinelens.reports.figure import create_figure


def test_only_missing_glyph_warnings_are_suppressed(tmp_path):
    with (
        pytest.warns(UserWarning) as caught_warnings,
        create_figure(tmp_path / "a.png", 1, 1) as figure,
    ):
        figure.suptitle("\U0010fffd")
        figure.canvas.mpl_connect("draw_event", lambda _: warnings.warn("other", stacklevel=1))
    assert {str(warning.message) for warning in caught_warnings} == {"other"}
