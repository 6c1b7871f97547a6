"""`validate`: score a checkpoint on the validation clips."""

from collections.abc import Sequence

from kinelens_app.training.evaluation import run_evaluation


def run_command(args: Sequence[str]) -> None:
    run_evaluation("validate", args)
