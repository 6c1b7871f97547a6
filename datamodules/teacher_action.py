"""Clips of a teacher's actions."""

from pathlib import Path

from datamodules.clips import ClipDataModule
from kinelens.data.synthetic.footage import generate_once
from kinelens.data.synthetic.teacher_action import write_demo_clips


class TeacherActionDataModule(ClipDataModule):
    """Teacher actions from class directories, a sheet or a list."""

    def generate_demo_data(self, cache_dir: Path) -> Path:
        return generate_once(cache_dir / "demo-teacher-1", write_demo_clips)
