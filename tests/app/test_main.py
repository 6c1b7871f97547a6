import subprocess
import sys

import pytest

from kinelens_app.cli import COMMANDS
from tests.support import ROOT, run_cli, run_cli_expecting_error


def test_help_and_unknown_commands_do_not_import_torch():
    code = "import sys, main; main.main([]); main.main(['fitt']); assert 'torch' not in sys.modules"
    result = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0
    assert "timeline" in result.stdout
    assert "Did you mean 'fit'?" in result.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(command, capsys):
    flags = {"fit": "--run_dir", "dashboard": "--entity", "cache": "--prune", "app": "--port"}
    expected_flag = flags.get(command, "--output")
    with pytest.raises(SystemExit) as exit_info:
        run_cli(command, "--help")
    assert exit_info.value.code == 0
    assert expected_flag in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "--cycle a,b,c,d"),
        (["--cycle", "left,sideways"], "'sideways'"),
        (["--claimed_depth", "9"], "needs --rod_length"),
        (["--rod_length", "-1"], "positive"),
        (["--cycle", "left,up", "--region", "0,0,900,900"], "outside the 160×120 frame"),
        (["missing.mp4"], "missing.mp4"),
        (["--truth", "missing.csv"], "missing.csv"),
        (["--colour"], "--colour"),
    ],
)
def test_invalid_count_arguments_give_one_error_and_no_output(
    trained_run, clips, flags, cause, capsys, tmp_path
):
    model_args = ("--ckpt_path", trained_run / "checkpoints/best.ckpt", "--output", "out")
    assert cause in run_cli_expecting_error(
        capsys, "count", clips / "up/v_g00_c1.mp4", *flags, *model_args
    )
    assert not list(tmp_path.iterdir())
