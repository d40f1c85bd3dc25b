import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from covledger.testing import need

AXE = Path(__file__).parents[3] / "tests/e2e/node/node_modules/axe-core/axe.min.js"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Not for the session: Playwright's event loop would stop other tests from running their own."""
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    need(program and AXE.exists(), "Chromium, and `npm install` in tests/e2e/node")
    # Chromium writes settings outside its profile too.
    env = os.environ | dict.fromkeys(
        ("HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"), str(tmp_path_factory.mktemp("chromium"))
    )
    with sync_playwright() as driver, driver.chromium.launch(executable_path=program, args=QUIET, env=env) as launched:
        yield launched


class Visitor:
    def __init__(self, browser, link):
        self.context = browser.new_context(viewport={"width": 1280, "height": 800})
        self.page, self.errors = self.context.new_page(), []
        self.page.set_default_timeout(20_000)
        self.page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.goto(link)
        self.page.wait_for_selector("main")
        self.base = self.page.url.rpartition("/")[0]

    def open(self, page):
        self.page.goto(f"{self.base}/{page}")
        assert not any(refusal in self.text for refusal in ("This cannot be shown", "Sign in from")), self.text
        return self.text

    def follow(self, selector):
        with self.page.expect_navigation():
            self.page.click(selector)

    @property
    def text(self):
        return " ".join(self.page.inner_text("main").split())

    def faults(self):
        """What axe-core finds serious, in each theme and width, and a page that is wider than its window."""
        self.page.evaluate(AXE.read_text("utf-8"))
        found = []
        for theme, width in (("light", 1280), ("dark", 400)):
            self.page.emulate_media(color_scheme=theme)
            self.page.set_viewport_size({"width": width, "height": 800})
            for each in self.page.evaluate("axe.run({resultTypes: ['violations']}).then((all) => all.violations)"):
                if each["impact"] in ("serious", "critical"):
                    found.append((self.page.url, theme, each["id"], each["nodes"][0]["html"][:200]))
            if self.page.evaluate("document.documentElement.scrollWidth > innerWidth"):
                found.append((self.page.url, width, "too wide"))
        self.page.set_viewport_size({"width": 1280, "height": 800})
        return found


@pytest.fixture
def visit(cli, browser):
    """Signs in as a person does. No page may log an error."""
    cli.env["COVLEDGER_DASHBOARD_REFRESH_SECONDS"] = "1"
    visitors = []

    def start():
        visitors.append(Visitor(browser, cli.run("dashboard", "--no-open").stdout.split()[0]))
        return visitors[-1]

    yield start
    assert [error for each in visitors for error in each.errors] == []
