"""Generated clips of four actions that differ only in motion."""

from pathlib import Path

from kinelens.console import create_progress_bar
from kinelens.data.synthetic.footage import write_footage

DEMO_MOTIONS = {
    "move_left": (-1, 0),
    "move_right": (1, 0),
    "move_up": (0, -1),
    "move_down": (0, 1),
}
_SCENE_COUNT = 50


def write_demo_clips(directory: Path) -> None:
    """Every scene appears once in each class, so that only motion distinguishes the classes."""
    with create_progress_bar("Generating clips", _SCENE_COUNT, "scene") as bar:
        for scene in range(_SCENE_COUNT):
            for label in DEMO_MOTIONS:
                path = directory / label / f"{label}_g{scene:02}_c01.mp4"
                write_footage(path, [(label, 2.0)], DEMO_MOTIONS, seed=scene)
            bar.update()
