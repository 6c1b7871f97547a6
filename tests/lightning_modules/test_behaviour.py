from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from datamodules.classroom import ClassroomDataModule
from kinelens.data.datasets.crops import YawBatch
from kinelens.errors import InputError
from kinelens.formats.table import write_table
from kinelens.losses import compute_retention_loss
from kinelens.networks.behaviour import BehaviourNetwork
from lightning_modules.behaviour import BehaviourModule

CLASS_NAMES = ["looking_up", "reading", "writing"]


def create_module(**options):
    network = partial(BehaviourNetwork, backbone="test_convnext", predicts_yaw=True)
    module = BehaviourModule(network, CLASS_NAMES, **options)
    module.log = module.log_dict = lambda *args, **kwargs: None
    return module


def load_crop_sheet(yaw):
    """Each crop is bright on its right half. The first has a partial label and no yaw."""
    rows = []
    for index, label in enumerate(["reading | writing", *CLASS_NAMES * 6]):
        pixels = np.zeros((32, 32, 3), np.uint8)
        pixels[:, 16:] = 230 + index
        Image.fromarray(pixels).save(f"{index}.png")
        rows.append((f"{index}.png", label, "train" if index < 16 else "val", yaw if index else ""))
    write_table(Path("crops.csv"), ("path", "label", "split", "yaw"), rows)
    datamodule = ClassroomDataModule(Path("crops.csv"), size=32)
    datamodule.setup("fit")
    return datamodule


def test_a_sheet_gives_partial_labels_and_yaws_that_follow_the_flip():
    batch = next(iter(load_crop_sheet(0.5).train_dataloader()))
    is_first = batch.ids == 0
    assert batch.targets[is_first][0].tolist() == [0, 1, 1]
    assert batch.yaws[is_first].isnan().all()
    left, right = (half.mean(dim=(1, 2, 3)) for half in batch.inputs[~is_first].chunk(2, dim=3))
    assert torch.equal(batch.yaws[~is_first], 0.5 * (right - left).sign())
    assert set(batch.yaws[~is_first].tolist()) == {-0.5, 0.5}


def test_a_yaw_in_degrees_is_refused():
    with pytest.raises(InputError, match="row 3: the yaw 45 is outside"):
        load_crop_sheet(45)


def test_a_partial_label_maximizes_the_sum_of_its_classes():
    module, logits = create_module(), torch.tensor([[1.0, 0.5, -1.0]], requires_grad=True)
    module.run_training_forward = lambda _: logits
    loss = module.training_step((None, torch.tensor([[0.0, 1, 1]])))
    expected_loss = -logits.softmax(dim=1)[0, 1:].sum().log()
    gradients = (torch.autograd.grad(value, logits) for value in (loss, expected_loss))
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("yaw", [1.0, torch.nan])
def test_only_labelled_yaws_and_unfrozen_parameters_are_trained(yaw):
    module = create_module(frozen_parameters=["*.stem_*"])
    module.configure_optimizers()
    batch = YawBatch(torch.rand(3, 3, 32, 32), torch.eye(3), torch.arange(3), torch.full((3,), yaw))
    module.training_step(batch).backward()
    assert module.network.yaw_head[1].weight.grad.any() == (yaw == 1)
    for name, parameter in module.named_parameters():
        assert (parameter.grad is None) == (".stem_" in name)


def test_the_retention_loss_restores_the_odds_of_a_class_without_labels():
    source_logits, is_absent = torch.tensor([[2.0, 1, -1]]), torch.tensor([False, False, True])
    assert compute_retention_loss(source_logits[:, [1, 0, 2]], source_logits, is_absent) == 0
    logits = torch.tensor([[6.0, 1, -1]], requires_grad=True)
    compute_retention_loss(logits, source_logits, is_absent).backward()
    assert logits.grad[0, 2] < 0 < logits.grad[0, 0]
