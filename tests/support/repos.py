"""Small real git repos for tests."""

import subprocess
from pathlib import Path
from textwrap import dedent


def git(repo, *arguments):
    command = ["git", "-C", str(repo), "-c", "user.name=dev", "-c", "user.email=dev@example.org", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def write(folder, files):
    """Text is dedented; None deletes the file."""
    for name, content in files.items():
        path = Path(folder) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        else:
            path.write_bytes(content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode())


def commit(repo, files, message="Change"):
    write(repo, files)
    git(repo, "add", "-Af")
    git(repo, "commit", "--allow-empty", "-m", message)
    return git(repo, "rev-parse", "HEAD")


def make_repo(folder, files):
    Path(folder).mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-b", "main")
    commit(folder, files, "Start")
    return Path(folder)
