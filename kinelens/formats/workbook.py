"""Writing an Excel file in which text is never a formula, a link or a number."""

import io
import math
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any, Self

import xlsxwriter
from xlsxwriter.utility import quote_sheetname, xl_range_abs

from kinelens.errors import InputError
from kinelens.formats.atomic import write_atomically
from kinelens.formats.text import get_display_width

_ROW_HEIGHT_PIXELS = 20
_A4_PAPER_INDEX = 9
_CHART_DATA_TITLE = "chart_data"
_PERCENT_FORMAT, _DATE_FORMAT = "0.0%", "yyyy-mm-dd"


class Percentage(float):
    """A fraction that is shown as a percentage."""


class Workbook:
    """A context manager that writes `path` on success. Rows go to the last worksheet."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._buffer = io.BytesIO()
        self._workbook = xlsxwriter.Workbook(self._buffer, {"in_memory": True})
        self._bold_format = self._workbook.add_format({"bold": True})
        self._percent_format = self._workbook.add_format({"num_format": _PERCENT_FORMAT})
        self._date_format = self._workbook.add_format({"num_format": _DATE_FORMAT})
        self._worksheet: Any = None
        self._row_index = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, exception_type: type[BaseException] | None, *_: object) -> None:
        if exception_type is not None:
            return
        self._workbook.close()
        try:
            with write_atomically(self._path) as temporary_path:
                temporary_path.write_bytes(self._buffer.getvalue())
        except OSError as error:
            raise InputError(f"{self._path}: cannot be written ({error}).") from None

    def add_worksheet(self, title: str, first_column_width: int = 16) -> None:
        self._worksheet, self._row_index = self._workbook.add_worksheet(title), 0
        self._worksheet.set_column(0, 0, first_column_width)
        self._worksheet.set_column(1, 40, 17)

    def add_row(self, *cells: object, bold: bool = False) -> None:
        for column_index, cell in enumerate(cells):
            if isinstance(cell, str):
                self._worksheet.write_string(
                    self._row_index, column_index, cell, self._bold_format if bold else None
                )
            elif isinstance(cell, date):
                self._worksheet.write(self._row_index, column_index, cell, self._date_format)
            elif cell is not None:
                cell_format = self._percent_format if isinstance(cell, Percentage) else None
                self._worksheet.write_number(self._row_index, column_index, cell, cell_format)
        self._row_index += 1

    def add_aligned_row(self, title: str, *cells: object, bold: bool = False) -> None:
        """Add a row whose text, after the first cell, is right-aligned like its numbers."""
        self.add_row(title, *cells, bold=bold)
        cell_format = self._workbook.add_format({"align": "right", "bold": bold, "shrink": True})
        for column_index, cell in enumerate(cells, start=1):
            if isinstance(cell, str):
                self._worksheet.write_string(self._row_index - 1, column_index, cell, cell_format)

    def write_title(self, title: str) -> None:
        title_format = self._workbook.add_format({"bold": True, "font_size": 18})
        self._worksheet.set_row_pixels(self._row_index, 2 * _ROW_HEIGHT_PIXELS)
        self._worksheet.write_string(self._row_index, 0, title, title_format)
        self._row_index += 1

    def write_printable_table(
        self,
        column_widths: Mapping[str, int],
        rows: Sequence[Sequence[object]],
        fill_colors: Sequence[str | None],
        fill_column_index: int,
    ) -> None:
        """Write a ruled table, one A4 page wide, with the keys of `column_widths` as its header.

        Each row's cell at `fill_column_index` gets that row's entry of `fill_colors`.
        """
        worksheet, header_index = self._worksheet, self._row_index
        widths = list(column_widths.values())
        for column_index, width in enumerate(widths):
            worksheet.set_column(column_index, column_index, width)
        for cells, fill_color in zip(
            [list(column_widths), *rows], [None, *fill_colors], strict=True
        ):
            for column_index, cell in enumerate(cells):
                style = {"border": 1, "text_wrap": True, "align": "center", "valign": "vcenter"}
                if self._row_index == header_index:
                    style |= {"bold": True, "bg_color": "#f4f6f7"}
                elif fill_color and column_index == fill_column_index:
                    style |= {"bold": True, "bg_color": fill_color}
                if isinstance(cell, Percentage | date):
                    style["num_format"] = (
                        _DATE_FORMAT if isinstance(cell, date) else _PERCENT_FORMAT
                    )
                write = (
                    worksheet.write_string if cell and isinstance(cell, str) else worksheet.write
                )
                write(self._row_index, column_index, cell, self._workbook.add_format(style))
            line_count = max(map(_estimate_line_count, cells, widths, strict=True))
            worksheet.set_row_pixels(self._row_index, _ROW_HEIGHT_PIXELS * line_count + 6)
            self._row_index += 1
        worksheet.autofilter(header_index, 0, self._row_index - 1, len(widths) - 1)
        worksheet.freeze_panes(header_index + 1, 1)
        worksheet.repeat_rows(header_index)
        worksheet.set_landscape()
        worksheet.set_paper(_A4_PAPER_INDEX)
        worksheet.set_margins(0.4, 0.4)
        worksheet.fit_to_pages(1, 0)
        worksheet.set_footer("&R&P / &N")

    def add_image(self, jpeg: bytes, height: int) -> None:
        options = {"image_data": io.BytesIO(jpeg), "decorative": True}
        self._worksheet.insert_image(self._row_index, 0, "image.jpg", options)
        self.skip_image_rows(height)

    @property
    def row_index(self) -> int:
        """The index of the next row."""
        return self._row_index

    def get_range(self, first_row: int, last_row: int, column: int) -> list[object]:
        return [self._worksheet.name, first_row, column, last_row, column]

    def store_chart_values(self, values: Sequence[float]) -> list[object]:
        """Write `values` to a hidden worksheet, and return their range."""
        if not (worksheet := self._workbook.get_worksheet_by_name(_CHART_DATA_TITLE)):
            worksheet = self._workbook.add_worksheet(_CHART_DATA_TITLE)
            worksheet.hide()
        row_index = 0 if worksheet.dim_rowmax is None else worksheet.dim_rowmax + 1
        worksheet.write_row(row_index, 0, values)
        return [worksheet.name, row_index, 0, row_index, len(values) - 1]

    def get_formula(self, first_row: int, last_row: int, column: int) -> str:
        cells = xl_range_abs(first_row, column, last_row, column)
        return f"={quote_sheetname(self._worksheet.name)}!{cells}"

    def skip_image_rows(self, height: int, first_row: int | None = None) -> None:
        """Continue below an image or a chart that begins at `first_row`, or else here."""
        first_row = self._row_index if first_row is None else first_row
        self._row_index = max(self._row_index + 1, first_row + height // _ROW_HEIGHT_PIXELS + 2)

    def add_chart(
        self,
        kind: Mapping[str, str],
        series: Sequence[Mapping[str, object]],
        anchor: tuple[int, int],
        **settings: Mapping[str, object],
    ) -> None:
        """Insert a chart at the cell `anchor`. `settings` go to xlsxwriter's `Chart.set_*`."""
        chart = self._workbook.add_chart(dict(kind))
        for options in series:
            chart.add_series(options)
        for name, options in settings.items():
            getattr(chart, f"set_{name}")(options)
        self._worksheet.insert_chart(*anchor, chart)

    def add_line_chart(self, columns: Sequence[int]) -> None:
        """Add a chart of the fractions in `columns`. The first row and column are the labels."""
        last_row = self._row_index - 1
        series = [
            {
                "name": self.get_range(0, 0, column),
                "categories": self.get_range(1, last_row, 0),
                "values": self.get_range(1, last_row, column),
            }
            for column in columns
        ]
        y_axis = {"min": 0, "max": 1, "num_format": "0%"}
        anchor = self._row_index + 1, 0
        self.add_chart({"type": "line"}, series, anchor, y_axis=y_axis, size={"width": 900})


def _estimate_line_count(cell: object, column_width: int) -> int:
    """Not every program fits a row's height to wrapped text."""
    text = cell if isinstance(cell, str) else ""
    width = get_display_width(text)
    return 1 if width <= column_width else math.ceil(1.15 * width / column_width)
