"""The command line: `python -m main`, also installed as `kinelens`."""

import difflib
import errno
import importlib
import os
import sys
from collections.abc import Sequence

from kinelens.errors import InputError
from kinelens_app.logging_setup import (
    configure_logging,
    format_console_message,
    set_console_language,
)
from kinelens_app.process_setup import configure_process

COMMANDS = {
    "app": "Label, train, review and report in a browser",
    "check": "List a data set's problems, before any training",
    "fit": "Train, resume (--ckpt_path) or fine-tune (--init_from) a model",
    "validate": "Score a checkpoint on the validation data",
    "test": "Score a checkpoint on the test data",
    "predict": "Label a video or a face, or a directory of them",
    "explain": "Show what a model responds to: Grad-CAM and attention",
    "timeline": "Label a long recording: what was done, and when",
    "count": "Count the drill rods in a long recording, or in a sheet of boreholes",
    "lesson": "Assess how a class followed a lesson, with no training",
    "crops": "Crop the students in a recording, to label and train on",
    "sweep": "Train a grid of settings, over seeds and folds",
    "compare": "Rank runs, and test their differences",
    "dashboard": "Save a W&B workspace that compares a project's runs",
    "export": "Write a checkpoint as an ONNX model",
    "generate": "Write a generated recording, to try timeline or count",
    "cache": "Show the cache's location and size, or prune it",
}
_LIGHTNING_COMMANDS = {"check", "fit", "validate", "test", "predict", "explain"}
_DECODING_COMMANDS = {"timeline", "count", "lesson", "crops"}
_FULL_DISK_HINT = (
    "\nThe disk is full. Free some space, or move the results (--run_dir, --output) or the cache "
    "of decoded clips (KINELENS_CACHE). A run resumes from its checkpoints/last.ckpt."
)
_USAGE = "usage: kinelens COMMAND [--help] ...\n\n" + "\n".join(
    f"  {name:<10}{summary}" for name, summary in COMMANDS.items()
)


def main(args: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. Heavy imports are deferred until then."""
    command, *command_args = (sys.argv[1:] if args is None else args) or ["--help"]
    if command in {"-h", "--help"}:
        print(_USAGE)
        return 0
    set_console_language(command_args)
    try:
        if command not in COMMANDS:
            suggestion = "".join(
                f" Did you mean '{name}'?"
                for name in difflib.get_close_matches(command, COMMANDS, 1)
            )
            raise InputError(f"There is no command '{command}'.{suggestion}\n{_USAGE}")
        if command in _DECODING_COMMANDS:
            # Read when torch is imported. Its idle threads would spin on the decoder's cores.
            os.environ.setdefault("OMP_WAIT_POLICY", "passive")
        configure_process()
        if command in _LIGHTNING_COMMANDS:
            from kinelens_app.training.flag_check import reject_unknown_flags

            reject_unknown_flags(command, command_args)
        module = importlib.import_module(f"kinelens_app.cli.{command}")
        configure_logging()
        module.run_command(command_args)
    except (InputError, OSError) as error:
        is_disk_full = getattr(error, "errno", None) in {errno.ENOSPC, errno.EDQUOT}
        from kinelens_app.import_hints import describe_import_failure

        hint = _FULL_DISK_HINT if is_disk_full else describe_import_failure(str(error))
        print("\n" + format_console_message(f"{error}{hint}", "Error"), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\n" + format_console_message("Interrupted."), file=sys.stderr)
        return 130
    finally:
        set_console_language([])
    return 0
