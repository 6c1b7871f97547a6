"""Head detection."""

from collections import ChainMap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.special import logit
from torch import Tensor, nn

from kinelens.data.datasets.detection import SceneBatch
from kinelens.detection.boxes import as_boxes, select_detections
from kinelens.detection.finder import DEFAULT_THRESHOLD
from kinelens.detection.metrics import ImageDetections, PrecisionRecallCurve, match_detections
from kinelens.errors import InputError
from kinelens.networks.finder_loss import compute_finder_losses
from kinelens.networks.student_finder import SCORES, decode_maps
from kinelens.runs.checkpoint import Checkpoint
from kinelens.runs.metadata import SelectionMetric
from kinelens.runs.source_run import SourceRun
from lightning_modules.base import KinelensModule
from lightning_modules.classification import SELECTION_METRIC, STEP_LOSS

_MIN_SCORE = 0.05  # The lower end of the precision-recall curve.


class FinderModule(KinelensModule):
    """Trains a network whose maps `kinelens.networks.student_finder.decode_maps` reads.

    Each validation in `fit` sets the network's `score_offset`, if it has one, so that the default
    threshold is the best one on the validation images.

    Args:
        frozen_modules: Submodules of the network that are not trained, such as the first stages,
            whose backward pass is the slowest on a CPU.
    """

    task = "detection"
    selection = SelectionMetric("ap")

    def __init__(
        self,
        network: Callable[[int], nn.Module],
        frozen_modules: list[str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(network, **kwargs)
        self.set_class_names(list(SCORES))
        modules = dict(self.network.named_modules())
        if unknown_names := set(frozen_modules or ()) - modules.keys():
            raise InputError(f"model.frozen_modules: the network has no '{min(unknown_names)}'.")
        self._frozen_modules = [
            modules[name].requires_grad_(False) for name in frozen_modules or ()
        ]
        self.detections: dict[int, ImageDetections] = {}
        """The whole-head boxes of the latest pass, by index into the DataModule's `items`."""
        self.metric_values: dict[str, float] = {}
        """The metrics of the latest validation or test pass."""
        self._results: dict[int, tuple[ImageDetections, float]] = {}

    def init_from(self, checkpoint: Checkpoint | Path | str) -> None:
        if not isinstance(checkpoint, Checkpoint):
            checkpoint = Checkpoint.read(checkpoint)
        self.restore_weights(checkpoint)
        self.source_run = SourceRun(checkpoint.metadata, is_parent=True)

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        super().on_train_batch_start(batch, batch_idx)
        for module in self._frozen_modules:
            module.eval()  # Keeps the statistics of batch normalization.

    def training_step(self, batch: SceneBatch) -> Tensor:
        maps = self.run_training_forward(batch.pixels / 255)
        with torch.autocast(self.device.type, enabled=False):
            losses = compute_finder_losses(maps, batch.targets, batch.crowd_mask)
        loss = torch.stack(list(losses.values())).sum()
        self.log(STEP_LOSS, loss, batch_size=len(maps))
        self.log_dict(
            {"train/loss": loss} | {f"train/loss_{name}": term for name, term in losses.items()},
            on_step=False,
            on_epoch=True,
            sync_dist=True,
            batch_size=len(maps),
        )
        return loss

    def predict_step(self, batch: SceneBatch, batch_idx: int) -> ImageDetections:
        """Detect the heads in one whole image. Boxes are in pixels of the source image."""
        # float32, so that a checkpoint scores the same on every machine.
        with torch.autocast(self.device.type, enabled=False):
            maps = self(batch.pixels / 255)
            loss = sum(compute_finder_losses(maps, batch.targets, batch.crowd_mask).values())
        candidates = torch.cat(decode_maps(maps), dim=-1).flatten(0, 2).cpu().numpy()
        scores, _, _, heads = select_detections(candidates, _MIN_SCORE)
        true_heads = as_boxes(batch.targets[0, :, 8:12].cpu().numpy())
        detections = match_detections(
            scores[:, 0], heads, true_heads[np.isfinite(true_heads[:, 0])]
        )
        detections = detections._replace(boxes=heads / np.tile(batch.scale, 2))
        self._results[batch.ids[0]] = detections, float(loss)
        return _select_confident(detections)

    def validation_step(self, batch: SceneBatch, batch_idx: int) -> None:
        self.predict_step(batch, batch_idx)

    def test_step(self, batch: SceneBatch, batch_idx: int) -> None:
        self.predict_step(batch, batch_idx)

    def on_validation_epoch_end(self) -> None:
        self._log_metrics("val")
        self.log(SELECTION_METRIC, self.metric_values["ap"], logger=False, sync_dist=True)

    def on_test_epoch_end(self) -> None:
        self._log_metrics("test")

    def on_predict_epoch_end(self) -> None:
        self._gather_results()

    def _gather_results(self) -> list[tuple[ImageDetections, float]]:
        """Merging by item index drops the repeats that pad a distributed epoch."""
        shards = [self._results] * self.trainer.world_size
        if len(shards) > 1:
            torch.distributed.all_gather_object(shards, self._results)
        results, self._results = dict(sorted(ChainMap(*shards).items())), {}
        self.detections = {index: _select_confident(d) for index, (d, _) in results.items()}
        return list(results.values())

    def _log_metrics(self, split: str) -> None:
        images, losses = zip(*self._gather_results(), strict=True)
        curve, threshold = PrecisionRecallCurve(images), DEFAULT_THRESHOLD
        offset = getattr(self.network, "score_offset", None)
        is_fitting = self.trainer.state.fn == "fit" and not self.trainer.sanity_checking
        if is_fitting and offset is not None and (best_threshold := curve.find_best_threshold()):
            threshold = best_threshold
            offset += float(logit(DEFAULT_THRESHOLD) - logit(threshold))
        self.metric_values = curve.compute_metrics(threshold) | {"loss": float(np.mean(losses))}
        for name, value in self.metric_values.items():
            self.log(f"{split}/{name}", value, prog_bar=name == "ap", sync_dist=True)


def _select_confident(detections: ImageDetections) -> ImageDetections:
    mask = detections.scores >= DEFAULT_THRESHOLD
    scores, boxes, is_matched, true_count = detections
    return ImageDetections(scores[mask], boxes[mask], is_matched[mask], true_count)
