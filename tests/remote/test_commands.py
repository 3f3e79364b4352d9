"""`memlib remote`, and the server as a command: its flags, its log and its passes."""

import json
import logging
import shlex
from dataclasses import replace
from threading import Event

import pytest
from click.testing import CliRunner
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse

from memlib import BadInput, Config, Library, cli
from memlib.assistants.mcp.remote import server
from memlib.assistants.mcp.remote.check import check_address, judge_address
from memlib.assistants.mcp.remote.server import FaultLog, keep_absorbing
from memlib.assistants.mcp.remote.settings import Address, Settings
from tests.remote import load
from tests.remote.serving import answer, error, free_port, served
from tests.support import text


def memlib(*arguments):
    return CliRunner().invoke(cli.memlib, arguments, catch_exceptions=False)


def test_pair_list_and_revoke_act_on_a_running_server(site):
    assert "no grants" in memlib("remote", "list").stdout
    client, other = site.client(), site.signed_in("read", "Tablet")
    assert client.exchange(answer(site.submit(client.page(), code=memlib("remote", "pair").stdout))["code"]).ok
    assert memlib("remote", "list").stdout.count("never") == 2
    assert client.rpc().ok
    grants = {each["client"]: each for each in json.loads(memlib("remote", "list", "--json").stdout)["grants"]}
    assert grants["Phone"]["last_used"] and not grants["Tablet"]["last_used"]

    with pytest.raises(BadInput, match="remote list"):
        memlib("remote", "revoke", "nobody")
    assert "Phone" in memlib("remote", "revoke", grants["Phone"]["id"]).stdout
    assert client.rpc().status_code == 401 and error(client.refresh()) == (400, "invalid_grant")
    assert other.rpc().ok
    code = json.loads(memlib("remote", "pair", "--json").stdout)["code"]
    assert "1 grant" in memlib("remote", "revoke", "--all").stdout
    assert other.rpc().status_code == 401 and site.submit(client.page(), code=code).status_code == 403


def test_the_server_allows_nothing_more_than_its_flags_say(memory, monkeypatch):
    def started(url, *flags):
        calls = []
        monkeypatch.setattr(server, "serve_remote", lambda settings, port, *_, absorb: calls.append((settings, port)))
        memlib("mcp", "--public-url", url, *flags)
        return calls[0]

    monkeypatch.setattr("gc.freeze", lambda: None)
    url = "https://memory.example"
    usual = Settings(Address.parse(url), str(memory))
    assert started(url) == (usual, 8765) and started("http://127.0.0.1:9000")[1] == 9000
    for flags, change in (
        (["--read-only"], {"read_only": True}),
        (["--allow-forget"], {"forget": True}),
        (["--allow-other-libraries"], {"other_libraries": True}),
        (["--callback", "a", "--client", "b", "c"], {"callbacks": ("a",), "clients": {"b": "c"}}),
    ):
        assert started(url, *flags)[0] == replace(usual, **change)


def test_flags_that_do_not_go_together_are_refused():
    for line in (
        "mcp --http --public-url https://memory.example",
        "mcp --allow-forget",
        "mcp --http --absorb",
        "remote revoke",
        "remote revoke abc --all",
        "remote pair abc",
    ):
        assert memlib(*line.split()).exit_code == 2, line


def test_each_acknowledged_note_is_there_once_despite_a_kill_and_the_log_has_no_secret(memory, tmp_path):
    """The run makes these checks itself. `python -m tests.remote.load` is the full size."""
    counts = load.run(memory, tmp_path / "log", clients=3, notes=18, kills=1)
    assert counts["notes"] == 18 and counts["refreshes"]
    assert "The scheduled pass is" in text(tmp_path / "log")


def test_the_server_makes_the_scheduled_run_and_outlasts_its_failure(memory, library, monkeypatch):
    monkeypatch.setattr(server, "SECONDS_BETWEEN_RUNS", 0)
    library.file("garden", long="[stated] no pesticides")
    index, lines, stopped = (memory / "00-index.md").rename(memory.parent / "index"), [], Event()

    def log(line):
        lines.append(line)
        if index.exists():
            index.rename(memory / "00-index.md")
        else:
            stopped.set()

    keep_absorbing(library.location, log, stopped)
    assert "failed" in lines[0] and "done" in lines[1]
    assert "no pesticides" in text(memory / "01-long-term.md") and library.scheduled(library.location).last_pass


def test_in_a_synced_folder_the_server_waits_its_turn_and_its_advice_names_its_library(tmp_path, memory, monkeypatch):
    def run():
        lines, stopped = [], Event()
        keep_absorbing(synced.location, lambda line: (lines.append(line), stopped.set()), stopped)
        return lines[0]

    synced = Library.open(Library.init(tmp_path / "my notes", name="synced").location)
    Config().set("libraries.synced.synced", "true")
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr("memlib.local.platforms.host_id", lambda: "another machine")
        assert "put off" in run() and "done" in run()
    synced.file("garden", long="[stated] no pesticides")
    advice = run().split("`")[1]
    assert synced.status().pending == 1
    assert memlib(*shlex.split(advice)[1:]).exit_code == 0
    assert Library.run_schedule(synced.location).absorber is None


def test_a_fault_is_logged_by_its_place_and_without_its_words():
    lines, logger = [], logging.Logger("sdk")
    logger.addHandler(FaultLog(lines.append))
    try:
        int("allergy: kiwi")
    except ValueError:
        logger.exception("Could not take %s", "allergy: kiwi")
    logger.error("allergy: kiwi")
    assert "ValueError at" in lines[0] and all(__file__ in line and "kiwi" not in line for line in lines)


# remote check


def answering(status, when=lambda path, headers: True, **headers):
    """Make a proxy that answers some requests itself."""

    def proxy(app):
        async def proxied(scope, receive, send):
            itself = scope["type"] == "http" and when(scope["path"], Headers(scope=scope))
            await (PlainTextResponse("<html>", status, headers) if itself else app)(scope, receive, send)

        return proxied

    return proxy


def changing(request=lambda headers: None, response=lambda headers: None):
    """Make a proxy that changes headers."""

    def proxy(app):
        async def proxied(scope, receive, send):
            async def changed(message):
                if "headers" in message:
                    response(MutableHeaders(scope=message))
                await send(message)

            if scope["type"] == "http":
                request(MutableHeaders(scope=scope))
            await app(scope, receive, changed)

        return proxied

    return proxy


FAULTS = {
    "cannot reach the server": answering(502),
    "drop their token": answering(302, location="https://login.example/"),
    "second login": answering(401, **{"WWW-Authenticate": "Basic"}),
    "Something other than memlib": answering(200),
    "/.well-known/ included": answering(404, lambda path, _: path.startswith("/.well-known")),
    "gives issuer as None": answering(200, lambda path, _: path.endswith("authorization-server")),
    "bot filter": answering(403, lambda path, _: path == "/token"),
    "Block AI Bots": answering(403, lambda _, headers: headers["user-agent"] == "Claude-User"),
    "pass the Host header": changing(request=lambda headers: headers.update({"host": "upstream"})),
    "pass the Authorization header": changing(request=lambda headers: headers.__delitem__("authorization")),
    "Allow would do nothing": changing(
        response=lambda all: all.append("content-security-policy", "form-action 'self'")
    ),
}


def test_check_passes_on_a_sound_server_and_leaves_nothing_behind(memory):
    with pytest.raises(BadInput, match="--public-url"):
        memlib("remote", "check")
    with served(memory) as site:
        site.grants.note_server(site.origin)
        before, done = site.grants.path.read_bytes(), memlib("remote", "check")
        assert done.exit_code == 0 and site.resource in done.stdout and site.grants.path.read_bytes() == before


def test_check_sends_no_login_of_the_owners(memory, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login owner password secret")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    sent = set()
    with served(memory, proxy=changing(request=lambda headers: sent.add(headers.get("authorization")))) as site:
        assert memlib("remote", "check", site.origin).exit_code == 0
    assert sent == {None, "Bearer memlib-remote-check"}


@pytest.mark.parametrize("words", FAULTS)
def test_check_names_what_a_proxy_does_wrong(memory, words):
    with served(memory, proxy=FAULTS[words]) as site:
        done = memlib("remote", "check", site.origin)
    assert done.exit_code == 1 and words in done.stdout.partition("failed")[2]


def test_check_names_a_wrong_address_a_lack_of_tls_and_a_server_that_is_down(memory):
    def last(url):
        return " ".join([*check_address(Address.parse(url))][-1])

    with served(memory, "https://memory.example") as site:
        assert f"--public-url {site.local}" in last(site.local)
        assert "certificate" in last(site.local.replace("http:", "https:"))
    assert "cannot be reached" in last(f"http://127.0.0.1:{free_port()}")


def test_check_judges_whether_a_hosted_assistant_can_reach_the_address():
    """The numbers are only classified. Nothing is looked up or called."""

    def problem(url, *numbers):
        return judge_address(Address.parse(url), numbers).problem

    assert problem("https://memory.example", "93.184.216.34", "2606:2800::1") == ""
    assert "port 8443" in problem("https://memory.example:8443", "93.184.216.34")
    assert "private" in problem("https://memory.example", "93.184.216.34", "100.101.102.103")
    assert "IPv4" in problem("https://memory.example", "2606:2800::1")
