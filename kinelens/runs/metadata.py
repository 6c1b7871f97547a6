"""The typed metadata that a checkpoint stores under its `kinelens` key."""

from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from typing import Any, Literal, Self

FORMAT_VERSION = 2
KINELENS_VERSION = version("kinelens")

Task = Literal[
    "classification",
    "teacher_action",
    "drill_rod",
    "expression",
    "behaviour",
    "detection",
    "segmentation",
]


@dataclass(frozen=True)
class Preprocessing:
    """The network's input: `size` × `size` pixels, and `frames` of them if it reads clips."""

    size: int | None = None
    frames: int | None = None
    grayscale: bool = False
    region: str | None = None
    region_frame_size: tuple[int, int] | None = None
    """The (width, height) of the training frames that a `region` in pixels refers to."""
    sample_rate: float | None = None
    """The frames per second that a temporal model reads."""


@dataclass(frozen=True)
class DataMetadata:
    """What a DataModule records about the training data. Holds no local path."""

    preprocessing: Preprocessing = Preprocessing()
    clip_seconds: float | None = None
    trained_on: dict[str, Any] = field(default_factory=dict)
    """Content fingerprint to the (start, end) seconds of that file in the training split."""
    repeated_faces: list[str] = field(default_factory=list)
    clip_level_split: bool = False
    dataset_digest: str | None = None
    """Identifies the whole data set by content, so that its split can be drawn again."""
    legacy_columns: bool = False
    """The saved split was made from only the sheet columns that 0.2.0 read."""
    parent_trained_on: dict[str, Any] = field(default_factory=dict)
    """The part of this data set that a fine-tuned checkpoint's parent pinned to training."""


@dataclass(frozen=True)
class SelectionMetric:
    """The validation metric `val/<name>` that selects `best.ckpt` and ranks runs."""

    name: str = "accuracy"
    mode: Literal["min", "max"] = "max"

    @property
    def key(self) -> str:
        return f"val/{self.name}"

    @property
    def sign(self) -> int:
        """Multiplying a value by this makes higher better."""
        return 1 if self.mode == "max" else -1


@dataclass(frozen=True)
class CheckpointMetadata:
    """`config` holds the `model` and `data` sections, and the CLI's others, without local paths."""

    task: Task
    class_names: list[str]
    config: dict[str, Any]
    data: DataMetadata = DataMetadata()
    selection: SelectionMetric = SelectionMetric()
    metrics: dict[str, float] = field(default_factory=dict)
    """The logged metrics when the checkpoint was saved."""
    run_id: str | None = None
    """None for a checkpoint of a plain Trainer, which has no run directory."""
    recipe: str = "run"
    demo: bool = False
    starter: bool = False
    kinelens_version: str = KINELENS_VERSION
    room_confusions: dict[str, dict[str, dict[str, int]]] = field(default_factory=dict)
    """Counts by room, label and prediction, each room scored by this recipe trained without it."""

    def to_dict(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, **asdict(self)}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """`stored` must be in the current format; see `migrations.migrate_metadata`."""
        values = {key: value for key, value in stored.items() if key != "format_version"}
        preprocessing = Preprocessing(**values["data"]["preprocessing"])
        values["data"] = DataMetadata(**values["data"] | {"preprocessing": preprocessing})
        values["selection"] = SelectionMetric(**values["selection"])
        return cls(**values)
