"""`explain`: show what a model responds to."""

from collections.abc import Sequence

from kinelens_app.training.explain import run_explain


def run_command(args: Sequence[str]) -> None:
    run_explain(args)
