"""Training losses."""

import copy
from collections.abc import Callable

import torch
from jsonargparse.typing import register_type
from torch import Tensor
from torch.nn import functional as F

from kinelens.errors import InputError

LossFunction = Callable[[Tensor, Tensor], Tensor]


def _parse_tensor(values: object) -> Tensor:
    if not isinstance(values, list | Tensor):
        raise ValueError(f"expected a list of numbers, got {values!r}")
    return torch.as_tensor(values, dtype=torch.float32)


# A config states a tensor argument, such as the `weight` of CrossEntropyLoss, as a list.
register_type(
    Tensor,
    serializer=Tensor.tolist,
    deserializer=_parse_tensor,
    fail_already_registered=False,
)


def compute_weighted_loss(
    loss_function: LossFunction,
    logits: Tensor,
    targets: Tensor,
    labels: Tensor,
    item_weights: Tensor | None,
) -> Tensor:
    """Return the mean of `loss_function` over a batch, with each item weighted.

    A function that returns the batch mean is called once per class in `labels`, which gives the
    same result as weighting its per-item terms.
    """
    reduction = getattr(loss_function, "reduction", None)
    if reduction == "sum":
        raise InputError("model.loss has reduction 'sum'; expected 'mean' or 'none'.")
    has_class_weights = isinstance(getattr(loss_function, "weight", None), Tensor)
    if reduction == "mean" and has_class_weights and item_weights is not None:
        # Its mean divides by the targets' weights, which would cancel them within one class.
        loss_function = copy.copy(loss_function)
        vars(loss_function)["reduction"] = "none"
    try:
        losses = loss_function(logits, targets)
    except (RuntimeError, IndexError, ValueError) as error:
        raise InputError(
            f"model.loss failed on logits {tuple(logits.shape)} and targets "
            f"{tuple(targets.shape)}: {error}\nSet --model.loss_targets to what it takes: "
            "probabilities or indices."
        ) from error
    if item_weights is None:
        return losses.mean()
    if losses.ndim:
        return (losses.reshape(len(logits), -1).mean(dim=1) * item_weights).mean()
    masks = [labels == label for label in labels.unique()]
    terms = [
        loss_function(logits[mask], targets[mask]) * item_weights[mask].sum() for mask in masks
    ]
    return torch.stack(terms).sum() / len(logits)


def mask_absent_classes(
    logits: Tensor, targets: Tensor, is_absent: Tensor
) -> tuple[Tensor, Tensor]:
    """Remove the classes without training items from the softmax, unless they outrank the label.

    Cross-entropy would only ever lower their logits, so fine-tuning would unlearn them.
    """
    labels = targets.argmax(dim=1, keepdim=True)
    mask = is_absent & (logits < logits.gather(1, labels))
    targets = targets.masked_fill(mask, 0)
    return logits.masked_fill(mask, -1e4), F.normalize(targets, p=1, dim=1)


def compute_retention_loss(logits: Tensor, source_logits: Tensor, is_absent: Tensor) -> Tensor:
    """Keep each absent class's log-odds against the trained classes at the source model's.

    Otherwise the trained classes' logits grow on every input, until no absent class is predicted.
    Odds above 1 are not kept, because every label is a trained class.
    """
    is_absent = is_absent.to(logits.device)
    log_odds, source_log_odds = (
        values[:, is_absent] - values[:, ~is_absent].logsumexp(dim=1, keepdim=True)
        for values in (logits.float(), source_logits.float())
    )
    return F.mse_loss(log_odds, source_log_odds.clamp(max=-1))


def compute_occlusion_margin_loss(attention: Tensor, occluded_index: int, margin: float) -> Tensor:
    """Zero once the largest of `attention` (B, branches) exceeds the occluded one by `margin`."""
    return (margin - (attention.amax(dim=1) - attention[:, occluded_index])).relu().mean()


def compute_smoothing_loss(logits: Tensor, mask: Tensor) -> Tensor:
    """MS-TCN's truncated squared change of log-probabilities (..., T, classes), where `mask` is."""
    log_probabilities = logits.float().log_softmax(dim=-1)
    changes = log_probabilities[..., 1:, :] - log_probabilities[..., :-1, :].detach()
    return (changes.square().clamp(max=16).mean(dim=-1) * mask[..., 1:]).mean()
