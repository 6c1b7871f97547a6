"""Facial expression recognition, with the attention network's losses."""

from collections.abc import Callable
from typing import Any

import torch
from jsonargparse.typing import NonNegativeFloat
from torch import Tensor, nn

from kinelens.errors import InputError
from kinelens.inference.face_presence import detect_face_presence, requires_face
from kinelens.losses import compute_occlusion_margin_loss
from kinelens.networks.expression import BranchNetwork
from kinelens.networks.face_views import OCCLUDED, VIEWS
from lightning_modules.classification import ClassificationModule


class ExpressionModule(ClassificationModule):
    """Classifies the expression of a face. A network without branches has only the first loss.

    Args:
        classification_weight: The weight of the classification loss of the fused branches.
        margin: By how much the largest branch attention should exceed the occluded branch's.
        margin_weight: The weight of the margin loss. 0 removes the constraint.
        branch_weights: The weight of each branch's own classification loss, in view order.
    """

    task = "expression"

    def __init__(
        self,
        network: Callable[[int], nn.Module],
        class_names: list[str] | None = None,
        classification_weight: NonNegativeFloat = 1.0,
        margin: NonNegativeFloat = 0.05,
        margin_weight: NonNegativeFloat = 1.0,
        branch_weights: tuple[float, float, float, float, float] = (0, 0, 0, 0, 0),
        **kwargs: Any,
    ) -> None:
        super().__init__(network, class_names, **kwargs)
        if min(branch_weights) < 0:
            raise InputError(f"model.branch_weights is {branch_weights}; none may be negative.")
        self.margin = float(margin)
        self.loss_weights = {
            "classification": float(classification_weight),
            "margin": float(margin_weight),
            **dict(zip(VIEWS, branch_weights, strict=True)),
        }

    def compute_prediction_logits(self, inputs: Tensor) -> Tensor:
        logits = self(inputs)
        if not (self.metadata and requires_face(self.metadata)):
            return logits
        has_face = torch.from_numpy(detect_face_presence(inputs.cpu().numpy())).to(logits.device)
        return logits.masked_fill(~has_face[:, None], torch.nan)

    def forward_training(self, inputs: Tensor) -> Any:
        if isinstance(self.network, BranchNetwork):
            return self.network.forward_branches(inputs)
        return self(inputs)

    def training_step(self, batch: Any) -> Tensor:
        if not isinstance(self.network, BranchNetwork):
            return super().training_step(batch)
        logits, branch_logits, attention = self.run_training_forward(batch[0])
        targets = self._to_probabilities(batch[1], logits)
        terms = {
            "classification": self.compute_loss(logits, targets),
            "margin": compute_occlusion_margin_loss(attention, OCCLUDED, self.margin),
            **{
                view: self.compute_loss(branch_logits[:, view_index], targets)
                for view_index, view in enumerate(VIEWS)
                if self.loss_weights[view]
            },
        }
        loss = torch.stack([self.loss_weights[name] * term for name, term in terms.items()]).sum()
        extra_values = {f"train/loss_{name}": term for name, term in terms.items()}
        mean_attention = zip(VIEWS, attention.mean(dim=0), strict=True)
        extra_values |= {f"train/attention_{view}": mean for view, mean in mean_attention}
        self.log_training_step(loss, logits, targets, extra_values)
        return loss
