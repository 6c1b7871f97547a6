from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest

from kinelens.errors import InputError
from kinelens.formats.archive import load_archive, save_archive


@dataclass
class Record:
    path: Path
    values: dict


def test_an_archive_can_be_moved_together_with_the_files_that_it_names(tmp_path):
    values = {1: (b"\0jpeg", datetime(2026, 3, 14)), "path": [np.float32(0.5), None]}
    Path("old").mkdir()
    save_archive(Path("old/a.npz"), [Record(tmp_path / "old/课.mp4", values), np.eye(2)])
    assert str(tmp_path).encode() not in Path("old/a.npz").read_bytes()
    Path("old").rename("new")
    record, array = load_archive(Path("new/a.npz"), [Record], "")
    assert record == Record(tmp_path.resolve() / "new/课.mp4", values)
    assert array.tolist() == [[1, 0], [0, 1]]


def test_an_unlisted_class_or_a_damaged_file_is_an_input_error():
    save_archive(path := Path("a.npz"), Record(Path("a.mp4"), {}))
    with pytest.raises(InputError, match=r"another version\. Retry"):
        load_archive(path, [], "Retry")
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match="damaged"):
        load_archive(path, [Record], "")
