"""The early check for misspelled flags."""

import subprocess
import sys

import pytest

from kinelens.errors import InputError
from kinelens.runs.config_files import CONFIG_DIRECTORY
from kinelens.runs.settings import _flatten_config
from kinelens_app.training.flag_check import reject_unknown_flags
from kinelens_app.training.invocation import Invocation
from kinelens_app.training.lightning_cli import KinelensCLI

RECIPES = ["tsdcfn", "drill_rod_count", "expression", "classroom", "segmentation"]


@pytest.mark.parametrize("recipe", RECIPES)
def test_every_flag_of_the_real_parser_passes(recipe):
    args = ["--config", f"configs/{recipe}.yaml", "--data.root", "clips.csv"]
    cli = KinelensCLI(Invocation.read("fit", args))
    keys = {*_flatten_config(cli.get_resolved_config()), *cli.config.keys(nested=False)}
    keys = {key for key in keys if not key.startswith("__") and key != "config"}
    assert len(keys) > 50
    for key in keys:
        reject_unknown_flags("fit", [*args, f"--{key}=1"])


@pytest.mark.parametrize(
    ("flag", "expected"),
    [
        ("--data.rot", "--data.root"),
        ("--lr", "--model.optimizer.lr"),
        ("--trainer.max_epoch", "--trainer.max_epochs"),
        ("--model.init_args.network.init_args.grwth", "--model.network.growth"),
    ],
)
def test_misspelled_flag_gets_a_suggestion(flag, expected):
    with pytest.raises(InputError, match=rf"{flag}\nDid you mean {expected}\?"):
        reject_unknown_flags("fit", ["--config", "configs/tsdcfn.yaml", flag, "1"])


@pytest.mark.parametrize("network", ["networks.Mine", "{class_path: networks.Mine}"])
def test_arguments_of_a_users_class_are_left_to_the_parser(network, tmp_path):
    config = tmp_path / "mine.yaml"
    config.write_text(f"base: tsdcfn.yaml\nmodel: {{init_args: {{network: {network}}}}}")
    flags = ["--model.network.my_depth", "2"]
    reject_unknown_flags("fit", ["--config", str(config), *flags])
    with pytest.raises(InputError, match="my_depth"):
        reject_unknown_flags("fit", ["--config", "configs/tsdcfn.yaml", *flags])


def test_refusal_does_not_import_torch():
    code = (
        "import sys; from kinelens_app.cli import main; "
        "status = main(['fit', '--config', 'configs/tsdcfn.yaml', '--data.rot', 'x']); "
        "sys.exit(status + ('torch' in sys.modules))"
    )
    result = subprocess.run([sys.executable, "-c", code], cwd=CONFIG_DIRECTORY.parent)
    assert result.returncode == 2
