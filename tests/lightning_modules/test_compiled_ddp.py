"""`model.compile` in two DDP processes, with the six input shapes of tsdcfn.yaml."""

import os
import subprocess
import sys
from functools import partial

import pytest
import torch
from lightning import Trainer, seed_everything
from lightning.pytorch.strategies import DDPStrategy
from torch._dynamo.utils import counters

from kinelens.networks.tsdcfn import TSDCFN
from lightning_modules.teacher_action import TeacherActionModule
from tests.data.helpers import create_clip_data
from tests.support import ROOT


class CheckedModule(TeacherActionModule):
    def on_train_end(self):
        assert counters["stats"]["unique_graphs"] == (6 if self.compile_mode else 0)


def train_network(root, should_compile):
    seed_everything(0)
    network = TSDCFN(3, block_layers=[1], growth=80, pyramid_bins=[2], checkpointed=False)
    module = CheckedModule(network, compile=should_compile, optimizer=torch.optim.SGD)
    scales = {"length_scales": [1, 2], "size_scales": [0.875, 1, 1.125]}
    data = create_clip_data(root, size=8, batch_size=2, min_clips_per_epoch=18, **scales)
    Trainer(
        accelerator="cpu",
        devices=2,
        strategy=DDPStrategy(start_method="fork", bucket_cap_mb=1),  # Dynamo splits by bucket.
        max_epochs=2,
        limit_val_batches=0,
        barebones=True,
    ).fit(module, data)
    return module.network.state_dict()


@pytest.mark.skipif(sys.platform == "win32", reason="DDP forks here")
def test_each_shape_compiles_once_and_gives_the_same_weights(clips):
    # A new process, because forking is unsafe once other tests have started threads.
    environment = os.environ | {"PYTHONPATH": str(ROOT), "OMP_NUM_THREADS": "1"}
    subprocess.run([sys.executable, __file__, clips], check=True, env=environment)


if __name__ == "__main__":
    torch.compile = partial(torch.compile, backend="eager")  # Inductor would take minutes.
    torch.testing.assert_close(*(train_network(sys.argv[1], flag) for flag in (True, False)))
