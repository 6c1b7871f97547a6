"""An untrusted checkpoint must not run code, and its class names must be escaped."""

import re
import shutil
from pathlib import Path

import pytest
import torch
import yaml

from tests.support import read_csv_rows, run_cli, run_cli_expecting_error

UNTRUSTED_MODULE_SOURCE = """
import pathlib, torch
pathlib.Path("executed").touch()
class Net(torch.nn.Module):
    def __init__(self, num_classes: int): super().__init__()
"""


class PicklePayload:
    def __reduce__(self):
        return Path.touch, (Path("executed"),)


@pytest.fixture(autouse=True)
def assert_untrusted_code_is_not_run(tmp_path, monkeypatch):
    (tmp_path / "untrusted_module.py").write_text(UNTRUSTED_MODULE_SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    assert not (tmp_path / "executed").exists()


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("network", {"class_path": "untrusted_module.Net"}),
        ("network", "untrusted_module.Net"),
        ("network", '{"class_path": "untrusted_module.Net"}'),
        ("network.class_path", "untrusted_module.Net"),
        ("network", {"class_path": "kinelens.networks.tsdcfn.torch.nn.Linear"}),
        ("loss", "untrusted_module.Net"),
    ],
)
def test_a_class_outside_the_allowlist_is_refused(trained_run, clips, capsys, key, value):
    content = torch.load(trained_run / "checkpoints/best.ckpt")
    content["kinelens"]["config"]["model"]["init_args"][key] = value
    torch.save(content, "untrusted.ckpt")
    args = ("--ckpt_path", "untrusted.ckpt")
    assert "not part of Kinelens" in run_cli_expecting_error(
        capsys, "test", *args, "--data.root", clips
    )
    if key == "network":
        assert "not part of Kinelens" in run_cli_expecting_error(
            capsys, "timeline", clips / "up", *args
        )


def test_the_config_in_an_untrusted_run_directory_is_validated(trained_run, capsys, tmp_path):
    run = shutil.copytree(trained_run, tmp_path / "untrusted")
    config = yaml.safe_load((run / "config.yaml").read_text("utf-8"))
    config["trainer"]["callbacks"] = "untrusted_module.Net"
    (run / "config.yaml").write_text(yaml.dump(config))
    assert "untrusted_module.Net" in run_cli_expecting_error(
        capsys, "fit", "--ckpt_path", run / "checkpoints/last.ckpt"
    )


def test_pickled_code_is_refused(clips, capsys):
    torch.save({"model_state": PicklePayload()}, "untrusted.pyth")
    assert "not a Kinelens checkpoint" in run_cli_expecting_error(
        capsys, "test", "--ckpt_path", "untrusted.pyth"
    )
    args = ("-c", "configs/baselines/x3d.yaml", "--model.weights", "untrusted.pyth")
    assert "never loaded" in run_cli_expecting_error(capsys, "fit", *args, "--data.root", clips)


def test_class_names_are_never_formulas_or_markup(trained_run, clips, tmp_path):
    content = torch.load(trained_run / "checkpoints/best.ckpt")
    content["kinelens"]["class_names"] = names = ["=1+1", "=<b>x", "@<b>$^$"]
    content["state_dict"]["network.classifier.bias"][1] = 100
    torch.save(content, "untrusted.ckpt")
    model_args, video = ("--ckpt_path", "untrusted.ckpt"), clips / "up/v_g00_c1.mp4"
    assert run_cli("predict", *model_args, "--data.root", video, "--output", "predictions.csv") == 0
    assert read_csv_rows("predictions.csv")[0]["predicted"] == "'=<b>x"
    assert run_cli("timeline", video, *model_args, "--output", "timeline") == 0
    assert (
        run_cli("count", video, *model_args, "--cycle", ",".join(names), "--output", "count") == 0
    )
    for page in ("timeline/report.html", "count/report.html"):
        assert not re.search("[=@]<b>", (tmp_path / page).read_text("utf-8"))
    assert "=&lt;b&gt;x" in (tmp_path / "timeline/report.html").read_text("utf-8")
    for sheet in ("timeline/timeline.csv", "count/rods.csv"):
        assert not any(
            cell.startswith(("=", "@")) for row in read_csv_rows(sheet) for cell in row.values()
        )


def test_a_newer_format_is_refused(trained_run, capsys):
    content = torch.load(trained_run / "checkpoints/best.ckpt")
    content["kinelens"]["format_version"] += 1
    torch.save(content, "newer.ckpt")
    assert "newer Kinelens" in run_cli_expecting_error(capsys, "test", "--ckpt_path", "newer.ckpt")
