"""Console logging for the applications."""

import argparse
import io
import logging
import sys
import warnings
from collections.abc import Sequence

from tqdm import tqdm

from kinelens.console import is_global_zero

_PACKAGES = ("callbacks", "datamodules", "kinelens", "kinelens_app", "lightning_modules")
_CHINESE_PREFIXES = {"Error": "错误：", "Warning": "注意："}


class _ConsoleHandler(logging.Handler):
    """Writes to the current stdout, above any progress bar, on global rank zero."""

    language: str | None = None

    def emit(self, record: logging.LogRecord) -> None:
        if is_global_zero():
            kind = "Warning" if record.levelno == logging.WARNING else ""
            tqdm.write(format_console_message(record.getMessage(), kind), file=sys.stdout)
            sys.stdout.flush()


_HANDLER = _ConsoleHandler()


def set_console_language(args: Sequence[str]) -> None:
    """Read --language before the command parses `args`, so that its errors are translated too."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--language", nargs="?")
    _HANDLER.language = parser.parse_known_args(args)[0].language


def format_console_message(text: str, kind: str = "") -> str:
    """`kind` is "Error", "Warning" or empty."""
    if _HANDLER.language != "zh":
        return f"{kind}: {text}" if kind else text
    from kinelens.reports.translation import translate_text

    return _CHINESE_PREFIXES.get(kind, "") + translate_text(text, "zh")


def configure_logging() -> None:
    """Print Kinelens's log records, and filter Lightning's warnings that do not apply."""
    for name in _PACKAGES:
        package_logger = logging.getLogger(name)
        package_logger.addHandler(_HANDLER)
        package_logger.setLevel(logging.INFO)
        package_logger.propagate = False
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    logging.getLogger("huggingface_hub.utils._http").setLevel(logging.ERROR)  # Logs each retry.
    # It warns of unused token ids in SigLIP's default config.
    logging.getLogger("transformers.configuration_utils").setLevel(logging.ERROR)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    for text in (
        "does not have many workers",
        "smaller than the logging interval",
        "exists and is not empty",
        "in eval mode at the start of training",
        "Using `DistributedSampler` with the dataloaders",
        "but have no logger configured",
        "LeafSpec",
    ):
        warnings.filterwarnings("ignore", message=f".*{text}")
