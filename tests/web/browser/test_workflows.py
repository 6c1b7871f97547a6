"""Both workflows from an empty project, with no typed time, coordinate or path."""

import io
from itertools import pairwise

import openpyxl
import pytest
from playwright.sync_api import expect

from kinelens.data.synthetic.classroom import FRAME_SIZE, SEAT_BOXES, write_class_recording
from kinelens.data.synthetic.drill_rig import STEPS, write_rig_recording


def add_example_directory(app):
    """The app trains its small offline network on recordings in this directory."""
    app.open_screen("")
    app.click_link("Add recordings")
    app.browse_to("project", "example")
    app.click_button("Add this whole directory")
    expect(app.dialog).to_have_count(0)


def label_steps(app, segments):
    app.wait_for_video()
    for previous, segment in pairwise(segments):
        app.click_timeline(segment.start)
        is_end = segment.label == "idle"
        app.press_keys(str(STEPS.index((previous if is_end else segment).label) + 1))
    app.click_button("Mark the rest as idle")
    app.dialog.get_by_label("The whole recording").check()
    app.click_button("Mark as idle")
    expect(app.dialog).to_have_count(0)


def draw_seats(app):
    """The detector is trained on photos, and does not find drawn students by itself."""
    frame_width, frame_height = FRAME_SIZE
    app.click_button("Seats")
    for x, y, width, height in SEAT_BOXES:
        corners = (x, y), (x + width, y + height)
        app.drag_frame(*((x / frame_width, y / frame_height) for x, y in corners))
    app.wait_for_save()
    expect(app.page.locator(".box")).to_have_count(len(SEAT_BOXES))
    app.click_button("Done")


def read_workbook_rows(content):
    return list(openpyxl.load_workbook(io.BytesIO(content)).worksheets[0].values)


def test_from_an_empty_project_to_a_reviewed_register(app, project_directory):
    page, directory = app.page, project_directory / "example"
    directory.mkdir(exist_ok=True)
    segments = write_rig_recording(directory / "first.mp4", [STEPS] * 6, seed=0)
    hole_cycles = [STEPS, STEPS, STEPS[:2], STEPS]
    hole_segments = write_rig_recording(directory / "second.mp4", hole_cycles, seed=1)
    add_example_directory(app)

    app.click_link("Label")
    app.click_button("Use the drill-rod steps")
    expect(page.locator(".class-button")).to_have_count(5)
    label_steps(app, segments)
    app.click_link("Next: train")
    app.click_button("Train the model")
    app.wait_for_job(page.locator(".score"))
    assert int(page.locator(".score strong").inner_text().rstrip("%")) > 60

    app.click_link("Recordings")
    page.get_by_label("second.mp4").check()
    app.click_button("Make a hole")
    app.submit_form({"Hole": "ZK-1", "Rod length (m)": "1.5", "Claimed depth (m)": "6"})
    app.click_button("Count rods")
    app.click_link("Review rods")
    verdict, confirmed_count = page.locator(".verdict"), page.locator(".statistic strong").first
    app.wait_for_job(verdict)
    expect(verdict).to_have_text("Needs review")
    expect(page.locator(".rod-item").first).to_contain_text("Doubtful")
    app.wait_for_video()
    app.press_keys("x")
    expect(verdict).to_have_text("Short")
    app.press_keys("Control+z")
    expect(verdict).to_have_text("Needs review")
    app.press_keys("x")
    expect(confirmed_count).to_have_text("3")

    # The rejected cycle is the footage in which a missed rod can be added.
    app.drag_timeline(hole_segments[10].start + 0.5, hole_segments[13].end - 0.5)
    app.press_keys("m")
    expect(verdict).to_have_text("Supported")
    app.click_link("Open the register")
    expect(page.locator("tbody tr")).to_contain_text("Supported")
    (row,) = (row for row in read_workbook_rows(app.download_workbook()) if "ZK-1" in row)
    assert "Supported" in row


def test_from_a_classroom_recording_to_a_spot_checked_grade(api, app, project_directory):
    page = app.page
    write_class_recording(project_directory / "example" / "class.mp4", 24, attention=0.6, seed=0)
    add_example_directory(app)
    app.click_button("Make a lesson")
    app.submit_form({"Lesson": "Monday", "Class": "7A"})
    draw_seats(app)
    # Drawing the seats changed the lessons sheet, which must not count as another tab's edit.
    app.click_button("Edit lesson")
    app.submit_form({"Subject": "Physics"})
    app.click_button("Excluded areas")
    app.drag_frame((0.3, 0.02), (0.7, 0.2))
    app.wait_for_save()
    app.click_button("Done")
    (lesson,) = api.get("lessons")["lessons"]
    assert lesson["exclude"][0]["width"] == pytest.approx(0.4, abs=0.01)
    app.click_link("Check")
    app.click_button("Analyse lessons")
    view, checked_count = page.locator(".student-view"), page.locator(".checked-count")
    app.wait_for_job(view)
    expect(page.locator(".statistics")).to_contain_text("Pending")

    def answer_item(number, key):
        expect(view).to_have_attribute("data-index", str(number))
        app.press_keys(key)

    def measure_interval():
        return page.locator(".interval").bounding_box()["width"]

    initial_width = measure_interval()
    answer_item(1, "2")
    app.press_keys("Backspace")
    for number in range(1, 101):
        answer_item(number, "1")
    expect(checked_count).to_contain_text("100 /")
    expect(page.locator(".grade")).to_have_text("A+")
    assert measure_interval() < initial_width
    expect(page.get_by_role("button", name="Adapt the model")).to_be_enabled()

    app.click_link("Term view")
    expect(page.locator("tbody tr")).to_contain_text("Grade A+")
    expect(page.frame_locator("iframe").locator("body")).to_contain_text("Monday")
    assert any("A+" in row for row in read_workbook_rows(app.download_workbook()))
