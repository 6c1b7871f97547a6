"""Short messages for jsonargparse's errors."""

import difflib
import re
from collections.abc import Sequence

_COMMON_FLAGS = ("--data.root", "--data.batch_size", "--model.optimizer.lr")
_BOILERPLATE = (
    "Does not validate against",
    "Subtypes:",
    "Errors:",
    "Expected a <class 'NoneType'>",
    "Given value",
)


def summarize_parse_error(message: str, known_flags: Sequence[str]) -> str:
    """Drop the list of types that were tried, and suggest flags close to an unknown one."""
    if unknown_flag := re.search(r"unrecognized arguments: --([\w.-]+)", message):
        message += suggest_flags(unknown_flag[1], known_flags)
    lines = [
        line.partition(". Got value: Namespace")[0].strip(" -") for line in message.splitlines()
    ]
    causes = [
        line for line in lines if not line.startswith(_BOILERPLATE) and "Namespace" not in line
    ]
    return "\n".join(f"  {line[:300]}" for line in dict.fromkeys(causes or lines) if line)


def suggest_flags(key: str, flags: Sequence[str]) -> str:
    """Return a line with the `flags` that are closest to `key`, or an empty string."""
    flag_by_name = {
        name: flag
        for flag in reversed([*_COMMON_FLAGS, *flags])
        for name in (flag[2:], flag.rpartition(".")[2])
    }
    matches = difflib.get_close_matches(key, flag_by_name, 2, cutoff=0.74)
    ratios = {name: difflib.SequenceMatcher(None, name, key).ratio() for name in matches}
    best_flags = {flag_by_name[name] for name in matches if ratios[name] == max(ratios.values())}
    suggestion = " or ".join(sorted(best_flags))
    return suggestion and f"\nDid you mean {suggestion}?"
