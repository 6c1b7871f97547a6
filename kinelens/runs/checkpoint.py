"""Reading a checkpoint: Lightning's format, with `CheckpointMetadata` under `kinelens`."""

import hashlib
import io
import zipfile
from collections.abc import Set
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kinelens.errors import InputError
from kinelens.runs.metadata import FORMAT_VERSION, CheckpointMetadata
from kinelens.runs.migrations import migrate_metadata, migrate_weights

if TYPE_CHECKING:  # The starters run without torch.
    from torch import Tensor, nn

STARTER_DIRECTORY = Path(__file__).resolve().parents[1] / "pretrained"
CALIBRATION_KEY = "kinelens_calibration"


@dataclass(frozen=True)
class Checkpoint:
    """`digest` identifies the file's content, as `compute_file_digest` does."""

    path: Path
    metadata: CheckpointMetadata
    weights: dict[str, Tensor]
    epoch: int
    digest: str
    calibration: dict[str, Tensor] | None = None
    """The state of a clip model's `ClipCalibration`."""

    @classmethod
    def read(cls, path: Path | str) -> Checkpoint:
        """Load tensors and plain data from a file or `starter:NAME`. No code in it is run."""
        import torch

        path = resolve_checkpoint_path(path)
        file_bytes = path.read_bytes()  # Read once: a running fit may replace the file.
        try:
            # torch.load does not verify the archive's CRC-32 checksums.
            if corrupt_entry := zipfile.ZipFile(io.BytesIO(file_bytes)).testzip():
                raise zipfile.BadZipFile(corrupt_entry)
            content = torch.load(io.BytesIO(file_bytes), map_location="cpu", weights_only=True)
            version = int(content["kinelens"]["format_version"])
        except Exception:  # Unpickling an arbitrary file can raise any exception.
            raise InputError(
                f"{path}: not a Kinelens checkpoint. It is damaged, comes from another "
                "program, or holds code."
            ) from None
        if version > FORMAT_VERSION:
            raise InputError(f"{path}: written by a newer Kinelens (format {version}). Upgrade.")
        # Starters are stored in float16.
        weights = {
            name: tensor.float() if tensor.dtype == torch.float16 else tensor
            for name, tensor in content["state_dict"].items()
        }
        metadata = CheckpointMetadata.from_dict(migrate_metadata(content["kinelens"]))
        digest, calibration = _compute_digest(file_bytes), content.get(CALIBRATION_KEY)
        return cls(path, metadata, weights, content["epoch"], digest, calibration)

    @property
    def config(self) -> dict[str, Any]:
        return self.metadata.config

    @property
    def class_names(self) -> list[str]:
        return self.metadata.class_names

    @property
    def demo(self) -> bool:
        return self.metadata.demo

    def get_network_spec(self) -> dict[str, Any]:
        if spec := self.config["model"]["init_args"].get("network"):
            return spec
        raise InputError(
            f"{self.path} does not record its network's constructor arguments. Train with "
            "network=functools.partial(YourNetwork, ...), or subclass kinelens.Network."
        )

    def format_qualifiers(self, clip_level_split: bool) -> str:
        """Return the qualifiers that follow any printed score of this checkpoint."""
        return " (demo)" * self.demo + " (clip-level split)" * clip_level_split

    @property
    def network_weights(self) -> dict[str, Tensor]:
        """The state dict of the module's `network` alone."""
        return {
            key.removeprefix("network."): tensor
            for key, tensor in self.weights.items()
            if key.startswith("network.")
        }

    def validate_shapes(self, network: nn.Module, ignored_keys: Set[str] = frozenset()) -> None:
        """Raise unless `network`'s state dict has the stored keys and shapes."""
        migrate_weights(self.weights, network, "network.")
        state, weights = network.state_dict(), self.network_weights
        for name in sorted((state.keys() | weights.keys()) - ignored_keys):
            stored_shape, module_shape = (
                tuple(tensors[name].shape) if name in tensors else "none"
                for tensors in (weights, state)
            )
            if stored_shape != module_shape:
                raise InputError(
                    f"{self.path} does not match the configured network: the shape of {name} is "
                    f"{stored_shape} in the checkpoint and {module_shape} in the network. Omit "
                    "--config and the network flags, or pass the config that it was trained with."
                )


def resolve_checkpoint_path(name: Path | str) -> Path:
    """Return the existing file that `name`, a path or `starter:NAME`, refers to."""
    path = _resolve_starter(str(name)) or Path(name)
    if not path.is_file():
        raise InputError(
            f"{path}: no such checkpoint. A run writes checkpoints/best.ckpt and last.ckpt."
        )
    return path


def compute_file_digest(path: Path) -> str:
    return _compute_digest(path.read_bytes())


def _compute_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _resolve_starter(name: str) -> Path | None:
    if not name.lower().startswith("starter:"):
        return None
    starters = {f"starter:{path.stem}": path for path in sorted(STARTER_DIRECTORY.glob("*.ckpt"))}
    if name.lower() not in starters:
        raise InputError(f"There is no {name}. These ship with Kinelens: {', '.join(starters)}")
    return starters[name.lower()]
