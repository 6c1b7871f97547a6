"""Banners, and command lines quoted for the user's shell."""

import logging
import os
import shlex
import subprocess
import sys
from pathlib import Path

logger = logging.getLogger(__name__)


def log_banner(*lines: str) -> None:
    logger.info("\n".join(["=" * 78, *lines, "=" * 78]))


def quote_command(*arguments: object) -> str:
    """Join `arguments`, quoted for this system's shell."""
    texts = [str(argument) for argument in arguments]
    return subprocess.list2cmdline(texts) if os.name == "nt" else shlex.join(texts)


def format_command(*arguments: object) -> str:
    """Format a Kinelens command with the entry point that started this process."""
    as_module = Path(sys.argv[0]).name == "main.py"
    return quote_command(*(["python", "-m", "main"] if as_module else ["kinelens"]), *arguments)
