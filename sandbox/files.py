"""Reads and deletes files that untrusted code has left, whatever their type and permissions."""

import os
import secrets
import shutil
import stat
import subprocess
from contextlib import suppress
from pathlib import Path

_FEW_FILES = 500  # these are gone before anyone notices
# Tests can leave folders behind that their owner may not enter. The `&` leaves no child for us to wait for.
_DELETE = '{ rm -rf -- "$1" || { find "$1" -type d -exec chmod u+rwx {} \\; ; rm -rf -- "$1"; }; } &'


def read_untrusted(path: Path, limit: int) -> bytes:
    """The start of a regular file. A link, a pipe or a missing file reads as empty."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return b""
    try:
        about = os.fstat(descriptor)
        if not stat.S_ISREG(about.st_mode):
            return b""
        with os.fdopen(descriptor, "rb", closefd=False) as file:
            return file.read(min(limit, about.st_size))
    finally:
        os.close(descriptor)


def exposes_secrets(path: Path) -> bool:
    """Whether showing this folder would show the user's home or another place where secrets live."""
    private = (Path.home() / ".local/share", Path.home() / ".config", Path("/etc"), Path("/tmp"), Path("/run"))
    return any(place.resolve().is_relative_to(path.resolve()) for place in private)


def remove(path: Path, *, strict: bool = False) -> None:
    """Delete a file, a link or a folder. With `strict`, a folder that cannot be deleted whole raises OSError."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    path.chmod(stat.S_IRWXU)
    for parent, names, _ in os.walk(path):
        for name in names:
            folder = Path(parent, name)
            if not folder.is_symlink():
                with suppress(OSError):
                    folder.chmod(stat.S_IRWXU)
    shutil.rmtree(path, ignore_errors=not strict)


def empty(folder: Path, *, strict: bool = False) -> Path:
    """Remove all that a folder holds. The folder itself stays, since a sandbox may have it mounted."""
    folder.mkdir(exist_ok=True)
    folder.chmod(stat.S_IRWXU)
    for entry in list(folder.iterdir()):
        remove(entry, strict=strict)
    return folder


def discard(path: Path, trash: Path) -> None:
    """Free the name at once, and delete the content in the background. `trash` must be on the same file system."""
    if _is_small(path):
        remove(path)
        return
    target = trash / secrets.token_hex(10)
    try:
        trash.mkdir(exist_ok=True)
        path.replace(target)
    except OSError:
        remove(path)
    else:
        remove_in_background(target)


def remove_in_background(path: Path) -> None:
    if _is_small(path):
        remove(path)
        return
    # The process outlives the command, so it must hold neither the caller's pipes nor its secrets.
    subprocess.run(
        ["/bin/sh", "-c", _DELETE, "sh", str(path)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        env={"PATH": os.environ.get("PATH", os.defpath)},
        start_new_session=True,
        check=False,
    )


def _is_small(path: Path) -> bool:
    if path.is_symlink():
        return True
    count = 0
    for _, inner, files in os.walk(path):
        count += len(inner) + len(files)
        if count > _FEW_FILES:
            return False
    return True
