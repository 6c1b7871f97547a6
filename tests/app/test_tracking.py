import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import get_args

import pytest
import torch
import wandb
from click.testing import CliRunner
from lightning.pytorch.loggers import CSVLogger, WandbLogger
from wandb.cli import cli as wandb_cli
from wandb.sdk.lib import wbauth

from kinelens.errors import InputError
from kinelens.networks.finder_loss import compute_finder_losses
from kinelens.networks.student_finder import SCORES, StudentFinder
from kinelens.runs.checkpoint import Checkpoint
from kinelens.runs.metadata import CheckpointMetadata, SelectionMetric, Task
from kinelens.runs.privacy import redact_paths
from kinelens_app.training.dashboard import TASK_SECTIONS, build_dashboard
from kinelens_app.training.tracking import open_wandb_run
from kinelens_app.training.wandb_settings import WandbOptions, select_mode
from tests.faces import write_ferplus
from tests.support import (
    ROOT,
    TINY_FIT_ARGS,
    read_csv_rows,
    read_json,
    run_cli,
    run_cli_expecting_error,
    start_cli_process,
)
from tests.wandb_files import read_offline_log
from tests.wandb_server import API_KEY, MockWandbServer

pytestmark = pytest.mark.filterwarnings("ignore:Pydantic V1 style")

EXPRESSION_FIT_ARGS = (
    *("--config", ROOT / "configs/expression_small.yaml", "--model.pretrained", "null"),
    *("--model.network.resolution", 16, "--model.network.dropped_stages", 3),
    *("--trainer.max_epochs", 2, "--trainer.check_val_every_n_epoch", 1, "--data.conditions", "[]"),
)
METADATA = CheckpointMetadata(
    "classification", ["a", "b"], {"model": {"class_path": "my.Module"}}, run_id="run1"
)


def reset_wandb():
    """wandb caches its settings and credentials for the process."""
    wandb.teardown()
    wbauth.unauthenticate_session(update_settings=False)


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    """A mock service as wandb's host, with no login and no mode setting."""
    server = MockWandbServer()
    monkeypatch.delenv("WANDB_MODE")
    monkeypatch.setenv("WANDB_BASE_URL", server.url)
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    for name in ("NETRC", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name.lower()))
    reset_wandb()
    yield server
    reset_wandb()
    server.shutdown()
    server.server_close()


@pytest.fixture
def login(server):
    wbauth.write_netrc_auth(host=server.url, api_key=API_KEY)


def log_one_value(options=None, metadata=METADATA, loggers=()):
    with open_wandb_run(options or WandbOptions(), Path("run"), metadata, loggers) as logger:
        if logger:
            logger.log_metrics({"score": 1.0})


def fit_and_test(*flags):
    assert run_cli("fit", *flags, "--run_dir", "run") == 0
    assert run_cli("test", "--ckpt_path", "run/checkpoints/best.ckpt") == 0
    return read_offline_log(Path("run"))


def run_printed_sync_command(stdout):
    command = re.findall(r".*: (.* wandb sync .*)", stdout)[-1]
    environment = os.environ | {"WANDB_API_KEY": API_KEY}
    subprocess.run(shlex.split(command), env=environment, check=True, timeout=200)


def test_a_login_under_the_default_host_selects_online_mode(monkeypatch):
    monkeypatch.delenv("WANDB_BASE_URL")  # `select_mode` sends no request.
    assert select_mode(None, demo=False) == select_mode("online", demo=False) == "offline"
    wbauth.write_netrc_auth(host=wandb.Settings().base_url, api_key=API_KEY)
    assert select_mode(None, demo=False) == "online"
    assert select_mode("online", demo=True) == select_mode("offline", demo=False) == "offline"


def test_a_login_and_a_host_in_the_settings_file_upload_the_run(server, login, monkeypatch):
    monkeypatch.delenv("WANDB_BASE_URL")
    Path("wandb_config_dir").mkdir()
    Path("wandb_config_dir/settings").write_text(
        f"[default]\nbase_url = {server.url}\nproject = from_file\nentity = lab\n"
    )
    log_one_value()
    assert (server.runs["run1"]["project"], server.runs["run1"]["entity"]) == ("from_file", "lab")
    assert server.get_summary("run1")["score"] == 1


@pytest.mark.parametrize("source", ["command", "environment"])
@pytest.mark.parametrize(("mode", "offline_run_count"), [("disabled", 0), ("offline", 1)])
def test_wandbs_mode_setting_prevents_uploads(
    server, login, monkeypatch, source, mode, offline_run_count
):
    if source == "command":
        assert CliRunner().invoke(getattr(wandb_cli, mode)).exit_code == 0
    else:
        monkeypatch.setenv("WANDB_MODE", mode)
    reset_wandb()
    log_one_value(loggers=[WandbLogger(project="mine")])
    assert server.request_bodies == []
    assert len(list(Path("run").glob("wandb/offline-*"))) == offline_run_count


def test_flags_override_environment_variables_which_override_defaults(server, login, monkeypatch):
    for name in ("PROJECT", "NAME", "RUN_GROUP", "TAGS"):
        monkeypatch.setenv(f"WANDB_{name}", "environment")
    log_one_value(WandbOptions(name="flag", tags=["flag"]))
    run = server.runs["run1"]
    assert (run["project"], run["groupName"]) == ("environment", "environment")
    assert (run["displayName"], run["tags"]) == ("flag", ["environment", "flag"])


def test_a_wandb_loggers_settings_apply_and_later_commands_keep_them(server, login):
    logger = WandbLogger("my run", project="mine", entity="lab", tags=["t"], job_type="train")
    log_one_value(loggers=[CSVLogger("csv"), logger])
    log_one_value()
    expected = {"project": "mine", "entity": "lab", "displayName": "my run", "tags": ["t"]}
    assert list(server.runs) == ["run1"]
    assert server.runs["run1"].items() >= (expected | {"jobType": "train"}).items()
    assert [row["_step"] for row in server.get_history("run1")] == [0, 1]


def test_an_offline_wandb_logger_without_a_project_uses_the_default_project(server, login):
    log_one_value(loggers=[WandbLogger(offline=True)])
    assert server.request_bodies == []
    assert read_offline_log(Path("run")).runs[0].project == "kinelens"


def test_a_wandb_logger_under_trainer_logger_names_the_only_run(server, login, clips, tmp_path):
    Path("logger.yaml").write_text(
        "trainer: {logger: {class_path: lightning.pytorch.loggers.WandbLogger, "
        "init_args: {project: mine}}}"
    )
    flags = ("--config", "logger.yaml", "--data.root", clips, "--run_dir", "run")
    assert run_cli("fit", *TINY_FIT_ARGS, *flags) == 0
    assert run_cli("test", "--ckpt_path", "run/checkpoints/best.ckpt") == 0
    ((run_id, run),) = server.runs.items()
    assert run["project"] == "mine"
    assert sum("val/accuracy" in row for row in server.get_history(run_id)) == 2
    assert {"parameters", "test/accuracy"} <= server.get_summary(run_id).keys()
    assert str(tmp_path.parent).encode() not in b"".join(server.request_bodies)


def test_syncing_fit_resume_and_test_gives_one_complete_run_without_paths(
    server, clips, tmp_path, capsys
):
    flags = ("--data.root", clips, "--data.cache_dir", tmp_path / "cache", "--run_dir", "run")
    assert run_cli("fit", *TINY_FIT_ARGS, *flags) == 0
    assert run_cli("fit", "--ckpt_path=run/checkpoints/last.ckpt", "--trainer.max_epochs=3") == 0
    assert run_cli("test", "--ckpt_path", "run/checkpoints/best.ckpt") == 0
    assert server.request_bodies == []
    reset_wandb()

    run_printed_sync_command(capsys.readouterr().out)

    (run_id,) = server.runs
    history, summary = server.get_history(run_id), server.get_summary(run_id)
    assert [row["_step"] for row in history] == list(range(len(history)))
    assert [row["epoch"] for row in history if "val/accuracy" in row] == [0, 1, 2]
    expected_keys = {"parameters", "train/loss", "val/accuracy", "best/epoch", "test/accuracy"}
    assert expected_keys <= summary.keys()
    assert summary["val/per_class"]["_type"] == summary["test/per_class"]["_type"] == "table-file"
    uploaded_bytes = b"".join(server.request_bodies)
    for name in ("block_layers", "val/confusion", "test/confusion"):
        assert name.encode() in uploaded_bytes
    host = socket.gethostname()
    private_paths = (clips, tmp_path, ROOT, sys.prefix, f"{Path.home()}/", "v_g01")
    for private_text in (*private_paths, *[host] * (len(host) > 5)):
        assert str(private_text).encode() not in uploaded_bytes


def test_a_service_failure_during_a_run_ends_in_a_timeout_and_a_sync_command(
    server, login, monkeypatch, capsys
):
    monkeypatch.setattr("kinelens_app.training.tracking._FINISH_TIMEOUT_SECONDS", 1)
    with open_wandb_run(WandbOptions(), Path("run"), METADATA) as logger:
        server.error_status = 503
        logger.log_metrics({"score": 1.0})
    reset_wandb()
    stdout = capsys.readouterr().out
    assert "The upload to W&B timed out" in stdout and server.get_history("run1") == []
    server.error_status = None
    run_printed_sync_command(stdout)
    assert [row["score"] for row in server.get_history("run1")] == [1]


@pytest.mark.parametrize("status", [401, 503])
def test_a_service_failure_at_the_start_falls_back_to_offline(server, login, monkeypatch, status):
    monkeypatch.setenv("WANDB_INIT_TIMEOUT", "3")
    server.error_status = status
    log_one_value()
    assert read_offline_log(Path("run")).summary["score"] == 1


def test_long_tags_and_groups_are_shortened_and_stay_distinct(server, login):
    tags = ["t" * 70 + "a", "t" * 70 + "b", ""]
    log_one_value(WandbOptions(tags=tags), replace(METADATA, recipe="g" * 200))
    assert [len(tag) for tag in set(server.runs["run1"]["tags"])] == [64, 64]
    assert len(server.runs["run1"]["groupName"]) == 128


def test_a_slash_in_the_project_is_refused_before_the_run(clips, monkeypatch, capsys):
    flags = ("--data.root", clips, "--run_dir", "run", "--wandb.project", "lab/study")
    stderr = run_cli_expecting_error(capsys, "fit", *TINY_FIT_ARGS, *flags)
    assert "Invalid project name 'lab/study'" in stderr and not Path("run").exists()
    with pytest.raises(InputError, match="Invalid project name"):
        log_one_value(loggers=[WandbLogger(project="lab/study")])
    monkeypatch.setenv("WANDB_PROJECT", "lab/study")
    reset_wandb()
    with pytest.raises(InputError, match="Invalid project name"):
        log_one_value()


@pytest.mark.parametrize("signal_name", ["SIGKILL", "SIGINT"])
def test_a_killed_run_resumes_from_its_last_epoch_in_the_same_wandb_run(clips, signal_name):
    run_path = Path("run")
    flags = ("--trainer.max_epochs", 10_000, "--trainer.enable_progress_bar", "false")
    process = start_cli_process(
        *("fit", *TINY_FIT_ARGS, *flags, "--data.root", clips, "--run_dir", run_path),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    deadline, history_path = time.monotonic() + 300, run_path / "metrics.csv"
    while not (history_path.exists() and len(read_csv_rows(history_path)) > 2):
        assert process.poll() is None, process.stdout.read()
        assert time.monotonic() < deadline
        time.sleep(0.05)
    process.send_signal(getattr(signal, signal_name))
    stdout = process.communicate(timeout=100)[0]
    assert process.returncode != 0
    assert signal_name == "SIGKILL" or ("To resume" in stdout and "Traceback" not in stdout)
    checkpoint = Checkpoint.read(run_path / "checkpoints/last.ckpt")
    epoch_count = checkpoint.epoch + 1
    saved_rows = read_csv_rows(history_path)[:epoch_count]

    flags = ("--ckpt_path", checkpoint.path, "--trainer.max_epochs", epoch_count + 2)
    assert run_cli("fit", *flags) == 0

    rows = read_csv_rows(history_path)
    assert rows[:epoch_count] == saved_rows
    assert [int(row["step"]) for row in rows] == [4 * (i + 1) for i in range(epoch_count + 2)]
    run_ids = [path.name.rsplit("-", 1)[1] for path in run_path.glob("wandb/offline-*")]
    assert run_ids == [checkpoint.metadata.run_id] * 2


def test_paths_are_redacted_by_key_or_by_value():
    config = {"root": "clips", "list": ["C:\\data\\x", "/srv/x"], "pretrained": "timm/a.b", "n": 1}
    expected = {"root": None, "list": [None, None], "pretrained": "timm/a.b", "n": 1}
    assert redact_paths(config) == expected


def test_uploads_must_be_requested_in_each_command(clips, tmp_path):
    flags = ("--wandb.upload_examples", "true", "--wandb.upload_checkpoint", "true")
    files = fit_and_test(*TINY_FIT_ARGS, "--data.root", clips, *flags).files
    images = [file for file in files if file.endswith(".png")]
    assert len(set(images)) == 3
    assert all("val/examples" in file for file in images) and files.count("best.ckpt") == 1
    for path in [*Path().glob("run/wandb/*/*.wandb"), *Path().glob("run/wandb/*/files/*.ckpt")]:
        assert str(tmp_path.parent).encode() not in path.read_bytes()
    stored_options = Checkpoint.read(Path("run/checkpoints/best.ckpt")).config["wandb"]
    assert not any(stored_options.get(flag.removeprefix("--wandb.")) for flag in flags)


def test_a_run_of_wandb_agent_keeps_the_agents_id(clips, monkeypatch):
    parameters = {"data.frames": {"value": 4}, "seed_everything": {"value": 1}}
    wandb.sdk.lib.config_util.save_config_file_from_dict("./parameters.yaml", parameters)
    with monkeypatch.context() as agent:
        agent.setenv("WANDB_SWEEP_ID", "sweep123")
        agent.setenv("WANDB_RUN_ID", "agent123")
        agent.setenv("WANDB_PROJECT", "study")
        agent.setenv("WANDB_SWEEP_PARAM_PATH", "parameters.yaml")
        assert run_cli("fit", *TINY_FIT_ARGS, "--data.root", clips, "--run_dir", "run") == 0
    reset_wandb()
    assert run_cli("test", "--ckpt_path", "run/checkpoints/best.ckpt") == 0
    log = read_offline_log(Path("run"))
    identities = {(run.run_id, run.project, run.run_group) for run in log.runs}
    assert identities == {("agent123", "study", "tsdcfn_small frames=4")}
    expected_accuracy = read_json("run/test/metrics.json")["accuracy"]
    assert log.summary["test/accuracy"] == pytest.approx(expected_accuracy, abs=1e-5)


def test_every_task_has_a_dashboard_section():
    assert set(TASK_SECTIONS) == set(get_args(Task))


def test_the_detection_section_shows_the_finders_loss_terms():
    maps = StudentFinder(len(SCORES)).eval()(torch.zeros(1, 3, 32, 32))
    losses = compute_finder_losses(
        maps, torch.ones(1, 1, 13), torch.zeros(1, 32, 32, dtype=torch.bool)
    )
    assert TASK_SECTIONS["detection"].curves[3:] == [f"train/loss_{name}" for name in losses]


@pytest.mark.parametrize("task", ["teacher_action", "expression"])
def test_a_run_logs_the_metric_of_each_dashboard_panel_and_no_image(clips, task):
    pytest.importorskip("wandb_workspaces")
    if task == "expression":
        flags = (*EXPRESSION_FIT_ARGS, "--data.root", write_ferplus(Path("faces")))
    else:
        flags = (*TINY_FIT_ARGS, "--data.root", clips)
    metrics = "{kappa: {class_path: torchmetrics.classification.MulticlassCohenKappa}}"
    flags += ("--model.metrics", metrics, "--model.selection_metric", "loss")
    log = fit_and_test(*flags, "--trainer.log_every_n_steps", 1)
    workspace = build_dashboard("team", "kinelens", SelectionMetric("loss", "min"), ["kappa"])
    other_titles = {section.title for name, section in TASK_SECTIONS.items() if name != task}
    sections = [section for section in workspace.sections if section.name not in other_titles]
    for panel in (panel for section in sections for panel in section.panels):
        match type(panel).__name__:
            case "LinePlot":
                assert sum({panel.x, *panel.y} <= row.keys() for row in log.history) >= 2, panel.y
            case "BarPlot":
                assert set(panel.metrics) <= log.summary.keys()
            case "ScatterPlot":
                assert log.summary[panel.x] > 0 <= log.summary[panel.y]
            case "WeavePanelSummaryTable":
                assert any(key.startswith(panel.table_name) for key in log.summary)
            case panel_type:
                assert panel_type == "RunComparer"
    best_checkpoint = Checkpoint.read(Path("run/checkpoints/best.ckpt"))
    assert log.summary["best/epoch"] == best_checkpoint.epoch
    for name in ("accuracy", "loss", "kappa"):
        expected = pytest.approx(best_checkpoint.metadata.metrics[f"val/{name}"], rel=1e-4)
        assert log.summary[f"best/val_{name}"] == expected
    assert log.runs[0].run_group == best_checkpoint.metadata.recipe
    assert task.title().replace("_", "") in log.runs[0].tags
    assert [file for file in log.files if not file.endswith(".table.json")] == []


def test_the_dashboard_command_saves_a_view_sorted_by_the_selection_metric(server, login, capsys):
    pytest.importorskip("wandb_workspaces")
    flags = ("--entity", "lab", "--project", "study", "--selection_metric", "loss")
    assert run_cli("dashboard", *flags) == 0
    (view,) = server.views
    assert (view["entityName"], view["projectName"]) == ("lab", "study")
    assert re.search(r'"best/val_loss"\},\s*"ascending":\s*true', view["spec"])
    assert f"{server.url}/lab/study" in capsys.readouterr().out
    server.error_status = 403
    assert "was not saved in lab/study" in run_cli_expecting_error(capsys, "dashboard", *flags)


def test_the_dashboard_command_never_prompts(capsys):
    assert "wandb login" in run_cli_expecting_error(capsys, "dashboard", "--entity", "team")
