"""Generated recordings of the four drill-rod steps."""

import random
from pathlib import Path

from kinelens.console import create_progress_bar
from kinelens.data.synthetic.footage import Script, write_footage, write_labels

DEMO_MOTIONS = {
    "pull_rod": (-1, 0),
    "loosen_rod": (0, -1),
    "unscrew_rod": (1, 0),
    "put_down_rod": (0, 1),
}
_RECORDING_COUNT = 30


def generate_rod_script(rng: random.Random, step_count: int = len(DEMO_MOTIONS)) -> Script:
    """Return the first `step_count` steps of a rod cycle, followed by a pause."""
    steps = [(step, rng.uniform(2.5, 4.0)) for step in list(DEMO_MOTIONS)[:step_count]]
    return [*steps, ("idle", rng.uniform(3.0, 5.0))]


def write_demo_recordings(directory: Path) -> None:
    rng = random.Random(0)
    scripts = {
        f"shift_{index:02}.mp4": generate_rod_script(rng) for index in range(_RECORDING_COUNT)
    }
    with create_progress_bar("Generating recordings", len(scripts), "file") as bar:
        for seed, (name, script) in enumerate(scripts.items()):
            write_footage(directory / name, script, DEMO_MOTIONS, seed)
            bar.update()
    write_labels(directory / "steps.csv", scripts, DEMO_MOTIONS)
