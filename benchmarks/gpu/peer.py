"""The peer: a recipe's network and optimizer in stock Lightning, set up as an expert would.

It has mixed precision, cuDNN autotuning, fused attention, channels-last weights, and persistent
loader workers with pinned memory that decode and augment each sample with PyAV and torchvision.
It uses Kinelens's network classes, so a ratio measures everything around the network.
"""

import argparse
import csv
import itertools
import os
import pkgutil
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np
import torch
import yaml
from lightning import LightningModule, Trainer, seed_everything
from PIL import Image
from torch import Tensor
from torch.nn import functional as F
from torch.utils.data import DataLoader, Dataset
from torchvision.transforms import v2

from benchmarks.gpu.epoch_timer import EpochTimer
from kinelens.networks.building import build_network

Sample = tuple[Path, int]
SampleKey = tuple[int, int, int]
"""The sample's index, frame count and size."""


class PeerModule(LightningModule):
    def __init__(self, model_args: dict[str, Any], data_args: dict[str, Any], class_count: int):
        super().__init__()
        network, self.optimizer_spec = model_args["network"], model_args["optimizer"]
        network_class = pkgutil.resolve_name(network["class_path"])
        init_args = dict(network["init_args"])
        if network_class.__name__ == "TSDCFN":
            init_args["checkpointed"] = False
        elif "frames" in data_args:
            init_args |= {key: data_args[key] for key in ("frames", "size")}
        self.network = build_network(lambda count: network_class(count, **init_args), class_count)

    def training_step(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        inputs, labels = batch
        loss = F.cross_entropy(self.network(inputs), labels)
        self.log("train/loss", loss, on_step=False, on_epoch=True, batch_size=len(labels))
        return loss

    def validation_step(self, batch: tuple[Tensor, Tensor]) -> None:
        inputs, labels = batch
        accuracy = (self.network(inputs).argmax(dim=1) == labels).float().mean()
        self.log("val/accuracy", accuracy, batch_size=len(labels))

    def configure_optimizers(self) -> torch.optim.Optimizer:
        optimizer_class = pkgutil.resolve_name(self.optimizer_spec["class_path"])
        return optimizer_class(self.parameters(), **self.optimizer_spec["init_args"])


class ClipDataset(Dataset[tuple[Tensor, int]]):
    def __init__(self, samples: list[Sample], augmentation: dict[str, float] | None) -> None:
        self.samples, self.augmentation = samples, augmentation

    def __getitem__(self, key: SampleKey) -> tuple[Tensor, int]:
        index, frame_count, size = key
        path, label = self.samples[index]
        with av.open(path) as container:
            frames = list(container.decode(video=0))
        settings = self.augmentation or {}
        length = random.uniform(settings.get("min_duration", 1), 1) * (len(frames) - 1)
        start = random.uniform(0, len(frames) - 1 - length)
        indices = np.linspace(start, start + length, frame_count).astype(int)
        pixels = np.stack([frames[i].to_ndarray(format="rgb24") for i in indices])
        clip = self._build_transform(size)(torch.from_numpy(pixels).permute(0, 3, 1, 2))
        return clip.transpose(0, 1) / 255, label  # (3, T, size, size)

    def _build_transform(self, size: int) -> v2.Transform:
        if (settings := self.augmentation) is None:
            return v2.Resize((size, size))
        return v2.Compose(
            [
                v2.RandomResizedCrop((size, size), (settings["min_area"], 1)),
                v2.RandomHorizontalFlip(settings.get("flip") or 0),
                v2.ColorJitter(*[settings.get("colour", 0)] * 3),
                v2.RandomGrayscale(settings.get("grey", 0)),
                v2.RandomErasing(settings.get("erase", 0), value=128),
            ]
        )


class FaceDataset(Dataset[tuple[Tensor, int]]):
    def __init__(self, samples: list[Sample], is_training: bool) -> None:
        self.samples = samples
        augmentation = [
            v2.RandomApply([v2.JPEG((15, 60))], 0.1),
            v2.RandomHorizontalFlip(),
            v2.RandomAffine(10.8, (0.1, 0.1), (0.89, 1.13), None, v2.InterpolationMode.BILINEAR),
            v2.ColorJitter(brightness=0.3),
            v2.RandomErasing(0.2),
            v2.RandomApply([v2.GaussianBlur(5, (0.5, 1.4))], 0.15),
        ]
        self.transform = v2.Compose([v2.PILToTensor(), *(augmentation if is_training else [])])

    def __getitem__(self, key: SampleKey) -> tuple[Tensor, int]:
        index, _, size = key
        path, label = self.samples[index]
        return self.transform(Image.open(path).convert("L").resize((size, size))) / 255, label


class ShapeBatchSampler:
    """Cycles through (batch size, frame count, size) until `epoch_size` samples are drawn."""

    def __init__(self, sample_count: int, epoch_size: int, shapes: list[tuple[int, int, int]]):
        self.sample_count, self.shapes = sample_count, []
        shape_cycle = itertools.cycle(shapes)
        while sum(shape[0] for shape in self.shapes) < epoch_size:
            self.shapes.append(next(shape_cycle))

    def __len__(self) -> int:
        return len(self.shapes)

    def __iter__(self) -> Iterator[list[SampleKey]]:
        indices = itertools.cycle(random.sample(range(self.sample_count), self.sample_count))
        for batch_size, frame_count, size in self.shapes:
            yield [(next(indices), frame_count, size) for _ in range(batch_size)]


def build_loader(samples: list[Sample], args: dict[str, Any], is_training: bool) -> DataLoader:
    batch_size, frame_count, size = args["batch_size"], args.get("frames", 1), args["size"]
    shapes, epoch_size = [(batch_size, frame_count, size)], len(samples)
    if is_training:
        shapes = [
            (max(batch_size // length, 1), frame_count * length, round(size * scale))
            for scale in args.get("size_scales", [1])
            for length in args.get("length_scales", [1])
        ]
        minimum = args.get("min_clips_per_epoch") or args.get("min_faces_per_epoch") or 0
        epoch_size = max(epoch_size, minimum)
    dataset: Dataset = FaceDataset(samples, is_training)
    if "frames" in args:
        dataset = ClipDataset(samples, args["augmentation"] if is_training else None)
    worker_count = min(os.cpu_count() or 1, 16) - 1 if torch.cuda.is_available() else 0
    return DataLoader(
        dataset,
        batch_sampler=ShapeBatchSampler(len(samples), epoch_size, shapes),
        num_workers=worker_count,
        persistent_workers=worker_count > 0,
        pin_memory=torch.cuda.is_available(),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path, help="The config that Kinelens is timed on")
    config = yaml.safe_load(parser.parse_args().config.read_text("utf-8"))
    seed_everything(0, verbose=False)
    data_args = config["data"]["init_args"]
    sheet = Path(data_args["root"])
    rows = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines()))
    class_names = sorted({row["label"] for row in rows})
    loaders = []
    for split in ("train", "val"):
        split_rows = [row for row in rows if row["split"] == split]
        samples = [(sheet.parent / r["path"], class_names.index(r["label"])) for r in split_rows]
        loaders.append(build_loader(samples, data_args, split == "train"))
    timer = EpochTimer(**config["trainer"]["callbacks"][-1]["init_args"])
    precision: Any = "32-true"
    if torch.cuda.is_available():
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
        precision = "bf16-mixed" if has_bfloat16 else "16-mixed"
    trainer = Trainer(
        **config["trainer"] | {"callbacks": timer},
        devices=1,
        precision=precision,
        benchmark=True,
        num_sanity_val_steps=0,
        logger=False,
        enable_model_summary=False,
    )
    trainer.fit(PeerModule(config["model"]["init_args"], data_args, len(class_names)), *loaders)


if __name__ == "__main__":
    main()
