"""ONNX Runtime sessions on the CPU, with telemetry off."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

_TELEMETRY_VARIABLE = "ORT_DISABLE_TELEMETRY"
_MAX_DEFAULT_THREADS = 8
_FATAL_SEVERITY = 4


def get_thread_count() -> int:
    """Return OMP_NUM_THREADS, as PyTorch does, or else the usable cores up to a limit."""
    text = os.environ.get("OMP_NUM_THREADS", "")
    requested_count = int(text) if text.isdecimal() else 0
    return requested_count or min(os.process_cpu_count() or 1, _MAX_DEFAULT_THREADS)


def create_session(
    model: bytes, thread_count: int, approximate_gelu: bool = False
) -> InferenceSession:
    """`approximate_gelu` selects the tanh form, which is faster and within 0.0005."""
    with disable_telemetry():
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = thread_count, _FATAL_SEVERITY
        # Idle threads would spin on the video decoder's cores.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        if approximate_gelu:
            options.add_session_config_entry("optimization.enable_gelu_approximation", "1")
        return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


@contextmanager
def disable_telemetry() -> Iterator[None]:
    """ONNX Runtime reads the variable when it initializes. The environment is then restored."""
    if _TELEMETRY_VARIABLE in os.environ:
        yield
        return
    os.environ[_TELEMETRY_VARIABLE] = "1"
    try:
        yield
    finally:
        os.environ.pop(_TELEMETRY_VARIABLE, None)
