"""Teacher-action recognition."""

from lightning_modules.clips import ClipModule


class TeacherActionModule(ClipModule):
    """Classifies a teacher's action in a clip, with TSDCFN or any other clip network."""

    task = "teacher_action"
    analysis_command = "timeline"
