"""`predict`: label clips or images."""

from collections.abc import Sequence

from kinelens_app.cli.prompt_predict import has_prompt_flag, run_prompt_prediction
from kinelens_app.cli.starter_predict import parse_starter_request, run_starter_request
from kinelens_app.logging_setup import configure_logging


def run_command(args: Sequence[str]) -> None:
    if has_prompt_flag(args):
        run_prompt_prediction(args)
    elif request := parse_starter_request(args):
        run_starter_request(request)
    else:
        from kinelens_app.training.evaluation import run_predict

        configure_logging()  # Importing Lightning resets the levels of its loggers.
        run_predict(args)
