"""The console, in Chromium. With $NAVETTE_SCREENSHOTS set to a folder, each page's picture is left there."""

import os
import shutil

import pytest
from scene import MARKUP, stage
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from served import SEARCH_TOKEN, TOKEN, Served
from servers import wait_for

PAGES = {
    "overview": "Needs care",
    "rejects": "unknown-code",
    "conflicts": "Saint-Nazaire",
    "duplicates": "Cedric Martni",
    "search?entity=customer&q.name=martin": "Cédric Martin",
    "checks": "Prerequisites",
    "record?entity=customer&row=crm:3": "Yann Le Goff",
    "compare?entity=customer&a=crm:1&b=crm:2": "Merge into this one",
    "segment?entity=regulars": "Size over time",
    "journey?entity=win_back": "Send reminder",
}


class Console:
    def __init__(self, browser, world):
        self.browser, self.world, self.shop = browser, world, stage(world)
        self.api = Served(world)
        self.url = f"http://127.0.0.1:{self.api.port}/"

    def script(self, source, *arguments):
        return self.browser.execute_script(source, *arguments)

    def shows(self, text):
        wait_for(lambda: text in self.script("return document.body?.innerText ?? ''"), 15)

    def open(self, page, text):
        self.script(
            """document.querySelector("main").replaceChildren();
            if (location.hash === arguments[0]) dispatchEvent(new Event("refresh"));
            else location.hash = arguments[0];""",
            f"#/{page}",
        )
        self.shows(text)

    def click(self, text, within="//main"):
        self.browser.find_element("xpath", f'{within}//*[self::button or self::a][.="{text}"]').click()

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def count(self, selector):
        return self.script("return document.querySelectorAll(arguments[0]).length", selector)

    def emulate(self, width, height, scheme="light"):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def picture(self, name):
        if "NAVETTE_SCREENSHOTS" in os.environ:
            self.browser.save_screenshot(f"{os.environ['NAVETTE_SCREENSHOTS']}/{name}.png")


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    # Nothing but loopback can be reached, and the sandbox does not start as root.
    for flag in (
        "headless=new",
        "no-sandbox",
        "disable-dev-shm-usage",
        "disable-background-networking",
        "disable-gpu",
        "hide-scrollbars",
    ):
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as running:
        yield running


@pytest.fixture
def console(browser, plain):
    made = Console(browser, plain)
    made.emulate(1280, 820)
    browser.get(f"{made.url}#token={TOKEN}")
    made.shows("Overview")
    browser.get_log("browser")  # The sign-in page is a 401, which is logged.
    return made


def test_every_page_fits_a_desk_and_a_phone_and_shows_data_as_text(console):
    assert TOKEN not in console.browser.current_url
    for screen, size in {"desk": (1280, 820), "phone": (390, 800, "dark")}.items():
        console.emulate(*size)
        for page, text in PAGES.items():
            console.open(page, text)
            console.picture(f"{screen}-{page.split('?')[0]}")
            assert console.script("return document.documentElement.scrollWidth <= innerWidth"), (screen, page)

    console.open("search?entity=customer&q.name=onerror Sons", MARKUP)
    console.browser.find_element("css selector", "tbody a").click()
    console.shows("History")
    console.shows(MARKUP)
    assert console.count("main img, main b") == 0
    assert console.browser.get_log("browser") == []

    console.script("sessionStorage.clear(); dispatchEvent(new Event('refresh'))")
    console.shows("Sign in")
    console.picture("sign-in")
    for token, answer in (("wrong", "not the token"), (SEARCH_TOKEN, "only search"), (TOKEN, "History")):
        field = console.browser.find_element("name", "token")
        field.clear()
        field.send_keys(token, Keys.ENTER)
        console.shows(answer)


def test_a_steward_clears_every_kind_of_trouble(console):
    world, shop = console.world, console.shop
    console.open("conflicts", "Saint-Nazaire")
    assert console.script("return [...document.querySelectorAll('mark')].length") >= 2
    console.click("Keep erp's")
    wait_for(lambda: not any(conflict["open"] for conflict in world.json("conflicts")))

    console.open("duplicates", "Cedric Martni")
    pairs = len(world.json("duplicates", "customer"))
    console.click("Not the same", "//section[contains(., 'Zoe Petit')]")
    console.shows("not be suggested again")
    assert len(world.json("duplicates", "customer")) == pairs - 1
    console.click("Merge into this one", "//section[contains(., 'Cedric Martni')]")
    console.shows("Merged into")

    console.open("rejects", "unknown-code")
    lost = "//section[contains(., 'unknown-code')]"
    rows = console.count("tbody tr")
    console.click("Show more", lost)
    wait_for(lambda: console.count("tbody tr") == rows + 50)
    console.click("Dismiss all", lost)
    console.click("Dismiss", "//dialog")
    console.shows("60 rejects set aside")

    console.open("rejects", "duplicate")
    console.click("Compare")
    console.shows("Is this one customer?")
    console.click("Merge into this one")
    console.shows("History")

    console.open("rejects", "refused")
    console.click("Rerun from a date…")
    console.click("Rerun", "//dialog")
    console.shows("1 reject open")
    console.open("rejects", "refused")
    console.click("Dismiss")
    console.shows("No rejects")
    assert shop.crm.sql("SELECT id, city, country FROM customers WHERE id <= 3") == [
        (1, "Lyon", "France"),
        (3, "Saint-Nazaire", None),
    ]
    assert shop.erp.one("SELECT count(*) FROM tiers WHERE courriel = 'zoe@example.com'") == 1

    world.config["systems"]["web"]["paused"] = True
    world.save()
    console.open("overview", "1 system left out")

    console.open("checks", "Prerequisites")
    console.click("Run check")
    console.shows("Atlantis")
    console.click("Run verify")
    console.shows("differences")

    console.press("/")
    console.shows("By what you know")
    console.press("yan legoff")
    console.shows("Yann Le Goff")
    console.press(Keys.TAB, Keys.TAB, Keys.TAB, Keys.ENTER)
    console.shows("Saint-Malo")
    assert console.browser.get_log("browser") == []
