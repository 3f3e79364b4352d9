"""The daily loop on each cloud store, through the real client libraries."""

import json
import re
import stat
import sys

import pytest

from memlib import Library, MemlibError, TryLater
from memlib.commands.probe import CONDITIONAL
from tests.emulators import browser
from tests.emulators.services import download, folder_in, named, upload
from tests.support import copy_sample, file_without_receipt, note, run, tree


def succeeds(*arguments, **options):
    done = run(*arguments, **options)
    assert done.returncode == 0, done.stderr
    return done


def test_from_login_to_context_with_renames_behind_memlibs_back(service, home):
    files, scheme = service.files, service.scheme
    assert "--client-id" in run("login", scheme).stderr
    results = [succeeds("login", scheme, *service.login_arguments, env={"BROWSER": browser.COMMAND})]
    project = files.add(service.root, "Notes").id
    results.append(succeeds("probe", f"{scheme}:/Notes"))
    assert not files.children(project)
    results.append(succeeds("init", f"{scheme}:/Notes"))
    results.append(
        succeeds("file", "--subject", "garden", "--long", "[stated] no pesticides", "--short", "Seeds: sown")
    )
    memory = folder_in(service, project, "Memory")
    [filed] = [node for node in files.children(memory) if node.name.startswith("mem-")]
    long_term = named(service, memory, "01-long-term.md").id

    elsewhere = files.add(service.root, "Elsewhere").id
    files.update(project, name="Renamed", parent=elsewhere)
    files.update(long_term, name="lasting.md", parent=elsewhere)
    service.grants.expire()
    results += [succeeds("absorb"), succeeds("context")]

    assert "no pesticides" in results[-1].stdout
    assert b"- [stated] no pesticides" in files.nodes[long_term].data
    assert files.nodes[filed.id].parent == folder_in(service, memory, "absorbed")
    assert "01-long-term.md" not in download(service, memory)
    shown = "".join(done.stdout + done.stderr for done in results) + str(download(service, service.root))
    assert not [secret for secret in service.grants.issued if secret in shown]
    if sys.platform != "win32":
        assert stat.S_IMODE((home / "memlib" / "logins" / f"{scheme}.json").stat().st_mode) == 0o600

    succeeds("logout", scheme)
    assert not [secret for secret in service.grants.issued if secret in str(tree(home))]
    assert f"memlib login {scheme}" in run("context").stderr


def test_the_sample_absorbs_to_the_same_text_as_on_a_folder(cloud, tmp_path):
    def comparable(files):
        return {
            name: re.sub(rb"\d{4}-\d\d-\d\d \d\d:\d\dZ|0001-\w{6}", b"", data)
            for name, data in files.items()
            if not name.startswith("absorbed/pass-")
        }

    local = copy_sample(tmp_path / "sample")
    memory = upload(cloud, cloud.root, local)
    expected, result = Library.open(local).absorb(), Library.open(cloud.location(memory)).absorb()
    assert (result.notices, result.held) == (expected.notices, expected.held)
    assert comparable(download(cloud, memory)) == comparable(tree(local))


@pytest.mark.parametrize("enforced", [True, False])
def test_the_probe_tells_whether_this_account_refuses_a_stale_write(cloud, enforced):
    cloud.enforces_preconditions = enforced
    found, _ = Library.probe(cloud.location(cloud.files.add(cloud.root, "Notes").id))
    assert found.can(CONDITIONAL) == enforced
    assert any("weaker" in sentence for sentence in found.consequences) != enforced


def test_with_a_fifth_of_requests_failing_filings_lose_and_double_nothing(cloud, remote, no_waiting, thorough):
    library, filings = Library.open(), 200 if thorough else 40

    def absorb():
        for _ in range(20):
            try:
                return library.absorb()
            except TryLater:
                continue
        pytest.fail("no pass got through")

    cloud.faults.rate = 0.2
    for number in range(filings):
        lines = {"long": [f"long line {number}."], "short": [f"short line {number}."]}
        if number % 10:
            file_without_receipt(library, "load", **lines)
        else:
            library.file("load", **lines)
        if (number + 1) % (filings // 4) == 0:
            absorb()
    absorb()

    files = download(cloud, remote)
    assert [n for n in range(filings) if files["01-long-term.md"].count(b"- long line %d." % n) != 1] == []
    assert [n for n in range(filings) if files["02-short-term.md"].count(b"- short line %d." % n) != 1] == []
    assert sum(name.startswith("absorbed/mem-") for name in files) == filings
    assert sorted(name for name in files if "/" not in name) == ["00-index.md", "01-long-term.md", "02-short-term.md"]


def test_a_listing_that_lags_is_waited_out(cloud, remote):
    library = Library.open()
    library._clock.sleep(0.2)
    cloud.faults.lag = 0.2
    library.file("garden", long="first line")
    for _ in range(3):
        library.absorb()
        library._clock.sleep(0.2)
    assert download(cloud, remote)["01-long-term.md"].count(b"- first line") == 1
    assert library.status().pending == 0


@pytest.mark.parametrize("addenda", [1, pytest.param(151, marks=pytest.mark.slow)])
def test_the_number_of_api_calls(cloud, remote, addenda):
    """Counted as a command makes them, from the project's folder, with a cold cache for the notes."""

    def calls(use):
        cloud.calls.clear()
        use(Library.open(cloud.location(cloud.files.nodes[remote].parent), check=False))
        return len(cloud.calls)

    def add_notes(day):
        for number in range(addenda):
            data = note("garden", long=[f"line {day} {number}"], short=[f"Item {day} {number}: open"])
            cloud.files.add(remote, f"mem-2026-11-{day}T{number // 60:02d}{number % 60:02d}Z.md", data)

    add_notes(10)
    calls(Library.context)
    assert calls(Library.context) <= 3
    assert calls(lambda library: library.file("a new subject", long="a line")) <= 5
    calls(Library.absorb)
    add_notes(11)
    assert calls(Library.absorb) <= 1.2 * addenda + 45


def test_a_missing_extra_is_answered_with_the_install_command(service, tmp_path):
    hide = "import sys; sys.modules.update(dict.fromkeys(['googleapiclient', 'msal', 'dropbox']))"
    (tmp_path / "sitecustomize.py").write_text(hide)
    done = run("status", "-L", service.location(service.root), env={"PYTHONPATH": str(tmp_path)})
    assert done.returncode == 1
    assert 'pip install ".[' in done.stderr


def test_a_path_without_its_slash_is_told_so(cloud):
    with pytest.raises(MemlibError, match=f"starts with a slash, as in {cloud.scheme}:/Notes"):
        Library.init(f"{cloud.scheme}:Notes")


def test_status_reports_as_json(cloud, remote):
    assert json.loads(succeeds("status", "--json").stdout)["location"].startswith(cloud.scheme)
