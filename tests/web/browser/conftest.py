import pytest
from playwright.sync_api import expect

from tests.web.browser.app_page import TIMEOUT_MS, AppPage

expect.set_options(timeout=TIMEOUT_MS)


@pytest.fixture
def open_app(browser):
    """Opens tabs. A script error, a policy violation or a foreign request fails the test."""
    apps = []

    def open_tab(url, locale="en-US"):
        apps.append(AppPage(browser, url, locale))
        return apps[-1]

    yield open_tab
    for app in apps:
        app.page.close()
    assert not [error for app in apps for error in app.errors]


@pytest.fixture
def app(api, open_app):
    return open_app(api.http.base_url)
