"""Embeddings through each remote provider, against a loopback server whose model knows a few synonyms."""

import json
import re
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, suppress
from datetime import date
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from memlib import Config, Library
from memlib.commands.search.embeddings import meaning
from memlib.commands.search.embeddings.remote import PROVIDERS
from memlib.commands.search.embeddings.vectors import Vectors
from tests.support import run, tree

KEY = "sk-very-secret"
SYNONYMS = {"puppy": "dog", "automobile": "car", "beverage": "coffee"}


def vector(text, server):
    """Each word has a dimension of its own."""
    values = [0] * server.size
    for word in re.findall(r"\w+", re.sub(r"^search_\w+: ", "", text.lower())) or [""]:
        values[server.words.setdefault(SYNONYMS.get(word, word), len(server.words))] += 1
    return values


class Service(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.endswith(":predict"):
            sent = [each["content"] for each in body["instances"]]
            reply = {"predictions": [{"embeddings": {"values": vector(text, server)}} for text in sent]}
        elif self.path.endswith(":batchEmbedContents"):
            sent = [each["content"]["parts"][0]["text"] for each in body["requests"]]
            reply = {"embeddings": [{"values": vector(text, server)} for text in sent]}
        else:
            sent = body["input"]
            reply = {"data": [{"index": n, "embedding": vector(text, server)} for n, text in enumerate(sent)][::-1]}
        server.calls.append((self.path, self.headers, body))
        status, reply = server.answer(sent, reply)
        if self.path.endswith("gemini-embedding-001:predict") and len(sent) > 1:
            status, reply = 400, {}
        server.texts += sent if status == 200 else []
        with suppress(OSError):
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

    def do_GET(self):
        self.server.calls.append((self.path, self.headers, None))
        self.send_error(404)

    def log_message(self, *_):
        pass


def configure(**settings):
    for name, value in settings.items():
        Config().set(f"embeddings.{name}", value)


@pytest.fixture
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        server.calls, server.texts, server.size, server.answer = [], [], 512, lambda _, reply: (200, reply)
        server.words = {}
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        monkeypatch.setenv("TEST_KEY", KEY)
        configure(url=f"{server.url}/v1", provider="openai", key_variable="TEST_KEY")
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def filled(library):
    library.file(subject="pets", long=["[stated] dog sleeps indoors"], short=["Vet: dog booked"])
    library.file(subject="travel", long=["[inferred] car needs tyres"])


def search(query, **options):
    return Library.open().search(query, **options)


def texts(query, **options):
    return [hit.text for hit in search(query, **options)]


def embedded_by(server, action):
    server.texts.clear()
    action()
    return [text for text in server.texts if text not in (*meaning.NONSENSE, "automobile")]


def vector_file(home):
    [path] = home.rglob("vectors.sqlite")
    return path


@pytest.mark.parametrize(
    ("provider", "path", "header", "query", "line"),
    [
        ("openai", "/v1/embeddings", "Authorization", "text-embedding-3-small", "text-embedding-3-small"),
        ("ollama", "/v1/embeddings", "Authorization", "search_query: automobile", "search_document: car"),
        ("voyage", "/v1/embeddings", "Authorization", '"query"', '"document"'),
        ("gemini", "/v1/models/gemini-embedding-001:batchEmbedContents", "x-goog-api-key", "_QUERY", "_DOCUMENT"),
        ("vertex", "/v1/publishers/google/models/gemini-embedding-001:predict", "Authorization", "_QUERY", "_DOCUMENT"),
    ],
)
def test_each_provider_finds_a_line_by_its_meaning(server, home, provider, path, header, query, line):
    configure(provider=provider)
    hits = search("automobile")
    assert ([hit.text for hit in hits], hits.notices) == (["- [inferred] car needs tyres"], [])
    key = f"Bearer {KEY}" if header == "Authorization" else KEY
    assert {(where, headers[header]) for where, headers, _ in server.calls} == {(path, key)}
    assert query in json.dumps(server.calls[0][2]) and line in json.dumps([body for *_, body in server.calls[1:]])
    assert not any(KEY.encode() in data for data in tree(home).values())


def test_a_command_can_give_the_token(server):
    configure(provider="vertex", key_command="echo fresh-token")
    assert texts("automobile")
    assert server.calls[0][1]["Authorization"] == "Bearer fresh-token"


def test_a_services_usual_key_is_not_sent_to_another_address(server, monkeypatch):
    monkeypatch.setenv(PROVIDERS["openai"].key_variable, KEY)
    configure(key_variable=None)
    assert texts("automobile")
    assert "Authorization" not in server.calls[0][1]


def test_text_for_this_machine_does_not_go_through_a_proxy(server, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url)
    assert texts("automobile")
    assert server.calls[0][0] == "/v1/embeddings"


def test_by_default_nothing_is_sent_and_nothing_heavy_is_imported(server):
    configure(provider=None)
    code = "import sys, memlib; assert memlib.Library.open().search('car'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"numpy", "fastembed", "urllib.request", "memlib.commands.search.embeddings"}.isdisjoint(modules)
    assert server.calls == []


def test_nonsense_finds_nothing(server):
    assert texts("xqzzy plorf") == texts("") == texts("\udc80") == []


def test_only_changed_lines_are_embedded_again(server, library):
    assert "car needs tyres" in embedded_by(server, lambda: search("automobile"))
    library.absorb()
    assert embedded_by(server, lambda: (search("automobile"), Library.open().reindex())) == []
    library.file(subject="travel", long=["train is cheaper"])
    assert embedded_by(server, lambda: search("automobile")) == ["train is cheaper"]


@pytest.mark.parametrize("change", ["model", "dimension", "file", "schema", "type", "vector", "length"])
def test_vectors_of_another_model_or_damaged_ones_are_made_again(server, home, change):
    before = embedded_by(server, lambda: search("automobile"))
    if change == "model":
        configure(model="another")
    elif change == "dimension":
        server.size = 400
    elif change == "file":
        vector_file(home).write_bytes(b"not a database" * 99)
    elif change == "schema":
        vector_file(home).write_bytes(vector_file(home).read_bytes().replace(b"CREATE TABLE", b"CREATE \xff\xffBLE"))
    elif change == "type":
        with closing(sqlite3.connect(vector_file(home))) as sql, sql:
            sql.execute("UPDATE vectors SET vector = NULL WHERE rowid = 1")
    else:
        with closing(sqlite3.connect(vector_file(home))) as sql, sql:
            sql.execute("UPDATE vectors SET vector = zeroblob(?) WHERE rowid = 1", (1024 if change == "vector" else 7,))
    assert embedded_by(server, lambda: search("automobile")) == before
    assert texts("automobile") == ["- [inferred] car needs tyres"]


@pytest.mark.parametrize("fault", [ValueError, TypeError])
def test_a_fault_of_the_reader_does_not_cost_the_kept_vectors(tmp_path, fault):
    def faulty(parts):
        raise fault

    vectors = Vectors(tmp_path)
    vectors.add("model", [("digest", b"vector")])
    with pytest.raises(fault):
        vectors.read("model", ["digest"], faulty)
    assert vectors.read("model", ["digest"], list) == [[("digest", b"vector")]]


def test_a_mistyped_model_does_not_cost_the_kept_vectors(server):
    search("automobile")
    configure(model="typo")
    working, server.answer = server.answer, lambda *_: (404, {})
    assert search("automobile").notices
    configure(model=None)
    server.answer = working
    assert embedded_by(server, lambda: search("automobile")) == []


@pytest.mark.parametrize("then", ["no server", "switched off"])
def test_a_line_that_has_gone_leaves_no_trace_among_the_vectors(server, home, memory, then):
    search("automobile")
    with closing(sqlite3.connect(vector_file(home))) as sql:
        query = "SELECT digest, vector FROM vectors WHERE digest = ?"
        digest, stored = sql.execute(query, (meaning.digest("car needs tyres"),)).fetchone()
    assert stored in vector_file(home).read_bytes()
    next(path for path in memory.glob("mem-*") if b"tyres" in path.read_bytes()).unlink()
    if then == "no server":
        server.answer = lambda *_: (503, {})
        search("automobile")
    else:
        configure(provider="off")
        Library.open().reindex()
    assert not any(stored in data or digest.encode() in data for data in tree(vector_file(home).parent).values())


def test_a_search_embeds_a_bounded_amount_and_reindex_the_rest(server, library, monkeypatch):
    monkeypatch.setattr(meaning, "SEARCH_LINES", 20)
    library.file(subject="stock", long=[f"crate {number}" for number in range(150)])
    hits = search("tyres")
    assert "tyres" in hits[0].text and "memlib reindex" in hits.notices[0]
    assert len(server.texts) == 1 + 20
    steps = []
    Library.open().reindex(lambda *step: steps.append(step))
    total = steps[-1][1]
    assert steps[-3:] == [(64, total), (128, total), (total, total)]
    assert search("automobile").notices == []


def test_an_interrupted_reindex_goes_on_where_it_stopped(server, library):
    library.file(subject="stock", long=[f"crate {number}" for number in range(150)])

    def interrupt(done, total):
        if done == 64:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Library.open().reindex(interrupt)
    assert 0 < len([text for text in server.texts if "crate" in text]) < 150
    Library.open().reindex()
    assert len([text for text in server.texts if "crate" in text]) == 150


def test_reindex_waits_out_a_limit_by_the_minute(server, no_waiting):
    server.answer = lambda _, reply: (429, {}) if server.texts and sum(no_waiting) < 60 else (200, reply)
    Library.open().reindex()
    assert "car needs tyres" in server.texts


def test_the_index_is_free_while_the_model_works(server, monkeypatch):
    configure(provider="off")
    by_keywords, found = Library.open(), []
    configure(provider="openai")
    server.answer = lambda _, reply: found.append(len(by_keywords.search("tyres"))) or (200, reply)
    assert search("automobile").notices == []
    assert set(found) == {1}


def test_filters_apply_to_what_only_the_model_found(server):
    assert len(texts("puppy")) == 2
    assert texts("puppy", stated=True) == ["- [stated] dog sleeps indoors"]
    assert texts("puppy", subject="travel") == texts("puppy", until=date(2001, 1, 1)) == []


def test_history_and_superseding_apply_to_what_only_the_model_found(server, library):
    library.file(subject="food", long=["[stated] order: coffee"])
    library.absorb()
    library.file(subject="food", long=["[corrected] order: tea"])
    library.file(subject="pets", short=["Vet (now): cancelled"])
    library.absorb()
    Library.open().reindex()
    marks = [(hit.text, hit.superseded) for hit in search("beverage") if hit.text.startswith("- [")]
    assert marks == [("- [corrected] order: tea", False), ("- [stated] order: coffee", True)]
    assert [hit.file for hit in search("puppy")] == ["01-long-term.md"]
    assert ("- Vet: dog booked", True) in [(hit.text, hit.superseded) for hit in search("puppy", history=True)]


def falls_back(cause):
    hits = search("tyres")
    assert [hit.text for hit in hits] == ["- [inferred] car needs tyres"]
    assert cause in hits.notices[0] and KEY not in "".join(hits.notices)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda *_: (401, {"error": KEY}), "401"),
        (lambda *_: (429, {}), "429"),
        (lambda *_: (302, {}), "redirect"),
        (lambda *_: (200, b"<html>"), "JSON"),
        (lambda *_: (200, [1]), "not what openai sends"),
        (lambda *_: (200, {"data": [{"index": 1, "embedding": [1]}]}), "not what openai sends"),
        (lambda *_: (200, {"data": []}), "one vector for each"),
        (lambda *_: (200, {"data": [{"embedding": [1]}]}), "one vector for each"),
        (lambda *_: (200, {"data": [{"embedding": [0, 0]}]}), "one vector for each"),
        (lambda *_: (200, {"data": [{"embedding": [None, 1]}]}), "one vector for each"),
        (lambda sent, _: (200, {"data": [{"embedding": [1] * len(sent)} for _ in sent]}), "differ in size"),
    ],
)
def test_a_bad_reply_falls_back_to_keywords(server, answer, cause):
    server.answer = answer
    falls_back(cause)
    assert {path for path, *_ in server.calls} == {"/v1/embeddings"}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"key_variable": "NOT_SET"}, "NOT_SET"),
        ({"key_variable": KEY}, "no usable key"),
        ({"key_command": "exit 1"}, "key_command"),
        ({"provider": "opnai"}, "no provider"),
        ({"provider": "vertex", "url": None}, "embeddings.url"),
        ({"url": f"https://me:{KEY}@127.0.0.1/v1"}, "password"),
        ({"url": "http://["}, "https address"),
        ({"url": "http://embeddings.invalid/v1"}, "Plain http"),
        ({"provider": "local", "model": "never/fetched"}, "memlib reindex"),
    ],
)
def test_unusable_settings_fall_back_to_keywords_and_send_nothing(server, settings, cause):
    configure(**settings)
    falls_back(cause)
    assert server.calls == []


def test_a_server_that_hangs_or_has_gone_falls_back_to_keywords(server):
    released = threading.Event()
    configure(timeout=1)
    server.answer = lambda *_: (released.wait(60) and 500, {})
    falls_back("did not answer in 1 s")
    released.set()
    server.shutdown()
    server.server_close()
    falls_back("cannot be reached")


def test_a_missing_extra_falls_back_to_keywords(server, monkeypatch):
    monkeypatch.delitem(sys.modules, "memlib.commands.search.embeddings.space", raising=False)
    monkeypatch.setitem(sys.modules, "numpy", None)
    falls_back("memlib[embeddings]")


def test_search_all_uses_the_same_setting(server):
    assert "car needs tyres" in run("search", "--all", "automobile").stdout
