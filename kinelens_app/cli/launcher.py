"""What the commands on a sheet take from the environment of torchrun or SLURM."""

import os
from pathlib import Path

from kinelens.runs.batch import compute_digest


def get_rank() -> int:
    return _read_variable("RANK", "SLURM_PROCID")


def get_world_size() -> int:
    return _read_variable("WORLD_SIZE", "SLURM_NTASKS") or 1


def select_device(device: str | None) -> str | None:
    from kinelens.inference import hardware

    local_rank = _read_variable("LOCAL_RANK", "SLURM_LOCALID", "SLURM_PROCID")
    return hardware.select_local_device(device, local_rank)


def get_default_directory(command: str, sheet: Path) -> Path:
    """Not named by the time: every rank, and a repeated command, must find the same directory."""
    return Path("runs", command, f"{sheet.stem}-{compute_digest(str(sheet.resolve()))[:6]}")


def _read_variable(*names: str) -> int:
    """Return the first of `names` that is set, or 0. torchrun's come before SLURM's."""
    values = (os.environ.get(name, "") for name in names)
    return next((int(value) for value in values if value.isdecimal()), 0)
