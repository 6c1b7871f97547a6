"""Faces of any size are removed from a lesson's report images, with or without a detection."""

import base64
import io
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

from kinelens.analysis.lesson.assessment import assess_lesson
from kinelens.analysis.lesson.summary import summarise
from kinelens.reports.anonymization import anonymize_image
from kinelens.reports.lesson import write_lesson
from tests.classroom import RULES, create_models, draw_classroom, fill_seats, write_lesson_video


def draw_face(image, size):
    """Add a face at the top right. Return the image and the centers of both eyes and the nose."""
    left = image.width - size
    draw = ImageDraw.Draw(image := image.copy())
    draw.circle((left + size / 2, size / 2), size / 2, "#dcdcdc")
    landmarks = np.array([[0.3, 0.4], [0.7, 0.4], [0.5, 0.4]]) * size + (left, 0)
    for eye in landmarks[:2].tolist():
        draw.circle(eye, 0.07 * size, "black")
    return image, landmarks / image.size


def measure_eye_contrast(image, landmarks):
    """Return how much darker the eyes are than the nose between them."""
    image = image.convert("L").filter(ImageFilter.BoxBlur(1))
    left_eye, right_eye, nose = (image.getpixel(tuple(xy)) for xy in landmarks * image.size)
    return nose - (left_eye + right_eye) / 2


@pytest.mark.parametrize("size", [60, 200, 400, 700, 1080])
def test_facial_features_are_removed_at_every_face_size(size):
    image, landmarks = draw_face(Image.new("RGB", (1920, 1080), "gray"), size)
    assert measure_eye_contrast(image, landmarks) > 200
    assert measure_eye_contrast(anonymize_image(image), landmarks) < 50


def test_straight_edges_are_preserved():
    image = Image.new("RGB", (960, 540), "white")
    ImageDraw.Draw(image).rectangle((300, 200, 500, 300), "silver")
    column = np.asarray(anonymize_image(image).convert("L"))[:, 400].astype(int)
    assert max(column[198:203].min(), column[298:303].min()) < column[210:290].min() - 60


@pytest.mark.parametrize("show_faces", [False, True])
@pytest.mark.parametrize("is_still", [False, True])
def test_every_report_image_hides_an_undetected_face(is_still, show_faces, tmp_path):
    images = []
    for behaviour in ("looking_up", "turning"):
        people = {(x, y): behaviour for x, y in fill_seats() if x < 240}
        image, landmarks = draw_face(Image.fromarray(draw_classroom(people)), 140)
        images += [np.asarray(image)] * 4
    path = Path("lesson.png") if is_still else write_lesson_video(Path("lesson.mp4"), images)
    if is_still:
        image.save(path)
    lesson = assess_lesson(path, create_models(), RULES)
    write_lesson(lesson, summarise(lesson), tmp_path, show_faces=show_faces)

    html = Path("report.html").read_text("utf-8")
    html_images = [base64.b64decode(data) for data in re.findall(r'jpeg;base64,([^"]+)', html)]
    with zipfile.ZipFile("report.xlsx") as archive:
        excel_images = [archive.read(name) for name in archive.namelist() if "media/" in name]
    assert len(html_images) == len(excel_images) == (1 if is_still else 7)
    for jpeg in html_images + excel_images:
        contrast = measure_eye_contrast(Image.open(io.BytesIO(jpeg)), landmarks)
        assert contrast > 150 if show_faces else contrast < 30
