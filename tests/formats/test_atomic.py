"""Renames while another process has the target open, as on Windows."""

from pathlib import Path

import pytest

from kinelens.formats import atomic
from kinelens.formats.json_file import write_json
from tests.support import read_json


@pytest.fixture
def refuse_renames(monkeypatch):
    replace, errors = Path.replace, []

    def replace_unless_refused(source, target):
        if errors:
            raise errors.pop()
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_unless_refused)
    monkeypatch.setattr(atomic.time, "sleep", lambda _: None)
    return lambda count: errors.extend([PermissionError()] * count)


def test_brief_reader_does_not_fail_a_write(refuse_renames):
    refuse_renames(3)
    write_json(Path("state.json"), {"version": 1})
    assert read_json("state.json") == {"version": 1}


def test_file_that_stays_open_is_unchanged(refuse_renames):
    write_json(Path("state.json"), {"version": 1})
    refuse_renames(1000)
    with pytest.raises(PermissionError):
        write_json(Path("state.json"), {"version": 2})
    assert read_json("state.json") == {"version": 1} and not list(Path().glob(".*.part*"))
