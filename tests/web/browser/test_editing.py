"""Playback, labelling and drawing, and what becomes of an edit that cannot be saved."""

import av
import numpy as np
import pytest
from playwright.sync_api import expect

from kinelens.analysis.labelling import Segment
from kinelens.formats.clips import read_clip_sheet
from kinelens_app.web.label_store import Drafts
from kinelens_app.web.project import Project
from tests.web.support import wait_until

HTML_INJECTION = "<img src=x onerror=alert(1)>"
CLOCK_SECONDS, GRAY_PER_SECOND = 50, 5
READ_GRAY_LEVEL = """video => {
    const context = new OffscreenCanvas(1, 1).getContext("2d");
    context.drawImage(video, 0, 0, 1, 1);
    return context.getImageData(0, 0, 1, 1).data[1];
}"""


def write_clock_video(path, container_format, codec):
    """The gray level gives the second."""
    options = {"preset": "ultrafast", "x265-params": "log-level=none"} if "265" in codec else {}
    with av.open(str(path), "w", format=container_format) as container:
        stream = container.add_stream(codec, 25, options, width=96, height=64)
        for index in range(25 * CLOCK_SECONDS):
            pixels = np.full((64, 96, 3), GRAY_PER_SECOND * (index // 25), np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())


@pytest.fixture
def recording_id(api, videos):
    api.edit("PATCH", "project", settings={"classes": ["a", "b"], "language": "en"})
    return api.add_recordings(videos / "a.mp4")[0]


@pytest.fixture
def read_labels(project_directory):
    def read_sheet(app):
        app.wait_for_save()
        clips = read_clip_sheet(project_directory / "labels.csv")
        return [(clip.label, round(clip.start, 1), round(clip.end, 1)) for clip in clips]

    return read_sheet


def open_label_screen(app):
    app.open_screen("label")
    app.wait_for_video()


def label_range(app, start, end, key):
    app.drag_timeline(start, end)
    app.press_keys(key)


@pytest.mark.parametrize(
    ("name", "container_format", "codec"),
    [("a.mp4", "mp4", "libx265"), ("a.mpg", "mpeg", "mpeg2video"), ("a.avi", "avi", "mpeg4")],
)
def test_a_format_that_browsers_lack_plays_and_seeks(
    api, app, tmp_path, name, container_format, codec
):
    write_clock_video(tmp_path / name, container_format, codec)
    api.add_recordings(tmp_path / name)
    open_label_screen(app)
    video = app.page.locator("video")

    def wait_for_second(second):
        wait_until(lambda: abs(video.evaluate(READ_GRAY_LEVEL) / GRAY_PER_SECOND - second) < 0.5)

    for second in (41, 3, 22):
        app.click_timeline(second + 0.5)
        wait_for_second(second)
    app.click_timeline(43)
    app.press_keys("f", "f", "f", "f", "Space")
    expect(video).to_have_js_property("ended", True)
    wait_for_second(CLOCK_SECONDS - 1)
    app.click_timeline(12.5)
    wait_for_second(12)


def test_labels_are_made_resized_and_undone(app, recording_id, read_labels):
    open_label_screen(app)
    app.press_keys("ArrowRight", "1", "ArrowRight", "ArrowRight")
    # An input method reports the key as "Process".
    event = {"key": "Process", "code": "Digit2", "keyCode": 229, "isComposing": True}
    app.page.locator("body").dispatch_event("keydown", event)
    app.press_keys("ArrowRight", "Enter")
    assert read_labels(app) == [("a", 1, 3), ("b", 3, 4)]
    app.drag_timeline(3, 2)
    label_range(app, 6, 8, "1")
    app.drag_timeline(8, 9)
    app.click_timeline(7, "first_lane")
    app.press_keys("2")
    assert read_labels(app) == [("a", 1, 2), ("b", 2, 4), ("b", 6, 9)]
    app.press_keys(*["Control+z"] * 4)
    assert read_labels(app) == [("a", 1, 3), ("b", 3, 4)]
    app.press_keys("Control+y")
    app.click_timeline(1.5, "first_lane")
    app.press_keys("Delete")
    assert read_labels(app) == [("b", 2, 4)]


def test_drafts_are_accepted_dismissed_and_corrected(
    app, recording_id, read_labels, project_directory, videos
):
    drafts = [Segment(start, start + 2, "a", 0.9) for start in (0, 2.5, 5, 7.5)]
    Project(project_directory).get_draft_sheet(videos / "a.mp4").write(Drafts(drafts, "model"))
    open_label_screen(app)
    app.click_button("Go through them")
    app.press_keys("Enter", "Delete", "2")
    assert read_labels(app) == [("a", 0, 2), ("b", 5, 7)]
    expect(app.page.locator(".drafts .count")).to_have_text("1")


def test_a_second_tab_does_not_overwrite_the_first(app, open_app, recording_id, read_labels):
    other_app = open_app(app.url)
    open_label_screen(app)
    open_label_screen(other_app)
    # Without its status requests, the second tab does not learn of the first tab's edit.
    other_app.page.route("**/api/status", lambda route: None)
    label_range(app, 1, 5, "1")
    app.wait_for_save()
    label_range(other_app, 2, 4, "2")
    expect(other_app.dialog).to_contain_text("Changed in another tab")
    expect(other_app.page.locator(".save-state")).to_have_text("Last change not saved")
    assert read_labels(app) == [("a", 1, 5)]

    other_app.click_button("OK")
    label_range(other_app, 6, 8, "2")
    assert read_labels(other_app) == [("a", 1, 5), ("b", 6, 8)]
    expect(app.page.get_by_role("button", name="Undo")).to_be_disabled()
    app.click_timeline(7, "first_lane")
    expect(app.page.locator(".mode-class")).to_have_text("b")


def test_an_edit_outlasts_a_lost_server_and_a_full_disk(app, recording_id, read_labels):
    open_label_screen(app)
    app.page.route("**/labels", lambda route: route.abort())
    label_range(app, 1, 3, "1")
    app.page.route("**/api/status", lambda route: route.abort())
    expect(app.dialog).to_contain_text("1 change is not saved yet")
    app.page.unroute_all()
    expect(app.dialog).to_have_count(0)
    assert read_labels(app) == [("a", 1, 3)]

    error = {"code": "disk_full", "message": {"en": "The disk is full.", "zh": ""}}

    def refuse_edit(route):
        is_edit = route.request.method == "POST"
        return route.fulfill(status=507, json={"error": error}) if is_edit else route.fallback()

    app.page.route("**/labels", refuse_edit)
    label_range(app, 5, 7, "2")
    expect(app.dialog).to_contain_text("The disk is full.")
    app.page.unroute_all()
    app.click_button("Try again")
    assert read_labels(app) == [("a", 1, 3), ("b", 5, 7)]


def test_a_moved_recording_is_located_and_its_region_drawn(api, app, recording_id, videos):
    videos.rename(videos.with_name("project") / "moved")
    app.open_screen("label")
    expect(app.page.locator(".player")).to_contain_text("a.mp4 was moved")
    app.click_link("Locate the file")
    app.click_button("Locate the file")
    app.browse_to("project", "moved")
    app.click_button("Search this directory")
    expect(app.page.get_by_role("link", name="Open")).to_be_visible()

    app.click_button("Work region")
    app.drag_frame((0.2, 0.2), (0.6, 0.7))
    app.drag_frame((0.4, 0.4), (0.5, 0.4))
    app.drag_frame((0.7, 0.7), (0.9, 0.8))
    app.wait_for_save()
    expected_region = {"x": 0.3, "y": 0.2, "width": 0.6, "height": 0.6}
    assert api.get("project")["settings"]["region"] == pytest.approx(expected_region, abs=0.01)


def test_a_chinese_browser_gets_chinese_and_names_stay_text(api, open_app, videos):
    api.add_recordings(videos / "a.mp4")
    app = open_app(api.http.base_url, "zh-CN")
    app.open_screen("label?classes")
    app.page.get_by_label("新类别名称").fill(HTML_INJECTION)
    app.press_keys("Enter")
    app.click_button("完成")
    expect(app.page.locator(".class-name").first).to_have_text(HTML_INJECTION)
    assert api.get("project")["settings"]["language"] == "zh"
    app.click_button("English")
    expect(app.page.locator("h1")).to_have_text("Label")
    assert api.get("project")["settings"]["language"] == "en"
