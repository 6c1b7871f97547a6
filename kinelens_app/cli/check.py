"""`check`: list a data set's problems, before any training."""

from collections.abc import Sequence

from kinelens_app.training.check import run_check


def run_command(args: Sequence[str]) -> None:
    run_check(args)
