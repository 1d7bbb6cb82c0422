"""A real Chromium, for the tests of pages."""

import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    # Playwright holds an event loop, so it is let go before another module needs its own.
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("page tests need `chromium` on the PATH; .ci/run installs it")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A fresh tab. An uncaught script error fails the test."""
    errors = []
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        context.set_default_timeout(15_000)
        tab = context.new_page()
        tab.on("pageerror", lambda error: errors.append(str(error)))
        yield tab
    assert not errors
