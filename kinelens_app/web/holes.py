"""What counting needs, and which holes have a result for their current inputs."""

from kinelens.runs.batch import compute_digest
from kinelens_app.web.errors import ApiError
from kinelens_app.web.models import Model, find_active_model, require_active_model
from kinelens_app.web.project import Project
from kinelens_app.web.sheets import group_rows


def compute_hole_digests(project: Project) -> dict[str, str]:
    """Return by name a digest of all that a hole's count depends on."""
    settings, model = project.read_settings(), find_active_model(project)
    inputs = model and model.id, settings.cycle, settings.rod_length
    return {
        name: compute_digest([sorted(row.items()) for row in rows], inputs)
        for name, rows in group_rows(project.holes.read(), "hole").items()
    }


def require_counting_model(project: Project) -> Model:
    settings, holes = project.read_settings(), group_rows(project.holes.read(), "hole")
    if not holes:
        raise ApiError("not_ready", "needs_holes")
    model = require_active_model(project)
    if len(settings.cycle) < 2:
        raise ApiError("not_ready", "needs_cycle")
    if unknown_steps := [step for step in settings.cycle if step not in model.classes]:
        raise ApiError("not_ready", "unknown_step", name=unknown_steps[0])
    for name, rows in holes.items():
        columns = {column for row in rows for column in row}
        if "claimed_depth" in columns and not ("rod_length" in columns or settings.rod_length):
            raise ApiError("not_ready", "needs_rod_length", name=name)
    return model
