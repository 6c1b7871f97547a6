"""Process-wide settings that only an application may change."""

import ctypes
import importlib.util
import os
import platform
import sys
from pathlib import Path

from kinelens.errors import InputError

TOP_LEVEL_PACKAGES = ("callbacks", "datamodules", "lightning_modules")
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # From glibc's malloc.h.


def configure_process() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")  # It lists each unused tensor.
    _require_unshadowed_packages()
    # Last, so that the user's modules can be named in configs but cannot shadow any package.
    if (working_directory := str(Path.cwd())) not in sys.path:
        sys.path.append(working_directory)
    # glibc returns each large tensor to the system, so every step would fault its pages in again.
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def _require_unshadowed_packages() -> None:
    install_directory = Path(__file__).resolve().parents[1]
    for name in TOP_LEVEL_PACKAGES:
        spec = importlib.util.find_spec(name)
        if spec and spec.origin and Path(spec.origin).resolve().parent != install_directory / name:
            raise InputError(f"{spec.origin} shadows Kinelens's package '{name}'. Rename it.")
