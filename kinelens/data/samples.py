"""The batch and item types that datasets, DataModules and LightningModules exchange."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:  # `predict` with a starter runs without torch.
    from torch import Tensor

STAGE_SPLITS = {
    "fit": ("train", "val"),
    "validate": ("val",),
    "test": ("test",),
    "predict": ("predict",),
}


class Batch(NamedTuple):
    """`targets` are class probabilities (B, classes). `ids` are indices into `items(split)`."""

    inputs: Tensor
    targets: Tensor
    ids: Tensor


class Item(NamedTuple):
    """The first columns of a row in predictions.csv."""

    path: str
    start: float | None
    end: float | None
    label: str
