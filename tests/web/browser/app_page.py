"""Drives the app as a user does: by visible names, the mouse and the keyboard."""

from playwright.sync_api import expect

# Timeouts only bound a failure. They are long because CI machines are loaded.
TIMEOUT_MS = 60_000
JOB_TIMEOUT_MS = 600_000
# Pixels from the top of a timeline to the middle of each row.
_ROW_OFFSETS = {"ruler": 10, "first_lane": 85}


class AppPage:
    def __init__(self, browser, url, locale):
        self.url, self.errors = str(url).rstrip("/"), []
        self.page = browser.new_page(viewport={"width": 1366, "height": 768}, locale=locale)
        self.page.set_default_timeout(TIMEOUT_MS)
        self.page.on("pageerror", lambda error: self.errors.append(error.stack))
        self.page.on("console", self._check_console_message)
        self.page.on("request", self._check_request)
        self.dialog = self.page.locator("dialog").last

    def _check_console_message(self, message):
        if "Content Security Policy" in message.text:
            self.errors.append(message.text)

    def _check_request(self, request):
        if not request.url.startswith((self.url, "blob:", "data:")):
            self.errors.append(request.url)

    def open_screen(self, path):
        self.page.goto(f"{self.url}/#/{path}")

    def click_button(self, name):
        """The topmost dialog's button, if one is open."""
        self.page.get_by_role("button", name=name, exact=True).last.click()

    def click_link(self, name):
        self.page.get_by_role("link", name=name, exact=True).first.click()

    def press_keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def submit_form(self, values):
        for label, value in values.items():
            self.dialog.get_by_label(label, exact=True).fill(value)
        self.click_button("Save")
        expect(self.dialog).to_have_count(0)

    def browse_to(self, *directory_names):
        for name in directory_names:
            self.click_button(name)
            expect(self.page.locator(".browser-path")).to_contain_text(name)

    def wait_for_save(self):
        expect(self.page.locator(".save-state")).to_have_attribute("data-state", "saved")

    def wait_for_video(self):
        expect(self.page.locator(".player")).to_have_attribute("data-state", "ready")

    def wait_for_job(self, locator):
        """Wait until `locator` is visible, and fail early if a job does."""
        failure = self.page.locator(".job-error, .empty-state:has(.danger)")
        expect(locator.or_(failure).first).to_be_visible(timeout=JOB_TIMEOUT_MS)
        assert not failure.count(), failure.all_inner_texts()

    def _locate_time(self, seconds, row):
        """The timeline must show the whole recording."""
        box = self.page.locator("canvas").bounding_box()
        duration = self.page.locator("video").evaluate("video => video.duration")
        return box["x"] + box["width"] * seconds / duration, box["y"] + _ROW_OFFSETS[row]

    def click_timeline(self, seconds, row="ruler"):
        self.page.mouse.click(*self._locate_time(seconds, row))

    def drag_timeline(self, start_seconds, end_seconds):
        self.drag_mouse(*(self._locate_time(s, "first_lane") for s in (start_seconds, end_seconds)))

    def drag_frame(self, start, end):
        """`start` and `end` are (x, y) in fractions of the frame."""
        expect(self.page.locator(".frame img")).to_have_js_property("complete", True)
        box = self.page.locator(".box-layer").bounding_box()
        self.drag_mouse(
            *((box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in (start, end))
        )

    def drag_mouse(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=2)
        self.page.mouse.up()

    def download_workbook(self):
        with self.page.expect_download() as download:
            self.click_button("Download Excel")
        return download.value.path().read_bytes()
