"""Synthetic long recordings with ground truth, for trying `timeline` and `count`."""

import random
from pathlib import Path

from kinelens.data.synthetic import drill_rod, teacher_action
from kinelens.data.synthetic.footage import Motions, Script, write_footage, write_labels

# Outside the range of the training scenes' seeds.
_SCENE_SEED = 1000


def write_demo_lesson(directory: Path) -> Path:
    """Write two minutes of the four demo actions."""
    rng, actions = random.Random(1), list(teacher_action.DEMO_MOTIONS)
    script = [(actions[i], rng.uniform(6, 18)) for i in (0, 1, 0, 2, 3, 1, 2, 0, 3, 1)]
    return _write_recording(directory / "lesson.mp4", script, teacher_action.DEMO_MOTIONS)


def write_demo_shift(directory: Path) -> Path:
    """Write six complete rod cycles, and one that is aborted after two steps."""
    rng = random.Random(1)
    script = [
        segment
        for step_count in (4, 4, 4, 2, 4, 4, 4)
        for segment in drill_rod.generate_rod_script(rng, step_count)
    ]
    return _write_recording(directory / "shift.mp4", script, drill_rod.DEMO_MOTIONS)


def _write_recording(video_path: Path, script: Script, motions: Motions) -> Path:
    write_footage(video_path, script, motions, _SCENE_SEED)
    write_labels(video_path.with_name("truth.csv"), {video_path.name: script}, motions)
    return video_path
