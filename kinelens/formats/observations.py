"""A corrected observations.csv, or a labelled spot-check sheet."""

from dataclasses import dataclass
from pathlib import Path

from kinelens.errors import InputError
from kinelens.formats.headers import PATH_HEADERS
from kinelens.formats.paths import resolve_path
from kinelens.formats.seats import BOX_COLUMNS, SEAT_COLUMNS, Edges, parse_box, parse_integer
from kinelens.formats.table import Row, parse_rows, read_table

HEAD_COLUMNS = {f"head_{name}": () for name in BOX_COLUMNS}
OBSERVATION_COLUMNS = {
    "path": PATH_HEADERS,
    "time": ("时间",),
    "seat": SEAT_COLUMNS["seat"],
    **BOX_COLUMNS,
    "behaviour": ("行为", "behavior", "label", "标签"),
    "confidence": ("置信度",),
    "expression": ("表情",),
    **HEAD_COLUMNS,
    "prediction": (),
}
SPOT_CHECK_COLUMNS = {"check": ("抽查序号",), "draw": ()}


@dataclass(frozen=True)
class ObservationRow:
    """The box (`edges`) identifies the student. A row without a box uses `seat`.

    Args:
        behaviour: Empty only in a row of a spot check that is not labelled yet.
        head_edges: The head box, which sheets from before 0.4.0 and added rows lack.
        prediction: The model's behaviour when the sheet was written. A spot check has none.
        check: The row's position in a spot check's random order, from 1.
        draw: Identifies the spot check that the row belongs to.
    """

    location: str
    path: Path
    time: float
    seat: int | None
    edges: Edges | None
    behaviour: str
    expression: str
    head_edges: Edges | None = None
    prediction: str = ""
    check: int | None = None
    draw: str = ""


def read_observation_sheet(sheet: Path) -> list[ObservationRow]:
    columns = OBSERVATION_COLUMNS | SPOT_CHECK_COLUMNS
    rows = read_table(sheet, columns, ("path", "time", "behaviour"))
    paths = {text: resolve_path(text, sheet.parent) for text in {row["path"] for row in rows}}
    observations = parse_rows(sheet, rows, lambda row: _parse_observation(row, paths[row["path"]]))
    if not observations:
        raise InputError(f"{sheet}: there are no rows below the header.")
    return observations


def _parse_observation(row: Row, path: Path) -> ObservationRow:
    check = parse_integer(row, "check") if row["check"] and row["draw"] else None
    for column in ("path",) if check else ("path", "behaviour"):
        if not row[column]:
            raise ValueError(f"the {column} is empty")
    edges = parse_box(row) if any(row[column] for column in BOX_COLUMNS) else None
    if not (edges or row["seat"]):
        raise ValueError("it needs a box (x, y, w, h) or a seat")
    has_head = all(row[column] for column in HEAD_COLUMNS)
    return ObservationRow(
        location=row.location,
        path=path,
        time=row.parse_seconds("time"),
        seat=None if edges else parse_integer(row, "seat"),
        edges=edges,
        behaviour=row["behaviour"],
        expression=row["expression"],
        head_edges=parse_box(row, HEAD_COLUMNS) if has_head else None,
        prediction=row["prediction"],
        check=check,
        draw=row["draw"] if check else "",
    )
