import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from kinelens.predictions import PredictionCollector, Predictions
from kinelens.reports import figure
from kinelens.reports.evaluation import draw_confusion
from tests.support import (
    TINY_FIT_ARGS,
    read_csv_rows,
    read_json,
    run_cli,
    run_cli_expecting_error,
    write_class_directories,
)


@pytest.fixture
def checkpoint_args(trained_run):
    return "--ckpt_path", trained_run / "checkpoints/best.ckpt"


def test_the_test_command_writes_metrics_predictions_and_a_plot(checkpoint_args, trained_run):
    assert run_cli("test", *checkpoint_args, "--output", "out") == 0
    metrics, predictions = read_json("out/metrics.json"), read_csv_rows("out/predictions.csv")
    assert (
        list(predictions[0])
        == "path start end label predicted confidence p_left p_right p_up".split()
    )
    test_paths = [
        row["path"] for row in read_csv_rows(trained_run / "split.csv") if row["split"] == "test"
    ]
    assert [
        path.endswith(row["path"]) for path, row in zip(test_paths, predictions, strict=True)
    ] == [True] * 3
    is_correct = [row["label"] == row["predicted"] for row in predictions]
    assert metrics["accuracy"] == pytest.approx(sum(is_correct) / metrics["n"], abs=1e-5)
    assert metrics["accuracy_ci95"][0] <= metrics["accuracy"] <= metrics["accuracy_ci95"][1]
    assert list(metrics["per_class"]) == ["left", "right", "up"]
    assert Path("out/confusion.png").read_bytes().startswith(b"\x89PNG")


def test_validate_reproduces_the_best_score(checkpoint_args, trained_run):
    assert run_cli("validate", *checkpoint_args, "--output", "out") == 0
    scores = [float(row["val/accuracy"]) for row in read_csv_rows(trained_run / "metrics.csv")]
    assert read_json("out/metrics.json")["accuracy"] == pytest.approx(max(scores), abs=1e-5)


def test_accuracy_is_micro_averaged_and_duplicate_ids_are_dropped():
    collector = PredictionCollector()
    logits, targets = torch.eye(2)[[0, 0, 0, 0, 0]], torch.eye(2)[[0, 0, 0, 1, 1]]
    collector.update(Predictions(torch.tensor([2, 0, 1, 3, 3]), logits, targets, "ab"))
    predictions = collector.gather("ab")
    assert predictions.ids.tolist() == [0, 1, 2, 3]
    assert predictions.accuracy == 0.75


def test_a_standalone_checkpoint_predicts_a_file_or_a_directory(checkpoint_args, clips):
    standalone_args = ("--ckpt_path", shutil.copy(checkpoint_args[1], "model.ckpt"))
    assert run_cli("predict", *standalone_args, "--data.root", clips, "--output", "all.csv") == 0
    clip_path = clips / "up/v_g06_c1.mp4"
    assert (
        run_cli("predict", *standalone_args, "--data.root", clip_path, "--output", "one.csv") == 0
    )
    assert len(read_csv_rows("all.csv")) == 21
    (row,) = read_csv_rows("one.csv")
    assert float(row["p_up"]) == pytest.approx(
        float(read_csv_rows("all.csv")[-1]["p_up"]), abs=1e-4
    )


def test_added_files_never_change_the_split(clips, tmp_path, capsys):
    data_root = shutil.copytree(clips, tmp_path / "data")
    assert run_cli("fit", *TINY_FIT_ARGS, "--data.root", data_root, "--run_dir", "run") == 0
    model_args = ("--ckpt_path", "run/checkpoints/best.ckpt")
    assert run_cli("test", *model_args) == 0
    write_class_directories(data_root, ["left", "right", "up"], 6, first_group=30)
    assert run_cli("test", *model_args, "--data.root", data_root) == 0
    assert "18 clip(s) not in it" in capsys.readouterr().out
    assert run_cli("test", *model_args, "--data.root", data_root.rename(tmp_path / "moved")) == 0
    first_rows, *later_rows = (
        read_csv_rows(f"run/{name}/predictions.csv") for name in ("test", "test-2", "test-3")
    )
    assert later_rows == [first_rows, first_rows]


def test_the_saved_split_follows_corrections_and_new_data_is_not_mistaken_for_it(clips, tmp_path):
    lines = [f"{path},{path.parent.name}" for path in sorted(clips.glob("*/*"))]
    Path("a.csv").write_text("\n".join(["path,label", *lines]))
    assert run_cli("fit", *TINY_FIT_ARGS, "--data.root", "a.csv", "--run_dir", "run") == 0
    model_args = ("test", "--ckpt_path", "run/checkpoints/best.ckpt")
    first_path, second_path, third_path = (
        r["path"] for r in read_csv_rows("run/split.csv") if r["split"] == "test"
    )
    other_lines = [
        line for line in lines if not line.startswith((first_path, second_path, third_path))
    ]
    Path("a.csv").write_text(
        "\n".join(["path,label", *other_lines, f"{first_path},up", f"{second_path},uncertain"])
    )
    assert run_cli(*model_args, "--output", "corrected") == 0
    assert [row["label"] for row in read_csv_rows("corrected/predictions.csv")] == ["up"]

    Path("a.csv").unlink()
    data_root = write_class_directories(tmp_path / "site2", ["up"], 2, first_group=40)
    assert run_cli(*model_args, "--data.root", data_root, "--output", "new") == 0
    assert read_json("new/metrics.json")["n"] == 2
    assert read_json("new/metrics.json")["clip_level_split"] is False


def test_new_clips_of_a_training_group_are_marked(checkpoint_args, trained_run, tmp_path):
    group = next(
        row["group"] for row in read_csv_rows(trained_run / "split.csv") if row["split"] == "train"
    )
    (video,) = write_class_directories(tmp_path / "data", ["up"], 1, first_group=40).glob("*/*")
    video.rename(video.with_name(f"v_{group}_c2.mp4"))
    assert run_cli("test", *checkpoint_args, "--data.root", "data", "--output", "out") == 0
    assert read_json("out/metrics.json")["clip_level_split"] is True


def test_a_root_with_fewer_classes_keeps_the_class_indices(checkpoint_args, tmp_path):
    data_root = write_class_directories(tmp_path / "data", ["up"], 2, first_group=40)
    assert run_cli("test", *checkpoint_args, "--data.root", data_root, "--output", "out") == 0
    assert [c["n"] for c in read_json("out/metrics.json")["per_class"].values()] == [0, 0, 2]


def test_an_unknown_class_is_an_error(checkpoint_args, tmp_path, capsys):
    data_root = write_class_directories(tmp_path / "data", ["down", "up"], 1, first_group=40)
    assert "'down'" in run_cli_expecting_error(
        capsys, "test", *checkpoint_args, "--data.root", data_root
    )


def test_another_class_order_is_an_error(checkpoint_args, capsys):
    assert "in that order" in run_cli_expecting_error(
        capsys, "test", *checkpoint_args, "--data.class_names", "[up,left,right]"
    )


def test_training_clips_are_refused_under_any_name(checkpoint_args, trained_run, tmp_path, capsys):
    training_entry = next(
        row for row in read_csv_rows(trained_run / "split.csv") if row["split"] == "train"
    )
    (tmp_path / "data/up").mkdir(parents=True)
    shutil.copy(training_entry["path"], "data/up/renamed.mp4")
    assert "renamed.mp4" in run_cli_expecting_error(
        capsys, "test", *checkpoint_args, "--data.root", "data"
    )


def test_outputs_are_never_overwritten(checkpoint_args, clips, capsys):
    Path("metrics.json").write_text("existing")
    Path("existing.csv").write_text("existing")
    assert "already holds" in run_cli_expecting_error(
        capsys, "test", *checkpoint_args, "--output", "."
    )
    assert "exists" in run_cli_expecting_error(
        capsys, "predict", *checkpoint_args, "--data.root", clips, "--output", "existing.csv"
    )
    assert Path("metrics.json").read_text() == Path("existing.csv").read_text() == "existing"


def test_characters_that_no_font_has_give_one_warning(capsys, recwarn):
    figure._warn_missing_font.cache_clear()
    draw_confusion(Path("plain.png"), np.eye(2, dtype=int), ["a", "b"], "")
    assert capsys.readouterr().out == ""
    for name in ("first.png", "second.png"):
        draw_confusion(Path(name), np.eye(2, dtype=int), ["\U000f0001", "\U000f0002"], "")
    assert capsys.readouterr().out.count("no installed font") == 1
    assert [warning for warning in recwarn if "Glyph" in str(warning.message)] == []
