"""Recognition of the steps of removing a drill rod."""

from lightning_modules.clips import ClipModule


class DrillRodModule(ClipModule):
    """Classifies the step in a clip, with the paper's 3D CNN or any other clip network."""

    task = "drill_rod"
    analysis_command = "count"
