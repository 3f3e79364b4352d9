"""Every test gets a scratch home, and no test may reach beyond loopback."""

import gc
import os
import shutil
import sys
import tempfile
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from memlib import Config, Library
from memlib.backends import open_store
from memlib.clock import Clock
from memlib.local import invocation
from tests.backends.watched import Watched
from tests.commands.distill.talk import reply
from tests.emulators.model import ModelServer
from tests.forks import Forks, read_at_start
from tests.guard.sitecustomize import refuse_the_network
from tests.support import FakeClock

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--account", metavar="LOCATION", help="Where tests/backends/real_account.py works.")
    parser.addoption(
        "--thorough", action="store_true", help="Add the slow tests, and run the random ones at full size."
    )


def pytest_configure(config):
    gc.set_threshold(50_000)  # As the command does.
    if not config.getoption("account"):
        sys.addaudithook(refuse_the_network)
    # memlib syncs every write, so on a slow disk the tests would mostly wait.
    if is_roomy("/dev/shm") and "TMPDIR" not in os.environ:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", "/dev/shm")


def pytest_generate_tests(metafunc):
    if mark := metafunc.definition.get_closest_marker("seeds"):
        [usual], thorough = mark.args, mark.kwargs["thorough"]
        metafunc.parametrize("seed", range(thorough if metafunc.config.getoption("thorough") else usual))


def pytest_collection_modifyitems(config, items):
    if not config.getoption("thorough"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


def pytest_collection_finish():
    gc.freeze()  # The tests and their libraries last as long as the process, so no collection need walk them.


def is_roomy(folder):
    """Whether it has a gigabyte to spare, and may hold the scripts that stand in for other programs."""
    if not os.access(folder, os.W_OK):
        return False
    disk = os.statvfs(folder)
    return disk.f_bavail * disk.f_frsize > 2**30 and not disk.f_flag & os.ST_NOEXEC


@pytest.fixture(scope="session")
def thorough(pytestconfig):
    """Whether a random or exhaustive test is to run at its full size."""
    return pytestconfig.getoption("thorough")


@pytest.fixture(scope="session")
def homes(tmp_path_factory):
    """They have a folder of their own, since pytest lists all of its scratch folders for each new one."""
    return tmp_path_factory.mktemp("homes")


@pytest.fixture(autouse=True)
def home(homes, monkeypatch):
    """The scratch home folder. memlib's own files go to `memlib/` inside it."""
    folder = Path(tempfile.mkdtemp(dir=homes))
    for name in list(os.environ):
        if name.startswith(
            ("MEMLIB_", "XDG_", "GIT_", "OneDrive", "CLAUDE_", "CODEX_", "GEMINI_")
        ) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    monkeypatch.setenv("WIN_PD_OVERRIDE_APPDATA", str(folder / "AppData"))
    monkeypatch.setenv("MEMLIB_HOME", str(folder / "memlib"))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("guard")), prepend=os.pathsep)
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # Or each of hundreds of commands compiles memlib.
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setattr(invocation, "home_option", None)
    invocation.library_in_use.set(lambda: None)
    return folder


@pytest.fixture(scope="session")
def forks():
    with closing(Forks()) as forks:
        yield forks


@pytest.fixture(autouse=True)
def forked_commands(request, thorough, home, monkeypatch):
    if sys.platform == "linux" and not thorough:
        forks = request.getfixturevalue("forks")
        forks.usual = read_at_start(os.environ)
        monkeypatch.setattr("tests.support.run_process", forks.run)


@pytest.fixture(scope="session")
def blank_project(tmp_path_factory):
    """A project with a new library, which is quicker to copy than to build."""
    folder = tmp_path_factory.mktemp("blank")
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("MEMLIB_HOME", str(folder / "memlib"))
        Library.init(folder / "project", name="test", register=False)
    return folder / "project"


@pytest.fixture
def memory(blank_project, tmp_path):
    """The `Memory` folder of a new library, which is the default one."""
    project = shutil.copytree(blank_project, tmp_path / "project", copy_function=shutil.copy, dirs_exist_ok=True)
    Config().register("test", str(project / "Memory"))
    return project / "Memory"


@pytest.fixture
def library(memory):
    return Library.open(memory)


@pytest.fixture
def model(memory):
    """The configured model, which finds no facts until it is given a script."""
    with ModelServer(reply()) as server:
        server.configure(Config())
        yield server


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def no_waiting(monkeypatch):
    """Every clock skips ahead instead of sleeping, for a service that fails but does not lag. Gives the sleeps."""
    skipped, now = [], Clock.now
    monkeypatch.setattr(Clock, "sleep", lambda _, seconds: skipped.append(seconds))
    monkeypatch.setattr(Clock, "now", lambda clock: now(clock) + timedelta(seconds=sum(skipped)))
    return skipped


@pytest.fixture
def watched(memory, home, clock):
    """Opens the library on the test's clock, with a watcher if one is given."""
    return lambda watch=lambda *_: None: Library(Watched(open_store(str(memory), home), watch), Config(), clock=clock)
