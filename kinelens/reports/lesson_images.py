"""The images of a lesson's HTML and Excel reports."""

import io
from collections import Counter
from collections.abc import Sequence
from itertools import cycle
from math import cos, pi, sin
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from kinelens.analysis.lesson.assessment import Lesson
from kinelens.analysis.lesson.estimate import Estimator
from kinelens.analysis.lesson.results import SeatScores
from kinelens.analysis.lesson.snapshots import SNAPSHOT_SIZE, Snapshot, encode_jpeg
from kinelens.analysis.lesson.summary import correct_counts
from kinelens.analysis.lesson.wca import GRADES
from kinelens.detection.boxes import compute_centers, compute_sizes
from kinelens.reports.anonymization import anonymize_image

HIGH_SCORE, LOW_SCORE = GRADES["A+"], GRADES["B-"]
SCORE_COLORS = {HIGH_SCORE: "#0072b2", LOW_SCORE: "#f0e442", -1.0: "#d55e00"}
"""A colorblind-safe palette, keyed by the exclusive lower bound of the score."""
NO_SCORE_COLOR = "#c4c8cc"
# In stacking order: positive behaviours are at the bottom of the chart.
_VALENCE_COLORS = {
    "positive": ("#0072b2", "#56b4e9", "#009e73"),
    "neutral": ("#f0e442", "#cc79a7", "#6a3d9a"),
    "apart": ("#c4c8cc", "#8d949b", "#e2e6e9"),
    "negative": ("#d55e00", "#e69f00", "#8c564b"),
}
_LIGHT_COLORS = {"#56b4e9", "#f0e442", "#cc79a7", "#c4c8cc", "#e2e6e9", "#e69f00"}
# Symbols tell behaviours apart without color. Each has its outline in the unit circle.
_SYMBOL_OUTLINES: dict[str, list[tuple[float, float]]] = {
    "▲": [(0, -1), (0.87, 0.55), (-0.87, 0.55)],
    "▼": [(0, 1), (0.87, -0.55), (-0.87, -0.55)],
    "◀": [(-1, 0), (0.55, 0.87), (0.55, -0.87)],
    "★": [
        ((1 - 0.56 * (i % 2)) * sin(i * pi / 5), (0.56 * (i % 2) - 1) * cos(i * pi / 5))
        for i in range(10)
    ],
    "◢": [(0.65, -0.75), (0.65, 0.65), (-0.75, 0.65)],
    "▮": [(-0.3, -0.9), (0.3, -0.9), (0.3, 0.9), (-0.3, 0.9)],
    "◆": [(0, -1), (0.85, 0), (0, 1), (-0.85, 0)],
    "■": [(-0.62, -0.62), (0.62, -0.62), (0.62, 0.62), (-0.62, 0.62)],
    "▬": [(-0.9, -0.3), (0.9, -0.3), (0.9, 0.3), (-0.9, 0.3)],
}
_SYMBOLS = {"looking_up": "▲", "raising_hand": "★", "reading": "▼", "writing": "◢"}
_SYMBOLS |= {"turning": "◀", "standing": "▮", "discussing": "◆", "listening": "▲", "head_down": "▼"}
_OUTLINE_COLOR = "#3c4248"
_THUMBNAIL_SIZE = 720
_MIN_ICON_RADIUS, _MAX_BADGE_RADIUS = 10.0, 14.0  # In pixels at SNAPSHOT_SIZE.
_MAX_MAP_COUNT = 6


class Icon(NamedTuple):
    color: str
    symbol: str

    @property
    def symbol_color(self) -> str:
        return "black" if self.color in _LIGHT_COLORS else "white"


class ReportImages:
    """Renders snapshots as JPEG. They are anonymized unless `show_faces` is set."""

    def __init__(self, lesson: Lesson, show_faces: bool) -> None:
        self._lesson, self.show_faces = lesson, show_faces
        self._thumbnails: dict[int, bytes] = {}
        self.icons: dict[str, Icon] = {}
        valences, other_symbols = lesson.rules.behaviours, cycle("■▬")
        for valence, colors in _VALENCE_COLORS.items():
            names = [name for name in lesson.reported_behaviour_names if valences[name] == valence]
            for name, color in zip(names, cycle(colors)):
                self.icons[name] = Icon(color, _SYMBOLS.get(name) or next(other_symbols))
        self._behaviours = _choose_behaviours(lesson)

    def count_behaviours(self, start: float, end: float) -> dict[str, int]:
        """Count the icons in the image that `read_jpeg` returns."""
        if not (snapshot := self._lesson.snapshots.find_snapshot(start, end)):
            return {}
        counts = Counter(
            self._behaviours[self._lesson.observations.get_frame_rows(snapshot.frame_index)]
        )
        return {name: counts[name] for name in self.icons if counts[name]}

    def read_jpeg(self, start: float, end: float) -> bytes | None:
        if not (snapshot := self._lesson.snapshots.find_snapshot(start, end)):
            return None
        if snapshot.frame_index not in self._thumbnails:
            image = self._render_snapshot(snapshot, self.icons)
            self._thumbnails[snapshot.frame_index] = encode_jpeg(image, _THUMBNAIL_SIZE)
        return self._thumbnails[snapshot.frame_index]

    def render_seat_maps(self, seat_scores: Sequence[SeatScores]) -> dict[int, bytes]:
        """Return a seat map for each of the views with the most frames."""
        lesson, maps = self._lesson, {}
        colors = {seat["seat"]: _get_score_color(seat["score"]) for seat in seat_scores}
        views = {seat.view for seat in lesson.seats} & lesson.snapshots.by_view.keys()
        frame_counts = Counter(frame.view for frame in lesson.frames if frame.view in views)
        for view, _ in sorted(frame_counts.most_common(_MAX_MAP_COUNT)):
            image = self._render_snapshot(lesson.snapshots.by_view[view], {})
            draw, font = ImageDraw.Draw(image), ImageFont.load_default(15)
            for box in (lesson.excluded_boxes * (image.size * 2)).tolist():
                draw.rectangle(box, outline="black", width=2)
                draw.line(box, "black", 2)
            scale = image.width / lesson.view_sizes[view][0]
            boxes = {seat.number: seat.box * scale for seat in lesson.seats if seat.view == view}
            for seat_number, box in boxes.items():
                draw.rectangle(box.tolist(), outline=colors[seat_number], width=2)
            for seat_number, box in boxes.items():
                center = compute_centers(box).tolist()
                draw.circle(center, 12, colors[seat_number], "white")
                is_light = colors[seat_number] in _LIGHT_COLORS
                draw.text(
                    center, str(seat_number), "black" if is_light else "white", font, anchor="mm"
                )
            maps[view] = encode_jpeg(image, SNAPSHOT_SIZE)
        return maps

    def _render_snapshot(self, snapshot: Snapshot, icons: dict[str, Icon]) -> Image.Image:
        """Anonymization removes the students, so a figure is drawn at each observed head."""
        image: Image.Image = Image.open(io.BytesIO(snapshot.jpeg))
        scale, lesson = SNAPSHOT_SIZE / max(image.size), self._lesson
        image = image.resize((round(image.width * scale), round(image.height * scale)))
        if not self.show_faces:
            image = anonymize_image(image)
        rows = lesson.observations.get_frame_rows(snapshot.frame_index)
        rows = rows[self._behaviours[rows] != ""]
        rows = rows[lesson.observations.heads[rows, 3].argsort()]  # Back rows first.
        source_width = lesson.frames[snapshot.frame_index].source_size[0]
        heads = lesson.observations.heads[rows] * image.width / source_width
        students = list(
            zip(
                compute_centers(heads).tolist(),
                compute_sizes(heads).tolist(),
                map(icons.get, self._behaviours[rows]),
                strict=True,
            )
        )
        draw = ImageDraw.Draw(image)
        for (x, y), size, icon in () if self.show_faces else students:
            color = icon.color if icon else "white"
            draw.chord(
                (x - size, y + 0.5 * size, x + size, y + 2.9 * size),
                180,
                360,
                color,
                _OUTLINE_COLOR,
            )
            draw.circle((x, y), 0.55 * size, color, _OUTLINE_COLOR)
        for (x, y), size, icon in students:
            radius = max(0.6 * size, _MIN_ICON_RADIUS)
            if self.show_faces:  # The icon is above the head, and leaves the face visible.
                radius = min(radius, _MAX_BADGE_RADIUS)
                y = max(y - size - radius / 2, radius)
            if icon:
                draw.circle(
                    (x, y), radius, icon.color, "white" if self.show_faces else _OUTLINE_COLOR
                )
                outline = 0.72 * radius * np.array(_SYMBOL_OUTLINES[icon.symbol]) + np.array([x, y])
                draw.polygon(outline.ravel().tolist(), icon.symbol_color)
        return image


def _choose_behaviours(lesson: Lesson) -> np.ndarray:
    """Return each observation's label, or else its likeliest class. It is "" for no student."""
    if not (checks := lesson.checks):
        return lesson.behaviours
    weights, is_matched = (
        correct_counts(lesson, Estimator(lesson)).behaviours.copy(),
        checks.observation_indices >= 0,
    )
    weights[checks.observation_indices[is_matched]] = checks.labels.behaviours[is_matched]
    return np.array(["", *lesson.rules.behaviours])[
        np.pad(weights, ((0, 0), (1, 0))).argmax(axis=1)
    ]


def _get_score_color(score: float | None) -> str:
    if score is None:
        return NO_SCORE_COLOR
    return next(color for lower_bound, color in SCORE_COLORS.items() if score > lower_bound)
