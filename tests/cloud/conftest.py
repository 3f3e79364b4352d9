import socket
from contextlib import contextmanager

import pytest

from memlib import Library
from tests.emulators.services import EMULATORS, folder_in
from tests.support import tree


@pytest.fixture(params=EMULATORS)
def service(request, monkeypatch):
    """Each emulator in turn, with nobody logged in."""
    with EMULATORS[request.param]() as emulator:
        for name, value in emulator.environment.items():
            monkeypatch.setenv(name, value)
        yield emulator


@pytest.fixture
def cloud(service, home):
    """Each emulator in turn, logged in."""
    service.log_in(home / "memlib")
    return service


_built = {}
"""For each service, what building a library left in the account and on this machine. It takes some fifty requests."""


@pytest.fixture
def remote(cloud, home):
    """The node ID of the `Memory` folder of a new library on the emulator, which is the default one."""
    if cloud.scheme == "onedrive":
        cloud.drives[cloud.root] = "b!OwnDrive"
    if cloud.scheme in _built:
        root, nodes, files = _built[cloud.scheme]
        for node in nodes:
            cloud.files.add(
                cloud.root if node.parent == root else node.parent, node.name, node.data, node.id, **node.extra
            )
        for name, data in files.items():
            (path := home / "memlib" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
    else:
        Library.init(cloud.location(cloud.files.add(cloud.root, "Notes").id))
        nodes = [node for node in cloud.files.nodes.values() if node.parent and not cloud.files.is_trashed(node.id)]
        files = {name: data for name, data in tree(home / "memlib").items() if not name.startswith("logins/")}
        _built[cloud.scheme] = cloud.root, nodes, files
    return folder_in(cloud, folder_in(cloud, cloud.root, "Notes"), "Memory")


@pytest.fixture
def offline(cloud, monkeypatch):
    """Inside this, the service's address is a loopback port that the test holds and does not listen on."""

    @contextmanager
    def disconnected():
        with socket.socket() as unused, monkeypatch.context() as patch:
            unused.bind(("127.0.0.1", 0))
            for name in cloud.environment:
                patch.setenv(name, f"http://127.0.0.1:{unused.getsockname()[1]}")
            yield

    return disconnected
