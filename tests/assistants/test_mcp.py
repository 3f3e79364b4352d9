"""`memlib mcp` as a real process, driven by the SDK's client. It starts slowly, so each test does several things."""

import os
import re
import stat
import subprocess
from contextlib import asynccontextmanager, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import anyio
import httpx2
import pytest
from mcp import Client, StdioServerParameters, types
from mcp.client.streamable_http import streamable_http_client

from memlib import BadInput
from memlib.assistants.mcp import http
from memlib.assistants.mcp.server import build_server
from memlib.errors import MemlibError
from tests.support import MEMLIB, run, text

pytestmark = pytest.mark.anyio
MODES = {"legacy": "2025-11-25", "auto": "2026-07-28"}
DESK = types.Implementation(name="desk", version="1")


@pytest.fixture
def anyio_backend():
    return "asyncio"


def over_stdio(mode):
    command = StdioServerParameters(command=MEMLIB[0], args=[*MEMLIB[1:], "mcp"], env=dict(os.environ))
    return Client(command, mode=mode, client_info=DESK)


@contextmanager
def http_server():
    """Start the server over HTTP, and give its address and its token."""
    with subprocess.Popen([*MEMLIB, "mcp", "--http", "--port", "0"], stderr=subprocess.PIPE, text=True) as process:
        try:
            url, path = re.search(r"(http\S+) with the bearer token in (.*)", process.stderr.readline()).groups()
            with open(path, encoding="ascii") as file:
                yield url, file.read().strip()
        finally:
            process.kill()


@asynccontextmanager
async def over_http(url, token, mode):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60) as connection,
        Client(streamable_http_client(url, http_client=connection), mode=mode, client_info=DESK) as client,
    ):
        yield client


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.content[0].text


async def file_together(client, notes):
    async with anyio.create_task_group() as group:
        for arguments in notes:
            group.start_soon(lambda arguments=arguments: call(client, "memory_file", **arguments))


def addenda(memory):
    return [text(path) for path in memory.rglob("mem-*")]


def note_in(mode):
    return {"subject": "garden", "long": [f"[stated] Đặng filed this in {mode} mode"]}


async def test_fault_17_over_stdio_parallel_notes_survive_a_restart_and_their_retries_add_nothing(memory):
    filed = []
    for mode in (*MODES, "legacy"):
        async with over_stdio(mode) as client:
            assert client.protocol_version == MODES[mode]
            context = await call(client, "memory_context")
            assert all(note["long"][0] in context for note in filed)
            filed += [{"subject": "garden", "long": [f"[stated] bed {n} was dug in {mode} mode"]} for n in range(12)]
            await file_together(client, [*filed[-12:], filed[-1], filed[0]])
    assert len(addenda(memory)) == 24
    assert all("writer: desk" in each for each in addenda(memory))


async def test_fault_01_over_http_parallel_calls_and_processes_give_whole_addenda_that_survive_a_restart(memory):
    lines = {mode: [f"bed {number} was dug in {mode} mode" for number in range(12)] for mode in MODES}
    others = [f"process {number} filed too" for number in range(4)]
    with http_server() as (url, token):
        processes = [subprocess.Popen([*MEMLIB, "file", "-s", "garden", "--long", line]) for line in others]
        for mode in MODES:
            async with over_http(url, token, mode) as client:
                assert client.protocol_version == MODES[mode]
                await file_together(client, [{"subject": "garden", "long": [line]} for line in lines[mode]])
                await call(client, "memory_file", **note_in(mode))
        assert [process.wait() for process in processes] == [0] * 4
    assert len(addenda(memory)) == 12 + 12 + 4 + 2
    assert sum("writer: desk" in each for each in addenda(memory)) == 26

    with http_server() as (url, same_token):
        assert same_token == token
        for mode in MODES:
            async with over_http(url, token, mode) as client, anyio.create_task_group() as group:
                assert note_in(mode)["long"][0] in await call(client, "memory_context")
                assert "no second copy" in await call(client, "memory_file", **note_in(mode))
                for _ in range(2):
                    group.start_soon(client.call_tool, "memory_absorb", {})
    record = text(memory / "01-long-term.md")
    assert {record.count(f"- {line}\n") for line in [*others, *lines["legacy"], *lines["auto"]]} == {1}
    assert len(addenda(memory)) == 30


def test_http_refuses_a_request_without_the_token_or_from_a_foreign_origin_or_host(memory, home):
    body = (
        '{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-11-25", '
        '"capabilities": {}, "clientInfo": {"name": "desk", "version": "1"}}}'
    )

    def status(**headers):
        connection = HTTPConnection(urlsplit(url).netloc, timeout=60)
        usual = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        connection.request("POST", "/mcp", body, usual | headers)
        with connection.getresponse() as response:
            connection.close()
            return response.status

    with http_server() as (url, token):
        assert urlsplit(url).hostname == "127.0.0.1"
        assert status() == 401
        assert {status(Authorization=each) for each in ("Bearer ", f"Bearer {token}x", token, "Bearer é")} == {401}
        assert status(Authorization=f"Bearer {token}", Origin="https://example.org") == 403
        assert status(Authorization=f"Bearer {token}", Host="example.org") == 421
        assert status(Authorization=f"Bearer {token}") == 200
        with pytest.raises(MemlibError, match="Choose another with --port"):
            http.serve_http(build_server(None), urlsplit(url).port, print)
    if os.name == "posix":
        assert stat.S_IMODE((home / "memlib" / "mcp-token").stat().st_mode) == 0o600


@pytest.mark.parametrize("token", ["", "short", "long enough but with spaces"])
def test_a_weak_token_in_the_environment_stops_the_server(token, monkeypatch):
    monkeypatch.setenv("MEMLIB_MCP_TOKEN", token)
    with pytest.raises(BadInput, match="MEMLIB_MCP_TOKEN must be at least 16"):
        http.serve_http(build_server(None), 0, print)


def test_a_token_in_the_environment_is_used_and_neither_shown_nor_stored(home, monkeypatch):
    monkeypatch.setenv("MEMLIB_MCP_TOKEN", "a-token-of-my-own-choosing")
    assert http._token() == ("a-token-of-my-own-choosing", "MEMLIB_MCP_TOKEN")
    assert not (home / "memlib" / "mcp-token").exists()


def test_help_does_not_import_the_sdk():
    done = run("mcp", "--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "--read-only" in done.stdout and "click" in done.stderr and "pydantic" not in done.stderr
