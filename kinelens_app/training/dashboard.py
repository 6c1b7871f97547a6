"""The W&B workspace that compares a project's runs, grouped by config."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from kinelens.errors import InputError
from kinelens.networks.face_views import VIEWS
from kinelens.runs.metadata import SelectionMetric, Task
from kinelens_app.training.wandb_settings import (
    is_logged_in,
    read_wandb_settings,
    validate_project,
)

if TYPE_CHECKING:
    from wandb_workspaces.workspaces import Workspace


class TaskSection(NamedTuple):
    """The logged keys of a task's panels: summary values, curves and summary tables."""

    title: str
    scores: Sequence[str] = ()
    curves: Sequence[str] = ()
    tables: Sequence[str] = ()


def _create_classifier_section(title: str, curves: Sequence[str] = ()) -> TaskSection:
    curves = ("val/macro_f1", "train/accuracy", *curves)
    return TaskSection(title, ("test/macro_f1",), curves, ("test/per_class",))


_DETECTION_METRICS = ("ap", "recall", "precision")
_SEGMENT_METRICS = ("edit_score", "f1_10", "f1_25", "f1_50")
TASK_SECTIONS: dict[Task, TaskSection] = {
    "classification": _create_classifier_section("Classification"),
    "teacher_action": _create_classifier_section("Teacher actions"),
    "drill_rod": _create_classifier_section("Drill rods"),
    "behaviour": _create_classifier_section("Student behaviour"),
    "expression": _create_classifier_section(
        "Expressions",
        (
            "train/loss_classification",
            "train/loss_margin",
            *(f"train/attention_{v}" for v in VIEWS),
        ),
    ),
    "detection": TaskSection(
        "Student detection",
        scores=[f"test/{name}" for name in _DETECTION_METRICS],
        curves=[
            *(f"val/{name}" for name in _DETECTION_METRICS),
            *(f"train/loss_{name}" for name in ("objectness", "face", "box")),
        ],
    ),
    "segmentation": TaskSection(
        "Segmentation",
        scores=[f"test/{name}" for name in _SEGMENT_METRICS],
        curves=[f"val/{name}" for name in _SEGMENT_METRICS],
    ),
}


def build_dashboard(
    entity: str, project: str, selection: SelectionMetric, extra_metrics: Sequence[str] = ()
) -> Workspace:
    """Sends no request. `selection` leads the panels and sorts the runs."""
    try:
        import wandb_workspaces.reports.v2 as reports
        import wandb_workspaces.workspaces as workspaces
    except ImportError:
        raise InputError("dashboard needs a package: pip install wandb-workspaces") from None
    aggregation: dict[str, Any] = {"groupby_aggfunc": "mean", "groupby_rangefunc": "stddev"}

    def create_panels(section: TaskSection) -> list[Any]:
        return [
            *(reports.BarPlot(title=key, metrics=[key], **aggregation) for key in section.scores),
            *(reports.LinePlot(title=k, x="epoch", y=[k], **aggregation) for k in section.curves),
            *(reports.WeavePanelSummaryTable(table_name=key) for key in section.tables),
        ]

    metric_names = list(dict.fromkeys([selection.name, "accuracy", *extra_metrics]))
    best_key = f"best/val_{selection.name}"
    score_keys = [key for name in metric_names for key in (f"best/val_{name}", f"test/{name}")]
    curve_keys = [*(f"val/{name}" for name in dict.fromkeys([*metric_names, "loss"])), "train/loss"]
    shared_panels = {
        "Scores": [
            *create_panels(TaskSection("", scores=score_keys)),
            reports.ScatterPlot(x="parameters", y=best_key, log_x=True),
        ],
        "Curves": [
            *create_panels(TaskSection("", curves=curve_keys)),
            reports.LinePlot(
                title="train/loss_step",
                x="trainer/global_step",
                y=["train/loss_step"],
                **aggregation,
            ),
        ],
        "Settings that differ": [reports.RunComparer(diff_only=True)],
    }
    task_panels = {section.title: create_panels(section) for section in TASK_SECTIONS.values()}
    ordering = workspaces.Ordering(workspaces.Summary(best_key), ascending=selection.mode == "min")
    return workspaces.Workspace(
        entity=entity,
        project=project,
        name="Kinelens comparison",
        sections=[
            workspaces.Section(name=title, panels=panels, is_open=title in shared_panels)
            for title, panels in (shared_panels | task_panels).items()
        ],
        runset_settings=workspaces.RunsetSettings(
            groupby=[workspaces.Metric("Group")], order=[ordering]
        ),
    )


def save_dashboard(
    entity: str, project: str | None, selection: SelectionMetric, extra_metrics: Sequence[str]
) -> str:
    """Save the workspace as a new view, and return its URL. Never prompts for a login."""
    project = project or read_wandb_settings().project or "kinelens"
    validate_project(project)
    if not is_logged_in():
        raise InputError("A dashboard is saved in your W&B account. First run: wandb login")
    workspace = build_dashboard(entity, project, selection, extra_metrics)
    try:
        return workspace.save().url
    except Exception as error:  # The client propagates every kind of network and server error.
        raise InputError(f"The dashboard was not saved in {entity}/{project}: {error}") from None
