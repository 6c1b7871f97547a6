import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hypothesis import settings

from kinelens_app.logging_setup import configure_logging
from tests.support import ROOT, TINY_FIT_ARGS, run_cli, write_class_directories

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")
configure_logging()


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(tmp_path_factory):
    """Isolate the tests from the user's W&B login, Hugging Face Hub and caches."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("WANDB_")]:
            patch.delenv(name)
        patch.setenv("KINELENS_CACHE", str(home / "cache"))
        patch.setenv("NETRC", str(home / "netrc"))
        patch.setenv("WANDB_MODE", "disabled")
        patch.setenv("WANDB_CACHE_DIR", str(home / "wandb"))
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv("HF_HOME", str(home / "hub"))
        yield


@pytest.fixture(autouse=True)
def change_to_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def wheel_directory(tmp_path_factory):
    """The project's wheel, built and unpacked as pip would install it."""
    build_directory, directory = (tmp_path_factory.mktemp(name) for name in ("build", "installed"))
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", build_directory]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(build_directory.glob("*.whl"))) as wheel:
        wheel.extractall(directory)
    return directory


@pytest.fixture(scope="session")
def shared_data():
    directory = Path(__file__).parents[2] / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("../shared/data does not exist")
    return directory


@pytest.fixture(scope="session")
def clips(tmp_path_factory, isolated_environment):
    """Three classes in seven groups: 15 training, 3 validation and 3 test clips."""
    return write_class_directories(tmp_path_factory.mktemp("clips"), ["left", "right", "up"], 7)


@pytest.fixture(scope="session")
def trained_run(tmp_path_factory, clips):
    """The directory of a two-epoch run. Tests that change it work on a copy."""
    run_directory = tmp_path_factory.mktemp("trained") / "run"
    assert run_cli("fit", *TINY_FIT_ARGS, "--data.root", clips, "--run_dir", run_directory) == 0
    return run_directory


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    names = (
        os.environ.get("KINELENS_BROWSER", ""),
        "chromium",
        "chromium-browser",
        "google-chrome",
    )
    executable_path = next(filter(None, map(shutil.which, names)), None)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable_path)
