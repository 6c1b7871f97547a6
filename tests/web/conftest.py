import shutil

import pytest

from kinelens.data.synthetic.footage import write_footage
from tests.web.support import ApiClient, run_server


@pytest.fixture(scope="session")
def video_templates(tmp_path_factory):
    directory = tmp_path_factory.mktemp("videos")
    for seed, name in enumerate(("a.mp4", "b.ts")):
        write_footage(directory / name, [("left", 10)], {"left": (-1, 0)}, seed)
    return directory


@pytest.fixture
def videos(tmp_path, video_templates):
    """a.mp4 and b.ts, of ten seconds each."""
    return shutil.copytree(video_templates, tmp_path / "videos")


@pytest.fixture
def project_directory(tmp_path):
    return tmp_path / "project"


@pytest.fixture
def api(project_directory):
    with run_server(project_directory) as url:
        yield ApiClient(url)
