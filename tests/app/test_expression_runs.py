"""The expression commands, start to finish."""

import re
import shutil
import tarfile

import numpy as np
import pytest
import torch
from PIL import Image
from timm.optim import muon

from kinelens.data.synthetic.faces import DEMO_EXPRESSIONS, write_demo_faces
from kinelens.data.transforms.faces import CONDITIONS
from kinelens.formats.ferplus import EXPRESSIONS
from kinelens.runs.checkpoint import STARTER_DIRECTORY, Checkpoint
from scripts.pack_starter import pack_starter
from tests.faces import write_ferplus
from tests.support import (
    read_csv_rows,
    read_json,
    run_cli,
    run_cli_expecting_error,
    run_cli_process,
)

TINY_EXPRESSION_ARGS = (
    *("--config", "configs/expression_small.yaml", "--model.pretrained", "null"),
    *("--model.network.resolution", 16, "--model.network.dropped_stages", 3),
    *("--data.batch_size", 3, "--trainer.max_epochs", 1),
)


@pytest.fixture(scope="module")
def ferplus_run(tmp_path_factory, isolated_environment):
    directory = tmp_path_factory.mktemp("ferplus")
    root = write_ferplus(directory / "data")
    assert (
        run_cli("fit", *TINY_EXPRESSION_ARGS, "--data.root", root, "--run_dir", directory / "run")
        == 0
    )
    return directory


def test_the_demo_learns_drawn_faces_and_draws_their_attention(tmp_path, capsys):
    assert run_cli("fit", "--config", "configs/expression.yaml", "--run_dir", "run") == 0
    assert "DEMO" in capsys.readouterr().out
    last_row = read_csv_rows("run/metrics.csv")[-1]
    assert float(last_row["val/accuracy"]) >= 0.9
    assert {"train/loss_margin", "train/attention_occluded"} <= set(last_row)
    assert np.array(Image.open(f"run/attention/epoch-{last_row['epoch']}.png")).std() > 10


def test_scores_cover_subsets_conditions_and_calibration_on_one_process_or_two(ferplus_run):
    command = ("test", "--ckpt_path", ferplus_run / "run/checkpoints/best.ckpt", "--output")
    assert run_cli(*command, "one") == 0
    metrics, predictions = read_json("one/metrics.json"), read_csv_rows("one/predictions.csv")
    is_correct = [row["label"] == row["predicted"] for row in predictions]
    subsets = {
        name: (subset["n"], subset["accuracy"]) for name, subset in metrics["subsets"].items()
    }
    assert subsets == {
        "occlusion": (2, (is_correct[0] + is_correct[2]) / 2),
        "not_repeated_in_training": (7, pytest.approx(sum(is_correct[:7]) / 7, abs=1e-6)),
    }
    assert {name: subset["n"] for name, subset in metrics["conditions"].items()} == dict.fromkeys(
        CONDITIONS, 8
    )
    confidence = np.mean([float(row["confidence"]) for row in predictions])
    assert metrics["calibration"]["mean_confidence"] == pytest.approx(confidence, abs=1e-4)
    assert metrics["calibration"]["ece"] >= abs(confidence - metrics["accuracy"]) - 1e-4
    assert metrics["clip_level_split"] is False

    run_cli_process(*command, "two", "--trainer.devices", 2, "--trainer.accelerator", "cpu")
    distributed_metrics = read_json("two/metrics.json")
    assert (distributed_metrics["subsets"], distributed_metrics["conditions"]) == (
        metrics["subsets"],
        metrics["conditions"],
    )


def test_training_faces_cannot_score_the_model_under_another_name(ferplus_run, tmp_path, capsys):
    (tmp_path / "faces/Happiness").mkdir(parents=True)
    Image.open(ferplus_run / "data/FER2013Train/fer0000001.png").save("faces/Happiness/copy.bmp")
    pack_starter(ferplus_run / "run/checkpoints/best.ckpt", tmp_path / "packed.ckpt")
    command = "test --ckpt_path packed.ckpt --data.root faces --data.size 64"
    assert re.search(r"trained on.*\n.*copy.bmp", run_cli_expecting_error(capsys, *command.split()))


def test_a_packed_checkpoint_matches_the_predictions_of_its_source(ferplus_run, tmp_path):
    source = ferplus_run / "run/checkpoints/best.ckpt"
    pack_starter(source, tmp_path / "packed.ckpt")
    data_args = ("--data.root", ferplus_run / "data/FER2013Test")
    for name, path in (("a.csv", source), ("b.csv", "packed.ckpt")):
        assert run_cli("predict", "--ckpt_path", path, *data_args, "--output", name) == 0
    source_probabilities, packed_probabilities = (
        [float(row["p_fear"]) for row in read_csv_rows(name)] for name in ("a.csv", "b.csv")
    )
    assert source_probabilities == pytest.approx(packed_probabilities, abs=2e-3)


def test_each_starter_is_small_and_has_a_card(capsys):
    for path in STARTER_DIRECTORY.glob("*.ckpt"):
        assert path.stat().st_size <= 8_000_000
        assert path.with_suffix(".md").is_file()
    assert "starter:expression" in run_cli_expecting_error(
        capsys, "predict", "--ckpt_path", "starter:face"
    )


def test_the_starter_reproduces_its_released_scores(tmp_path):
    write_demo_faces(tmp_path / "faces", person_count=1)
    command = "predict --ckpt_path starter:expression --data.root faces --output predictions.csv"
    assert run_cli(*command.split()) == 0
    predictions = read_csv_rows("predictions.csv")
    true_class_probabilities = [float(row["p_" + row["path"].split("/")[0]]) for row in predictions]
    assert true_class_probabilities == pytest.approx([0.887, 0.151, 0.595, 0.653], abs=0.02)


def test_the_starter_reads_real_faces_of_any_size_and_color(shared_data, tmp_path):
    member_prefixes = ("ferplus/fer2013new.csv", "ferplus/FER2013Valid/fer00287")
    with tarfile.open(shared_data / "ferplus.tar.gz") as archive:
        archive.extractall(
            members=(m for m in archive if m.name.startswith(member_prefixes)), filter="data"
        )
    confident_labels = {
        row["Image name"][:-4]: label
        for row in read_csv_rows("ferplus/fer2013new.csv")
        for label in EXPRESSIONS
        if int(row[label]) >= 8
    }
    (tmp_path / "faces").mkdir()
    for index, path in enumerate(sorted(tmp_path.glob("ferplus/FER2013Valid/*.png"))):
        if path.stem in confident_labels:
            Image.open(path).convert("RGB").resize((40 + 3 * index, 50 + 3 * index)).save(
                f"faces/{path.stem}.jpg"
            )
    command = "predict --ckpt_path starter:expression --data.root faces --output predictions.csv"
    assert run_cli(*command.split()) == 0
    is_correct = [
        row["predicted"] == confident_labels[row["path"][:-4]]
        for row in read_csv_rows("predictions.csv")
    ]
    assert len(is_correct) > 30
    assert np.mean(is_correct) > 0.85


def test_the_starter_fine_tunes_onto_a_users_own_classes(tmp_path, monkeypatch):
    # As on a CPU without bfloat16, where the optimizer must not use it either.
    monkeypatch.setattr("kinelens.inference.hardware.select_dtype", lambda device: torch.float32)
    update_dtypes, orthogonalize = set(), muon.zeropower_via_newtonschulz

    def record_dtype(*args, **kwargs):
        update = orthogonalize(*args, **kwargs)
        update_dtypes.add(update.dtype)
        return update

    monkeypatch.setattr(muon, "zeropower_via_newtonschulz", record_dtype)
    write_demo_faces(tmp_path / "faces", person_count=20)
    custom_names = ["高兴", "专注", "沮丧", "疑惑"]
    for old_name, new_name in zip(DEMO_EXPRESSIONS, custom_names, strict=True):
        shutil.move(f"faces/{old_name}", f"faces/{new_name}")
    short_args = (
        "--trainer.max_epochs",
        3,
        "--data.min_faces_per_epoch",
        160,
        "--data.batch_size",
        8,
    )
    init_args = ("--init_from", "starter:expression", "--data.root", "faces")
    assert run_cli("fit", *init_args, *short_args, "--run_dir", "run") == 0
    checkpoint = Checkpoint.read(tmp_path / "run/checkpoints/best.ckpt")
    assert checkpoint.class_names == sorted(custom_names)
    assert update_dtypes == {torch.float32}
    assert checkpoint.metadata.metrics["val/accuracy"] > 0.7


def test_the_starter_gives_no_expression_without_a_face(tmp_path, capsys):
    write_demo_faces(tmp_path / "images", person_count=1)
    Image.new("L", (64, 64), 120).save("images/wall.png")
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)).save(
        "images/noise.png"
    )
    command = "predict --ckpt_path starter:expression --data.root images --output out.csv"
    assert run_cli(*command.split()) == 0
    rejected_rows = [row for row in read_csv_rows("out.csv") if not row["predicted"]]
    assert {(row["path"], row["p_happiness"]) for row in rejected_rows} == {
        ("noise.png", ""),
        ("wall.png", ""),
    }
    assert "2 input(s)" in capsys.readouterr().out
