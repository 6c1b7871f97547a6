"""The images and the workbook with which a person labels a spot check."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from xlsxwriter.utility import quote_sheetname, xl_range_abs

from kinelens.analysis.lesson.checks import MIN_CHECK_COUNT
from kinelens.analysis.lesson.snapshots import encode_jpeg
from kinelens.detection.boxes import Boxes, compute_centers, compute_sizes, make_square_boxes
from kinelens.formats.class_names import CLASS_SPELLINGS
from kinelens.formats.workbook import Workbook
from kinelens.reports.page import Language, translate_message

_CROP_PIXELS, _FRAME_PIXELS, _CELL_PIXELS = 400, 1280, 240
_CROP_SIZE, _OUTLINE_SIZE = 7.0, 1.9  # In face sizes.
_DESCRIBED_CLASSES = {
    *("looking_up", "raising_hand", "reading", "writing", "turning", "standing", "discussing"),
    *("empty", "unclear"),
}


def render_check_images(
    frame_jpeg: bytes, head: Boxes, source_width: int, number: int
) -> tuple[bytes, bytes]:
    """Return JPEGs of a crop and of the frame, with `head` (in source pixels) outlined."""
    frame = Image.open(io.BytesIO(frame_jpeg))
    head = head * frame.width / source_width
    center, size = compute_centers(head), compute_sizes(head)
    outline = compute_outline(head)
    edges = make_square_boxes(center + size * np.array([0, 0.5]), _CROP_SIZE * size).round()
    crop = frame.crop(tuple(edges)).resize((_CROP_PIXELS, _CROP_PIXELS), Image.Resampling.BICUBIC)
    _draw_outline(crop, (outline - edges[[0, 1, 0, 1]]) * _CROP_PIXELS / (edges[2] - edges[0]))
    # The number shows whether a spreadsheet has kept the image with its row.
    font = ImageFont.load_default(26)
    ImageDraw.Draw(crop).text(
        (8, 4), str(number), "white", font, stroke_width=3, stroke_fill="black"
    )
    scale = min(_FRAME_PIXELS / max(frame.size), 1)
    frame.thumbnail((_FRAME_PIXELS, _FRAME_PIXELS), Image.Resampling.BILINEAR)
    _draw_outline(frame, outline * scale)
    return encode_jpeg(crop, _CROP_PIXELS), encode_jpeg(frame, _FRAME_PIXELS)


def compute_outline(head: Boxes) -> Boxes:
    return make_square_boxes(compute_centers(head), _OUTLINE_SIZE * compute_sizes(head))


def _draw_outline(image: Image.Image, box: Boxes) -> None:
    draw = ImageDraw.Draw(image)
    draw.rectangle(np.add(box, (-5, -5, 5, 5)).tolist(), outline="black", width=5)
    draw.rectangle(np.add(box, (-4, -4, 4, 4)).tolist(), outline="#ffe600", width=3)


class SpotCheckWorkbook(Workbook):
    """A row per observation, with its crop and a list of answers. --truth reads it as it is."""

    def write_checks(
        self,
        rows: Sequence[Mapping[str, object]],
        choices: Mapping[str, Sequence[str]],
        directory: Path,
        language: Language,
    ) -> None:
        """`rows` are those of spot_check.csv, and `choices` the classes for each answer column."""

        def translate(key: str, **values: object) -> str:
            return translate_message(key, language, **values)

        visible_columns = ["check", "crop", *choices, "frame"]
        hidden_columns = [name for name in rows[0] if name not in visible_columns]
        cell_format = self._workbook.add_format({"valign": "vcenter", "align": "center"})
        text_format = self._workbook.add_format({"text_wrap": True, "valign": "top"})
        answer_format = self._workbook.add_format(
            {
                "valign": "vcenter",
                "align": "center",
                "border": 1,
                "bg_color": "#fff2cf",
                "font_size": 14,
            }
        )
        link_format = self._workbook.add_format(
            {"valign": "vcenter", "align": "center", "hyperlink": True}
        )
        self.add_worksheet(translate("spot_check"))
        worksheet, frame_index = self._worksheet, len(visible_columns) - 1
        worksheet.set_column_pixels(0, 0, 90, cell_format)
        worksheet.set_column_pixels(1, frame_index, _CELL_PIXELS + 8)
        worksheet.set_column(
            frame_index + 1, frame_index + len(hidden_columns), None, None, {"hidden": True}
        )
        instructions = translate("spot_check_instructions", minimum=MIN_CHECK_COUNT)
        if "expression" in choices:
            instructions += " " + translate("spot_check_expressions")
        worksheet.merge_range(0, 0, 0, frame_index, instructions, text_format)
        worksheet.set_row_pixels(0, 66)
        self._row_index = 1
        self.add_row(
            *(translate(f"column_{name}") for name in visible_columns), *hidden_columns, bold=True
        )
        worksheet.freeze_panes(2, 0)
        worksheet.fit_to_pages(1, 0)
        for row_index, row in enumerate(rows, start=2):
            self.add_row(
                row["check"], *[None] * frame_index, *(row[name] for name in hidden_columns)
            )
            worksheet.set_row_pixels(row_index, _CELL_PIXELS + 8)
            scale = _CELL_PIXELS / _CROP_PIXELS
            options = {"x_scale": scale, "y_scale": scale, "x_offset": 4, "y_offset": 4}
            options |= {"object_position": 1, "decorative": True}
            worksheet.insert_image(row_index, 1, directory / str(row["crop"]), options)
            worksheet.write_row(row_index, 2, [None] * len(choices), answer_format)
            url, text = f"external:{row['frame']}", translate("open_frame")
            worksheet.write_url(row_index, frame_index, url, link_format, text)

        self.add_worksheet(translate("spot_check_answers"), first_column_width=20)
        for column_index, names in enumerate(choices.values(), start=2):
            cells = xl_range_abs(self._row_index, 0, self._row_index + len(names) - 1, 0)
            source = f"={quote_sheetname(self._worksheet.name)}!{cells}"
            validation = {"validate": "list", "source": source, "error_type": "warning"}
            worksheet.data_validation(2, column_index, len(rows) + 1, column_index, validation)
            for name in names:
                label = translate(name) if name in CLASS_SPELLINGS else name
                self.add_row(
                    label, translate(f"{name}_definition") if name in _DESCRIBED_CLASSES else None
                )
            self.add_row()
