"""The schedule, against stand-ins for the schedulers' programs. They are all that is on `PATH`."""

import json
import os
import plistlib
import re
import shlex
import shutil
import subprocess
import sys
from datetime import timedelta
from pathlib import Path
from xml.etree import ElementTree

import pytest

from memlib import BadInput, Library, MemlibError, TryLater
from memlib.commands.schedule import installation
from memlib.commands.schedule.run import Run
from memlib.commands.schedule.run import run as run_if_due
from tests.support import note, run, tree

pytestmark = pytest.mark.skipif(os.name != "posix", reason="The stand-ins are shell scripts.")

STAND_INS = {
    "crontab": 'if [ $1 = - ]; then cat >~/table; elif [ -e ~/table ]; then cat ~/table; else echo "no crontab" >&2; exit 1; fi',  # noqa: E501
    "systemctl": 'echo "$*" >>~/calls',
    "launchctl": 'echo "$*" >>~/calls',
    "schtasks": 'case $1 in /Create) cp "$5" ~/$3.xml;; /Query) cat ~/$3.xml;; /Delete) rm ~/$3.xml;; esac',
}
AWKWARD = 'Ana\'s 100% "$HOME" <&> Łódź # ;'


@pytest.fixture(autouse=True)
def provide(tmp_path, monkeypatch):
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))

    def provide(program, script=None):
        (folder / program).write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{script or STAND_INS[program]}\n")
        (folder / program).chmod(0o755)

    return provide


@pytest.fixture
def job(library):
    return installation.job_at(library.location)


def from_cron(home):
    (line,) = (home / "table").read_text().splitlines()
    command = re.split(r"(?<!\\)%", line.split(" ", 5)[5])[0]
    return ["/bin/sh", "-c", re.sub(r"\\([%\\])", r"\1", command)]


def from_systemd(home):
    (service,) = home.glob(".config/systemd/user/*.service")
    assert "Persistent=true" in service.with_suffix(".timer").read_text()
    assert f"--user enable --now {service.stem}.timer" in (home / "calls").read_text()
    line = re.search("ExecStart=(.*)", service.read_text())[1]
    return [re.sub(r"([%$])(.)", lambda found: found[1] * (found[1] == found[2]), word) for word in shlex.split(line)]


def from_launchd(home):
    (agent,) = home.glob("Library/LaunchAgents/*.plist")
    assert (home / "calls").read_text().endswith(f"bootstrap gui/{os.getuid()} {agent}\n")
    return plistlib.loads(agent.read_bytes())["ProgramArguments"]


def from_task_scheduler(home):
    (path,) = home.glob("*.xml")
    task = ElementTree.parse(path)
    assert task.findtext(".//{*}StartWhenAvailable") == "true"
    words = shlex.shlex(f"{task.findtext('.//{*}Command')} {task.findtext('.//{*}Arguments')}", posix=True)
    words.quotes, words.whitespace_split, words.commenters = '"', True, ""
    return list(words)


READERS = {"crontab": from_cron, "systemctl": from_systemd, "launchctl": from_launchd, "schtasks": from_task_scheduler}


@pytest.mark.parametrize("program", READERS)
def test_the_scheduled_command_line_absorbs_from_a_bare_environment(tmp_path, home, provide, clock, program):
    provide(program)
    project = tmp_path / (AWKWARD + ("" if program == "schtasks" else r" \\ \%"))
    library = Library.open(Library.init(project, register=False).location)
    library.file("garden", long="[stated] no pesticides")
    assert run("schedule", "-L", project).returncode == 0
    job = installation.job_at(library.location)
    installation.install(job, clock.now())
    subprocess.run(READERS[program](home), env={"HOME": str(home)}, cwd="/", check=True, capture_output=True)
    assert library.status().pending == 0 and installation.show(job, clock.now()).last_pass

    shutil.rmtree(project)
    assert installation.remove(installation.find_job(str(project), Library.open), clock.now()).scheduler
    assert not installation.show(job, clock.now()).installed
    assert not any(b"--run" in data.replace(b"\0", b"") for data in tree(home).values())


def test_cron_keeps_the_other_lines_and_each_library_has_its_own(tmp_path, home, provide, job, clock):
    provide("crontab")
    provide("systemctl", "echo 'Failed to connect to bus' >&2; exit 1")
    theirs = b"MAILTO=ana\n\n# caf\xe9\r\n0 3 * * * backup 50\\%\n"
    (home / "table").write_bytes(theirs)
    other = installation.job_at(Library.init(tmp_path / "other").location)
    for each in job, other, job:
        assert installation.install(each, clock.now()).scheduler == "cron"
    assert (home / "table").read_bytes().count(b"--run") == 2
    installation.remove(job, clock.now())
    assert installation.show(other, clock.now()).installed
    installation.remove(other, clock.now())
    assert (home / "table").read_bytes() == theirs


def test_a_crontab_that_cannot_be_read_is_not_replaced(home, provide, job, clock):
    provide("crontab", "if [ $1 = - ]; then cat >~/table; else echo 'Permission denied' >&2; exit 1; fi")
    with pytest.raises(MemlibError, match="Permission denied"):
        installation.install(job, clock.now())
    assert not (home / "table").exists()


def test_a_job_moves_to_the_better_scheduler_and_a_refused_one_leaves_nothing(home, provide, job, clock):
    provide("crontab")
    installation.install(job, clock.now())
    provide("systemctl", '[ "$2" != enable ]')
    with pytest.raises(MemlibError, match="enable"):
        installation.install(job, clock.now())
    assert installation.show(job, clock.now()).scheduler == "cron"
    provide("systemctl")
    installation.install(job, clock.now())
    assert installation.show(job, clock.now()).scheduler == "systemd"


def test_a_line_break_in_a_path_is_refused(provide, clock):
    provide("crontab")
    with pytest.raises(BadInput, match="nothing was scheduled"):
        installation.install(installation.job_at("/notes\n/Memory"), clock.now())


def test_windows_runs_the_python_that_has_no_console(tmp_path, provide, job, clock, monkeypatch):
    provide("schtasks")
    (tmp_path / "pythonw.exe").touch()
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python.exe"))
    assert "pythonw.exe" in installation.install(job, clock.now(), dry_run=True).entry[job.name]


def test_a_run_needs_no_standard_streams(memory):
    code = "import sys; sys.stdout = sys.stderr = None; import memlib.__main__"
    assert subprocess.run([sys.executable, "-c", code, "schedule", "--run"]).returncode == 0


def test_the_command_previews_installs_shows_and_removes(memory, home, provide):
    done = run("schedule")
    assert done.returncode == 1 and "schedule --run" in done.stderr
    provide("crontab")
    before = tree(home)
    assert "--library test schedule --run" in run("schedule", "--dry-run").stdout and tree(home) == before
    assert "cron checks test every hour" in run("schedule").stdout
    assert "Would remove" in run("schedule", "--remove", "--dry-run").stdout
    assert json.loads(run("schedule", "--show", "--json").stdout)["installed"]
    assert run("schedule", "--run", "--dry-run").returncode == 2
    assert "Removed" in run("schedule", "--remove").stdout
    assert "no schedule" in run("schedule", "--show").stdout


def test_installing_in_a_synced_folder_claims_the_turn_only_if_it_is_free(memory, library, provide, monkeypatch):
    provide("crontab")
    (memory.parent / ".stfolder").mkdir()
    assert Library.open(memory).schedule().absorber is None
    assert Library.run_schedule().result
    monkeypatch.setattr("memlib.local.platforms.host_id", lambda: "another")
    assert library.schedule().absorber and Library.run_schedule().absorber
    assert library.schedule(take_over=True).absorber is None


@pytest.fixture
def run_after(watched, clock):
    def run_after(hours, open_library=lambda _: watched()):
        clock.time += timedelta(hours=hours)
        return run_if_due(None, open_library, clock.now())

    return run_after


def test_a_run_absorbs_daily_after_sleep_and_above_fifteen(memory, run_after):
    def add(*minutes):
        for minute in minutes:
            Path(memory, f"mem-2026-11-03T09{minute:02}Z.md").write_bytes(note("garden", long=[f"Seen {minute}"]))

    assert run_after(0).result
    add(*range(15))
    assert run_after(1) == Run()
    add(15)
    assert len(run_after(1).result.absorbed) == 16
    add(16)
    assert run_after(23) == Run()
    assert run_after(70).result.absorbed
    assert run_after(-500).result


def test_try_later_is_no_failure_until_it_persists(watched, run_after):
    def busy(_):
        raise TryLater("Another pass is running.")

    for hours in 0, 13, 1, 1, 1:
        assert run_after(hours, busy).put_off
    assert "scheduled" not in watched().context().text
    with pytest.raises(MemlibError, match="put off since"):
        run_after(1, busy)
    assert "Another pass is running" in watched().context().text
    assert run_after(1).result and not watched().status().signs


def test_a_run_that_failed_or_stopped_shows_in_status_and_context(memory, watched, run_after, provide, job, clock):
    run_after(0)
    away = memory.rename(memory.with_name("away"))
    with pytest.raises(MemlibError):
        run_after(1, Library.open)
    away.rename(memory)
    assert "scheduled absorb failed" in watched().context().text.splitlines()[2]
    assert run_after(1).result and not watched().status().signs

    provide("crontab")
    installation.install(job, clock.now())
    clock.time += timedelta(days=3)
    assert "has not run since" in watched().status().signs[0]
    installation.remove(job, clock.now())
    assert not watched().status().signs
