"""Two clients that others wrote sign in, file and search: first directly, and then through nginx with TLS.

    python -m tests.remote.interop FOLDER

`FOLDER` is where npm has installed `@modelcontextprotocol/client` and `mcp-remote`. It needs `node`, `nginx` and
`openssl` on `PATH`. Everything listens on loopback, and nginx takes its `location` block from docs/remote.md.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from threading import Thread

import anyio
import requests
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from memlib import Library
from tests.remote.serving import Site, free_port, process, wait_for
from tests.support import run, text

HERE = Path(__file__).parent
CLAUDE_CODE = "https://claude.ai/oauth/claude-code-client-metadata"
"""Only an ID: neither side fetches it."""
NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
        {location}
    }}
}}
"""


def typescript_sdk(site, packages, note, *client_id):
    script = text(HERE / "typescript_client.mjs")
    command = ["node", "--input-type=module", "--eval", script, "client", site.resource, note, *client_id]
    with subprocess.Popen(command, cwd=packages, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as node:
        callback = site.approve(node.stdout.readline().strip())
        result = json.loads(node.communicate(f"{callback}\n", timeout=60)[0])
    assert result["rotated"], "it did not refresh"
    return result["filed"], result["found"]


def mcp_remote(site, packages, note):
    """mcp-remote signs in by itself, and is then a server on standard input and output."""

    def owner(output):
        with output:
            for line in output:
                if line.startswith(f"{site.origin}/authorize"):
                    requests.get(site.approve(line.strip()), timeout=60)

    async def session(errors):
        arguments = [str(packages / "node_modules/mcp-remote/dist/proxy.js"), site.resource, "--host", "127.0.0.1"]
        command = StdioServerParameters(command="node", args=arguments, env=os.environ | {"BROWSER": "true"})
        with anyio.fail_after(90):
            async with Client(stdio_client(command, errors), mode="legacy") as client:
                filed = await client.call_tool("memory_file", {"subject": "garden", "long": [note]})
                found = await client.call_tool("memory_search", {"query": note})
        return filed.content[0].text, found.content[0].text

    reading, writing = os.pipe()
    Thread(target=owner, args=(os.fdopen(reading),), daemon=True).start()
    with os.fdopen(writing, "w") as errors:
        return anyio.run(session, errors)


@contextmanager
def nginx(folder, port, server_port):
    """Run nginx before the server, with a new certificate that only this run's programs trust."""
    certificate = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -keyout key.pem -out cert.pem -subj /CN=127.0.0.1"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*certificate.split(), *names], cwd=folder, check=True, capture_output=True)
    location = re.search(r"```nginx\n(.*?)```", text(HERE.parent.parent / "docs/remote.md"), re.DOTALL)[1]
    (folder / "nginx.conf").write_text(NGINX.format(port=port, location=location.replace("8765", str(server_port))))
    with subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "nginx.log"], cwd=folder) as proxy:
        try:
            wait_for(port, proxy)
            yield
        finally:
            proxy.terminate()


def try_clients(site, packages, way):
    checked = run("remote", "check")
    assert checked.returncode == 0, checked.stdout
    print(f"{way}: remote check passes")
    for name, client, *client_id in (
        ("the TypeScript SDK, registered", typescript_sdk),
        ("the TypeScript SDK, with a URL as its ID", typescript_sdk, CLAUDE_CODE),
        ("mcp-remote", mcp_remote),
    ):
        note = f"Dug by {name}, {way.lower()}"
        filed, found = client(site, packages, note, *client_id)
        assert filed.startswith("Saved") and note in found, (filed, found)
        print(f"{way}: {name}: signed in, filed and found its note")


def main(packages):
    with tempfile.TemporaryDirectory() as scratch:
        folder, port, public_port = Path(scratch), free_port(), free_port()
        os.environ.update(HOME=scratch, MEMLIB_HOME=f"{scratch}/home", MCP_REMOTE_CONFIG_DIR=f"{scratch}/mcp-remote")
        os.environ["MEMLIB_LIBRARY"] = Library.init(folder / "notes").location
        site = Site(f"http://127.0.0.1:{port}")
        with process(site.origin, port, folder / "log"):
            try_clients(site, packages, "Directly")

        site = Site(f"https://127.0.0.1:{public_port}")
        with nginx(folder, public_port, port):
            assert "certificate" in run("remote", "check", site.origin).stdout
            site.verify = os.environ["NODE_EXTRA_CA_CERTS"] = os.environ["REQUESTS_CA_BUNDLE"] = f"{scratch}/cert.pem"
            assert "cannot reach the server" in run("remote", "check", site.origin).stdout
            with process(site.origin, port, folder / "log"):
                try_clients(site, packages, "Through nginx")
        print(run("remote", "list").stdout, end="")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
