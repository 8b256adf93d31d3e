"""Finds the machine's Chromium. Playwright drives it in the sandbox, where nothing can be downloaded."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..policies.errors import DependencyFailed

VARIABLE = "REDFIRST_BROWSER"  # the setting, and how tests in the sandbox learn where the browser is
# Playwright's driver and a Chromium with one page have 120 threads on two cores, and more with more cores.
PROCESSES = 1024
_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "microsoft-edge")
_PROGRAMS = ("chrome", "chromium", "chromium-browser", "msedge")
_REMEDY = (
    "Install Chromium, for example with `apt install chromium` or `playwright install chromium`, "
    f"or set {VARIABLE} to the path of its program."
)


@dataclass(frozen=True)
class Browser:
    program: Path

    @property
    def readable(self) -> tuple[Path, ...]:
        """What the sandbox must see. A Chromium keeps its resources beside its program; other folders stay hidden."""
        folder = self.program.parent
        return (folder,) if (folder / "icudtl.dat").exists() else (self.program,)

    @property
    def variables(self) -> dict[str, str]:
        return {VARIABLE: str(self.program)}


def find_browser(chosen: str | None = None) -> Browser:
    """`chosen` is a path or a name on PATH. Without it: the usual names, then Playwright's own downloads."""
    if chosen := chosen or os.environ.get(VARIABLE):
        if found := shutil.which(str(Path(chosen).expanduser())):
            return Browser(_behind(Path(found)))
        raise DependencyFailed(f"The browser {chosen} is not a program that can be run.", _REMEDY)
    snaps = False
    for program in map(_behind, _installed()):
        if not _is_snap(program):
            return Browser(program)
        snaps = True
    why = "The only Chromium here is a snap, which cannot start in a sandbox." if snaps else "No browser was found."
    raise DependencyFailed(why, _REMEDY)


def _installed() -> Iterator[Path]:
    yield from (Path(found) for name in _NAMES if (found := shutil.which(name)))
    downloads = Path(os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or Path.home() / ".cache" / "ms-playwright")
    yield from sorted(downloads.glob("chromium-*/chrome-linux*/chrome"), reverse=True)


def _behind(launcher: Path) -> Path:
    """The real program. A distribution's launcher is a script that reads flags from /etc, which the sandbox hides."""
    launcher = launcher.resolve()
    if not _is_script(launcher):
        return launcher
    libraries = [launcher.parent.parent / lib / launcher.name.removesuffix(".sh") for lib in ("lib", "lib64")]
    for folder in (launcher.parent, *libraries):
        for program in (folder / name for name in _PROGRAMS):
            if (folder / "icudtl.dat").exists() and os.access(program, os.X_OK) and not _is_script(program):
                return program.resolve()
    return launcher


def _start(program: Path) -> bytes:
    try:
        with program.open("rb") as file:
            return file.read(4096)
    except OSError:
        return b""


def _is_script(program: Path) -> bool:
    return _start(program).startswith(b"#!")


def _is_snap(program: Path) -> bool:
    return program.name == "snap" or (_is_script(program) and b"/snap/" in _start(program))
