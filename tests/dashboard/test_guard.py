"""Who may ask, and what asking cannot do."""

import pytest

from memlib.dashboard.actions import ACTIONS
from memlib.dashboard.pages import PAGES
from tests.support import tree

FORM = {"key": "bed_height", "value": "1 cm", "provider": "local"}


def refusals(client, address, headers=None):
    """Ask for every page and send every form, and return the replies."""
    pages = [client.send(address(name), None, headers) for name in ("", "nowhere", *(p.__name__ for p in PAGES))]
    return pages + [
        client.send(address(name), FORM, headers) for name in ("forgetting", *(a.__name__ for a in ACTIONS))
    ]


def test_nothing_is_shown_or_done_without_the_token(lived_in, client, memory):
    before = tree(memory)
    for query in ("", "?token=", "?token=%C3%A9%FF", f"?token={client.token[:-1]}"):
        for reply in refusals(client, lambda name, query=query: f"/{name}{query}"):
            assert (reply.status, client.token in reply.html) == (403, False)
            assert "Paste the link" in reply.text
    assert tree(memory) == before


def test_the_token_is_not_enough_for_another_host_or_origin(lived_in, client, memory):
    before, port = tree(memory), int(client.host.partition(":")[2])
    strangers = {
        "Host": ["example.com", f"example.com:{port}", f"127.0.0.1.example.com:{port}", f"127.0.0.1:{port + 1}"],
        "Origin": ["https://example.com", "null", f"http://127.0.0.1:{port + 1}", f"https://{client.host}"],
        "Sec-Fetch-Site": ["cross-site", "same-site"],
    }
    for name, values in strangers.items():
        for value in values:
            replies = refusals(client, client.address, {name: value})
            assert {(reply.status, client.token in reply.html) for reply in replies} == {(403, False)}, value
    assert tree(memory) == before
    own = {"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}", "Sec-Fetch-Site": "same-origin"}
    assert client.send(client.address("absorb"), {}, own).status == 303


def test_a_get_changes_nothing(lived_in, client, memory, home):
    before = tree(memory), (home / "memlib" / "config.toml").read_bytes()
    assert {reply.status for reply in client.crawl().values()} == {200}
    assert client.get("search", q="tile", history="on", all="on").status == 200
    assert {client.get(action.__name__, **FORM).status for action in ACTIONS} == {405}
    assert (tree(memory), (home / "memlib" / "config.toml").read_bytes()) == before


@pytest.mark.parametrize("page", ["", "nowhere"])
def test_a_page_may_load_nothing_and_is_not_kept(client, page):
    headers = client.get(page).headers
    assert headers["content-security-policy"].startswith("default-src 'none';")
    assert (headers["cache-control"], headers["referrer-policy"]) == ("no-store", "same-origin")
    assert "set-cookie" not in headers


def test_no_file_outside_the_library_is_shown(client, memory):
    secret = memory.parent / "diary.md"
    secret.write_text("not for the dashboard")
    for name in ("../diary.md", str(secret), "absorbed/../../diary.md"):
        reply = client.get("file", name=name)
        assert (reply.status, "not for the dashboard" in reply.html) == (400, False)
