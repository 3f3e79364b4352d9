"""One Syncthing process with one folder, which knows only the other replicas' loopback addresses."""

import json
import secrets
import subprocess
import time
from urllib.request import ProxyHandler, Request, build_opener

FOLDER = "notes"
_OPTIONS = {
    **dict.fromkeys(("globalAnnounceEnabled", "localAnnounceEnabled", "relaysEnabled", "natEnabled"), "false"),
    **dict.fromkeys(("crashReportingEnabled", "startBrowser"), "false"),
    "autoUpgradeIntervalH": 0,
    "urAccepted": -1,
    "stunKeepaliveStartS": 0,
    "reconnectionIntervalS": 5,
}


class Replica:
    def __init__(self, top, number):
        self.name, self.folder = f"machine{number}", top / f"machine{number}" / "Sync"
        self._home, self._key, self._process = self.folder.with_name("syncthing"), secrets.token_hex(16), None
        self._address, self._api = f"tcp://127.0.0.1:{22000 + number}", f"127.0.0.1:{8384 + number}"
        self.folder.mkdir(parents=True)
        self._syncthing("generate", "--no-default-folder", "--skip-port-probing")
        self.id = self._syncthing("serve", "--device-id").strip()

    def _syncthing(self, *arguments):
        command = ["syncthing", *arguments, f"--home={self._home}"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def configure(self, replicas):
        """Write the whole configuration before the first start. Conflicts are handled as Syncthing does by default."""
        shares = "".join(f'<device id="{each.id}"/>' for each in replicas)
        devices = "".join(f'<device id="{each.id}"><address>{each._address}</address></device>' for each in replicas)
        options = "".join(f"<{name}>{value}</{name}>" for name, value in _OPTIONS.items())
        (self._home / "config.xml").write_text(
            f'<configuration version="36"><folder id="{FOLDER}" path="{self.folder}" type="sendreceive" '
            f'rescanIntervalS="3600" fsWatcherEnabled="true" fsWatcherDelayS="1">{shares}'
            f"<maxConflicts>10</maxConflicts><pullerPauseS>2</pullerPauseS></folder>{devices}"
            f'<gui enabled="true" tls="false"><address>{self._api}</address><apikey>{self._key}</apikey></gui>'
            f"<options><listenAddress>{self._address}</listenAddress>{options}</options></configuration>",
            encoding="utf-8",
        )

    @property
    def is_running(self):
        return self._process is not None

    def start(self):
        command = ["syncthing", "serve", "--no-browser", "--no-restart", "--no-upgrade", f"--home={self._home}"]
        with open(self._home / "log.txt", "ab") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        until(self._answers, f"{self.name} to start")

    def stop(self):
        if self._process:
            self._process.terminate()
            self._process.wait()
            self._process = None

    def scan(self):
        self._ask("POST", f"db/scan?folder={FOLDER}")

    def peers(self):
        """How many other replicas it is connected to."""
        return sum(each["connected"] for each in self._ask("GET", "system/connections")["connections"].values())

    def files(self):
        paths = (path for path in self.folder.rglob("*") if path.is_file() and not path.name.startswith("."))
        return {path.relative_to(self.folder).as_posix(): path.read_bytes() for path in paths}

    def _answers(self):
        return self._ask("GET", f"db/status?folder={FOLDER}")["state"] == "idle"

    def _ask(self, method, path):
        request = Request(f"http://{self._api}/rest/{path}", method=method, headers={"X-API-Key": self._key})
        with build_opener(ProxyHandler({})).open(request, timeout=120) as reply:
            return json.loads(reply.read() or b"null")


def until(is_done, what, seconds=300):
    """Wait for something. An `OSError` means not yet: a server is starting, or a file is being replaced."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if is_done():
                return
        except OSError:
            pass
        time.sleep(0.5)
    raise TimeoutError(f"Waited {seconds} seconds for {what}.")
