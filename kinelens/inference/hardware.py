"""Selecting the device and the precision for this machine."""

import logging
import shutil
from functools import cache
from typing import Literal

import torch

from kinelens.errors import InputError

logger = logging.getLogger(__name__)

_INSTALL_COMMAND = "pip install uv && uv pip install -U torch torchvision --torch-backend=auto"


@cache
def detect_accelerator() -> Literal["cuda", "cpu"]:
    """Never returns Apple's MPS, which lacks some 3D pooling operators."""
    if torch.cuda.is_available():
        if _has_cuda_kernels():
            return "cuda"
        cause = f"PyTorch {torch.__version__} has no kernels for {torch.cuda.get_device_name()}"
    elif shutil.which("nvidia-smi") and not torch.version.cuda:
        cause = f"an NVIDIA driver is installed, but PyTorch {torch.__version__} has no CUDA"
    else:
        return "cpu"
    logger.warning(f"Using the CPU: {cause}. To install a matching build: {_INSTALL_COMMAND}")
    return "cpu"


def select_dtype(device_type: str) -> torch.dtype:
    """Return a 16-bit type only where the hardware supports it: emulation is slower."""
    if device_type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if is_native else torch.float16
    is_native = device_type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if is_native else torch.float32


def select_device(name: str | None = None) -> tuple[torch.device, torch.dtype]:
    """Return the device `name`, by default the fastest, and its inference precision."""
    try:
        device = torch.device(detect_accelerator() if name in {None, "auto"} else str(name))
    except RuntimeError:
        raise InputError(f"--device is '{name}'; expected auto, cpu, cuda or cuda:N.") from None
    has_gpu = device.type == "cuda" and detect_accelerator() == "cuda"
    if device.type != "cpu" and not (has_gpu and (device.index or 0) < torch.cuda.device_count()):
        raise InputError(f"--device {name} is not available on this machine. Use --device cpu.")
    return device, select_dtype(device.type)


def select_local_device(name: str | None, local_rank: int) -> str | None:
    """Return this process's GPU, unless `name` is one device. SLURM may show each only its own."""
    if name in {None, "auto", "cuda"} and detect_accelerator() == "cuda":
        return f"cuda:{local_rank % torch.cuda.device_count()}"
    return name


def create_autocast(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    return torch.autocast(device.type, dtype, enabled=dtype != torch.float32)


def _has_cuda_kernels() -> bool:
    """A binary runs on later minor versions of its architecture; PTX runs on all later ones."""
    major, minor = torch.cuda.get_device_capability()
    targets = [name.rstrip("af").partition("_") for name in torch.cuda.get_arch_list()]
    return bool(torch.version.hip) or any(
        int(version) <= 10 * major + minor and (prefix == "compute" or int(version) // 10 == major)
        for prefix, _, version in targets
    )
