"""The drill-rod network in stock Lightning, with pytorchvideo's loader.

As a command, it takes a sheet with `path,label,split` and the number of epochs. Its last line of
output is JSON.
"""

import csv
import json
import sys
import time
from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule, Trainer, seed_everything
from torch import Tensor
from torch.nn import functional as F
from torchvision.transforms import v2

from benchmarks.network_timing import configure_silent_trainer, load_recipe
from benchmarks.peers.pytorchvideo_loader import create_clip_loader

_VALIDATION_INTERVAL_EPOCHS = 5


class StockModule(LightningModule):
    def __init__(self, recipe: dict[str, Any], num_classes: int) -> None:
        super().__init__()
        self.network = recipe["network"](num_classes)
        self.optimizer_factory = recipe["optimizer"]
        self.accuracies: list[float] = []

    def forward(self, clips: Tensor) -> Tensor:
        """The network's layers in channels-last layout, with PyTorch's own convolutions."""
        clips = (clips * 4 - 2).contiguous(memory_format=torch.channels_last_3d)
        return self.network.classifier(self.network.features(clips))

    def training_step(self, batch: dict[str, Tensor]) -> Tensor:
        loss = F.cross_entropy(self(batch["video"]), batch["label"])
        self.log("loss", loss, on_step=False, on_epoch=True, batch_size=len(batch["label"]))
        return loss

    def validation_step(self, batch: dict[str, Tensor]) -> None:
        is_correct = self(batch["video"]).argmax(dim=1) == batch["label"]
        self.log("accuracy", is_correct.float().mean(), batch_size=len(is_correct))

    def on_validation_end(self) -> None:
        self.accuracies.append(float(self.trainer.callback_metrics["accuracy"]))

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self.optimizer_factory(self.parameters())


def main(sheet: Path, epochs: int) -> None:
    seed_everything(0, verbose=False)
    recipe = load_recipe("drill_rod.yaml")
    rows = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines()))
    class_names = sorted({row["label"] for row in rows})
    size, augmentation = [recipe["size"]] * 2, recipe["augmentation"]
    transforms = [
        v2.RandomResizedCrop(size, (augmentation["min_area"], 1)),
        v2.RandomHorizontalFlip(augmentation.get("flip", 0)),
        v2.ColorJitter(*[augmentation["colour"]] * 3),
        v2.RandomGrayscale(augmentation["grey"]),
        v2.RandomErasing(augmentation["erase"], value=0.5),
    ]
    loaders = []
    for split, transform in (("train", v2.Compose(transforms)), ("val", v2.Resize(size))):
        split_rows = [row for row in rows if row["split"] == split]
        clips = [
            (sheet.parent / row["path"], class_names.index(row["label"])) for row in split_rows
        ]
        loader_args = clips, recipe["frames"], transform, recipe["batch_size"]
        loaders.append(create_clip_loader(*loader_args, shuffle=split == "train"))
    module = StockModule(recipe, len(class_names))
    trainer = Trainer(
        accelerator="cpu",
        max_epochs=epochs,
        check_val_every_n_epoch=_VALIDATION_INTERVAL_EPOCHS,
        **configure_silent_trainer(),
    )
    start_time = time.perf_counter()
    trainer.fit(module, *loaders)
    metrics = {
        "seconds": time.perf_counter() - start_time,
        "loss": float(trainer.callback_metrics["loss"]),
        "accuracy": max(module.accuracies, default=None),
    }
    print(json.dumps(metrics))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
