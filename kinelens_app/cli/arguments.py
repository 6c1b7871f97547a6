"""Argument parsing for the commands that do not use LightningCLI."""

import argparse
from dataclasses import fields
from pathlib import Path
from typing import NoReturn

from kinelens.errors import InputError
from kinelens.formats.times import parse_seconds
from kinelens.lessons.options import LessonOptions
from kinelens_app.console import format_command


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str, description: str | None) -> None:
        super().__init__(format_command(command), description=description, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}\nSee: {self.prog} --help")


def create_recording_parser(command: str, description: str | None) -> Parser:
    """Create a parser with the arguments that `timeline` and `count` share."""
    parser = _create_video_parser(command, description)
    add = parser.add_argument
    video_count = "*" if command == "count" else "+"  # count may take --holes instead.
    add(
        "videos", nargs=video_count, type=Path, help="One recording: files in order, or a directory"
    )
    add("--ckpt_path", type=Path, required=command != "timeline", help="The trained model")
    add("--region", help="Analyse only x,y,width,height (default: as in training)")
    add("--truth", type=Path, help="A ground-truth sheet, to score the result against")
    add("--column_map", type=parse_mapping, help="A sheet's headers, as '{t0: start, t1: end}'")
    add("--frame_rate", type=float, help="For a --truth sheet that gives frame numbers")
    add("--language", choices=("en", "zh"), default="en", help="The report's language")
    add(
        "--keep_unfamiliar",
        action="store_true",
        default=None,
        help="Also label footage that is unlike the training data",
    )
    add("--stride", type=float, help="Seconds between windows (default: from the clip length)")
    add(
        "--config",
        type=Path,
        action="append",
        default=[],
        help="A YAML file whose network classes are trusted",
    )
    return parser


def create_classroom_parser(command: str, description: str | None) -> Parser:
    """Create a parser with the arguments that `lesson` and `crops` share."""
    parser = _create_video_parser(command, description)
    add = parser.add_argument
    video_count = "*" if command == "lesson" else "+"  # lesson may take --lessons instead.
    add("videos", nargs=video_count, type=Path, help="Files in order, their directory, or an image")
    add("--config", type=Path, action="append", default=[], help="Other rules or another detector")
    add("--behaviour_ckpt_path", "--ckpt_path", type=Path, help="Default: starter:behaviour")
    add("--expression_ckpt_path", type=Path, help="Default: starter:expression")
    add("--step", type=float, help="Seconds between samples")
    add("--exclude", action="append", default=[], help="Ignore people in x,y,width,height")
    add("--seats", type=Path, help="A corrected seats.csv, instead of the detected seats")
    return parser


def add_prompt_arguments(parser: Parser) -> None:
    add = parser.add_argument
    add("--prompts", type=Path, help="A YAML file that describes each class, instead of a model")
    add("--prompt_model", help="For --prompts: SigLIP's directory, or its name on Hugging Face")


def create_lesson_options(flags: argparse.Namespace) -> LessonOptions:
    values = {field.name: getattr(flags, field.name, None) for field in fields(LessonOptions)}
    return LessonOptions(**{name: value for name, value in values.items() if value is not None})


def _create_video_parser(command: str, description: str | None) -> Parser:
    parser = Parser(command, description)
    add = parser.add_argument
    add("--output", type=Path, help=f"The output directory (default: runs/{command}/<time>)")
    add("--start", type=_parse_time, help="The start, as seconds or h:mm:ss into the files")
    add("--end", type=_parse_time, help="The end, as seconds or h:mm:ss into the files")
    add("--device", help="auto, cpu, cuda or cuda:N (default: a usable GPU; cpu for starters)")
    return parser


def _parse_time(text: str) -> float:
    try:
        return parse_seconds(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def parse_mapping(text: str) -> dict[str, str]:
    import yaml

    try:
        mapping = yaml.load(text, yaml.BaseLoader)  # Every scalar stays a string.
    except yaml.YAMLError:
        mapping = None
    if not isinstance(mapping, dict) or not all(isinstance(v, str) for v in mapping.values()):
        raise argparse.ArgumentTypeError(f"'{text}' is not a mapping like '{{t0: start, t1: end}}'")
    return mapping
