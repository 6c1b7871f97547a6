"""The example job: generated recordings, taken as far as a register and assessed lessons."""

from kinelens.analysis.labelling import Segment
from kinelens.data.synthetic.classroom import FRAME_SIZE, SEAT_BOXES, write_class_recording
from kinelens.data.synthetic.drill_rig import STEPS, write_rig_recording
from kinelens.formats.atomic import write_atomically
from kinelens.formats.seats import SeatRow, write_seat_sheet
from kinelens.media.files import compute_fingerprint
from kinelens_app.web.errors import ApiError
from kinelens_app.web.jobs.analysis import count_project_holes, propose_drafts
from kinelens_app.web.jobs.lessons import assess_project_lessons
from kinelens_app.web.jobs.progress import Progress
from kinelens_app.web.jobs.store import Job
from kinelens_app.web.jobs.training import train_model
from kinelens_app.web.label_store import RecordingLabels
from kinelens_app.web.project import Project

_ROD_LENGTH = 1.5
_SKIPPED_STEP_CYCLE = (STEPS[0], *STEPS[2:])
# Each hole's cycles and claimed depth. The last has no labels, so that it shows drafts.
_HOLES = {
    "ZK-01": ([STEPS] * 4, 6.0),
    "ZK-02": ([STEPS] * 4, 9.0),
    "ZK-03": ([STEPS, _SKIPPED_STEP_CYCLE, STEPS, STEPS[:2], STEPS], 6.0),
}
# Each lesson's date, and the probability that a student looks up.
_LESSONS = {"7A-01": ("2026-03-02", 0.5), "7A-02": ("2026-03-09", 0.65)}
_LESSON_SECONDS = 32
_SEAT_SHEET = "example/seats.csv"


def create_example(project: Project, job: Job, progress: Progress) -> None:
    progress.start_stage("generating", 0, 0.2)
    _write_example(project)
    with progress.run_subtask(0.2, 0.6):
        train_model(project, job, progress)
    with progress.run_subtask(0.6, 0.65):
        recording_id = project.get_recording_id(project.example_directory / f"{[*_HOLES][-1]}.mp4")
        propose_drafts(project, job.model_copy(update={"recording_id": recording_id}), progress)
    with progress.run_subtask(0.65, 0.75):
        count_project_holes(project, job, progress)
    with progress.run_subtask(0.75, 1):
        assess_project_lessons(project, job, progress)


def _write_example(project: Project) -> None:
    paths = {name: project.example_directory / f"{name}.mp4" for name in (*_HOLES, *_LESSONS)}
    labels = {}
    for seed, (name, (cycles, _)) in enumerate(_HOLES.items()):
        with write_atomically(paths[name]) as temporary_path:
            clips = write_rig_recording(temporary_path, cycles, seed)
        labels[paths[name]] = RecordingLabels([Segment(*clip.span, clip.label) for clip in clips])
    labels.popitem()
    for seed, (name, (_, attention)) in enumerate(_LESSONS.items()):
        with write_atomically(paths[name]) as temporary_path:
            write_class_recording(temporary_path, _LESSON_SECONDS, attention, seed)
    cells = {name: project.format_path(path) for name, path in paths.items()}
    with project.lock():
        if not all(map(project.is_example, project.list_recordings().values())):
            raise ApiError("not_ready", "needs_empty_project")
        if project.recordings.read():  # An interrupted job wrote them, and they may have edits.
            return
        changes = {"classes": list(STEPS), "cycle": list(STEPS), "rod_length": _ROD_LENGTH}
        project.write_settings(project.read_settings().model_copy(update=changes))
        project.labels.write(labels)
        project.holes.write(
            {"hole": name, "path": cells[name], "claimed_depth": depth}
            for name, (_, depth) in _HOLES.items()
        )
        seats = [
            SeatRow("", number, 1, (x, y, x + width, y + height), FRAME_SIZE)
            for number, (x, y, width, height) in enumerate(SEAT_BOXES, 1)
        ]
        write_seat_sheet(project.directory / _SEAT_SHEET, seats)
        project.lessons.write(
            {"lesson": name, "path": cells[name], "date": date, "class": "7A", "seats": _SEAT_SHEET}
            for name, (date, _) in _LESSONS.items()
        )
        project.recordings.write(
            {"path": cells[name], "fingerprint": compute_fingerprint(path)}
            for name, path in paths.items()
        )
