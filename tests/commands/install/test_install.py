"""Installing for each client, in a scratch home that already has settings of its own."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tomllib
from types import SimpleNamespace
from zipfile import ZipFile

import pytest
import yaml

from memlib import BadInput, Config, Library, MemlibError, TryLater
from memlib.assistants.mcp.tools import TOOLS
from memlib.commands.install import permissions, proofs
from memlib.commands.install.clients import clients
from memlib.local import activity, platforms
from tests.support import run, text

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes, links and shell")
CLIENTS = ["claude-code", "claude-desktop", "codex", "gemini", "cursor"]
SERVERS = '\ufeff{\r\n\t"n": 1.50, "é": "\\u00e9",\r\n\t"mcpServers": {\r\n\t\t"other": {"command": "x"}\r\n\t}\r\n}'
HOOKS = '{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}], "SessionEnd": [ ]}}\n'
THEIRS = {
    "claude-code": (SERVERS, HOOKS),
    "claude-desktop": (SERVERS, None),
    "codex": ('# mine\r\nmodel = "m"\r\n[mcp_servers.other] # too\r\ncommand = "x"\r\n[tui]\r\na = 1 # end', HOOKS),
    "gemini": (
        '// mine\n{\n    "mcpServers": {\n        "other": {"url": "http://x/*"} // too\n    } /* , */\n}',
        None,
    ),
    "cursor": (
        '{\n "mcpServers": {\n  "other": {}, // mine\n },\n}\n',
        '{\n  "version": 1,\n  "hooks": {\n    "stop": [{"command": "say done"},] // mine\n  }\n}\n',
    ),
}


@pytest.fixture(autouse=True)
def clients_in_the_scratch_home(home, monkeypatch):
    for name in "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("WIN_PD_OVERRIDE_APPDATA", str(home / "AppData"))
    assert all(client.servers.is_relative_to(home) for client in clients().values())


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def furnish(name):
    client = clients()[name]
    for path, content in zip((client.servers, client.hooks), THEIRS[name], strict=True):
        if content:
            put(path, content)
    return client


def everything(home):
    """Every file with its bytes and every folder, outside memlib's own."""
    paths = (path for path in home.rglob("*") if not path.is_relative_to(home / "memlib"))
    return {path: path.is_file() and path.read_bytes() for path in paths}


def server(name):
    path = clients()[name].servers
    servers = tomllib.loads(text(path))["mcp_servers"] if name == "codex" else json.loads(text(path))["mcpServers"]
    return servers["memlib"]


@pytest.mark.parametrize("furnished", [True, False])
@pytest.mark.parametrize("name", CLIENTS)
def test_uninstalling_gives_back_the_same_bytes_even_when_the_library_is_gone(library, memory, home, name, furnished):
    if furnished:
        furnish(name)
    before = everything(home)
    planned = library.install(name, dry_run=True)
    assert everything(home) == before
    assert library.install(name, prove=False).changes == planned.changes != []
    installed = everything(home)
    for path, old in before.items():
        remaining = iter(installed[path] or b"")
        assert all(byte in remaining for byte in old or b""), f"{path} lost some of its bytes"
    assert library.install(name, prove=False).changes == []
    shutil.rmtree(memory)
    assert Library.uninstall(name, dry_run=True).changes and everything(home) == installed
    Library.uninstall(name)
    assert everything(home) == before
    assert Library.uninstall(name).changes == []
    assert not [*(home / "memlib").glob("*.zip"), *(home / "memlib").glob("installed.json")]


@pytest.mark.parametrize("name", CLIENTS)
def test_installing_after_python_has_moved_updates_the_entries_in_place(library, home, monkeypatch, name):
    client = furnish(name)
    before, python = everything(home), sys.executable
    monkeypatch.setattr(sys, "executable", "/old place/python")
    library.install(name, prove=False)
    monkeypatch.setattr(sys, "executable", python)
    library.install(name, prove=False)
    assert not any(b"old place" in data for data in everything(home).values() if data)
    assert not client.hooks or text(client.hooks).count("hook start") == 1
    Library.uninstall(name)
    assert everything(home) == before


@pytest.mark.parametrize(
    ("name", "events", "timeout"),
    [
        ("claude-code", ["SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"], 30),
        ("codex", ["SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"], 30),
        ("gemini", ["SessionStart", "BeforeAgent", "AfterAgent", "SessionEnd"], 30_000),
        ("cursor", ["sessionStart", "beforeSubmitPrompt", "stop", "sessionEnd"], 30),
    ],
)
def test_each_client_gets_its_own_events_shape_and_timeout_unit(library, name, events, timeout):
    library.install(name, prove=False)
    settings = json.loads(text(clients()[name].hooks))
    listed = [settings["hooks"][event][0] for event in events]
    hooks = listed if name == "cursor" else [group["hooks"][0] for group in listed]
    assert [hook["command"].split()[-4:] for hook in hooks] == [
        ["hook", event, "--client", name] for event in ("start", "prompt", "stop", "end")
    ]
    assert hooks[0]["timeout"] == timeout and "matcher" not in listed[0]
    assert settings.get("version") == (1 if name == "cursor" else None)
    assert server(name)["command"] == sys.executable and server(name)["args"][-1] == "mcp"
    assert "--library" not in server(name)["args"]


@posix
def test_the_command_proves_an_installation_whose_hook_then_runs_in_a_shell(tmp_path, home):
    Library.init(tmp_path / "default")
    folder = "it's $HOME & é"
    location = Library.init(tmp_path / folder, register=False).location
    Library.open(location).file("garden", long="[stated] no pesticides")
    done = run("install", "claude-code", "--yes", "-L", folder, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert f"Created {home / '.claude.json'}" in done.stdout
    assert "The server started" in done.stdout and "The start hook ran" in done.stdout
    assert server("claude-code")["args"][-3:] == ["--library", location, "mcp"]
    assert activity.hooks_fired() == []
    line = json.loads(text(home / ".claude/settings.json"))["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    assert b"no pesticides" in subprocess.run(["sh", "-c", line], input=b"{}", capture_output=True, cwd=home).stdout
    removed = json.loads(run("uninstall", "claude-code", "--json").stdout)
    assert {change["action"] for change in removed["changes"]} == {"remove"} and everything(home) == {}


def test_a_library_named_in_the_environment_is_pinned_by_its_name(memory):
    done = run("install", "codex", "--dry-run", env={"MEMLIB_LIBRARY": "test"})
    assert "Would create" in done.stdout and "--library test mcp" in done.stdout


def test_a_command_that_does_not_start_is_not_installed(library, home, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(home / "no-python"))
    with pytest.raises(MemlibError, match=r"server did not work.*nothing was changed"):
        library.install("codex")
    assert everything(home) == {}


@pytest.mark.parametrize("code", ["print('hello')", "import time; time.sleep(60)", "raise SystemExit('broken')"])
def test_a_server_that_babbles_hangs_or_dies_fails_the_proof(monkeypatch, code):
    monkeypatch.setattr(proofs, "PATIENCE", 0.3)
    with pytest.raises(MemlibError, match="server did not work"):
        proofs.prove_server([sys.executable, "-c", code])


def test_a_hook_that_exits_0_without_the_context_fails_the_proof(home):
    command = [sys.executable, "-m", "memlib", "-L", str(home / "gone"), "hook", "start", "--client", "codex"]
    with pytest.raises(MemlibError, match=r"start hook did not work.*no library"):
        proofs.prove_hook(command, "SessionStart")


@pytest.mark.parametrize(
    ("name", "file", "content"),
    [
        ("claude-code", "hooks", '{"hooks": '),
        ("claude-code", "hooks", '{"hooks": {"SessionEnd": {}}}'),
        ("claude-code", "hooks", "{} // it allows no comments"),
        ("claude-desktop", "servers", "[]"),
        ("claude-desktop", "servers", "{}".encode("utf-16")),
        ("codex", "servers", "model = "),
        ("codex", "servers", "mcp_servers = 3"),
        ("codex", "hooks", '{"hooks": null}'),
        ("gemini", "servers", '{"mcpServers": []}'),
        ("cursor", "hooks", "{,}"),
    ],
)
def test_settings_that_cannot_be_understood_are_refused_before_any_change(library, home, name, file, content):
    path = put(getattr(furnish(name), file), content)
    before = everything(home)
    for action in library.install, Library.uninstall:
        with pytest.raises(MemlibError, match="Nothing was changed") as refusal:
            action(name)
        assert str(path) in str(refusal.value) and everything(home) == before


def test_read_only_settings_are_refused_before_any_change(library, home):
    furnish("claude-code").hooks.chmod(0o444)
    before = everything(home)
    with pytest.raises(MemlibError, match="read-only"):
        library.install("claude-code")
    assert everything(home) == before


def test_somebodys_own_server_of_the_same_name_is_neither_overwritten_nor_removed(library, home):
    put(home / ".cursor/mcp.json", '{"mcpServers": {"memlib": {"command": "memlib", "args": ["mcp"]}}}')
    before = everything(home)
    with pytest.raises(MemlibError, match="did not write"):
        library.install("cursor")
    Library.uninstall("cursor")
    assert everything(home) == before


def test_somebodys_own_skill_and_hook_are_neither_overwritten_nor_removed(library, home):
    skill = put(home / ".agents/skills/memlib/SKILL.md", "mine")
    put(home / ".cursor/hooks.json", '{"hooks": {"stop": [{"command": "memlib hook stop --client cursor"}]}}')
    before = everything(home)
    assert "your own skill" in library.install("cursor", prove=False).notices[0] and text(skill) == "mine"
    Library.uninstall("cursor")
    assert everything(home) == before


def test_a_shared_skill_stays_until_its_last_client_goes_and_names_no_library_that_they_differ_on(library, home):
    skill = home / ".agents/skills/memlib/SKILL.md"
    library.install("codex", pin=True, prove=False)
    assert library.location in text(skill)
    library.install("gemini", prove=False)
    assert library.location not in text(skill) and "--library LIBRARY" in text(skill)
    assert "stays for gemini" in Library.uninstall("codex").notices[0] and skill.exists()
    Library.uninstall("gemini")
    assert everything(home) == {}


def test_what_the_user_added_since_survives_reinstalling_and_uninstalling(library, home):
    library.install("claude-code", prove=False)
    servers, hooks = (json.loads(text(home / name)) for name in (".claude.json", ".claude/settings.json"))
    servers["mcpServers"]["memlib"]["env"] = {"A": "b"}
    servers["mcpServers"]["later"] = {}
    hooks["hooks"]["Stop"][0]["hooks"].append({"command": "mine"})
    put(home / ".claude.json", json.dumps(servers))
    put(home / ".claude/settings.json", json.dumps(hooks, indent=4))
    library.install("claude-code", pin=True, prove=False)
    assert server("claude-code")["env"] == {"A": "b"}
    Library.uninstall("claude-code")
    assert json.loads(text(home / ".claude.json")) == {"mcpServers": {"later": {}}}
    assert json.loads(text(home / ".claude/settings.json")) == {"hooks": {"Stop": [{"hooks": [{"command": "mine"}]}]}}


def test_uninstalling_without_the_ledger_still_removes_every_entry(library, home):
    library.install("gemini", prove=False)
    (home / "memlib/installed.json").write_text("torn")
    Library.uninstall("gemini")
    assert not any(b"memlib" in data for data in everything(home).values() if data)


@posix
def test_linked_settings_stay_links_and_keep_their_mode(library, home):
    real = put(home / "dotfiles/claude.json", SERVERS)
    real.chmod(0o640)
    (home / ".claude.json").symlink_to(real)
    library.install("claude-code", prove=False)
    assert "memlib" in text(real)
    Library.uninstall("claude-code")
    assert (home / ".claude.json").is_symlink() and real.stat().st_mode & 0o777 == 0o640
    assert real.read_bytes() == SERVERS.encode()


@pytest.mark.parametrize("writes", [1, 99])
def test_a_client_that_writes_its_settings_meanwhile_loses_nothing(library, home, monkeypatch, writes):
    path, replace, done = put(home / ".claude.json", "{}"), platforms.replace, []

    def racing(source, target, *check):
        if target == path.resolve() and len(done) < writes:
            done.append(put(path, json.dumps({"starts": len(done) + 1})))
        replace(source, target, *check)

    monkeypatch.setattr(platforms, "replace", racing)
    if writes == 1:
        library.install("claude-code", prove=False)
        assert server("claude-code")
    else:
        with pytest.raises(TryLater, match="keeps changing"):
            library.install("claude-code", prove=False)
    assert json.loads(text(path))["starts"] == len(done) and not list(home.glob("*.tmp"))


def test_a_client_moved_by_its_own_variable_is_followed(library, home, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "moved"))
    monkeypatch.setenv("CODEX_HOME", str(home / "moved"))
    library.install("claude-code", prove=False)
    library.install("codex", prove=False)
    assert set(os.listdir(home / "moved")) == {".claude.json", "settings.json", "skills", "config.toml", "hooks.json"}


def test_the_skill_zip_is_fit_to_upload_and_replaces_no_other_file(library, tmp_path):
    library.install("claude-desktop", prove=False, output=tmp_path / "skill.zip")
    with ZipFile(tmp_path / "skill.zip") as archive:
        _, front, body = archive.read("memlib/SKILL.md").decode().split("---\n", 2)
    fields = yaml.safe_load(front)
    assert set(fields) == {"name", "description"} and fields["name"] == "memlib"
    assert len(fields["description"]) <= 200 and fields["description"].startswith("Remember, file")
    assert "Library first?" in body and "memory_file" in body
    with pytest.raises(BadInput, match="there already"):
        library.install("claude-desktop", output=put(tmp_path / "mine.zip", "PK mine"))


@posix
def test_the_skills_command_lines_run(library, home):
    library.install("codex", prove=False)
    for line in text(home / ".agents/skills/memlib/SKILL.md").split("```")[1].splitlines()[1:]:
        subprocess.run(shlex.split(line), check=True, capture_output=True)
    assert "no pesticides" in library.read("01").text


def test_hooks_that_are_switched_off_are_installed_but_not_run(library, monkeypatch):
    Config().set("hooks.enabled", False)
    monkeypatch.setattr("memlib.commands.install.assistant.prove_server", lambda command: "")
    assert "not run" in library.install("codex").proofs[-1]


def test_windows_command_lines_are_quoted_for_the_clients_shell(monkeypatch):
    monkeypatch.setattr(platforms, "sys", SimpleNamespace(platform="win32"))
    command = [r"C:\Program Files\python.exe", "-P", r"D:\it's $x"]
    assert platforms.shell_line(command, powershell=True) == r"& 'C:\Program Files\python.exe' -P 'D:\it''s $x'"
    assert platforms.shell_line([r"C:\python.exe", "-P"], powershell=True) == r"C:\python.exe -P"
    assert shlex.split(platforms.shell_line(command, powershell=False)) == command


def allowed(home):
    return json.loads(text(home / ".claude/settings.json")).get("permissions", {}).get("allow")


def test_the_tools_to_allow_are_those_that_read_and_the_one_that_files():
    assert set(permissions.TOOLS) == {tool.tool for tool in TOOLS if not tool.writes} | {"memory_file"}


def test_claude_code_files_unasked_only_with_a_yes_and_the_users_own_rules_stay(library, home):
    put(home / ".claude/settings.json", '{"permissions": {"allow": ["Read", "mcp__memlib__memory_search"]}}')
    before, theirs, questions = everything(home), allowed(home), []
    declined = library.install("claude-code", prove=False, agree=questions.append)
    assert "--yes" in declined.notices[0] and "trust the folder" in declined.steps[-1]
    assert allowed(home) == theirs and "alwaysLoad" not in server("claude-code")
    library.install("claude-code", prove=False, agree=True)
    assert sorted(allowed(home)) == sorted(["Read", *(f"mcp__memlib__{tool}" for tool in permissions.TOOLS)])
    assert server("claude-code")["alwaysLoad"] is True
    again = library.install("claude-code", prove=False, agree=questions.append)
    assert (again.changes, again.notices, questions) == ([], [], [permissions.TOOLS])
    Library.uninstall("claude-code")
    assert everything(home) == before


@pytest.mark.parametrize("has_ledger", [True, False])
@pytest.mark.parametrize("name", ["claude-code", "gemini"])
def test_uninstalling_takes_the_permission_back(library, home, name, has_ledger):
    library.install(name, prove=False, agree=True)
    if name == "gemini":
        [rule] = tomllib.loads(text(home / ".gemini/policies/memlib.toml"))["rule"]
        assert (rule["mcpName"], rule["toolName"], rule["decision"]) == ("memlib", [*permissions.TOOLS], "allow")
    if not has_ledger:
        (home / "memlib/installed.json").unlink()
    Library.uninstall(name)
    assert not any(b"memlib" in data for data in everything(home).values() if data)
    assert not has_ledger or everything(home) == {}


def test_a_policy_of_the_users_own_stays(library, home):
    put(home / ".gemini/policies/memlib.toml", "# mine")
    before = everything(home)
    library.install("gemini", prove=False, agree=True)
    Library.uninstall("gemini")
    assert everything(home) == before


@pytest.mark.parametrize("own", ["", 'env_vars = ["MINE"]\n'])
def test_an_entry_of_an_earlier_release_is_given_the_variables_that_codex_withholds(library, home, own):
    entry = 'command = "/old/python"\nargs = ["-P", "-m", "memlib", "mcp"]\nstartup_timeout_sec = 30\n'
    put(home / ".codex/config.toml", f'model = "m"\n\n[mcp_servers.memlib]\n{entry}{own}')
    library.install("codex", prove=False)
    assert {"XDG_CONFIG_HOME", "XDG_DATA_HOME", *(["MINE"] if own else [])} <= set(server("codex")["env_vars"])
    assert library.install("codex", prove=False).changes == []
    Library.uninstall("codex")
    assert text(home / ".codex/config.toml") == 'model = "m"\n'


def test_claude_desktop_is_told_the_folders_that_only_a_shell_knows(library, home, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "data"))
    library.install("claude-desktop", prove=False)
    assert server("claude-desktop")["env"]["XDG_DATA_HOME"] == str(home / "data")


@posix
def test_a_sandbox_is_named_as_the_cause_and_not_the_permissions(library, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode, **_: mode != os.W_OK)
    with pytest.raises(MemlibError, match=r"A sandbox or a read-only mount.*memory_file"):
        library.file("garden", long="no pesticides")
