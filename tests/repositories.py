"""Real git repositories that stand for the projects that users work in."""

import subprocess


def git(folder, *arguments):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", "-C", str(folder), *who, *arguments], check=True, capture_output=True)


def repository(folder, origin=None):
    """Make a repository with one commit. Its `origin` is only written down, and never asked."""
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "Start")
    if origin:
        git(folder, "remote", "add", "origin", origin)
    return folder
