"""The modules in a plain Trainer, as a notebook uses them."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import safetensors.torch
import torch
from lightning import Trainer, seed_everything
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.tuner import Tuner
from torch import nn
from torch.utils.data import DataLoader, TensorDataset
from torchmetrics import F1Score, MetricCollection
from torchmetrics.classification import MulticlassAccuracy, MulticlassAUROC

import kinelens
from datamodules.classroom import ClassroomDataModule
from datamodules.drill_rod import DrillRodDataModule
from datamodules.expression import ExpressionDataModule
from datamodules.teacher_action import TeacherActionDataModule
from kinelens import TSDCFN, Checkpoint, InputError
from kinelens.data.synthetic.faces import write_demo_faces
from kinelens.data.synthetic.students import write_demo_students
from kinelens.runs.class_specs import get_class_path
from lightning_modules.behaviour import BehaviourModule
from lightning_modules.classification import ClassificationModule
from lightning_modules.drill_rod import DrillRodModule
from lightning_modules.expression import ExpressionModule
from lightning_modules.teacher_action import TeacherActionModule
from tests.support import ROOT, read_csv_rows, read_json, run_cli

TINY_TSDCFN = {"block_layers": [1, 1], "growth": 4, "bottleneck": 8, "stem_channels": 4}
CLIP_ARGS = {"frames": 4, "size": 16, "batch_size": 4}
TASKS = {
    "teacher_action": (
        TeacherActionModule,
        TSDCFN,
        TINY_TSDCFN,
        TeacherActionDataModule,
        CLIP_ARGS,
    ),
    "drill_rod": (
        *(DrillRodModule, kinelens.DrillRodCNN, {"frames": 4, "size": 16}),
        *(DrillRodDataModule, CLIP_ARGS),
    ),
    "expression": (
        *(ExpressionModule, kinelens.FiveBranches, {"backbone": "test_resnet", "resolution": 32}),
        *(ExpressionDataModule, {"batch_size": 8, "conditions": []}),
    ),
    "behaviour": (
        *(BehaviourModule, kinelens.BehaviourNetwork, {"backbone": "test_resnet"}),
        *(ClassroomDataModule, {"size": 32, "batch_size": 8}),
    ),
}


class SmallNetwork(nn.Sequential):
    def __init__(self, num_classes: int, width: int = 4):
        super().__init__(nn.Linear(2, width), nn.ReLU(), nn.Linear(width, num_classes))


def create_trainer(**overrides):
    output_args = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    return Trainer(**output_args | {"accelerator": "cpu", "max_epochs": 2} | overrides)


def create_loader(labels=(0,) * 9 + (1,) * 3):
    inputs = torch.eye(2)[list(labels)]
    return DataLoader(TensorDataset(inputs, torch.tensor(labels)), batch_size=4)


@pytest.mark.parametrize("task", TASKS)
def test_a_plain_trainer_equals_the_cli_and_commands_accept_its_checkpoint(task, clips, tmp_path):
    module_class, network_class, network_args, data_class, data_args = TASKS[task]
    root = clips if "frames" in data_args else tmp_path / "images"
    if task == "expression":
        write_demo_faces(root, person_count=7)
    elif task == "behaviour":
        write_demo_students(root, seat_count=7)
    seed_everything(3)
    module = module_class(partial(network_class, **network_args))
    trainer = create_trainer()
    trainer.fit(module, data_class(str(root), **data_args))
    trainer.save_checkpoint("plain.ckpt")

    flags = {
        "model": get_class_path(module_class),
        "model.network": get_class_path(network_class),
        **{f"model.network.{name}": value for name, value in network_args.items()},
        "data": get_class_path(data_class),
        **{f"data.{name}": value for name, value in data_args.items()},
        **{"data.root": root, "seed_everything": 3, "run_dir": "run", "trainer.max_epochs": 2},
        **{"trainer.accelerator": "cpu", "trainer.precision": "32-true"},
    }
    assert run_cli("fit", *(f"--{name}={value}" for name, value in flags.items())) == 0
    plain_checkpoint, cli_checkpoint = (
        Checkpoint.read("plain.ckpt"),
        Checkpoint.read("run/checkpoints/last.ckpt"),
    )
    torch.testing.assert_close(plain_checkpoint.weights, cli_checkpoint.weights, rtol=0, atol=0)
    assert (plain_checkpoint.metadata.task, plain_checkpoint.metadata.data) == (
        task,
        cli_checkpoint.metadata.data,
    )

    plain_args = ("--ckpt_path", "plain.ckpt", "--data.root", root)
    assert run_cli("test", *plain_args, "--output", "a") == 0
    assert run_cli("test", "--ckpt_path", cli_checkpoint.path, "--output", "b") == 0
    assert read_csv_rows("a/predictions.csv") == read_csv_rows("b/predictions.csv")
    assert run_cli("predict", *plain_args, "--output", "predictions.csv") == 0
    loaded_module = module_class.load_from_checkpoint(cli_checkpoint.path)
    batches = create_trainer().predict(loaded_module, data_class(root, **data_args))
    names = [name for batch in batches for name in batch.predicted_names]
    assert names == [row["predicted"] for row in read_csv_rows("predictions.csv")]
    (values,) = create_trainer().test(loaded_module, data_class(root, **data_args), verbose=False)
    assert values["test/loss"] == pytest.approx(read_json("b/metrics.json")["loss"], abs=1e-5)
    assert run_cli("fit", *plain_args, "--trainer.max_epochs", 3, "--run_dir", "resumed") == 0
    assert [row["epoch"] for row in read_csv_rows("resumed/metrics.csv")] == ["2"]
    if "frames" in data_args:
        video = clips / "up/v_g00_c1.mp4"
        assert run_cli("timeline", video, "--ckpt_path", "plain.ckpt", "--output", "timeline") == 0


def test_a_built_network_and_a_users_model_checkpoint_round_trip(clips, tmp_path):
    module = TeacherActionModule(
        TSDCFN(3, **TINY_TSDCFN),
        optimizer=lambda parameters: torch.optim.SGD(parameters, lr=0.02, momentum=0.5),
        loss=nn.CrossEntropyLoss(label_smoothing=0.1),
        metrics={"top2": MulticlassAccuracy(3, top_k=2, average="micro"), "auroc": MulticlassAUROC},
        selection_metric="auroc",
    )
    callback = ModelCheckpoint(tmp_path, monitor="val/top2", mode="max", save_weights_only=True)
    create_trainer(max_epochs=1, callbacks=callback).fit(
        module, TeacherActionDataModule(clips, **CLIP_ARGS)
    )
    assert str(clips).encode() not in Path(callback.best_model_path).read_bytes()
    loaded_module = TeacherActionModule.load_from_checkpoint(callback.best_model_path)
    torch.testing.assert_close(loaded_module.state_dict(), module.state_dict())
    assert loaded_module.class_names == ["left", "right", "up"]
    assert (loaded_module.selection.name, loaded_module.loss_function.label_smoothing) == (
        "auroc",
        0.1,
    )
    assert loaded_module.optimizer_factory(loaded_module.parameters()).defaults["momentum"] == 0.5
    (values,) = create_trainer().validate(
        loaded_module, TeacherActionDataModule(clips, **CLIP_ARGS)
    )
    assert values["val/top2"] == pytest.approx(module.metric_values["top2"])
    with pytest.raises(InputError, match="task teacher_action"):
        ExpressionModule.load_from_checkpoint(callback.best_model_path)


def test_a_starter_loads():
    module = ExpressionModule.load_from_checkpoint("starter:expression").eval()
    assert module(torch.rand(2, 1, 48, 48)).shape == (2, len(module.class_names)) == (2, 8)


@pytest.mark.parametrize("network", [SmallNetwork(2), partial(SmallNetwork, width=6)])
def test_pairs_from_a_plain_loader_train_with_class_weights(network):
    module, trainer = ClassificationModule(network), create_trainer()
    trainer.fit(module, create_loader(), create_loader())
    assert module.class_weights.tolist() == pytest.approx([2 / 3, 2])
    assert "train/loss_step" in trainer.logged_metrics
    trainer.save_checkpoint("model.ckpt")
    loaded_module = ClassificationModule.load_from_checkpoint("model.ckpt")
    (predictions,) = trainer.predict(loaded_module, DataLoader(torch.eye(2), batch_size=2))
    torch.testing.assert_close(predictions.logits, module(torch.eye(2)))


def test_a_network_that_cannot_be_rebuilt_must_be_passed_explicitly():
    trainer = create_trainer()
    trainer.fit(ClassificationModule(SmallNetwork(2, width=7)), create_loader())
    trainer.save_checkpoint("model.ckpt")
    with pytest.raises(InputError, match="constructor arguments"):
        ClassificationModule.load_from_checkpoint("model.ckpt")
    loaded_module = ClassificationModule.load_from_checkpoint(
        "model.ckpt", network=SmallNetwork(2, 7)
    )
    torch.testing.assert_close(loaded_module.state_dict(), trainer.lightning_module.state_dict())


def test_initial_weights_never_overwrite_trained_weights():
    initial_weights = SmallNetwork(2).state_dict()
    safetensors.torch.save_file(initial_weights, "initial.safetensors")
    optimizer_factory = partial(torch.optim.SGD, lr=0)
    module = ClassificationModule(
        SmallNetwork, weights="initial.safetensors", optimizer=optimizer_factory
    )
    create_trainer().fit(module, create_loader())
    torch.testing.assert_close(module.network.state_dict(), initial_weights)
    module.network[0].bias.data.fill_(5)
    create_trainer().validate(module, create_loader(), verbose=False)
    assert module.network[0].bias.eq(5).all()


def test_another_class_order_or_count_is_refused(clips):
    datamodule = TeacherActionDataModule(clips, **CLIP_ARGS)
    module = TeacherActionModule(partial(TSDCFN, **TINY_TSDCFN), ["up", "left", "right"])
    with pytest.raises(InputError, match="in that order"):
        create_trainer().fit(module, datamodule)
    with pytest.raises(InputError, match="returns 5 logits"):
        create_trainer().fit(TeacherActionModule(TSDCFN(5, **TINY_TSDCFN)), datamodule)


def test_the_tuner_and_overfit_batches_work(clips):
    datamodule = TeacherActionDataModule(clips, **CLIP_ARGS)
    scheduler = partial(torch.optim.lr_scheduler.StepLR, step_size=100)
    module = TeacherActionModule(partial(TSDCFN, **TINY_TSDCFN), scheduler=scheduler)
    tuner = Tuner(create_trainer(max_epochs=10))
    assert (
        tuner.scale_batch_size(module, datamodule=datamodule, max_trials=2) == datamodule.batch_size
    )
    suggestion = tuner.lr_find(
        module, datamodule=datamodule, num_training=15, early_stop_threshold=None
    ).suggestion()
    trainer = create_trainer(overfit_batches=1)
    trainer.fit(module, datamodule)
    assert trainer.global_step == 2
    assert trainer.optimizers[0].param_groups[0]["lr"] == pytest.approx(suggestion)


@pytest.mark.parametrize(
    ("loss", "loss_targets"),
    [(nn.CrossEntropyLoss(), "indices"), (nn.CrossEntropyLoss(reduction="none"), "probabilities")],
)
def test_class_weights_apply_to_an_injected_loss(loss, loss_targets):
    logits, targets = torch.arange(8.0).view(4, 2).sin(), torch.eye(2)[[0, 0, 0, 1]]
    values = []
    for arguments in ({}, {"loss": loss, "loss_targets": loss_targets}):
        module = ClassificationModule(SmallNetwork, ["a", "b"], **arguments)
        module.set_class_weights([9, 1])
        values.append(module.compute_loss(logits, targets).item())
    assert values[0] == pytest.approx(values[1])


@pytest.mark.parametrize("precision", ["bf16-mixed", "32-true"])
def test_a_fused_optimizer_clips_gradients(precision):
    module = ClassificationModule(
        SmallNetwork(2), optimizer=partial(torch.optim.SGD, lr=1, fused=True)
    )
    initial_parameters = nn.utils.parameters_to_vector(module.parameters()).clone()
    trainer = create_trainer(max_steps=1, precision=precision, gradient_clip_val=0.001)
    trainer.fit(module, create_loader())
    update = nn.utils.parameters_to_vector(module.parameters()) - initial_parameters
    assert update.norm().item() == pytest.approx(0.001, rel=0.01)


def test_compile_gives_the_same_weights(monkeypatch):
    graphs = []

    def record_graph(graph, _):
        graphs.append(graph)
        return graph

    compile_function = torch.compile
    monkeypatch.setattr(
        torch, "compile", lambda function, **_: compile_function(function, backend=record_graph)
    )
    states = []
    for should_compile in (False, True):
        seed_everything(0)
        module = ClassificationModule(SmallNetwork, compile=should_compile)
        create_trainer().fit(module, create_loader())
        states.append(module.state_dict())
    assert graphs
    torch.testing.assert_close(*states)


def test_every_public_name_resolves():
    for name in kinelens.__all__:
        assert getattr(kinelens, name).__name__ == name


def test_ckpt_path_keeps_the_split_and_refuses_training_footage(clips, caplog):
    def create_module():
        return TeacherActionModule(partial(TSDCFN, **TINY_TSDCFN))

    trainer, datamodule = create_trainer(max_epochs=1), TeacherActionDataModule(clips, **CLIP_ARGS)
    trainer.fit(create_module(), datamodule)
    options = {"ckpt_path": trainer.checkpoint_callback.best_model_path}
    other_seed = TeacherActionDataModule(clips, split_seed=3, **CLIP_ARGS)
    create_trainer().test(create_module(), other_seed, **options)
    assert other_seed.items("test") == datamodule.items("test")

    rows = [f"{clips / item.path},{item.label},test" for item in datamodule.items("train")]
    Path("leak.csv").write_text("\n".join(["path,label,split", *rows]))
    with pytest.raises(InputError, match="train"):
        create_trainer().test(create_module(), TeacherActionDataModule("leak.csv"), **options)
    assert "trained with frames=4, but the DataModule has frames=16" in caplog.text

    unlabelled = TeacherActionDataModule(clips / "up", **CLIP_ARGS)
    batches = create_trainer().predict(create_module(), unlabelled, **options)
    assert batches[0].class_names == ["left", "right", "up"]


@pytest.mark.parametrize("is_collection", [False, True])
def test_task_wrappers_and_loss_weights_round_trip(is_collection):
    metrics = {"f1": partial(F1Score, task="multiclass")}
    module = ClassificationModule(
        SmallNetwork,
        loss=nn.CrossEntropyLoss(weight=torch.tensor([1.0, 3.0])),
        metrics=MetricCollection({"f1": F1Score("multiclass", num_classes=2)})
        if is_collection
        else metrics,
        selection_metric="f1",
    )
    trainer = create_trainer(max_epochs=1)
    trainer.fit(module, create_loader(), create_loader())
    loaded = ClassificationModule.load_from_checkpoint(trainer.checkpoint_callback.best_model_path)
    assert (loaded.selection.mode, loaded.loss_function.weight.tolist()) == ("max", [1, 3])
    assert trainer.validate(loaded, create_loader()) == trainer.validate(module, create_loader())


def test_loss_weights_multiply_the_class_weights():
    loss = nn.CrossEntropyLoss(weight=torch.tensor([1.0, 3.0]))
    module = ClassificationModule(SmallNetwork(2), loss=loss, loss_targets="indices")
    module.set_class_weights([1, 1])
    losses = [module.compute_loss(torch.zeros(1, 2), target[None]) for target in torch.eye(2)]
    assert losses[1] / losses[0] == pytest.approx(3)


def test_a_class_without_training_items_is_lowered_only_where_it_wins():
    module = ClassificationModule(SmallNetwork(3), label_smoothing=0.1)
    module.set_class_weights([5, 5, 0])
    logits = torch.tensor([[1.0, 0.0, 0.9], [1.0, 0.0, 1.1]], requires_grad=True)
    module.compute_loss(logits, torch.eye(3)[[0, 0]]).backward()
    assert logits.grad[0, 2] == 0 < logits.grad[1, 2]


def test_an_unrecorded_loss_function_is_reported(caplog):
    module = ClassificationModule(SmallNetwork, loss=nn.functional.cross_entropy)
    create_trainer(max_epochs=1).fit(module, create_loader())
    assert "loss is a function" in caplog.text


@pytest.mark.skipif(sys.platform == "win32", reason="ddp_notebook forks")
def test_ddp_notebook_returns_the_trained_network():
    script = """
import torch
from tests.lightning_modules.test_plain_trainer import *
module = ClassificationModule(SmallNetwork)
trainer = create_trainer(strategy="ddp_notebook", devices=2)
trainer.fit(module, create_loader())
trainer.save_checkpoint("main.ckpt")
worker, main = map(Checkpoint.read, (trainer.checkpoint_callback.best_model_path, "main.ckpt"))
torch.testing.assert_close(main.weights, worker.weights)
assert main.metadata == worker.metadata
"""
    # A new process, because forking is unsafe once other tests have started threads.
    subprocess.run(
        [sys.executable, "-c", script], check=True, env=os.environ | {"PYTHONPATH": str(ROOT)}
    )
