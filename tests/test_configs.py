import math

import pytest

from kinelens.data.synthetic.classrooms import write_demo_classrooms
from kinelens.data.synthetic.faces import write_demo_faces
from kinelens.data.synthetic.students import write_demo_students
from kinelens.runs.checkpoint import Checkpoint
from kinelens.runs.config_files import CONFIG_DIRECTORY, read_configs
from tests.support import read_csv_rows, run_cli

# These are not recipes. The tests of timeline, lesson and sweep run them.
NON_RECIPE_CONFIGS = (
    "teacher_groups.yaml",
    "teacher_prompts.yaml",
    "teacher_st.yaml",
    "lesson.yaml",
    "wca.yaml",
    "hub_finder.yaml",
    "sweeps/*.yaml",
)
RECIPES = sorted(
    set(CONFIG_DIRECTORY.rglob("*.yaml"))
    - {p for name in NON_RECIPE_CONFIGS for p in CONFIG_DIRECTORY.glob(name)}
)


@pytest.mark.parametrize(
    "config", RECIPES, ids=lambda path: path.relative_to(CONFIG_DIRECTORY).as_posix()
)
def test_each_shipped_recipe_takes_a_step(config, clips, tmp_path):
    base = read_configs([config])[0].path.name
    if "classroom" in base:
        write_demo_students(tmp_path / "crops", seat_count=7)
        small_args = ("--data.root", "crops", "--data.size", 32)
    elif "finder" in base:
        write_demo_classrooms(tmp_path / "rooms", room_count=7)
        small_args = ("--data.root", "rooms", "--data.crop_size", 64)
    elif "expression" in base:
        write_demo_faces(tmp_path / "faces", person_count=7)
        small_args = ("--data.root", "faces", "--model.network.resolution", 32)
    elif "segmentation" in base:
        small_args = ("--data.root", clips, "--data.size", 32, "--data.views", 1)
        small_args += ("--data.fully_labelled", "false")
    else:
        size = 32 if "pretrained" in config.read_text() else 8
        small_args = ("--data.root", clips, "--data.frames", 4, "--data.size", size)
        small_args += ("--data.fully_labelled", "false")
    step_args = ("--trainer.max_steps", 1, "--trainer.limit_val_batches", 0, "--data.batch_size", 2)
    offline_args = ("--model.pretrained", "null")
    assert (
        run_cli(
            "fit", "--config", config, *small_args, *step_args, *offline_args, "--run_dir", "run"
        )
        == 0
    )
    (row,) = read_csv_rows("run/metrics.csv")
    assert math.isfinite(float(row["train/loss"]))
    checkpoint = tmp_path / "run/checkpoints/last.ckpt"
    assert all(tensor.isfinite().all() for tensor in Checkpoint.read(checkpoint).weights.values())
    checkpoint.unlink()  # A checkpoint of tsdcfn.yaml takes 260 MB.
