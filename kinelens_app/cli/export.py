"""Write a checkpoint as an ONNX model, verified against PyTorch."""

import io
import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from pathlib import Path

from kinelens.formats.paths import get_display_path
from kinelens_app.cli.arguments import Parser

logger = logging.getLogger(__name__)


def run_command(args: Sequence[str]) -> None:
    parser = Parser("export", __doc__)
    add = parser.add_argument
    add("--ckpt_path", type=Path, required=True, help="The trained model, or starter:NAME")
    add("--output", type=Path, required=True, help="A new file, such as model.onnx")
    add("--config", action="append", default=[], help="Trust the network class that this names")
    options = parser.parse_args(args)

    from kinelens.inference.export import export_onnx
    from kinelens.inference.onnx_conversion import VERIFIED_BATCH_SIZES

    logger.info(f"Exporting {options.ckpt_path}. A large network takes minutes.")
    with _suppress_exporter_output():
        result = export_onnx(options.ckpt_path, options.output, options.config)
    metadata = result.metadata
    logger.info(
        f"Wrote {get_display_path(result.path)} ({result.path.stat().st_size / 1e6:.1f} MB)"
        f"{' (demo)' * metadata.demo}: input ({', '.join(map(str, metadata.input_shape))}), "
        f"output {metadata.output}.\nAt batch sizes {' and '.join(map(str, VERIFIED_BATCH_SIZES))} "
        f"it differs from PyTorch by at most {result.max_difference:.1e}."
    )


@contextmanager
def _suppress_exporter_output() -> Iterator[None]:
    """PyTorch's exporter logs developer diagnostics, and prints the whole graph on failure."""
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(logging.NOTSET)
