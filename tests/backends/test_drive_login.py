"""Logging in to Google Drive and out again, and keeping the login alive and secret."""

import logging
import traceback
import webbrowser

import pytest
import requests

from memlib.backends.cloud.login import Talk, Vault
from memlib.backends.drive import connect, login, logout, oauth
from memlib.backends.errors import Interrupted, LoginRequired, StoreError
from memlib.backends.store import outcome
from memlib.errors import MemlibError
from tests.backends import test_drive
from tests.emulators.browser import visit
from tests.emulators.drive_oauth import APP, SCOPE
from tests.emulators.server import FAULTS

drive, bare, store = test_drive.drive, test_drive.bare, test_drive.store


@pytest.fixture
def vault(drive, home, monkeypatch):
    """Logged out, with a browser whose user answers at once."""
    monkeypatch.setattr(webbrowser, "open", visit)
    vault = Vault("gdrive", home)
    vault.forget_tokens()
    return vault


def talk(browser=True, paste=lambda address: address):
    shown = []

    def ask(_):
        return paste(requests.get(shown[-1].split()[-1], allow_redirects=False).headers["Location"])

    return Talk(shown.append, ask, browser)


def list_root(drive, home):
    return connect(drive.root, home, create=False).list(drive.root)


def is_secret(drive, text):
    return not any(secret in text for secret in [*drive.grants.issued, APP["client_secret"]])


@pytest.mark.parametrize("browser", [True, False])
def test_a_login_lasts_and_shows_no_secret(drive, home, vault, browser, capsys, caplog):
    caplog.set_level(logging.DEBUG)
    with pytest.raises(LoginRequired, match="memlib login gdrive"):
        list_root(drive, home)
    login(vault, APP, talk(browser))
    drive.grants.expire()
    assert list_root(drive, home) == []
    assert capsys.readouterr() == ("", "")
    assert is_secret(drive, caplog.text)


def test_a_stray_request_does_not_end_the_login(vault, monkeypatch):
    def browse(link):
        redirect = requests.get(link, allow_redirects=False).headers["Location"]
        assert requests.get(redirect.partition("?")[0] + "favicon.ico").status_code == 404
        visit(redirect)

    monkeypatch.setattr(webbrowser, "open", browse)
    login(vault, APP, talk())
    assert vault.tokens()


def test_a_grant_of_more_than_was_asked_for_is_accepted(drive, home, vault):
    drive.oauth.granted_scope = f"{SCOPE} openid"
    login(vault, APP, talk())
    assert list_root(drive, home) == []


@pytest.mark.parametrize(
    "cause", ["not granted", "unticked", "does not know", "needs the app's", "in time", "as a test user", "not the"]
)
def test_a_failed_login_gives_its_cause_and_saves_nothing(drive, vault, monkeypatch, cause):
    app, how = APP, talk()
    match cause:
        case "not granted":
            drive.oauth.consents = False
        case "unticked":
            drive.oauth.granted_scope = "openid"
        case "does not know":
            app = APP | {"client_secret": "wrong"}
        case "needs the app's":
            app = {"client_id": APP["client_id"]}
        case "in time":
            monkeypatch.setattr(webbrowser, "open", lambda _: False)
            monkeypatch.setattr(oauth, "TIME_LIMIT", 0)
        case "as a test user":
            drive.oauth.lets_user_in = False
            monkeypatch.setattr(oauth, "TIME_LIMIT", 0.2)
        case "not the":
            how = talk(False, lambda address: address[:-1])
    with pytest.raises(MemlibError, match=cause) as raised:
        login(vault, app, how)
    assert is_secret(drive, "".join(traceback.format_exception(raised.value)))
    assert isinstance(outcome(vault.tokens), LoginRequired)


def test_an_expired_token_is_renewed_once_for_all_threads_and_later_runs(drive, home, store):
    entries = [store.stat(drive.files.add(store.root, "a.md", b"text").id) for _ in range(8)]
    drive.grants.expire()
    assert [content.data for content in store.read_many(entries, 9)] == [b"text"] * 8
    assert list_root(drive, home)
    assert drive.oauth.refreshes == 1


def test_a_token_known_to_have_run_out_is_not_sent(drive, home, bare):
    vault = Vault("gdrive", home)
    vault.save(vault.tokens() | {"expires_at": 0})
    bare.stat(bare.root)
    assert (len(drive.calls), drive.oauth.refreshes) == (1, 1)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_renewal_that_fails_is_not_a_lost_login(drive, bare, fault):
    drive.grants.expire()
    drive.faults.script = [(lambda request: request.path == "/token", fault)]
    assert isinstance(outcome(bare.stat, bare.root), Interrupted)
    assert bare.stat(bare.root)


def test_after_a_logout_google_refuses_the_login(drive, home, store):
    store.stat(store.root)
    logout(Vault("gdrive", home))
    assert not drive.grants.refresh
    with pytest.raises(LoginRequired, match="memlib login gdrive") as raised:
        store.create(store.root, "a.md", b"text")
    assert is_secret(drive, "".join(traceback.format_exception(raised.value)))


def test_a_logout_that_google_does_not_answer_is_no_failure(drive, home):
    drive.faults.script = [(lambda request: request.path == "/revoke", "lost reply")]
    logout(Vault("gdrive", home))
    assert not drive.faults.script


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failed_upload_does_not_reveal_its_address(drive, bare, fault):
    drive.faults.script = [(lambda request: "upload_id" in request.query, fault)]
    with pytest.raises(StoreError) as raised:
        bare.create(bare.root, "big.md", bytes(5_100_000))
    assert is_secret(drive, "".join(traceback.format_exception(raised.value)))
