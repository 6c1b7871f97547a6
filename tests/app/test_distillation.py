import pytest
import torch

from kinelens.data.synthetic.faces import write_demo_faces
from kinelens.runs.checkpoint import Checkpoint
from lightning_modules.distillation import apply_mixup
from scripts.pack_starter import pack_starter
from tests.support import read_csv_rows, run_cli, run_cli_expecting_error

TINY_FLAGS = (
    *("--data.root=faces", "--data.batch_size=8", "--data.min_faces_per_epoch=0"),
    *("--data.num_workers=0", "--model.pretrained=null", "--model.network.resolution=32"),
    "--model.optimizer=torch.optim.AdamW",
)
STUDENT_FLAGS = (
    *("--config=configs/expression_distill.yaml", *TINY_FLAGS),
    *("--model.network.dropped_stages=3", "--model.teacher_ckpt_path=teacher.ckpt"),
)


@pytest.fixture
def teacher_path(tmp_path):
    """A teacher that answers `surprise` for every face."""
    write_demo_faces(tmp_path / "faces", 7)
    flags = "--model.network.dropped_stages=3", "--trainer.max_steps=1", "--run_dir=teacher"
    assert run_cli("fit", "--config=configs/expression_fast.yaml", *TINY_FLAGS, *flags) == 0
    content = torch.load("teacher/checkpoints/last.ckpt", weights_only=True)
    class_index = content["kinelens"]["class_names"].index("surprise")
    content["state_dict"]["network.head.classifier.1.bias"][class_index] = 100
    torch.save(content, tmp_path / "teacher.ckpt")
    return tmp_path / "teacher.ckpt"


def test_student_follows_the_teacher_and_loads_without_it(teacher_path, tmp_path):
    flags = "--model.teacher_weight=1", "--trainer.max_epochs=4", "--model.optimizer.lr=0.03"
    assert run_cli("fit", *STUDENT_FLAGS, *flags, "--run_dir=student") == 0
    student_path = tmp_path / "student/checkpoints/last.ckpt"
    assert (
        Checkpoint.read(student_path).weights.keys() == Checkpoint.read(teacher_path).weights.keys()
    )

    teacher_path.unlink()
    assert (
        run_cli("predict", "--ckpt_path", student_path, "--data.root=faces", "--output=p.csv") == 0
    )
    assert {row["predicted"] for row in read_csv_rows("p.csv")} == {"surprise"}

    pack_starter(student_path, tmp_path / "packed.ckpt")
    flags = "--data.root=faces", "--trainer.max_steps=1", "--run_dir=tuned"
    assert run_cli("fit", "--init_from=packed.ckpt", *flags) == 0
    model = Checkpoint.read(tmp_path / "tuned/checkpoints/last.ckpt").config["model"]
    assert model["class_path"].endswith(".ExpressionModule")


def test_teacher_with_another_split_or_other_classes_is_refused(teacher_path, capsys):
    message = run_cli_expecting_error(capsys, "fit", *STUDENT_FLAGS, "--data.split_seed=1")
    assert "outside this run's training split" in message

    other_teacher = "--model.teacher_ckpt_path=starter:expression"
    message = run_cli_expecting_error(capsys, "fit", *STUDENT_FLAGS, other_teacher)
    assert "expected an expression model of ['happiness'" in message


def test_mixup_blends_inputs_and_targets_in_the_same_proportion():
    torch.manual_seed(0)
    targets = torch.eye(200)
    inputs, mixed_targets = apply_mixup(targets.view(200, 1, 10, 20), targets, probability=0.5)
    torch.testing.assert_close(inputs.flatten(1), mixed_targets)
    assert mixed_targets.diagonal().min() >= 0.5
    assert 80 < (mixed_targets.diagonal() < 1).sum() < 120
