"""Progress bars. Under DDP only the process with global rank zero shows them."""

import os
import sys
from typing import Any

from tqdm import tqdm


def is_global_zero() -> bool:
    names = ("RANK", "SLURM_PROCID", "LOCAL_RANK", "NODE_RANK")
    return all(os.environ.get(name, "0") == "0" for name in names)


def create_progress_bar(description: str, total: float | None, unit: str) -> tqdm[Any]:
    """Return a bar that becomes visible after half a second."""
    return tqdm(
        desc=description,
        total=total,
        unit=unit,
        delay=0.5,
        mininterval=0.2 if sys.stderr.isatty() else 5,
        disable=not is_global_zero(),
    )
