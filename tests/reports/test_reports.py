"""The reports, in a real browser."""

from dataclasses import replace

import openpyxl
import pytest
from playwright.sync_api import expect

from kinelens.analysis.lesson.assessment import assess_lesson
from kinelens.analysis.lesson.summary import summarise
from kinelens.analysis.recording.model import Span
from kinelens.analysis.recording.thumbnails import Thumbnails
from kinelens.analysis.rods.count import count_rods
from kinelens.analysis.timeline import make_timeline
from kinelens.reports.lesson import write_lesson
from kinelens.reports.rod_count import write_count
from kinelens.reports.timeline import write_timeline
from tests.classroom import RULES, create_models, draw_classroom, fill_seats, write_lesson_video
from tests.fakes import CYCLE, create_color_predictor, write_color_video

HTML_INJECTION = "<img src=x onerror=alert(1)>"


@pytest.fixture
def page(browser):
    """Fails the test on a script error, or on a request that leaves the machine."""
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("dialog", lambda dialog: errors.append(dialog.message) or dialog.dismiss())
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or errors.append(r.url))
    yield page
    page.close()
    assert not errors


@pytest.fixture
def videos(tmp_path):
    (tmp_path / "out").mkdir()
    first_path = write_color_video(tmp_path / "录像 #1.mp4", "idle:2 a:2 b:2")
    second_path = write_color_video(tmp_path / "2%.mp4", "c:2 d:2 a:2 b:2 idle:2 black:3", seed=1)
    return [first_path, second_path]


def write_count_report(videos, output_directory, language):
    with Thumbnails() as thumbnails:
        count = count_rods(videos, create_color_predictor(), CYCLE, thumbnails=thumbnails)
        write_count(count, count.summary(1.5, 3), output_directory, language, thumbnails)
    return (output_directory / "report.html").as_uri()


def click_and_get_position(page, target):
    """Click `target`, and return the file name and time that the player seeks to."""
    page.evaluate("""() => { window.seekResult = new Promise(done => video.addEventListener(
        'seeked', () => done([decodeURIComponent(video.currentSrc), video.currentTime]),
        {once: true})) }""")
    target.click()
    source, time = page.evaluate(
        "Promise.race([seekResult, new Promise((_, fail) => setTimeout(fail, 20000, 'no seek'))])"
    )
    return source.rsplit("/", 1)[1], time


@pytest.mark.parametrize(
    ("language", "headline", "verdict"),
    [
        ("en", "1 rod confirmed, 1 doubtful", "Needs review"),
        ("zh", "确认 1 根钻杆，存疑 1 根", "需要复核"),
    ],
)
def test_the_count_report_starts_with_the_result(
    page, videos, tmp_path, language, headline, verdict
):
    page.goto(write_count_report(videos, tmp_path / "out", language))
    expect(page.locator("h1")).to_have_text(headline)
    expect(page.locator(".verdict")).to_contain_text(verdict)
    expect(page.locator("#gaps + .cards .card")).to_have_count(1)
    expect(page.locator(".rod.doubtful img")).to_have_count(2)
    assert str(tmp_path) not in page.content()


def test_each_step_has_a_thumbnail_that_seeks_to_its_time(page, videos, tmp_path):
    page.goto(write_count_report(videos, tmp_path / "out", "en"))
    steps = page.locator(".rod.confirmed .card")
    bright_channels = steps.locator("img").evaluate_all("""images => Promise.all(images.map(
        async image => {
            image.loading = 'eager';
            await image.decode();
            const canvas = new OffscreenCanvas(1, 1).getContext('2d');
            canvas.drawImage(image, 0, 0, 1, 1);
            return [...canvas.getImageData(0, 0, 1, 1).data].slice(0, 3).map(v => +(v > 128));
        }))""")
    assert bright_channels == [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0]]
    assert click_and_get_position(page, steps.nth(1)) == ("录像 #1.mp4", pytest.approx(4, abs=0.6))
    page.locator("#close").click()
    assert click_and_get_position(page, steps.nth(3)) == ("2%.mp4", pytest.approx(2, abs=0.6))


def test_a_missing_video_shows_its_name_and_time(page, videos, tmp_path):
    report_url = write_count_report(videos, tmp_path / "out", "en")
    videos[1].unlink()
    page.goto(report_url)
    page.locator(".rod.confirmed .card").nth(3).click()
    expect(page.locator("#failed")).to_be_visible()
    expect(page.locator("#moment")).to_have_text("2%.mp4 00:00:02")


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_timeline_strip_seeks_and_labels_are_escaped(page, videos, tmp_path, language):
    predictor = create_color_predictor(names=("a", "b", "c", HTML_INJECTION, "idle"))
    with Thumbnails() as thumbnails:
        timeline = make_timeline(videos, predictor, thumbnails=thumbnails)
        write_timeline(timeline, timeline.summary(), tmp_path / "out", language, thumbnails)
    page.goto((tmp_path / "out/report.html").as_uri())
    expect(page.locator("#actions")).to_contain_text(HTML_INJECTION)
    expect(page.locator(".intervals img")).to_have_count(8)
    assert click_and_get_position(page, page.locator(".strip span").nth(4)) == (
        "2%.mp4",
        pytest.approx(2, abs=0.6),
    )


@pytest.mark.parametrize(
    ("language", "headline", "sheet"),
    [("en", "Estimated score 50.0% (", "Teacher"), ("zh", "估计得分 50.0%（", "教师")],
)
def test_the_lesson_report_starts_with_its_estimate_and_links_to_the_video(
    page, tmp_path, language, headline, sheet
):
    images = [draw_classroom(fill_seats())] * 6 + [draw_classroom(fill_seats("turning"))] * 6
    video = write_lesson_video(tmp_path / "课 1.mp4", images)
    rules = replace(RULES, behaviours=RULES.behaviours | {HTML_INJECTION: "neutral"})
    models = create_models(names=("looking_up", "reading", "turning", HTML_INJECTION))
    lesson, teacher = assess_lesson(video, models, rules), [Span("=1+1", 0, 8), Span("b", 8, 24)]
    write_lesson(lesson, summarise(lesson, teacher), tmp_path, language, teacher)
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("h1")).to_contain_text(headline)
    expect(page.locator("#explanation")).to_contain_text("--spot_check")
    expect(page.locator("#worst_periods .legend").first).to_contain_text("◀")
    expect(page.locator("#behaviours")).to_contain_text(HTML_INJECTION)
    expect(page.locator("#seats tbody tr")).to_have_count(8)
    expect(page.locator("#teacher tbody tr").first).to_contain_text("25.0%")
    expect(page.locator("img")).to_have_count(7)
    assert page.locator(".map").evaluate("image => image.naturalWidth") == 960
    assert click_and_get_position(page, page.locator("#chart [data-time]").nth(3)) == (
        "课 1.mp4",
        pytest.approx(12, abs=0.6),
    )
    assert click_and_get_position(page, page.locator("#teacher-strip span").nth(1)) == (
        "课 1.mp4",
        pytest.approx(8, abs=0.6),
    )
    assert str(tmp_path) not in page.content()

    workbook = openpyxl.load_workbook(tmp_path / "report.xlsx")
    assert workbook.worksheets[0]["A1"].value.startswith(headline)
    assert (workbook[sheet]["A3"].value, workbook[sheet]["A3"].data_type) == ("=1+1", "s")
    assert workbook[sheet]["C3"].value == 1
