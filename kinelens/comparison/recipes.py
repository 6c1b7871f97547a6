"""Grouping runs into recipes, and naming each recipe by the settings that distinguish it."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from natsort import realsorted

from kinelens.comparison.run_results import RunResults

_MAX_NAME_SETTINGS = 3
_MAX_SETTING_LENGTH = 40
_MODULE_PREFIX = re.compile(r"\b(?:[a-z_]\w*\.)+(?=[A-Z])")
_IMPLICIT_DEFAULTS = {
    "model.selection_metric": "accuracy",
    "model.loss_targets": "probabilities",
    "model.tuning_steps": 0,
    "data.test_views": 1,
}
"""The values that a run of an earlier release implies for the settings that it lacks."""


def group_recipes(
    runs: Sequence[RunResults], test_set_ids: Mapping[str, int]
) -> dict[str, list[RunResults]]:
    """Return the runs of each recipe, sorted by the recipe's name."""
    runs_by_key: dict[str, list[RunResults]] = defaultdict(list)
    for run in runs:
        flags = [run.demo, run.clip_level_split, run.unfinished]
        # The Trainer's settings of a standalone checkpoint are unknown, so it is never pooled.
        key = [_drop_defaults(run), flags, test_set_ids[run.name], run.is_standalone and run.name]
        runs_by_key[json.dumps(key, sort_keys=True)].append(run)
    groups = list(runs_by_key.values())
    names = _name_recipes([group[0] for group in groups])
    return dict(realsorted(zip(names, groups, strict=True), key=lambda pair: pair[0]))


def find_differing_settings(runs: Sequence[RunResults]) -> list[str]:
    """A setting that a standalone checkpoint does not record is unknown, and not different."""
    settings = [_drop_defaults(run) for run in runs]

    def count_values(key: str) -> int:
        pairs = zip(settings, runs, strict=True)
        values = [flat.get(key) for flat, r in pairs if key in r.settings or not r.is_standalone]
        return sum(value not in values[:index] for index, value in enumerate(values))

    return [key for key in sorted(set().union(*settings)) if count_values(key) > 1]


def get_setting(run: RunResults, key: str) -> Any:
    return run.settings.get(key, _IMPLICIT_DEFAULTS.get(key))


def format_setting(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def format_short_setting(value: Any) -> str:
    """Omits the module of a class path."""
    return _MODULE_PREFIX.sub("", format_setting(value))


def _drop_defaults(run: RunResults) -> dict[str, Any]:
    """An option that is off or at its implicit default equals one that a release did not have."""
    return {
        key: value
        for key, value in run.settings.items()
        if value is not False and value not in (None, [], _IMPLICIT_DEFAULTS.get(key))
    }


def _name_recipes(runs: Sequence[RunResults]) -> list[str]:
    """The config's name; if that is shared, with the differing settings or the run's name."""
    names = []
    for run in runs:
        same_config_runs = [other for other in runs if other.config_name == run.config_name]
        assignments = [
            f"{key.rpartition('.')[2]}={format_short_setting(value)}"
            for key in find_differing_settings(same_config_runs)
            if (value := get_setting(run, key)) is not None and key != "items"
        ]
        is_short = len(assignments) <= _MAX_NAME_SETTINGS and all(
            len(assignment) <= _MAX_SETTING_LENGTH for assignment in assignments
        )
        names.append(" ".join([run.config_name, *assignments * is_short]))
    name_counts = Counter(names)
    return [
        name if name_counts[name] == 1 else f"{name} ({run.name})"
        for name, run in zip(names, runs, strict=True)
    ]
