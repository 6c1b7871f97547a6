"""What a released version stored must open in every later one.

Each directory in stored/ is a run written in the format of its name. Never regenerate one: when the
format changes, add a migration and a new directory.
"""

import shutil

import numpy as np
import pytest

from kinelens import Checkpoint, load_predictor
from kinelens.data.synthetic.faces import write_demo_faces
from kinelens.data.synthetic.students import write_demo_students
from kinelens.formats.json_file import write_json
from kinelens.formats.table import write_table
from kinelens.runs.metadata import FORMAT_VERSION
from lightning_modules.classification import ClassificationModule
from tests.support import ROOT, read_csv_rows, read_json, run_cli, run_cli_expecting_error

STORED = ROOT / "tests/stored"


def copy_run(name, tmp_path):
    return shutil.copytree(STORED / name, tmp_path / "run")


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def stored_run(request, tmp_path):
    return copy_run(f"format_{request.param}", tmp_path)


def assert_resumes(run, args):
    history = read_csv_rows(run / "metrics.csv")
    assert run_cli("fit", *args, "--trainer.max_epochs", len(history) + 1) == 0
    assert read_csv_rows(run / "metrics.csv")[:-1] == history


def test_a_checkpoint_gives_its_original_scores(stored_run):
    predictor = load_predictor(stored_run / "checkpoints/last.ckpt", keep_unfamiliar=True)
    frames = (np.arange(4 * 16 * 16 * 3) * 7 % 256).astype(np.uint8).reshape(4, 16, 16, 3)
    (scores,) = predictor.score(frames, np.arange(4)[None])
    assert scores == pytest.approx(read_json(stored_run / "expected_scores.json"), abs=0.02)


def test_a_run_is_tested_and_resumed(stored_run, clips):
    args = ("--ckpt_path", stored_run / "checkpoints/last.ckpt", "--data.root", clips)
    assert run_cli("test", *args, "--output", "out") == 0
    assert read_json("out/metrics.json")["n"] == 3
    assert_resumes(stored_run, args)


@pytest.mark.parametrize("is_moved", [False, True])
def test_format_1_ignores_the_columns_that_it_ignored(clips, tmp_path, capsys, is_moved):
    run, sheet = copy_run("format_1", tmp_path), tmp_path / "clips.csv"
    saved_split = run / "split.csv"
    saved_split.write_text(saved_split.read_text().replace("/moved/away/clips", clips.as_posix()))
    root = tmp_path / "moved" / "clips.csv" if is_moved else sheet
    write_json(run / "run.json", read_json(run / "run.json") | {"root": str(root)})
    header = ("path", "label", "teacher", "subject", "set", "phase", "start_ms")
    rows = [(p, p.parent.name, "Li", "maths", "A", "train", 200) for p in clips.glob("*/*.mp4")]
    write_table(sheet, header, rows)
    args = ("--ckpt_path", run / "checkpoints/last.ckpt", "--data.root", sheet)
    split_rows = read_csv_rows(saved_split)
    assert_resumes(run, args)
    assert read_csv_rows(saved_split) == split_rows
    assert run_cli("test", *args, "--output", "out") == 0  # Now a checkpoint of the current format.
    assert (read_json("out/metrics.json")["n"], read_json("out/metrics.json")["as_trained"]) == (
        3,
        True,
    )
    write_table(tmp_path / "other.csv", header[:3], [row[:3] for row in rows[:3]])
    error = run_cli_expecting_error(capsys, "test", *args[:3], "other.csv", "--output", "other")
    assert "'teacher' looks like a group" in error


def test_a_config_still_trains(stored_run, clips):
    args = ("--config", stored_run / "config.yaml", "--data.root", clips, "--run_dir", "again")
    assert run_cli("fit", *args, "--trainer.max_epochs", 1) == 0
    assert len(read_csv_rows("again/metrics.csv")) == 1


@pytest.mark.parametrize("task", ["drill_rod", "expression", "behaviour"])
def test_each_task_of_format_1_scores_the_same_and_resumes(task, clips, tmp_path):
    run, root = copy_run(f"format_1_{task}", tmp_path), tmp_path / "images"
    if task == "expression":
        write_demo_faces(root, person_count=7)
    elif task == "behaviour":
        write_demo_students(root, seat_count=7)
    else:
        root = clips
    path = run / "checkpoints/last.ckpt"
    assert Checkpoint.read(path).metadata.task == task
    assert run_cli("test", "--ckpt_path", path, "--data.root", root, "--output", "out") == 0
    assert read_json("out/metrics.json")["as_trained"]
    expected_rows = read_csv_rows(run / "expected_predictions.csv")
    for row, expected in zip(read_csv_rows("out/predictions.csv"), expected_rows, strict=True):
        assert (row["path"], row["label"]) == (expected["path"], expected["label"])
        for column in (column for column in expected if column.startswith("p_")):
            assert float(row[column]) == pytest.approx(float(expected[column]), abs=1e-3)
    assert ClassificationModule.load_from_checkpoint(path).source_run.split_file.is_file()
    assert_resumes(run, ("--ckpt_path", path, "--data.root", root))
