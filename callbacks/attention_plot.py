"""Faces with their five views and the weights that the network gives them."""

from pathlib import Path
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer

from kinelens.data.samples import Batch
from kinelens.networks.expression import BranchNetwork
from kinelens.networks.face_views import VIEWS, extract_five_views
from kinelens.reports.attention import draw_attention
from lightning_modules.classification import ClassificationModule

_VIEW_SIZE = 96


class AttentionPlot(Callback):
    """Writes attention/epoch-N.png in the run directory. It shows faces, so it never goes to W&B.

    Args:
        faces: The number of validation faces to plot.
    """

    def __init__(self, faces: int = 6) -> None:
        self._face_count = faces

    def on_validation_batch_end(
        self,
        trainer: Trainer,
        pl_module: LightningModule,
        outputs: Any,
        batch: Batch,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        should_draw = batch_idx == 0 and trainer.is_global_zero and not trainer.sanity_checking
        should_draw &= trainer.state.fn == "fit"  # Only then is there a run directory.
        if not (
            should_draw and self._face_count > 0 and isinstance(pl_module, ClassificationModule)
        ):
            return
        if not isinstance(network := pl_module.network, BranchNetwork):
            return
        # Sample across the batch, because items are sorted by class.
        stride = max(len(batch[0]) // self._face_count, 1)
        faces, targets = (tensor[::stride][: self._face_count] for tensor in batch[:2])
        with torch.autocast(faces.device.type, enabled=False):
            branches = network.forward_branches(faces)
            mean = faces.mean(dim=(2, 3), keepdim=True)
            views = extract_five_views(faces - mean, _VIEW_SIZE) + mean
        true_labels, predicted_labels = (
            [pl_module.class_names[index] for index in values.argmax(dim=1).tolist()]
            for values in (targets, branches.logits)
        )
        path = Path(trainer.default_root_dir, "attention", f"epoch-{trainer.current_epoch}.png")
        path.parent.mkdir(exist_ok=True)
        draw_attention(
            path,
            views.cpu().numpy(),
            branches.attention.cpu().numpy(),
            VIEWS,
            true_labels,
            predicted_labels,
        )
