"""Clips of the steps of removing a drill rod."""

from pathlib import Path

from datamodules.clips import ClipDataModule
from kinelens.data.synthetic.drill_rod import write_demo_recordings
from kinelens.data.synthetic.footage import generate_once


class DrillRodDataModule(ClipDataModule):
    """Drill-rod steps from class directories, a sheet or a list."""

    def generate_demo_data(self, cache_dir: Path) -> Path:
        return generate_once(cache_dir / "demo-drill-1", write_demo_recordings) / "steps.csv"
