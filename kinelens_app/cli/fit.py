"""`fit`: train a model."""

from collections.abc import Sequence

from kinelens_app.training.fit import run_fit


def run_command(args: Sequence[str]) -> None:
    run_fit(args)
