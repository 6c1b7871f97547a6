"""Editing a sheet in which each hole or lesson is the rows that share a name."""

from collections.abc import Sequence
from dataclasses import dataclass

from kinelens.runs.batch import compute_digest
from kinelens_app.web.errors import ApiError
from kinelens_app.web.schemas import MAX_LIST_LENGTH
from kinelens_app.web.sheets import Cells, Sheet, group_rows


@dataclass(frozen=True)
class NamedRows:
    """`column` holds the names. Call the editing methods within the project's lock."""

    sheet: Sheet
    column: str

    @property
    def revision(self) -> str:
        return compute_digest(self.sheet.read())

    def read_groups(self) -> dict[str, list[Cells]]:
        return group_rows(self.sheet.read(), self.column)

    def find_name(self, item_id: str) -> str:
        for name in self.read_groups():
            if compute_digest(name) == item_id:
                return name
        raise ApiError("not_found")

    def append_items(self, items: Sequence[list[Cells]]) -> None:
        names = set(self.read_groups())
        for name in (rows[0][self.column] for rows in items):
            if name in names:
                raise ApiError("duplicate_name", name=name)
            names.add(name)
        if len(names) > MAX_LIST_LENGTH:
            raise ApiError("too_large", "too_many_items", limit=MAX_LIST_LENGTH)
        self.sheet.write([*self.sheet.read(), *(row for rows in items for row in rows)])

    def replace_item(self, name: str, new_rows: Sequence[Cells]) -> None:
        """Cells that `new_rows` lack, such as a column that a person added, are kept."""
        groups, rows = self.read_groups(), self.sheet.read()
        if new_rows and (new_name := new_rows[0][self.column]) != name and new_name in groups:
            raise ApiError("duplicate_name", name=new_name)
        old_cells = merge_cells(groups[name])
        merged_rows = [
            (groups[name][index] if len(new_rows) == len(groups[name]) else old_cells) | row
            for index, row in enumerate(new_rows)
        ]
        first_index = rows.index(groups[name][0])
        other_rows = [row for row in rows if row.get(self.column) != name]
        self.sheet.write([*other_rows[:first_index], *merged_rows, *other_rows[first_index:]])


def merge_cells(rows: Sequence[Cells]) -> Cells:
    """Return each column's first value. An item's details may stand in any of its rows."""
    return {column: cell for row in reversed(rows) for column, cell in row.items()}


def format_cell(value: object) -> str:
    return "" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)
