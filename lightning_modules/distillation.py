"""Knowledge distillation for expression networks."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from kinelens.errors import InputError, require_fraction
from kinelens.inference.network_loading import load_network
from kinelens.runs.checkpoint import Checkpoint
from lightning_modules.expression import ExpressionModule

logger = logging.getLogger(__name__)


def apply_mixup(inputs: Tensor, targets: Tensor, probability: float) -> tuple[Tensor, Tensor]:
    """With `probability`, blend each sample and its target with the previous one in the batch."""
    is_mixed, fraction = torch.rand(2, len(inputs), 1, device=inputs.device)
    weight = (is_mixed < probability) * fraction / 2  # (B, 1), at most 0.5
    mixed_inputs = inputs.lerp(inputs.roll(1, dims=0), weight[..., None, None])
    return mixed_inputs, targets.lerp(targets.roll(1, dims=0), weight)


class DistillationModule(ExpressionModule):
    """Trains `network` on a teacher's class probabilities for the same augmented faces.

    Checkpoints hold the student only.

    Args:
        teacher_ckpt_path: An expression checkpoint with the same classes and training split.
        teacher_weight: The teacher's fraction of each target. The labels supply the rest.
        mixup: Probability that a face is blended with another before both networks read it.
    """

    def __init__(
        self,
        network: Callable[[int], nn.Module],
        class_names: list[str] | None = None,
        teacher_ckpt_path: Path | None = None,
        teacher_weight: float = 0.8,
        mixup: float = 0.5,
        **kwargs: Any,
    ) -> None:
        super().__init__(network, class_names, **kwargs)
        require_fraction(teacher_weight, "model.teacher_weight")
        require_fraction(mixup, "model.mixup")
        self.teacher_ckpt_path = teacher_ckpt_path
        self.teacher_weight, self.mixup = teacher_weight, mixup
        # Not a submodule, which keeps it out of the state dict, the optimizer and `train()`.
        self._teachers: list[nn.Module] = []

    def on_fit_start(self) -> None:
        super().on_fit_start()
        if self.teacher_ckpt_path is None:
            logger.warning("model.teacher_ckpt_path is not set, so training uses only the labels.")
            return
        checkpoint = Checkpoint.read(self.teacher_ckpt_path)
        self._validate_teacher(checkpoint)
        self._teachers = [load_network(checkpoint).to(self.device).eval()]

    def training_step(self, batch: Any) -> Tensor:
        faces, targets, *ids = batch
        for teacher in self._teachers:
            with torch.no_grad():
                faces, targets = apply_mixup(faces, targets, self.mixup)
                targets = targets.lerp(teacher(faces).float().softmax(dim=1), self.teacher_weight)
        return super().training_step((faces, targets, *ids))

    def _validate_teacher(self, checkpoint: Checkpoint) -> None:
        if checkpoint.metadata.task != self.task or checkpoint.class_names != self.class_names:
            raise InputError(
                f"model.teacher_ckpt_path {checkpoint.path} is a {checkpoint.metadata.task} model "
                f"of {checkpoint.class_names}; expected an expression model of {self.class_names}."
            )
        if datamodule := getattr(self.trainer, "datamodule", None):
            training_faces = datamodule.get_metadata().trained_on.keys()
            if other_faces := checkpoint.metadata.data.trained_on.keys() - training_faces:
                raise InputError(
                    f"model.teacher_ckpt_path {checkpoint.path} was trained on {len(other_faces)} "
                    "faces outside this run's training split, which could leak into the student's "
                    "scores. Train the teacher with the same --data.root and --data.split_seed."
                )
