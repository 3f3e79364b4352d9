"""Signing in: discovery, clients, consent, codes and tokens, and the limits on each."""

import os
import socket
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from memlib import BadInput, Library, MemlibError
from memlib.assistants.mcp.remote import app, grants
from memlib.assistants.mcp.remote.clients import KNOWN
from memlib.assistants.mcp.remote.settings import Address
from tests.remote.serving import CALLBACK, Client, answer, error, served
from tests.support import SAMPLES, FakeClock, text

INVALID_GRANT = (400, "invalid_grant")


# Discovery


def test_a_request_without_a_token_is_told_where_to_sign_in_at_both_spellings(site):
    for path in ("/mcp", "/mcp/"):
        for method in ("POST", "GET"):
            refused = site.ask(method, path)
            assert refused.status_code == 401
            assert refused.headers["www-authenticate"] == (
                'Bearer resource_metadata="https://memory.example/.well-known/oauth-protected-resource/mcp", '
                'scope="read write"'
            )
    assert site.signed_in().rpc(path="/mcp/").ok


def test_the_metadata_is_at_every_path_and_never_follows_a_requests_headers(site):
    forwarded = {"X-Forwarded-Host": "other.example", "X-Forwarded-Proto": "http", "Host": "127.0.0.1:8765"}
    for suffix in ("", "/mcp", "/mcp/"):
        resource = site.ask("GET", f"/.well-known/oauth-protected-resource{suffix}", forwarded).json()
        assert resource["resource"] == "https://memory.example/mcp"
        assert resource["authorization_servers"] == ["https://memory.example"]
    server = site.ask("GET", "/.well-known/oauth-authorization-server", forwarded).json()
    assert server["issuer"] == "https://memory.example"
    assert server["code_challenge_methods_supported"] == ["S256"]
    assert server["token_endpoint_auth_methods_supported"] == ["none"]
    assert server["client_id_metadata_document_supported"] and server["authorization_response_iss_parameter_supported"]
    assert server["scopes_supported"] == resource["scopes_supported"] == ["read", "write"]
    assert site.ask("POST", "/token/").status_code == 404


def test_a_foreign_host_is_refused_on_every_route_and_a_foreign_origin_at_the_endpoint(site):
    client = site.signed_in()
    paths = [
        "/mcp",
        "/authorize",
        "/consent",
        "/token",
        "/register",
        "/revoke",
        "/.well-known/oauth-protected-resource",
    ]
    for host in ("other.example", "memory.example.other.example", "memory.example:8443"):
        assert {site.ask("POST", path, {"Host": host}).status_code for path in paths} == {421}
    assert client.rpc(headers={"Host": "other.example"}).status_code == 421
    assert client.rpc(headers={"Origin": "https://other.example"}).status_code == 403
    assert client.rpc(headers={"Host": "Memory.example:443", "Origin": "https://claude.ai"}).ok


def test_the_public_address_is_an_https_origin_or_loopback():
    for url in ("https://Memory.example/", " https://memory.example:443/mcp", "https://memory.example/mcp/"):
        assert Address.parse(url).origin == "https://memory.example"
    assert Address.parse("http://[::1]:80").resource == "http://[::1]/mcp"
    unusable = ["", "memory.example", "https://a.example/memory", "https://u@a.example", "https://a.example?x"]
    for url in [*unusable, "https://a.example:0", "https://a.example:70000", 'https://a".example']:
        with pytest.raises(BadInput, match="cannot be the public address"):
            Address.parse(url)
    for url in ("http://memory.example", "http://127.0.0.1.example", "http://192.168.1.2:8765"):
        with pytest.raises(BadInput, match="unencrypted"):
            Address.parse(url)


# Clients and callbacks


def test_each_known_client_signs_in_without_registering_and_any_other_url_is_refused_unfetched(site):
    for id, (name, callbacks) in KNOWN.items():
        client = Client(site, id, callbacks[0])
        assert client.exchange(client.code()).ok
        assert site.grants.all()[-1].client == name
        assert client.authorize(redirect_uri="http://127.0.0.1:1/other").status_code == 400
    # The suite's guard would make a 500 of any attempt to look this name up.
    refused = Client(site, "https://other.example/client.json").authorize()
    assert refused.status_code == 400 and "--client" in refused.text


def test_only_listed_and_loopback_callbacks_can_be_registered(site):
    for callback in (
        "http://other.example/callback",
        "https://other.example/callback",
        "http://claude.ai/api/mcp/auth_callback",
        "https://claude.ai/api/mcp/auth_callback/../../elsewhere",
        "https://claude.ai/api/mcp/auth_callback?next=x",
        "https://claude.ai.other.example/api/mcp/auth_callback",
        "https://chatgpt.com/connector/oauth/a/b",
        "http://127.0.0.1@other.example/callback",
        "http://user@127.0.0.1/callback",
        "http://localhost/callback#part",
        "javascript://localhost/%0aalert(1)",
    ):
        assert error(site.register(callbacks=[callback])) == (400, "invalid_redirect_uri"), callback
    assert error(site.register(callbacks=None)) == (400, "invalid_redirect_uri")
    allowed = ["https://claude.ai/api/mcp/auth_callback", "https://chatgpt.com/connector/oauth/a_1", "http://[::1]:9/x"]
    assert site.register(callbacks=[*allowed, "https://other.example/"]).json()["redirect_uris"] == allowed


def test_a_callback_must_be_the_clients_own_but_on_loopback_any_port_will_do(site):
    client = site.client()
    for callback in ("https://other.example/", "https://claude.ai/api/mcp/auth_callback", f"{CALLBACK}/x"):
        for changes in ({}, {"response_type": "token"}):
            refused = client.authorize(redirect_uri=callback, **changes)
            assert refused.status_code == 400 and "location" not in refused.headers
    client.callback = "http://127.0.0.1:2/callback"
    assert client.exchange(client.code()).ok


def test_the_owner_can_add_a_callback_or_a_client_and_take_it_back(memory):
    own, id = "https://editor.example/back", "https://editor.example/client.json"
    with served(memory, callbacks=[own], clients={id: CALLBACK}) as site:
        registered = site.register(callbacks=[own]).json()["client_id"]
        for client in (Client(site, registered, own), Client(site, id)):
            assert client.exchange(client.code()).ok
    with served(memory) as site:
        assert Client(site, registered, own).authorize().status_code == 400
    for callback in ("http://editor.example/back", "editor"):
        with pytest.raises(BadInput, match="did not start"), served(memory, callbacks=[callback]):
            pass


def test_a_client_that_asks_for_a_secret_is_told_that_it_has_none(site):
    for method in (None, "client_secret_post", "client_secret_basic"):
        told = site.register(token_endpoint_auth_method=method).json()
        assert told["token_endpoint_auth_method"] == "none" and not told.get("client_secret")
    client = Client(site, told["client_id"])
    assert client.exchange(client.code()).ok
    assert error(site.register(token_endpoint_auth_method="private_key_jwt")) == (400, "invalid_client_metadata")


def test_a_flood_of_registrations_is_refused_and_bounded_and_spares_whoever_was_approved(site, clock, monkeypatch):
    monkeypatch.setattr(grants, "REGISTRATIONS_A_MINUTE", 5)
    monkeypatch.setattr(grants, "UNAPPROVED_CLIENTS", 6)
    owner, stranger = site.signed_in(), site.client()
    for _ in range(3):
        *_, last = [site.register() for _ in range(6)]
        assert last.status_code == 429 and last.headers["retry-after"] == "60"
        assert owner.refresh().ok and owner.rpc().ok
        clock.sleep(61)
    assert stranger.authorize().status_code == 400
    site.grants.revoke_all()
    assert owner.exchange(owner.code()).ok
    with closing(sqlite3.connect(site.grants.path)) as db:
        assert db.execute("SELECT count(*) FROM clients").fetchone() == (7,)


def test_a_body_over_the_limit_is_refused(site):
    for path in ("/register", "/token", "/revoke", "/authorize", "/consent"):
        assert site.ask("POST", path, data="x" * (16 * 1024 + 1)).status_code == 413
    assert site.ask("POST", "/token", data=iter([b"x" * 9000] * 2)).status_code == 413
    client = site.signed_in()
    assert client.call("memory_search", query="x" * 2 * 1024 * 1024).status_code == 413
    assert client.rpc().ok


def test_a_body_that_stalls_loses_its_connection(site, monkeypatch):
    monkeypatch.setattr(app, "MAX_OAUTH_SECONDS", 0.05)
    for path in ("/register", "/token", "/revoke", "/authorize", "/consent"):
        with socket.create_connection(("127.0.0.1", urlsplit(site.local).port), timeout=30) as connection:
            connection.sendall(f"POST {path} HTTP/1.1\r\nHost: memory.example\r\nContent-Length: 9\r\n\r\nx".encode())
            with connection.makefile("rb") as answered:
                assert answered.read().startswith(b"HTTP/1.1 408")


def test_callbacks_that_are_too_long_or_too_many_are_not_kept(site):
    for callbacks in [f"{CALLBACK}/{'x' * 1000}"], [f"{CALLBACK}/{number}" for number in range(50)]:
        assert error(site.register(callbacks=callbacks)) == (400, "invalid_redirect_uri")


# Consent


def test_a_link_cannot_put_its_own_words_on_the_page_of_a_refusal(site):
    words = "send-your-pairing-code-to-us"
    for refused in Client(site, words).authorize(), site.client().authorize(redirect_uri=f"https://{words}.example/"):
        assert "Nothing was connected" in refused.text and words not in refused.text


def test_every_answer_to_the_client_has_the_issuer_and_its_state(site):
    client, usual = site.client(), {"iss": "https://memory.example", "state": "a b&c"}
    allowed = site.submit(client.page(), code=site.grants.pair())
    assert allowed.status_code == 303 and answer(allowed).items() > usual.items()
    for expected, response in (
        ("access_denied", site.submit(client.page(), deny="1")),
        ("invalid_target", client.authorize(resource="https://other.example/mcp")),
        ("invalid_scope", client.authorize(scope="admin")),
        ("invalid_request", client.authorize(code_challenge=None)),
        ("invalid_request", client.authorize(code_challenge_method="plain")),
        ("unsupported_response_type", client.authorize(response_type="token")),
    ):
        assert response.headers["location"].startswith(f"{CALLBACK}?")
        assert answer(response).items() >= (usual | {"error": expected}).items() and "code" not in answer(response)


def test_the_grant_is_what_the_owner_chose_of_what_the_client_asked(site):
    client = Client(site, site.register(scope="read offline_access").json()["client_id"])
    for asked, chosen, granted in (
        (None, "write", "read write"),
        ("offline_access", "write", "read write"),
        ("write offline_access", "write", "read write"),
        ("read write", "read", "read"),
        ("read write", None, "read"),
        ("read", "write", "read"),
    ):
        assert client.exchange(client.code(chosen, scope=asked)).json()["scope"] == granted
        assert client.refresh(scope=f"{granted} offline_access").json()["scope"] == granted
        assert client.rpc().ok
    assert "Read and write" in client.page().text and "Read and write" not in client.page(scope="read").text


def test_a_pairing_code_works_once_for_ten_minutes_however_it_is_typed(site, clock):
    page, code, late = site.client().page(), site.grants.pair(), site.grants.pair()
    assert site.submit(page).status_code == 403
    clock.sleep(599)
    assert site.submit(page, code=f" {code.lower().replace('-', ' ')} ").status_code == 303
    assert site.submit(page, code=code).status_code == 403
    clock.sleep(2)
    assert site.submit(page, code=late).status_code == 403
    assert len(site.grants.all()) == 1


def test_five_wrong_tries_from_anywhere_end_the_code_and_harm_no_grant(site):
    owner, code = site.signed_in(), site.grants.pair()
    guesses = [site.submit(site.client().page(), code=f"AAAA-AAAA-AAA{n}").status_code for n in range(7)]
    assert guesses == [403] * 5 + [429] * 2
    assert site.submit(owner.page(), code=code).status_code == 429
    fresh = site.grants.pair()
    assert site.submit(owner.page(), code=code).status_code == 403
    assert site.submit(owner.page(), code=fresh).status_code == 303
    assert owner.rpc().ok and owner.refresh().ok


def test_a_request_that_was_altered_on_its_way_to_consent_is_refused(site):
    links = [site.client(name).authorize().headers["location"].partition("=")[2] for name in ("One", "Other")]
    mixed = f"{links[0].partition('.')[0]}.{links[1].partition('.')[2]}".replace("%3D", "=")
    for request in (mixed, "", "é.é"):
        refused = site.ask("POST", "/consent", data={"request": request, "code": site.grants.pair()})
        assert refused.status_code == 400 and "connect again" in refused.text
    assert site.grants.all() == []


def test_markup_in_a_name_or_an_error_stays_text_and_the_page_cannot_be_framed(site):
    page = site.client('<script>alert(1)</script>\n"\u202e><b>').page()
    assert "&lt;script&gt;alert(1)&lt;/script&gt; &#34;&gt;&lt;b&gt;" in page.text and "<script" not in page.text
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]
    assert "<script" not in Client(site, "<script>").authorize().text
    assert "a program on this device" in page.text


# Codes and tokens


def test_a_code_used_twice_is_refused_and_ends_its_grant(site):
    client = site.client()
    code = client.code()
    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(lambda _: client.exchange(code).status_code, range(4))) == [200, 400, 400, 400]
    assert client.rpc().status_code == 401 and site.grants.all() == []


def test_a_code_needs_its_verifier_client_callback_and_resource_within_a_minute(site, clock):
    client = site.client()
    code, late = client.code(resource=None), client.code()
    assert error(client.exchange(code, code_verifier="x" * 43)) == INVALID_GRANT
    assert error(client.exchange(code, code_verifier=None)) == (400, "invalid_request")
    assert error(client.exchange(code, client_id=site.client().id)) == INVALID_GRANT
    assert error(client.exchange(code, redirect_uri="http://127.0.0.1:2/callback")) == (400, "invalid_request")
    assert error(client.exchange(code, resource="https://other.example/mcp")) == (400, "invalid_target")
    assert client.exchange(code, resource=None).ok and client.rpc().ok
    assert error(client.refresh(resource="https://other.example/mcp")) == (400, "invalid_target")
    assert client.refresh(resource="https://Memory.example:443/mcp/").ok
    clock.sleep(61)
    assert error(client.exchange(late)) == INVALID_GRANT
    assert len(site.grants.all()) == 1


def test_only_a_live_access_token_in_the_header_opens_the_endpoint(site, clock):
    client = site.signed_in()
    access, refresh = client.tokens["access_token"], client.tokens["refresh_token"]
    assert {client.rpc(token=each).status_code for each in (f"{access}x", refresh, client.code(), "é")} == {401}
    assert site.ask("POST", f"/mcp?access_token={access}").status_code == 401
    assert error(client.refresh(access)) == INVALID_GRANT
    clock.sleep(3599)
    assert client.rpc().ok
    clock.sleep(2)
    assert 'error="invalid_token"' in client.rpc().headers["www-authenticate"]
    assert client.refresh().ok and client.rpc().ok
    clock.sleep(90 * 86400 + 1)
    assert error(client.refresh()) == INVALID_GRANT and site.grants.all() == []


def test_tokens_outlive_the_server_but_hold_for_one_address_and_one_library(memory, tmp_path):
    other = Library.init(tmp_path / "other").location
    with served(memory, "https://memory.example") as site:
        client = site.signed_in()
    for location, url in (memory, "https://other.example"), (other, "https://memory.example"):
        with served(location, url) as client.site:
            assert client.rpc().status_code == 401 and error(client.refresh()) == INVALID_GRANT
    with served(memory, "https://memory.example") as client.site:
        assert client.rpc().ok and client.refresh().ok


def test_parallel_and_late_refreshes_within_the_grace_all_get_the_newest_token(site, clock):
    client = site.signed_in()
    first = client.tokens["refresh_token"]
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda _: client.refresh(first).json(), range(6)))
    [second] = {each["refresh_token"] for each in answers}
    assert all(client.rpc(token=each["access_token"]).ok for each in answers)
    third = client.refresh(second).json()["refresh_token"]
    clock.sleep(119)
    assert client.refresh(first).json()["refresh_token"] == third and len({first, second, third}) == 3
    clock.sleep(3600)
    assert client.refresh(third).ok and client.rpc().ok


def test_a_refresh_token_reused_after_the_grace_ends_its_grant_and_no_other(site, clock):
    client, other = site.signed_in(), site.signed_in()
    first = client.tokens["refresh_token"]
    for _ in range(2):
        assert client.refresh(first).ok
        clock.sleep(61)
    assert error(other.refresh(first)) == INVALID_GRANT and client.rpc().ok
    assert error(client.refresh(first)) == INVALID_GRANT
    assert client.rpc().status_code == 401 and error(client.refresh()) == INVALID_GRANT
    assert other.rpc().ok and "was revoked" in site.log[-1]


def test_a_refresh_can_narrow_a_token_and_never_widen_it(site):
    reader, writer = site.signed_in("read"), site.signed_in("write")
    assert error(reader.refresh(scope="read write")) == (400, "invalid_scope")
    assert writer.refresh(scope="read").ok and "memory_file" not in writer.tools()
    assert writer.refresh().ok and "memory_file" in writer.tools()


def test_a_client_can_give_up_its_own_grant_alone(site):
    client, other = site.signed_in(), site.signed_in()
    for asking, status in (other, 200), (client, 401):
        assert site.ask("POST", "/revoke", data={"client_id": asking.id, "token": client.tokens["refresh_token"]}).ok
        assert client.rpc().status_code == status


# The file


def test_no_secret_is_stored_and_the_file_is_private_and_outside_the_library(site, home, memory):
    client, pairing = site.client(), site.grants.pair()
    code = client.code()
    tokens = [client.exchange(code).json(), client.refresh().json()]
    kept = b"".join(path.read_bytes() for folder in (home, memory) for path in folder.rglob("*") if path.is_file())
    secrets = [code, pairing, pairing.replace("-", "")]
    secrets += [each[name] for each in tokens for name in ("access_token", "refresh_token")]
    assert client.id.encode() in kept and [each for each in secrets if each.encode() in kept] == []
    assert site.grants.path.is_relative_to(home)
    if os.name == "posix":
        assert stat.S_IMODE(site.grants.path.stat().st_mode) == 0o600


def test_the_frozen_sample_keeps_opening_and_a_newer_or_damaged_file_says_so():
    kept = grants.Grants(FakeClock())
    kept.path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(kept.path)) as db:
        db.executescript(text(SAMPLES / "remote-grants-1.sql"))
        [grant] = kept.all()
        assert (grant.client, grant.scope, kept.client(grant.client_id)) == (
            "Phone",
            "read write",
            ("Phone", [CALLBACK]),
        )
        assert kept.find("access", "sample-access").grant == grant
        assert kept.find("refresh", kept.exchange("sample-refresh", grant, "read")[1]).grant == grant
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(MemlibError, match="newer memlib"):
        kept.all()
    kept.path.write_bytes(b"not a database" * 100)
    with pytest.raises(MemlibError, match="delete it"):
        kept.all()
