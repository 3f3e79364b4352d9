"""A password in ~/.netrc never takes the place of a token or key, and is sent nowhere."""

import webbrowser
from base64 import b64encode
from importlib import import_module

import pytest
import requests

from memlib import Config
from memlib.backends import SCHEMES, open_store
from memlib.backends.cloud.login import Talk, Vault
from memlib.models.endpoint import Endpoint
from tests.emulators.browser import visit
from tests.emulators.model import ModelServer

PASSWORD = f"Basic {b64encode(b'me:dummy').decode()}"


@pytest.fixture(autouse=True)
def netrc(home, monkeypatch):
    """An entry for every host, which sessions heed even on loopback, as they do on the way to a real service."""
    (path := home / ".netrc").write_text("default login me password dummy\n")
    monkeypatch.setenv("NETRC", str(path))
    monkeypatch.setattr(requests.Session, "trust_env", property(lambda _: True, lambda *_: None), raising=False)
    plain = requests.Session().prepare_request(requests.Request("GET", "http://127.0.0.1/"))
    assert plain.headers["Authorization"] == PASSWORD


def test_no_request_to_a_cloud_carries_the_password(service, home, monkeypatch):
    sent, answer = [], service.answer
    monkeypatch.setattr(service, "answer", lambda request: sent.append(request) or answer(request))
    monkeypatch.setattr(webbrowser, "open", visit)
    flags, values = service.login_arguments[::2], service.login_arguments[1::2]
    app = {flag.removeprefix("--").replace("-", "_"): value for flag, value in zip(flags, values, strict=True)}
    backend, vault = import_module(SCHEMES[service.scheme]), Vault(service.scheme, home)

    backend.login(vault, app, Talk(print, input, browser=True))
    store = open_store(service.location(service.root), home)
    store.create(store.root, "a.md", b"text")
    service.grants.expire()
    assert store.read(store.stat(service.files.add(service.root, "b.md", b"theirs").id), 9).data == b"theirs"
    backend.logout(vault)

    assert {request.headers["Authorization"].split()[0] for request in service.calls} == {"Bearer"}
    assert PASSWORD not in [request.headers.get("Authorization") for request in sent]


@pytest.mark.parametrize("section", ["model", "embeddings"])
@pytest.mark.parametrize("authorization", ["Bearer key", None])
def test_a_model_endpoint_gets_its_own_key_or_none(section, authorization):
    with ModelServer("hello") as server:
        headers = {"Authorization": authorization} if authorization else {}
        Endpoint(Config(), section, server.url, "").post("api/chat", {}, headers=headers, retries=0)
    assert [question.headers["Authorization"] for question in server.questions] == [authorization]
