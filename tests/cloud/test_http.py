"""The session that the clouds and the models share, and telling whether a failed request was sent."""

import socket
import ssl
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest
import requests
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from memlib import Config
from memlib.backends.cloud.http import HttpSession, connection_failure
from memlib.models import endpoint
from memlib.models.model import NoAnswer

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 8\r\n\r\n[1, 2]  "


@contextmanager
def answering(reply, certificate=None):
    """Yield the address of a server that gives every request these bytes, and the list of the requests' heads."""
    heads = []

    class Handler(StreamRequestHandler):
        def handle(self):
            head = b"".join(iter(lambda: self.rfile.readline().lstrip(b"\r\n"), b"")).decode()
            heads.append(head)
            self.rfile.read(2 if head.startswith("POST") else 0)
            self.wfile.write(reply)

    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http{'s' if certificate else ''}://127.0.0.1:{server.server_address[1]}", heads
        finally:
            server.shutdown()


@pytest.fixture
def closed():
    """The host and port of a socket that the test holds and does not listen on."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{unused.getsockname()[1]}"


@pytest.fixture
def certificate(tmp_path):
    """A file with a self-signed certificate for loopback, and its key."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=test")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (path := tmp_path / "loopback.pem").write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + secret)
    return path


def was_sent(url, **options):
    with HttpSession() as session, pytest.raises(requests.RequestException) as raised:
        session.post(url, b"{}", **options)
    return connection_failure(raised.value) is None


def post(url):
    return endpoint.Endpoint(Config(), "model", url, "").post("chat", {}, headers={}, retries=0)


def test_a_request_that_cannot_connect_was_not_sent(closed):
    assert not was_sent(f"http://{closed}")
    assert not was_sent(f"https://{closed}", proxies={"https": f"http://{closed}"})


def test_a_request_whose_tunnel_the_proxy_refuses_was_not_sent(closed):
    with answering(b"HTTP/1.1 403 Forbidden\r\n\r\n") as (proxy, heads):
        assert not was_sent(f"https://{closed}", proxies={"https": proxy})
    assert [head.split()[0] for head in heads] == ["CONNECT"]


def test_a_request_to_an_untrusted_server_was_not_sent(certificate):
    with answering(OK, certificate) as (url, heads):
        assert not was_sent(url)
    assert heads == []


def test_a_request_without_a_reply_may_have_been_sent_and_is_not_sent_again(closed):
    with answering(b"") as (url, heads):
        assert was_sent(url)
        assert was_sent(f"http://{closed}", proxies={"http": url})
    assert len(heads) == 2


def test_an_earlier_requests_failure_says_nothing_of_this_one(closed):
    with answering(b"") as (url, _), pytest.raises(requests.ConnectionError):
        try:
            HttpSession().get(f"http://{closed}")
        finally:
            assert was_sent(url)


def test_a_redirect_to_another_host_carries_neither_the_token_nor_a_netrc_password(home, monkeypatch):
    (home / ".netrc").write_text("default login me password dummy\n")
    monkeypatch.setenv("NETRC", str(home / ".netrc"))
    with (
        answering(OK) as (target, redirected),
        answering(f"HTTP/1.1 302 Found\r\nLocation: {target}\r\n\r\n".encode()) as (url, first),
    ):
        assert HttpSession().get(url, headers={"Authorization": "Bearer T"}).json() == [1, 2]
    assert "Bearer T" in first[0]
    assert "Authorization" not in redirected[0]


def test_a_model_endpoint_trusts_the_certificates_that_the_system_does(certificate, monkeypatch):
    with answering(OK, certificate) as (url, _):
        with pytest.raises(NoAnswer, match="CERTIFICATE_VERIFY_FAILED"):
            post(url)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert post(url) == [1, 2]


def test_a_model_endpoint_elsewhere_is_reached_through_the_proxy_unless_exempt(closed, monkeypatch):
    monkeypatch.setattr(endpoint, "_is_loopback", lambda _: False)
    with answering(b"HTTP/1.1 403 Forbidden\r\n\r\n") as (proxy, heads):
        monkeypatch.setenv("https_proxy", proxy)
        with pytest.raises(NoAnswer, match=r"cannot be reached \(Tunnel connection failed: 403"):
            post(f"https://{closed}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        with pytest.raises(NoAnswer, match=r"cannot be reached \(\[\w+ \d+\]"):
            post(f"https://{closed}")
    assert len(heads) == 1


def test_a_model_endpoint_follows_no_redirect():
    with (
        answering(OK) as (target, redirected),
        answering(f"HTTP/1.1 307 Moved\r\nLocation: {target}\r\n\r\n".encode()) as (url, _),
        pytest.raises(NoAnswer, match="never followed"),
    ):
        post(url)
    assert redirected == []


def test_a_model_endpoint_reads_no_more_than_its_limit(monkeypatch):
    monkeypatch.setattr(endpoint, "MAX_REPLY", 5)
    with answering(OK) as (url, _), pytest.raises(NoAnswer, match="did not answer in JSON"):
        post(url)


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (b"", "cannot be reached .Remote end closed"),
        (b"SSH-2.0\r\n", "did not answer in JSON"),
        (OK[:-4], "did not answer in JSON"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 8\r\n\r\n", "did not answer in JSON"),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\n[1,\r\n", "did not answer in JSON"),
    ],
)
def test_a_model_endpoint_words_a_broken_reply(reply, words):
    with answering(reply) as (url, _), pytest.raises(NoAnswer, match=words):
        post(url)
