"""rclone as a second client of each emulator. Run with `python -m tests.emulators.rclone`.

memlib and its emulators have one author, so they could share a mistake. rclone's authors wrote for the real services.
It must list and download a library that memlib built, agree on every hash, and upload a note that memlib absorbs.

This needs Linux, with rclone, openssl, unshare and ip. It runs in a network namespace that has only loopback. rclone
cannot be given another address for Drive or Dropbox, so it gets a proxy that answers for those hosts itself.
"""

import json
import os
import shutil
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingTCPServer
from unittest.mock import patch

from memlib import Library
from memlib.backends.cloud.login import Vault
from tests.emulators.server import Handler
from tests.emulators.services import EMULATORS, download, folder_in
from tests.support import note, tree

HOSTS = ("www.googleapis.com", "graph.microsoft.com", "api.dropboxapi.com", "content.dropboxapi.com")
NOTE_NAME, LINE = "mem-2026-11-03T0914Z.md", "[stated] The ferry leaves Tórshavn at 07:30"


class _Tunnel(StreamRequestHandler):
    """Accepts a CONNECT, and then speaks to the client as the emulator. Nothing is ever forwarded."""

    def handle(self):
        while self.rfile.readline().strip():
            pass
        self.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        with self.server.tls.wrap_socket(self.connection, server_side=True) as secured:
            Handler(secured, self.client_address, self.server)


@contextmanager
def proxy_to(cloud, certificate):
    """Give the address of a proxy behind which every host is the emulator."""
    with ThreadingTCPServer(("127.0.0.1", 0), _Tunnel) as server:
        server.emulator, server.second_host, server.daemon_threads = cloud, False, True
        server.handle_error = lambda *_: None  # rclone ends without closing its connections.
        server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        server.tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}"
        server.shutdown()


def make_certificate(path):
    names = ",".join(f"DNS:{host}" for host in HOSTS)
    request = f"openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=emulator -addext subjectAltName={names}"
    files = ["-out", path, "-keyout", path.with_suffix(".key")]
    subprocess.run([*request.split(), *files], check=True, capture_output=True)
    return path


def remote_settings(name, cloud, home):
    """Return rclone's configuration of the account as the remote `cloud`."""
    token = {"access_token": Vault(cloud.scheme, home).tokens()["access_token"], "expiry": "2099-01-01T00:00:00Z"}
    settings = {"type": name, "token": json.dumps(token), "token_url": f"{cloud.url}/unused"}
    if name != "dropbox":
        settings["list_chunk"] = 2
    if name == "onedrive":
        settings |= {"drive_id": cloud.drives[cloud.root], "drive_type": "business"}
    return "[cloud]\n" + "".join(f"{key} = {value}\n" for key, value in settings.items())


def check(name, cloud, scratch, certificate):
    """Run every step against one emulator, and yield each one's name once it has passed."""
    cloud.log_in(scratch / "memlib")
    # rclone lists twice what two pages repeat, and takes an empty page of Graph's for the last.
    cloud.short_pages = False
    cloud.refuses_needless_tokens = False  # rclone 1.60 sends its token to OneDrive's download host.
    library = Library.open(Library.init(f"{cloud.scheme}:/Notes").location)
    library.file("garden", long="[stated] no pesticides", short="Seeds: sown")
    library.absorb()
    library.file("choir", long="Rehearsal is on Sundays")
    memory = folder_in(cloud, folder_in(cloud, cloud.root, "Notes"), "Memory")
    stored = download(cloud, memory)
    (scratch / "rclone.conf").write_text(remote_settings(name, cloud, scratch / "memlib"))

    with proxy_to(cloud, certificate) as proxy:

        def rclone(*arguments):
            options = ["--config", scratch / "rclone.conf", "--ca-cert", certificate, "--retries", "1"]
            environment = {"HOME": str(scratch), "HTTPS_PROXY": proxy}
            command = [shutil.which("rclone"), *options, *arguments]
            done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
            assert done.returncode == 0, done.stderr
            return done

        listed = rclone("lsf", "-R", "--files-only", "cloud:Notes/Memory").stdout.splitlines()
        assert sorted(listed) == sorted(stored), listed
        yield f"listed {len(stored)} files"
        rclone("copy", "cloud:Notes/Memory", scratch / "copy")
        assert tree(scratch / "copy") == stored
        yield "downloaded the same bytes"
        report = rclone("check", "cloud:Notes/Memory", scratch / "copy").stderr
        assert f"{len(stored)} matching files" in report and "could not be checked" not in report, report
        yield "agreed on each hash"
        (scratch / NOTE_NAME).write_bytes(note("travel", long=[LINE]))
        rclone("copy", scratch / NOTE_NAME, "cloud:Notes/Memory")
        yield "uploaded a note"
        assert NOTE_NAME in library.absorb().absorbed
        assert rclone("cat", "cloud:Notes/Memory/01-long-term.md").stdout.count(LINE) == 1
        assert NOTE_NAME in rclone("lsf", "cloud:Notes/Memory/absorbed").stdout.splitlines()
        yield "saw that memlib absorbed it"


def main():
    if missing := [program for program in ("rclone", "openssl", "unshare", "ip") if not shutil.which(program)]:
        sys.exit(f"Install {', '.join(missing)} first.")
    if sys.argv[1:] != ["--isolated"]:
        again = [sys.executable, "-m", __spec__.name, "--isolated"]
        sys.exit(subprocess.run(["unshare", "--map-root-user", "--net", *again]).returncode)
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("This network namespace has more than loopback, so rclone was not started.")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        certificate = make_certificate(Path(folder, "emulator.pem"))
        for name, emulator in EMULATORS.items():
            scratch = Path(folder, name)
            homes = {"HOME": str(scratch), "MEMLIB_HOME": str(scratch / "memlib")}
            with emulator() as cloud, patch.dict(os.environ, homes | cloud.environment):
                steps = [*check(name, cloud, scratch, certificate)]
            print(f"{name}: rclone {', '.join(steps)}.")


if __name__ == "__main__":
    main()
