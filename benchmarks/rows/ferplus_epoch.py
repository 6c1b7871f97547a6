"""An epoch of the five-branch network, against five passes with per-image transforms."""

import math
import statistics
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from lightning import Callback, Trainer
from torch import Tensor
from torch.utils.data import DataLoader

from benchmarks import network_timing as timing
from benchmarks.faces import load_faces
from benchmarks.measurement import CORE_COUNT, Options
from benchmarks.peers.five_passes import FaceViews, FivePasses
from benchmarks.results import Check, Result
from kinelens.data.datasets.device import DeviceLoader
from kinelens.data.datasets.faces import FaceBatches
from kinelens.data.datasets.sampler import BatchShape, MultigridBatchSampler
from kinelens.data.transforms.face_augmentation import FaceAugmentation
from kinelens.formats.ferplus import EXPRESSIONS
from kinelens.inference.hardware import select_dtype
from kinelens.networks.building import build_network
from kinelens_app.training.trainer_setup import select_hardware_args
from lightning_modules.expression import ExpressionModule

_TRAINING_FACE_COUNT = 25_060
_CPU_WORKLOADS = {"expression_small.yaml": (64, 6), "expression.yaml": (16, 2)}
"""The batch size and step count per config. An epoch of expression.yaml takes hours on a CPU."""


def run_benchmark(options: Options) -> Iterator[Result]:
    device = options.device
    for config_name, (batch_size, step_count) in _CPU_WORKLOADS.items():
        recipe = timing.load_recipe(config_name)
        if device == "cuda":
            batch_size, step_count = recipe["batch_size"], 40
        if options.quick:
            batch_size, step_count = 2, 1
        estimate_seconds = partial(_estimate_epoch_seconds, recipe, device, batch_size, step_count)
        seconds = estimate_seconds(is_peer=False, precision=None)
        check = _check_features(recipe, device)
        resolution = recipe["network"].keywords["resolution"]
        case = f"{resolution}², from {step_count} steps of {batch_size} faces"
        peers = {"five passes, float32": ("32-true", 2)}
        if select_dtype(device) != torch.float32:
            peers[f"five passes, {timing.format_dtype(select_dtype(device))}"] = None, None
        for peer, (precision, target) in peers.items():
            peer_seconds = estimate_seconds(is_peer=True, precision=precision)
            yield Result("FERPlus epoch", case, "s", seconds, peer, peer_seconds, target, check)


def _estimate_epoch_seconds(
    recipe: dict[str, Any],
    device: str,
    batch_size: int,
    step_count: int,
    is_peer: bool,
    precision: str | None,
) -> float:
    warm_up_steps, factory = 20 if device == "cuda" else 1, recipe["network"]
    face_count = batch_size * (warm_up_steps + step_count)
    faces, targets = load_faces(face_count), _generate_targets(face_count)
    module = ExpressionModule(
        network=factory,
        class_names=list(EXPRESSIONS),
        optimizer=recipe["optimizer"],
        branch_weights=recipe.get("branch_weights", (0,) * 5),
    )
    # On a CPU, loader workers would compete with training for the cores.
    worker_count = min(CORE_COUNT - 1, 8) if device == "cuda" else 0
    trainer_args = select_hardware_args(device, precision) | timing.configure_silent_trainer()
    if is_peer:
        module.network = FivePasses(factory, len(EXPRESSIONS))
        views = FaceViews(faces, targets, factory.keywords["resolution"], training=True)
        loader = DataLoader(
            views, batch_size, shuffle=True, num_workers=worker_count, pin_memory=device == "cuda"
        )
        trainer_args["deterministic"] = False
    else:
        batches = FaceBatches(faces, targets, FaceAugmentation())
        sampler = MultigridBatchSampler(face_count, [BatchShape(batch_size, 1, 48)], shuffle=True)
        batches.device = torch.device(device)
        batches.preload()
        loader = DeviceLoader(batches, None, sampler=sampler)
    timer = _StepTimer(device)
    Trainer(max_epochs=1, callbacks=timer, **trainer_args).fit(module, loader)
    torch.use_deterministic_algorithms(False)  # Lightning does not reset this global setting.
    durations = [end - start for start, end in pairwise(timer.end_times[warm_up_steps - 1 :])]
    return statistics.mean(durations) * math.ceil(_TRAINING_FACE_COUNT / batch_size)


class _StepTimer(Callback):
    def __init__(self, device: str) -> None:
        self._device = device
        self.end_times: list[float] = []

    def on_train_batch_end(self, *_: Any, **__: Any) -> None:
        self.end_times.append(timing.get_synchronized_time(self._device))


def _generate_targets(count: int) -> Tensor:
    return torch.eye(len(EXPRESSIONS))[torch.arange(count) % len(EXPRESSIONS)]


@torch.no_grad()
def _check_features(recipe: dict[str, Any], device: str) -> Check:
    network, faces = build_network(recipe["network"], len(EXPRESSIONS)).eval(), load_faces(2)
    dataset = FaceViews(faces, _generate_targets(len(faces)), network.resolution, training=False)
    views, *_ = next(iter(DataLoader(dataset, len(faces))))
    expected = FivePasses(lambda _: network, 0).forward_features(views)
    actual = network.to(device).forward_features(faces.to(device) / 255)
    quantity = "features and those of five passes on the CPU" if device == "cuda" else "features"
    return Check.from_difference(quantity, timing.compute_relative_error(actual, expected), 0.01)
