"""Export of a checkpoint to one ONNX file with its preprocessing metadata."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from kinelens.detection.finder import SIZE_DIVISOR
from kinelens.errors import InputError, find_root_cause
from kinelens.formats.atomic import write_atomically
from kinelens.inference.network_input import get_input_shape
from kinelens.inference.network_loading import load_network, read_trusted_class_paths
from kinelens.inference.onnx_conversion import convert_network
from kinelens.runs.checkpoint import Checkpoint
from kinelens.runs.metadata import KINELENS_VERSION
from kinelens.runs.outputs import require_new_file


@dataclass(frozen=True)
class OnnxMetadata:
    """The ONNX file stores each field as JSON. In `input_shape`, a string is a dynamic axis."""

    class_names: list[str]
    preprocessing: dict[str, object]
    input_shape: list[int | str]
    output: Literal["logits", "maps", "frame_scores"]
    clip_seconds: float | None
    demo: bool
    model_digest: str
    kinelens_version: str = KINELENS_VERSION


@dataclass(frozen=True)
class ExportResult:
    path: Path
    metadata: OnnxMetadata
    max_difference: float
    """The largest absolute difference between ONNX Runtime's and PyTorch's outputs."""


def export_onnx(
    ckpt_path: Path | str, output: Path | str, configs: Sequence[Path | str] = ()
) -> ExportResult:
    """Write the ONNX model, after verifying that ONNX Runtime reproduces PyTorch's outputs.

    Args:
        ckpt_path: A checkpoint, or `starter:NAME`.
        output: The .onnx file to create.
        configs: YAML files whose network classes from outside Kinelens are trusted.
    """
    output = Path(output)
    require_new_file(output, ".onnx", "export")
    checkpoint = Checkpoint.read(Path(ckpt_path))
    network = load_network(checkpoint, read_trusted_class_paths(configs)).eval()
    metadata = _build_metadata(checkpoint)
    try:
        model, max_difference = convert_network(
            network, metadata.input_shape, metadata.output, asdict(metadata)
        )
    except Exception as error:  # The exporter and the runtime raise many exception types.
        reason = str(find_root_cause(error)).strip().partition("\n")[0][:300]
        raise InputError(f"{ckpt_path} cannot be exported: {reason}") from None
    with write_atomically(output) as temporary_path:
        temporary_path.write_bytes(model)
        require_new_file(output, ".onnx", "export")  # Another process may have created it since.
    return ExportResult(output, metadata, max_difference)


def _build_metadata(checkpoint: Checkpoint) -> OnnxMetadata:
    shape, data = get_input_shape(checkpoint), checkpoint.metadata.data
    is_detector = checkpoint.metadata.task == "detection"
    preprocessing: dict[str, object] = {"size": data.preprocessing.size}
    input_shape: list[int | str] = ["batch", *shape]
    output: Literal["logits", "maps", "frame_scores"] = "logits"
    if is_detector:
        input_shape, output = ["batch", shape[0], "height", "width"], "maps"
    if sample_rate := data.preprocessing.sample_rate:
        input_shape, output = ["batch", shape[0], "frames", *shape[1:]], "frame_scores"
        preprocessing["sample_rate"] = sample_rate
    if data.preprocessing.frames or sample_rate:
        preprocessing |= {
            "frames": data.preprocessing.frames,
            "region": data.preprocessing.region,
            "region_frame_size": data.preprocessing.region_frame_size,
        }
    else:
        preprocessing["grey"] = data.preprocessing.grayscale
    preprocessing |= {"channels": "grey" if shape[0] == 1 else "RGB", "range": [0, 1]}
    preprocessing |= {"side_multiple": SIZE_DIVISOR} if is_detector else {"resize": "stretch"}
    return OnnxMetadata(
        class_names=checkpoint.class_names,
        preprocessing=preprocessing,
        input_shape=input_shape,
        output=output,
        clip_seconds=data.clip_seconds,
        demo=checkpoint.demo,
        model_digest=checkpoint.digest,
    )
