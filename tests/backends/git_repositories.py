"""Real repositories for the git store's tests, and a person who works in them."""

import os
import subprocess
from pathlib import Path

from memlib.backends import open_store

LIMIT = 1_000_000


def git(folder, *arguments, check=True):
    """Run git as the user would, and return what it prints."""
    identity = ["-c", "user.name=Tester", "-c", "user.email=tester@example.invalid", "-c", "core.quotePath=false"]
    done = subprocess.run(["git", "-C", folder, *identity, *arguments], capture_output=True)
    assert not (check and done.returncode), done.stderr.decode()
    return done.stdout.decode().removesuffix("\n")


def connect(target, *, create=False, home="one"):
    return open_store(f"git:{target}", Path(os.environ["MEMLIB_HOME"], home), create=create)


def bare(tmp_path):
    git(tmp_path, "init", "--bare", "--template=", "--initial-branch=main", "remote.git")
    return tmp_path / "remote.git"


def clone(remote, name, *options):
    git(remote.parent, "clone", "--template=", *options, remote, name)
    return remote.parent / name


def write(top, files):
    for path, data in files.items():
        (top / path).parent.mkdir(parents=True, exist_ok=True)
        (top / path).write_bytes(data)


def commit(top, files, message="The user's work"):
    write(top, files)
    git(top, "add", "--", *files)
    git(top, "commit", "-m", message)
    return git(top, "rev-parse", "HEAD")


def project(tmp_path):
    """A working tree with a library and other work, all committed."""
    git(tmp_path, "init", "--template=", "--initial-branch=main", "project")
    commit(tmp_path / "project", {"Memory/core.md": b"one\ntwo\n", "code.py": b"code\n"}, "Start")
    return tmp_path / "project"


def published(tmp_path):
    """A remote, and the project that was pushed to it."""
    remote, top = bare(tmp_path), project(tmp_path)
    git(top, "remote", "add", "origin", remote)
    git(top, "push", "-u", "origin", "main")
    return remote, top


def files(repository, commit="HEAD"):
    return git(repository, "ls-tree", "-r", "--name-only", commit).splitlines()


def subjects(repository):
    return git(repository, "log", "--format=%s").splitlines()


def status(top):
    return git(top, "status", "--porcelain", "--untracked-files=all").splitlines()


def names(store, folder="."):
    return sorted(entry.name for entry in store.list(folder))


def text(store, id):
    return store.read(store.stat(id), LIMIT).data


def hook(repository, name, script):
    path = repository / "hooks" / name
    write(path.parent, {name: f"#!/bin/sh\n{script}\n".encode()})
    path.chmod(0o755)
    return path
