"""`test`: score a checkpoint on the test clips."""

from collections.abc import Sequence

from kinelens_app.training.evaluation import run_evaluation


def run_command(args: Sequence[str]) -> None:
    run_evaluation("test", args)
