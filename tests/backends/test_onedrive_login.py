"""Signing in to Microsoft and staying signed in, with the real MSAL."""

import time
import webbrowser
from concurrent.futures import ThreadPoolExecutor

import pytest

from memlib import BadInput, Library
from memlib.backends import onedrive, open_store
from memlib.backends.cloud.login import Talk, Vault
from memlib.backends.errors import Denied, Interrupted, LoginRequired
from memlib.backends.onedrive import oauth
from memlib.backends.store import outcome
from tests.backends.test_onedrive import bare, emulator
from tests.emulators import browser
from tests.emulators.onedrive_login import ADMIN_SCOPES, CLIENT_ID

__all__ = ["bare", "emulator"]

FLOWS = pytest.mark.parametrize("in_browser", [True, False], ids=["browser", "device"])


@pytest.fixture
def vault(emulator, home, monkeypatch):
    monkeypatch.setattr(webbrowser, "open", browser.visit)
    vault = Vault("onedrive", home)
    vault.forget_tokens()
    return vault


def log_in(vault, in_browser, **app):
    shown = []
    onedrive.login(vault, {"client_id": CLIENT_ID, **app}, Talk(shown.append, input, in_browser))
    return "\n".join(shown)


def reach(emulator, home):
    """As a new process would."""
    return open_store(emulator.location(emulator.root), home).stat(emulator.root)


@FLOWS
def test_a_login_gives_lasting_access(emulator, vault, home, in_browser, capsys):
    shown = log_in(vault, in_browser, tenant="example.org", client_secret="needless")
    assert ("/example.org/oauth2/v2.0/authorize?" if in_browser else "ABCD1234") in shown
    assert not any(secret in shown for secret in emulator.grants.issued)
    assert (vault.app(), capsys.readouterr().out) == ({"client_id": CLIENT_ID, "tenant": "example.org"}, "")
    emulator.grants.expire()
    assert reach(emulator, home).id == emulator.root


@FLOWS
def test_a_login_outlasts_a_server_error(emulator, vault, home, in_browser):
    emulator.faults.script.append((lambda request: request.path.endswith("/token"), "server error"))
    log_in(vault, in_browser)
    assert (reach(emulator, home).id, emulator.faults.script) == (emulator.root, [])


@FLOWS
def test_declined_consent_saves_nothing(emulator, vault, in_browser):
    emulator.identity.consents = False
    with pytest.raises(LoginRequired, match="declined to consent"):
        log_in(vault, in_browser)
    assert isinstance(outcome(vault.tokens), LoginRequired)


def test_the_browser_is_not_waited_for_for_ever(vault, monkeypatch):
    monkeypatch.setattr(webbrowser, "open", lambda url: False)
    monkeypatch.setattr(oauth, "TIME_LIMIT", 0.01)
    with pytest.raises(LoginRequired, match=r"no answer.*admin approval"):
        log_in(vault, True)


@pytest.mark.parametrize(
    ("app", "cause"),
    [
        ({"client_id": "wrong"}, "application was not found"),
        ({"tenant": "no"}, "tenant"),
        ({"tenant": "a/b"}, "tenant"),
    ],
)
def test_a_wrong_app_is_named(vault, app, cause):
    with pytest.raises(LoginRequired, match=cause):
        log_in(vault, False, **app)


def test_an_app_without_the_device_flow_is_told_what_to_allow(emulator, vault):
    emulator.identity.allows_device_flow = False
    with pytest.raises(LoginRequired, match="public client flows"):
        log_in(vault, False)


def test_a_rejected_token_is_refreshed_once_for_all_threads_and_later_processes(emulator, bare, home):
    emulator.grants.expire()
    with ThreadPoolExecutor(8) as pool:
        assert {entry.id for entry in pool.map(bare.stat, [bare.root] * 8)} == {bare.root}
    reach(emulator, home)
    assert emulator.identity.refreshes == 1


def test_a_token_past_its_time_is_not_sent(emulator, home):
    vault = Vault("onedrive", home)
    vault.save(vault.tokens() | {"expires_at": time.time()})
    reach(emulator, home)
    assert (len(emulator.calls), emulator.identity.refreshes) == (1, 1)


@FLOWS
def test_shared_folders_are_asked_for_only_when_wanted_and_may_need_an_administrator(emulator, vault, home, in_browser):
    theirs = emulator.location(emulator.add_drive())
    log_in(vault, in_browser)
    assert vault.tokens()["scopes"] == ["Files.ReadWrite"]
    with pytest.raises(Denied, match="memlib login onedrive --shared"):
        open_store(theirs, home).list(theirs.rpartition("/")[2])
    with pytest.raises(LoginRequired, match=r"admin approval.*--no-shared"):
        log_in(vault, in_browser, shared="yes")
    emulator.identity.has_admin_consent = True
    log_in(vault, in_browser, shared="yes")
    assert open_store(theirs, home).list(theirs.rpartition("/")[2]) == []


def test_a_new_login_reaches_what_the_last_did_unless_told_otherwise(emulator, home):
    emulator.identity.has_admin_consent, vault = True, Vault("onedrive", home / "memlib")
    emulator.log_in(home / "memlib", ADMIN_SCOPES)
    for shared, scopes in (None, [*ADMIN_SCOPES]), (False, ["Files.ReadWrite"]), (None, ["Files.ReadWrite"]):
        Library.login("onedrive", shared=shared, browser=False, show=len)
        assert (vault.tokens()["scopes"], vault.app()) == (scopes, {"client_id": CLIENT_ID})
    with pytest.raises(BadInput, match="Only onedrive"):
        Library.login("dropbox", client_id="key", shared=True)


@pytest.mark.parametrize("granted", ["Files.ReadWrite.All", "Files.ReadWrite"])
def test_a_refresh_asks_only_for_what_was_granted(emulator, vault, home, granted):
    emulator.identity.has_admin_consent, emulator.identity.granted_instead = True, [granted]
    log_in(vault, False, shared="yes")
    emulator.grants.expire()
    assert reach(emulator, home).id == emulator.root


@pytest.mark.parametrize("fault", ["throttle", "server error", "lost reply"])
def test_a_failed_refresh_before_a_write_is_safe_to_repeat(emulator, bare, fault):
    emulator.grants.expire()
    emulator.faults.script.append((lambda request: request.path.endswith("/token"), fault))
    assert type(outcome(bare.create, bare.root, "a.md", b"text")) is Interrupted
    assert bare.create(bare.root, "a.md", b"text").size == 4


def test_a_revoked_login_says_to_log_in_again(emulator, home):
    emulator.grants.revoke()
    with pytest.raises(LoginRequired, match=r"revoked.*memlib login onedrive"):
        reach(emulator, home)


def test_without_a_login_nothing_is_sent(emulator, vault, home):
    with pytest.raises(LoginRequired, match="memlib login onedrive"):
        reach(emulator, home)
    assert not emulator.requests
