"""Quick looks at the user's checkout. They do without GitPython, which is slow to import."""

import hashlib
import os
from pathlib import Path

from ...policies.errors import BadInput
from ...policies.paths import PathClasses

PERMISSIONS = ".claude/settings.local.json"  # Claude Code itself writes there, as the user approves things


def repo_root(path: Path) -> Path | None:
    for folder in (path, *path.parents):
        if os.path.lexists(folder / ".git"):
            return folder
    return None


def is_ignored(root: Path, path: str) -> bool:
    return bool(_git(root, "check-ignore", "--", f"./{path}"))


def fingerprint(root: Path, classes: PathClasses | None = None, since: int = 0) -> str:
    """It changes whenever a file does, by whatever means. With `classes`, only the test side counts."""
    digest = hashlib.sha256()
    listed = _git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for path in sorted(set(os.fsdecode(listed).split("\0"))):
        if not path or path.endswith(PERMISSIONS) or "__pycache__/" in path:
            continue
        try:
            seen = os.lstat(f"{root}/{path}")
            facts = (seen.st_ctime_ns, seen.st_mtime_ns, seen.st_size, seen.st_mode)
        except OSError:
            facts = (since,)
        if classes is None or (facts[0] >= since and classes.of(path).startswith("test")):
            digest.update(ascii((path, facts)).encode())
    return digest.hexdigest()


def _git(root: Path, *arguments: str) -> bytes:
    """For commands that only list, and so run nothing that the repo configures."""
    import subprocess

    env = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_INDEX_FILE")}
    command = ["git", "-C", str(root), "-c", "core.fsmonitor=false", *arguments]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=env, check=False)
    if done.returncode > 1:
        raise BadInput(f"git cannot read {root}: {os.fsdecode(done.stderr).strip()[:300]}.", "Mend that first.")
    return done.stdout
