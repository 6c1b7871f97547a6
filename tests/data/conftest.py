import shutil

import pytest


@pytest.fixture
def clips_copy(clips, tmp_path):
    return shutil.copytree(clips, tmp_path / "copy")
