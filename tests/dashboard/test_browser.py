"""The dashboard in headless Chromium. Without one these are skipped, unless `REQUIRE_BROWSER` is 1."""

import os

import pytest

from tests.dashboard.serving import CHROMIUM, chromium, served
from tests.support import tree

pytestmark = pytest.mark.skipif(
    not CHROMIUM and os.environ.get("REQUIRE_BROWSER") != "1", reason="There is no chromium on PATH."
)
MARKUP = (
    "<script>document.title='ran'</script> \"><img src=https://images.invalid/a.png onerror=\"document.title='ran'\"> "
    "[a](javascript:document.title='ran') <a href=\"javascript:void(0)\">b</a> ![c](https://images.invalid/c.png)"
)
SECTIONS = ("health", "library", "state", "record", "waiting", "passes", "facts")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    assert CHROMIUM, "REQUIRE_BROWSER is set, but there is no chromium on PATH."
    with chromium(tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest.fixture
def page(browser, lived_in, client):
    """A browser page. Afterwards it must have asked nobody but the dashboard, and had nothing blocked."""
    page, asked, complaints = browser.new_page(), [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(client.link)
    yield page
    page.close()
    assert [url for url in asked if not url.startswith(f"http://{client.host}/")] == []
    assert [text for text in complaints if "Content Security Policy" in text] == []


def follow(page, *names):
    for name in names:
        page.get_by_role("link", name=name, exact=True).click()


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def everywhere(page, client, library, key):
    """Visit one page of each kind."""
    addresses = [client.address(name) for name in SECTIONS] + [
        client.address("file", name="01"),
        client.address("accounting", id=library.log()[-1].pass_id),
        client.address("search", q=key),
        client.address("fact", key=key),
    ]
    for address in addresses:
        assert page.goto(f"http://{client.host}{address}").ok
        yield address[1:].partition("?")[0]
    press(page, "Forget")
    page.get_by_text("This cannot be undone").wait_for()
    yield "forgetting"


def test_search_by_keyboard_alone(page):
    def tab_to(selector):
        page.locator(selector).wait_for()
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab does not reach {selector}.")

    tab_to("nav a[href^='/search']")
    page.keyboard.press("Enter")
    tab_to("input[type=search]")
    page.keyboard.type("weedkiller\n")
    tab_to("ol a")
    page.keyboard.press("Enter")
    assert "No weedkiller." in page.locator(".source :target").inner_text()


def test_absorb_correct_and_forget(page, lived_in, memory):
    follow(page, "Waiting")
    assert "tile_colour: sage green" in page.locator(".diff").inner_text()
    press(page, "Absorb")
    assert "Absorbed 1 addendum" in page.get_by_role("status").inner_text()
    assert lived_in.status().pending == 0

    follow(page, "Facts", "tile_colour")
    page.get_by_label("The right value").fill("chalk white")
    press(page, "Correct")
    assert "It was “sage green”" in page.get_by_role("status").inner_text()
    assert {fact.key: fact.value for fact in lived_in.facts().facts}["tile_colour"] == "chalk white"

    before = tree(memory)
    press(page, "Forget")
    assert "sage green" in page.locator("del").first.inner_text()
    assert tree(memory) == before
    press(page, "Forget for good")
    assert "Forgotten" in page.get_by_role("status").inner_text()
    assert [name for name, data in tree(memory).items() if b"sage green" in data or b"chalk white" in data] == []


def test_markup_stays_text_and_nothing_overflows_a_phone(page, client, lived_in):
    text = f"{MARKUP} {'x' * 150}"
    for _ in range(2):
        lived_in.absorb()
        lines = {"long": f"[stated] trap: {text}", "short": f"Trap: {text}", "pointers": text}
        lived_in.file(f"<img src=x> {'w' * 50}", title=MARKUP, writer="<script>", **lines)
    page.set_viewport_size({"width": 320, "height": 640})
    look = """() => [
        document.querySelectorAll("script, img, [onerror], a:not([href^='/'], [href^='#'])").length,
        document.documentElement.scrollWidth, document.title, document.body.innerText]"""
    showing = set()
    for name in everywhere(page, client, lived_in, "trap"):
        elements, width, title, shown = page.evaluate(look)
        assert (elements, width, title.endswith("memlib")) == (0, 320, True), name
        showing |= {name} if MARKUP in shown else set()
    assert showing >= {"state", "record", "waiting", "facts", "fact", "file", "search", "forgetting"}


def test_it_follows_the_systems_light_or_dark(page):
    def brightness(scheme):
        page.emulate_media(color_scheme=scheme)
        look = "name => parseInt(getComputedStyle(document.body)[name].slice(4))"
        return [page.evaluate(look, name) > 128 for name in ("backgroundColor", "color")]

    assert (brightness("light"), brightness("dark")) == ([True, False], [False, True])


def test_a_form_from_another_origin_is_refused_even_with_the_token(browser, lived_in, client):
    with served(lived_in) as other, browser.new_page() as page:
        page.route("**/elsewhere", lambda route: route.fulfill(content_type="text/html", body=form))
        form = f'<form method="post" action="http://{client.host}{client.address("absorb")}"><button>Go</button></form>'
        page.goto(f"http://{other.host}/elsewhere")
        press(page, "Go")
        page.get_by_text("came from another site").wait_for()
    assert lived_in.status().pending == 1
