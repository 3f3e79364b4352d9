"""Logging in to Dropbox, staying logged in, and logging out."""

import logging
import socket
import traceback
import webbrowser
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlsplit

import pytest

from memlib import MemlibError
from memlib.backends import dropbox, open_store
from memlib.backends.cloud.login import Talk, Vault
from memlib.backends.dropbox import oauth
from memlib.backends.dropbox.api import PORT, SCOPES, DropboxAccount
from memlib.backends.errors import Interrupted, LoginRequired
from memlib.backends.store import outcome
from tests.emulators.browser import visit
from tests.emulators.dropbox import DropboxEmulator
from tests.emulators.dropbox_oauth import APP_KEY


@pytest.fixture
def emulator(monkeypatch, caplog, capsys):
    """Every test here also checks that nothing is printed and no secret is logged."""
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr(webbrowser, "open", visit)
    with DropboxEmulator() as emulator:
        for name, value in emulator.environment.items():
            monkeypatch.setenv(name, value)
        yield emulator
    assert not leaks(emulator, "".join(record.getMessage() for record in caplog.get_records("call")))
    assert capsys.readouterr() == ("", "")


@pytest.fixture
def vault(home):
    return Vault("dropbox", home)


@pytest.fixture
def listing(home):
    """Lists the top folder as a new process would."""
    return lambda: [entry.name for entry in open_store("dropbox:/", home).list("/")]


def leaks(emulator, text):
    return [secret for secret in emulator.grants.issued if secret in text]


def log_in(vault, browser, paste=lambda code: f" {code}\n"):
    shown = []
    dropbox.login(
        vault, {"client_id": APP_KEY}, Talk(shown.append, lambda _: paste(visit(shown[-1].split()[-1])), browser)
    )
    return "\n".join(shown)


def refused(emulator, kind, words, operation, *arguments):
    with pytest.raises(kind, match=words) as caught:
        operation(*arguments)
    assert not leaks(emulator, "".join(traceback.format_exception(caught.value)))


@pytest.mark.parametrize("browser", [True, False])
def test_each_flow_gives_a_login_that_can_be_refreshed(emulator, vault, listing, browser):
    emulator.files.add(emulator.root, "Notes")
    shown = log_in(vault, browser)
    assert ("redirect_uri" in shown, leaks(emulator, shown)) == (browser, [])
    assert (listing(), emulator.oauth.refreshes) == (["Notes"], 0)
    emulator.grants.expire()
    assert (listing(), listing(), emulator.oauth.refreshes) == (["Notes"], ["Notes"], 1)


def test_a_teams_namespace_is_found_at_login_only(emulator, vault, listing):
    emulator.files.add(emulator.join_team(), "Shared")
    log_in(vault, True)
    emulator.calls.clear()
    assert (sorted(listing()), len(emulator.calls)) == (["Member", "Shared"], 1)


def test_a_taken_port_falls_back_to_pasting(emulator, vault, listing):
    with socket.create_server(("127.0.0.1", urlsplit(emulator.oauth.redirect_uri).port)):
        assert "has to be pasted" in log_in(vault, True)
    assert listing() == []


def test_a_redirect_without_the_state_is_ignored(emulator, vault, listing, monkeypatch):
    def browse(link):
        with pytest.raises(HTTPError, match="404"):
            visit(f"{emulator.oauth.redirect_uri}?code=stray&state=other")
        visit(link)

    monkeypatch.setattr(webbrowser, "open", browse)
    log_in(vault, True)
    assert listing() == []


def test_a_login_that_fails_says_why_and_saves_nothing(emulator, vault, monkeypatch):
    refused(emulator, MemlibError, "did not accept the code", log_in, vault, False, lambda code: f"{code}x")
    refused(emulator, MemlibError, "No code", log_in, vault, False, lambda code: "")
    emulator.oauth.consents = False
    refused(emulator, MemlibError, "declined", log_in, vault, True)
    monkeypatch.setattr(webbrowser, "open", lambda link: False)
    monkeypatch.setattr(oauth, "PATIENCE", 0.01)
    refused(emulator, MemlibError, "redirect URI http://localhost:", log_in, vault, True)
    refused(emulator, LoginRequired, "memlib login dropbox", vault.tokens)


def test_a_token_known_to_have_expired_is_refreshed_once_for_all_threads(emulator, vault, home):
    emulator.log_in(home)
    for number in range(8):
        emulator.files.add(emulator.root, f"{number}.md", b"text")
    entries = open_store("dropbox:/", home).list("/")
    vault.save(vault.tokens() | {"expires": 0})
    emulator.grants.expire()
    emulator.calls.clear()
    assert [content.data for content in open_store("dropbox:/", home).read_many(entries, 9)] == [b"text"] * 8
    assert (emulator.oauth.refreshes, len(emulator.calls)) == (1, 8)


@pytest.mark.parametrize("kind", ["server error", "lost reply", "throttle"])
def test_a_refresh_that_fails_before_a_write_leaves_no_doubt(emulator, home, kind):
    emulator.log_in(home)
    emulator.grants.expire()
    emulator.faults.script.append((lambda request: "oauth2" in request.path, kind))
    result = outcome(
        lambda: DropboxAccount(home).call("a", lambda client: client.files_create_folder_v2("/a"), write=True)
    )
    assert isinstance(result, Interrupted)
    assert not emulator.files.children(emulator.root)


def test_a_missing_scope_or_a_revoked_grant_says_to_log_in(emulator, vault, listing, home):
    emulator.log_in(home)
    emulator.oauth.scopes[vault.tokens()["access_token"]] = ["account_info.read"]
    refused(emulator, LoginRequired, "lacks a permission.*memlib login dropbox", listing)
    emulator.grants.revoke()
    refused(emulator, LoginRequired, "no longer accepts.*memlib login dropbox", listing)


def test_logout_revokes_the_grant_even_after_expiry_and_never_fails(emulator, vault, home):
    dropbox.logout(vault)
    emulator.log_in(home)
    emulator.grants.expire()
    dropbox.logout(vault)
    assert not emulator.grants.refresh
    dropbox.logout(vault)


def test_the_page_gives_the_same_registration_as_the_command():
    page = (Path(__file__).parents[2] / "docs" / "reference" / "stores.md").read_text(encoding="utf-8")
    for fact in (*SCOPES, f"http://localhost:{PORT}/", "memlib login dropbox --client-id APP_KEY"):
        assert fact in page
        assert fact in dropbox.REGISTRATION
