import shutil

import pytest
import safetensors.torch
import timm
import torch
import yaml

from kinelens.networks.kinetics_baselines import X3D
from kinelens.runs.checkpoint import Checkpoint
from kinelens.runs.metadata import Preprocessing
from lightning_modules.teacher_action import TeacherActionModule
from tests.support import (
    ROOT,
    TINY_FIT_ARGS,
    raise_disk_full,
    read_csv_rows,
    read_json,
    run_cli,
    run_cli_expecting_error,
    write_class_directories,
)

ONE_STEP = ("--trainer.max_steps", 1, "--trainer.limit_val_batches", 0)


def read_last_checkpoint(run):
    return Checkpoint.read(run / "checkpoints/last.ckpt")


def test_a_run_directory_has_history_checkpoints_and_config(trained_run, clips):
    assert [row["epoch"] for row in read_csv_rows(trained_run / "metrics.csv")] == ["0", "1"]
    metadata = Checkpoint.read(trained_run / "checkpoints/best.ckpt").metadata.to_dict()
    scores = [float(row["val/accuracy"]) for row in read_csv_rows(trained_run / "metrics.csv")]
    assert metadata["metrics"]["val/accuracy"] == pytest.approx(max(scores), abs=1e-5)
    assert read_last_checkpoint(trained_run).epoch == 1
    assert metadata["class_names"] == ["left", "right", "up"]
    assert read_last_checkpoint(trained_run).metadata.data.preprocessing == Preprocessing(
        size=16, frames=4
    )
    assert metadata["data"]["clip_seconds"] == pytest.approx(1, abs=0.01)
    config = yaml.safe_load((trained_run / "config.yaml").read_text("utf-8"))
    assert config["data"]["init_args"]["root"] == str(clips)


def test_checkpoints_hold_no_local_path(trained_run, tmp_path_factory):
    for checkpoint in (trained_run / "checkpoints").iterdir():
        for local_path in (tmp_path_factory.getbasetemp().name, str(ROOT)):
            assert local_path.encode() not in checkpoint.read_bytes()


def test_a_saved_config_reproduces_its_run_and_another_seed_does_not(trained_run, tmp_path):
    assert run_cli("fit", "--config", trained_run / "config.yaml", "--run_dir", "same") == 0
    assert (
        run_cli("fit", "--seed_everything", 5, "-c", trained_run / "config.yaml", "--run_dir=b")
        == 0
    )
    torch.testing.assert_close(
        read_last_checkpoint(tmp_path / "same").weights,
        read_last_checkpoint(trained_run).weights,
        rtol=0,
        atol=0,
    )
    assert read_csv_rows("b/metrics.csv") != read_csv_rows(trained_run / "metrics.csv")
    assert read_csv_rows("b/split.csv") == read_csv_rows(trained_run / "split.csv")


def test_a_later_config_adds_callbacks_and_accepts_chinese_text(clips, tmp_path):
    for name in ("ModelSummary", "EarlyStopping"):
        arguments = {"monitor": "val/loss"} if name == "EarlyStopping" else {}
        callback = {"class_path": f"lightning.pytorch.callbacks.{name}", "init_args": arguments}
        settings = {"trainer": {"callbacks": [callback]}, "wandb": {"name": "第一次"}}
        (tmp_path / f"{name}.yaml").write_text(yaml.dump(settings, allow_unicode=True), "utf-8")
    overlays = ("-c", "ModelSummary.yaml", "-c", "EarlyStopping.yaml")
    assert run_cli("fit", *TINY_FIT_ARGS, *overlays, "--data.root", clips, "--run_dir", "run") == 0
    config = read_last_checkpoint(tmp_path / "run").config
    assert len(config["trainer"]["callbacks"]) == 2
    assert config["wandb"]["name"] == "第一次"


def test_a_moved_run_resumes_with_its_history_and_best_checkpoint(trained_run, tmp_path):
    run = shutil.copytree(trained_run, tmp_path / "moved")
    initial_score = Checkpoint.read(run / "checkpoints/best.ckpt").metadata.metrics["val/selection"]
    assert (
        run_cli("fit", "--ckpt_path", read_last_checkpoint(run).path, "--trainer.max_epochs", 4)
        == 0
    )
    history = read_csv_rows(run / "metrics.csv")
    assert history[:2] == read_csv_rows(trained_run / "metrics.csv")
    assert [row["epoch"] for row in history] == ["0", "1", "2", "3"]
    resumed_score = Checkpoint.read(run / "checkpoints/best.ckpt").metadata.metrics["val/selection"]
    assert resumed_score >= initial_score
    assert sorted(path.name for path in run.glob("checkpoints/*")) == ["best.ckpt", "last.ckpt"]


def test_a_resume_with_max_steps_starts_the_next_epoch(trained_run, tmp_path):
    run = shutil.copytree(trained_run, tmp_path / "run")
    last_step = int(read_csv_rows(run / "metrics.csv")[-1]["step"])
    limits = ("--trainer.max_epochs", 9, "--trainer.max_steps", last_step + 3)
    assert run_cli("fit", "--ckpt_path", read_last_checkpoint(run).path, *limits) == 0
    last_row = read_csv_rows(run / "metrics.csv")[-1]
    assert (int(last_row["epoch"]), int(last_row["step"])) == (2, last_step + 3)
    assert last_row["val/accuracy"]


def test_fine_tuning_keeps_the_backbone_and_the_rows_of_shared_classes(trained_run, tmp_path):
    data_root = write_class_directories(
        tmp_path / "other", ["down", "up", "板书"], 5, first_group=20
    )
    frozen_args = ("--model.optimizer.lr", 0, *ONE_STEP)
    parent = read_last_checkpoint(trained_run)
    assert (
        run_cli(
            "fit", "--init_from", parent.path, "--data.root", data_root, *frozen_args, "--run_dir=b"
        )
        == 0
    )
    child = read_last_checkpoint(tmp_path / "b")
    assert child.class_names == ["down", "up", "板书"]
    assert torch.equal(child.weights["network.stem.weight"], parent.weights["network.stem.weight"])
    child_rows, parent_rows = (c.weights["network.classifier.weight"] for c in (child, parent))
    assert torch.equal(child_rows[1], parent_rows[2])
    assert not torch.equal(child_rows[0], parent_rows[0])


def test_fine_tuning_never_scores_the_parent_runs_training_data(trained_run, clips, tmp_path):
    data_root = write_class_directories(
        shutil.copytree(clips, tmp_path / "data"), ["left", "up"], 4, 30
    )
    args = (
        "--init_from",
        read_last_checkpoint(trained_run).path,
        "--data.root",
        data_root,
        "--data.split_seed",
        3,
    )
    assert run_cli("fit", *args, *ONE_STEP, "--run_dir", "b") == 0
    training_groups = {
        row["group"] for row in read_csv_rows(trained_run / "split.csv") if row["split"] == "train"
    }
    assert {
        row["split"] for row in read_csv_rows("b/split.csv") if row["group"] in training_groups
    } == {"train"}
    assert run_cli("fit", "--config", "b/config.yaml", "--run_dir", "again") == 0
    torch.testing.assert_close(
        read_last_checkpoint(tmp_path / "again").weights,
        read_last_checkpoint(tmp_path / "b").weights,
    )


def test_an_overlay_applies_to_the_checkpoints_recipe_instead_of_its_base(
    trained_run, clips, tmp_path
):
    (tmp_path / "slow.yaml").write_text("base: tsdcfn.yaml\ndata: {init_args: {batch_size: 3}}")
    args = ("-c", "slow.yaml", "--init_from", read_last_checkpoint(trained_run).path)
    assert run_cli("fit", *args, "--data.root", clips, *ONE_STEP, "--run_dir", "b") == 0
    assert (
        run_cli("test", "-c", "slow.yaml", "--ckpt_path", read_last_checkpoint(tmp_path / "b").path)
        == 0
    )
    child = read_last_checkpoint(tmp_path / "b")
    assert child.config["data"]["init_args"]["batch_size"] == 3
    assert (
        child.metadata.data.preprocessing
        == read_last_checkpoint(trained_run).metadata.data.preprocessing
    )
    assert child.metadata.recipe == "tsdcfn_small+slow"


def test_a_duplicate_key_is_reported_with_its_line(tmp_path, capsys):
    (tmp_path / "twice.yaml").write_text("trainer: {max_epochs: 1}\ntrainer: {max_steps: 1}")
    assert "twice.yaml, line 2" in run_cli_expecting_error(
        capsys, "fit", *TINY_FIT_ARGS, "-c", "twice.yaml"
    )


def test_a_resume_takes_a_new_learning_rate_and_batch_size(trained_run, tmp_path):
    learning_rates = []
    for name, learning_rate in (("a", 0.1), ("b", 0.001)):
        run = shutil.copytree(trained_run, tmp_path / name)
        changed_args = (
            "--model.optimizer.lr",
            learning_rate,
            "--data.batch_size",
            15,
            "--trainer.max_epochs",
            3,
        )
        assert run_cli("fit", "--ckpt_path", read_last_checkpoint(run).path, *changed_args) == 0
        learning_rates.append(float(read_csv_rows(run / "metrics.csv")[-1]["train/learning_rate"]))
    assert learning_rates[0] > 0
    assert learning_rates[1] == pytest.approx(learning_rates[0] / 100, rel=1e-4)


@pytest.mark.parametrize(
    "change", ["--data.size=24", "--model.optimizer=torch.optim.AdamW", "--trainer.max_epochs=1"]
)
def test_a_refused_resume_changes_nothing(trained_run, tmp_path, capsys, change):
    run = shutil.copytree(trained_run, tmp_path / "run")
    message = run_cli_expecting_error(
        capsys,
        "fit",
        "--ckpt_path",
        read_last_checkpoint(run).path,
        "--trainer.max_epochs=3",
        change,
    )
    assert "--init_from" in message or "finished 2 epochs" in message
    assert (run / "config.yaml").read_bytes() == (trained_run / "config.yaml").read_bytes()


def test_resuming_an_earlier_checkpoint_keeps_the_later_results(trained_run, tmp_path):
    run = shutil.copytree(trained_run, tmp_path / "run")
    earlier_path = shutil.copy(read_last_checkpoint(run).path, run / "checkpoints/earlier.ckpt")
    assert (
        run_cli("fit", "--ckpt_path", read_last_checkpoint(run).path, "--trainer.max_epochs", 5)
        == 0
    )
    assert run_cli("fit", "--ckpt_path", earlier_path, "--trainer.max_epochs", 3) == 0
    assert Checkpoint.read(run / "before-resume/last.ckpt").epoch == 4
    assert (
        len(read_csv_rows(run / "before-resume/metrics.csv")),
        len(read_csv_rows(run / "metrics.csv")),
    ) == (5, 3)


@pytest.mark.parametrize("limit_flag", ["--trainer.max_epochs=2", "--trainer.max_steps=2"])
def test_the_final_epoch_is_always_validated(clips, tmp_path, limit_flag):
    interval_args = ("--trainer.check_val_every_n_epoch", 5, "--run_dir", "run")
    assert run_cli("fit", *TINY_FIT_ARGS, "--data.root", clips, *interval_args, limit_flag) == 0
    assert read_csv_rows("run/metrics.csv")[-1]["val/accuracy"]
    assert (tmp_path / "run/checkpoints/best.ckpt").is_file()


def test_rare_classes_have_a_larger_loss_weight():
    module = TeacherActionModule(lambda classes: torch.nn.Linear(1, classes), ["a", "b"])
    module.set_class_weights([9, 1])
    common_loss, rare_loss = (
        module.compute_loss(torch.zeros(1, 2), target[None]) for target in torch.eye(2)
    )
    assert rare_loss / common_loss == pytest.approx(9)


def test_a_gpu_recipe_on_a_cpu_estimates_its_duration_and_suggests_cpu_config(clips, capsys):
    small_args = ("--model.network.block_layers", "[1]", "--data.size", 8, "--data.frames", 2)
    cpu_args = ("--config", "configs/tsdcfn.yaml", "--trainer.accelerator", "cpu")
    assert run_cli("fit", *cpu_args, "--data.root", clips, *small_args, *ONE_STEP) == 0
    stdout = capsys.readouterr().out
    assert "training will take about" in stdout
    assert "configs/tsdcfn_small.yaml" in stdout
    assert "using the one that ships" in stdout


def test_local_kinetics_and_timm_weights_load(clips, tmp_path):
    kinetics_weights, imagenet_weights = (
        X3D(400).model.state_dict(),
        timm.create_model("resnet18").state_dict(),
    )
    torch.save({"model_state": kinetics_weights, "epoch": 3}, "X3D_S.pyth")
    safetensors.torch.save_file(imagenet_weights, "model.safetensors")
    small_args = ("--data.root", clips, "--data.size", 32, "--data.frames", 2, *ONE_STEP)
    for config, file_name, prefix, weights, name in (
        ("x3d", "X3D_S.pyth", "model", kinetics_weights, "blocks.0.conv.conv_t.weight"),
        ("resnet18", "model.safetensors", "backbone.model", imagenet_weights, "conv1.weight"),
    ):
        args = ("-c", f"configs/baselines/{config}.yaml", "--model.weights", file_name)
        assert (
            run_cli("fit", *args, *small_args, "--model.optimizer.lr", 0, "--run_dir", config) == 0
        )
        assert torch.equal(
            read_last_checkpoint(tmp_path / config).weights[f"network.{prefix}.{name}"],
            weights[name],
        )


def test_weights_of_another_network_are_refused(clips, capsys):
    safetensors.torch.save_file({"x": torch.zeros(1)}, "other.safetensors")
    args = ("-c", "configs/baselines/resnet18.yaml", "--model.weights", "other.safetensors")
    assert "not for this FrameClassifier" in run_cli_expecting_error(
        capsys, "fit", *args, "--data.root", clips
    )


def test_a_failed_download_names_the_file_and_the_flag(clips, capsys, monkeypatch):
    def raise_connection_error(*_):
        raise ConnectionError

    monkeypatch.setattr(
        "kinelens.inference.initial_weights.try_to_load_from_cache", lambda *_: None
    )
    monkeypatch.setattr(
        "kinelens.inference.initial_weights.hf_hub_download", raise_connection_error
    )
    message = run_cli_expecting_error(
        capsys, "fit", "-c", "configs/baselines/resnet18.yaml", "--data.root", clips
    )
    assert "resnet18.a1_in1k/resolve/main/model.safetensors" in message
    assert "--model.weights" in message


def test_diverged_training_is_an_error_and_saves_no_checkpoint(clips, capsys, tmp_path):
    divergent_args = ("--model.optimizer.lr", 1e30, "--run_dir", "run")
    assert "diverged" in run_cli_expecting_error(
        capsys, "fit", *TINY_FIT_ARGS, "--data.root", clips, *divergent_args
    )
    assert not list(tmp_path.rglob("*.ckpt"))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--data.root", "nowhere"], "nowhere: no such file or directory"),
        (["--data.rot", "x"], "rot"),
        (["--epochs", "3"], "Did you mean --trainer.max_epochs"),
        (["--data_root", "x"], "Did you mean --data.root"),
        (["--data.root", ""], "--data.root is empty"),
        (["--model.network.non_local", "Layer"], "'layer', 'block', 'none']. Got value: Layer"),
        (["--data.frames", "0"], "frames"),
        (["--config", "none.yaml"], "none.yaml: no such config"),
        (["--ckpt_path", "last"], "last: no such checkpoint"),
        (["--data.region", "1,2,3"], "not four numbers"),
    ],
)
def test_invalid_arguments_give_one_error_and_no_output(flags, cause, capsys, tmp_path):
    assert cause in run_cli_expecting_error(capsys, "fit", *TINY_FIT_ARGS, *flags)
    assert not list(tmp_path.iterdir())


def test_fit_without_a_config_is_an_error(clips, capsys):
    assert "fit needs a config" in run_cli_expecting_error(capsys, "fit", "--data.root", clips)


def test_a_checkpoint_of_another_task_is_an_error(trained_run, clips, capsys):
    for args in (
        ("fit", *TINY_FIT_ARGS, "--init_from", "starter:expression"),
        (
            "test",
            "-c",
            "configs/expression.yaml",
            "--ckpt_path",
            read_last_checkpoint(trained_run).path,
        ),
        ("test", "--ckpt_path", "starter:expression"),
    ):
        assert "another task" in run_cli_expecting_error(capsys, *args, "--data.root", clips)


def test_a_full_disk_gives_one_error_and_the_run_resumes(
    trained_run, tmp_path, capsys, monkeypatch
):
    run = shutil.copytree(trained_run, tmp_path / "run")
    resume_args = ("fit", "--ckpt_path", read_last_checkpoint(run).path, "--trainer.max_epochs", 3)
    with monkeypatch.context() as patch:
        patch.setattr("torch.save", raise_disk_full)
        assert "The disk is full" in run_cli_expecting_error(capsys, *resume_args)
    assert read_last_checkpoint(run).epoch == 1
    assert run_cli(*resume_args) == 0


def test_a_run_interrupted_in_its_first_epoch_can_be_restarted(clips, capsys, monkeypatch):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(TeacherActionModule, "training_step", raise_interrupt)
    monkeypatch.setattr("signal.signal", lambda *_: None)  # Lightning would ignore later ones.
    command = ("fit", *TINY_FIT_ARGS, "--data.root", clips, "--run_dir", "run")
    assert run_cli(*command) == 130
    assert "repeat the command" in capsys.readouterr().out
    monkeypatch.delattr(TeacherActionModule, "training_step")
    assert run_cli(*command) == 0


def test_clips_too_small_for_the_network_are_an_error(clips, capsys):
    args = ("-c", "configs/teacher_pretrained.yaml", "--model.pretrained", "null")
    args += ("--model.network.backbone", "convnext_atto")
    assert "--data.size" in run_cli_expecting_error(
        capsys, "fit", *args, "--data.root", clips, "--data.size", 2
    )


def test_results_are_never_overwritten(trained_run, clips, capsys):
    expected_record = read_json(trained_run / "run.json")
    message = run_cli_expecting_error(
        capsys, "fit", *TINY_FIT_ARGS, "--data.root", clips, "--run_dir", trained_run
    )
    assert "already holds results" in message
    assert read_json(trained_run / "run.json") == expected_record


def test_a_fold_shares_the_plain_runs_test_clips_and_is_kept_on_resuming(
    trained_run, clips, capsys
):
    fold_args = ("--data.folds", 2, "--data.fold", 1, "--trainer.max_epochs", 1)
    assert run_cli("fit", *TINY_FIT_ARGS, "--data.root", clips, "--run_dir", "run", *fold_args) == 0
    plain_rows, fold_rows = (
        [(row["path"], row["split"]) for row in read_csv_rows(run)]
        for run in (trained_run / "split.csv", "run/split.csv")
    )
    assert [r for r in fold_rows if r[1] == "test"] == [r for r in plain_rows if r[1] == "test"]
    assert sum(split == "val" for _, split in fold_rows) == 9
    resume_args = ("fit", "--ckpt_path", "run/checkpoints/last.ckpt", "--trainer.max_epochs", 2)
    assert "the folds" in run_cli_expecting_error(capsys, *resume_args, "--data.fold", 0)
