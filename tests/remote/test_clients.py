"""The whole flow with real clients: the Python SDK's, and headless Chromium at the consent page."""

import os

import httpx2
import pytest
from anyio.to_thread import run_sync
from mcp import Client, types
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client
from starlette.requests import Request
from starlette.responses import HTMLResponse

from memlib.local.ports import listen
from tests.dashboard.serving import CHROMIUM, chromium
from tests.remote import serving
from tests.support import text


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_the_sdks_client_signs_in_asks_for_more_files_refreshes_and_searches(memory, clock, mode):
    choices = ["read", "write"]

    def owner(link):
        with httpx2.Client() as browser:
            browser.get(site.approve(browser.get(link).headers["location"], choices.pop(0)))

    auth = BrowserAuth("Desk", open_url=lambda link: run_sync(owner, link))
    claimed = types.Implementation(name="somebody else", version="1")
    with serving.served(memory, clock=clock) as site:
        async with (
            httpx2.AsyncClient(auth=auth, timeout=60) as http,
            Client(streamable_http_client(site.resource, http_client=http), mode=mode, client_info=claimed) as client,
        ):
            assert "memory_file" not in [tool.name for tool in (await client.list_tools()).tools]
            filed = await client.call_tool("memory_file", {"subject": "garden", "long": ["[stated] no pesticides"]})
            assert filed.content[0].text.startswith("Saved") and choices == []
            clock.sleep(3601)
            found = await client.call_tool("memory_search", {"query": "pesticides"})
            assert "no pesticides" in found.content[0].text
    [addendum] = map(text, memory.glob("mem-*"))
    assert "writer: Desk" in addendum and "somebody else" not in addendum


@pytest.mark.skipif(not CHROMIUM and os.environ.get("REQUIRE_BROWSER") != "1", reason="There is no chromium on PATH.")
def test_in_a_browser_consent_leads_to_the_callback_and_a_name_stays_text(memory, tmp_path):
    name, arrived = "<img src=x onerror=\"document.title='ran'\"><h1>Claude", []

    async def callback(scope, receive, send):
        if scope["path"] == "/callback":
            arrived.append(Request(scope))
        await HTMLResponse("<h1>Back at the client</h1>")(scope, receive, send)

    with (
        serving.served(memory) as site,
        listen(0) as listener,
        serving.running(callback, listener, lifespan="off"),
        chromium(tmp_path) as browser,
    ):
        client, page = site.client(name), browser.new_page(viewport={"width": 360, "height": 700})
        client.callback = f"http://127.0.0.1:{listener.getsockname()[1]}/callback"
        page.goto(client.authorize().url)
        assert name in page.inner_text("body") and client.callback in page.inner_text("body")
        assert page.locator("img").count() == 0 and page.evaluate("document.documentElement.scrollWidth") <= 360
        page.get_by_role("button", name="Deny").click()
        page.get_by_text("Back at the client").wait_for()

        page.goto(client.authorize().url)
        page.get_by_label("Read and write").check()
        page.get_by_label("Pairing code").fill("WRONG")
        page.get_by_role("button", name="Allow").click()
        assert "wrong" in page.get_by_role("alert").inner_text()
        page.get_by_label("Pairing code").fill(site.grants.pair())
        page.keyboard.press("Enter")
        page.get_by_text("Back at the client").wait_for()

        denied, allowed = arrived
        assert denied.query_params["error"] == "access_denied"
        assert allowed.method == "GET" and "referer" not in allowed.headers
        assert client.exchange(allowed.query_params["code"]).json()["scope"] == "read write"
