"""The detector through the commands."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from kinelens import Checkpoint, StarterFinder, compare_runs
from kinelens.data.synthetic.classrooms import write_demo_classrooms
from kinelens.formats.coco import read_coco
from kinelens.networks.student_finder import StudentFinder
from kinelens.runs.metadata import CheckpointMetadata, DataMetadata, Preprocessing
from kinelens_app import check_data
from tests.support import read_csv_rows, read_json, run_cli, run_cli_expecting_error


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("finder") / "run"
    assert run_cli("fit", "--config", "configs/finder.yaml", "--run_dir", directory) == 0
    return directory


@pytest.fixture
def rooms():
    write_demo_classrooms(Path("rooms"), room_count=7)
    return Path("rooms")


def edit_annotations(root, edit):
    content = read_json(root / "annotations.json")
    edit(content)
    (root / "annotations.json").write_text(json.dumps(content))


def test_the_demo_is_tested_and_compared(run):
    assert run_cli("test", "--ckpt_path", run / "checkpoints/best.ckpt") == 0
    metrics, rows = (
        read_json(run / "test/metrics.json"),
        read_csv_rows(run / "test/predictions.csv"),
    )
    assert min(metrics["recall"], metrics["precision"]) > 0.85
    assert (metrics["n"], metrics["heads"], metrics["demo"]) == (9, 108, True)
    assert sum(row["matched"] == "true" for row in rows) == round(108 * metrics["recall"])
    (recipe,) = compare_runs([run])["recipes"]
    assert recipe["selection_metric"] == "ap"
    assert recipe["metrics"]["test_recall"] == metrics["recall"]
    assert recipe["flops_per_item"] > 0


def test_predict_and_lesson_find_the_same_heads(run, rooms):
    ckpt_path, image = run / "checkpoints/best.ckpt", Image.open(rooms / "room_00/0.png")
    Path("images").mkdir()
    image.resize((512, 288)).save("images/a.png")
    Image.new("RGB", (90, 70), "gray").save("images/blank.png")
    args = ("--ckpt_path", ckpt_path, "--data.root", "images", "--output", "heads.csv")
    assert run_cli("predict", *args) == 0
    *rows, blank_row = read_csv_rows("heads.csv")
    assert (blank_row["path"], blank_row["x"]) == ("blank.png", "")
    heads = StarterFinder(size=256, ckpt_path=ckpt_path).find(np.array(Image.open("images/a.png")))
    assert len(heads) >= 10
    corners = [[float(row["x"]), float(row["y"])] for row in rows]
    assert heads.full_heads[:, :2] == pytest.approx(np.array(corners), abs=0.5)


def test_fine_tuning_on_yolo_boxes_keeps_every_weight(run, rooms):
    for image in read_coco(rooms / "annotations.json"):
        boxes = np.array([box.edges for box in image.boxes]) / (image.reference_size * 2)
        centers, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
        lines = [f"0 {x} {y} {w} {h}" for x, y, w, h in np.hstack([centers, sizes])]
        image.path.with_suffix(".txt").write_text("\n".join(lines))
    (rooms / "annotations.json").unlink()
    (rooms / "classes.txt").write_text("person")
    args = ("--init_from", run / "checkpoints/best.ckpt", "--data.root", rooms, "--run_dir", "new")
    assert run_cli("fit", *args, "--trainer.max_steps", 1, "--model.optimizer.lr", 0) == 0
    old, new = (Checkpoint.read(Path(path, "checkpoints/best.ckpt")) for path in (run, "new"))
    assert torch.equal(old.weights["network.head.1.weight"], new.weights["network.head.1.weight"])
    assert new.metadata.metrics["val/ap"] > 0.7


def test_frozen_modules_keep_their_weights_and_statistics(run, rooms):
    args = ("--init_from", run / "checkpoints/best.ckpt", "--data.root", rooms, "--run_dir", "new")
    assert run_cli("fit", *args, "--trainer.max_steps", 2, "--model.frozen_modules", "[trunk]") == 0
    old, new = (Checkpoint.read(Path(path, "checkpoints/best.ckpt")) for path in (run, "new"))
    changed_keys = [key for key, value in old.weights.items() if not value.equal(new.weights[key])]
    assert changed_keys
    assert not any(key.startswith("network.trunk") for key in changed_keys)


def test_images_without_head_boxes_are_only_trained_on(rooms):
    def relabel_as_bodies(content):
        content["categories"].append({"id": 1, "name": "body"})
        for box in content["annotations"]:
            box["category_id"] = int(box["image_id"] < 12)

    edit_annotations(rooms, relabel_as_bodies)
    args = ("--config", "configs/demo/finder.yaml", "--data.root", rooms, "--run_dir", "run")
    assert run_cli("fit", *args, "--trainer.max_steps", 1) == 0
    splits = {row["group"]: row["split"] for row in read_csv_rows("run/split.csv")}
    assert {splits[f"room_0{index}"] for index in range(4)} == {"train"}


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda c: c["annotations"][4].update(bbox=[900, 0, 9, 9]), "annotation 5 is outside"),
        (lambda c: c["annotations"][4].update(bbox=[0, 0, 0, 9]), "annotation 5: it needs"),
        (lambda c: c["images"][0].update(file_name="lost.png"), "lost.png: no such file"),
        (
            lambda c: (
                c["categories"].append({"id": 1, "name": "up"}),
                c["annotations"][0].update(category_id=1),
            ),
            '--data.label_map "{up: head}"',
        ),
    ],
)
def test_invalid_annotations_are_named(rooms, edit, message):
    edit_annotations(rooms, edit)
    problems = check_data("configs/demo/finder.yaml", rooms)["problems"]
    assert any(message in p["problem"] for p in problems if p["severity"] == "error")


def test_a_detector_of_release_0_3_still_finds_students(capsys):
    network = StudentFinder(2, "test_resnet", 8)
    network.head[1].bias.data[0] = 4
    weights = {f"network.{key}": value for key, value in network.state_dict().items()}
    assert "network.score_offset" not in weights
    assert len(weights["network.head.1.bias"]) == 10
    spec = {"class_path": "kinelens.networks.student_finder.StudentFinder"}
    spec["init_args"] = {"backbone": "test_resnet", "width": 8}
    config, data = {"model": {"init_args": {"network": spec}}}, DataMetadata(Preprocessing(1024))
    metadata = CheckpointMetadata("detection", ["student", "face"], config, data).to_dict()
    torch.save({"state_dict": weights, "epoch": 0, "kinelens": metadata}, "old.ckpt")
    students = StarterFinder(size=96, ckpt_path=Path("old.ckpt")).find(np.zeros((64, 64, 3), "u1"))
    assert len(students) > 0
    assert (students.full_heads[:, :2] < students.heads[:, :2]).all()
    assert "lesson and crops can" in run_cli_expecting_error(capsys, "test", "--ckpt_path=old.ckpt")
