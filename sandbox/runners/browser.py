"""Finds the machine's Chromium. Playwright drives it in the sandbox, where nothing can be downloaded."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ...policies.errors import DependencyFailed
from ..backends.protocol import Command, Sandbox
from ..environments.environment import Environment

PACKAGES = ("playwright>=1.51", "axe-playwright-python")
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


def find_browser() -> Browser:
    """The variable holds a path, or a name on PATH. Without it: the usual names, then Playwright's own downloads."""
    if chosen := os.environ.get(VARIABLE):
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


def describe() -> str:
    return str(find_browser().program)


def equip(environment: Environment, sandbox: Sandbox) -> Environment:
    """The environment, with a browser that was seen to start in this sandbox."""
    browser = _in_image(sandbox) if sandbox.name == "docker" else find_browser()
    readable = () if sandbox.name == "docker" else browser.readable
    done = sandbox.run(Command(argv=[str(browser.program), "--version"], cwd=Path("/"), readable=readable))
    if done.exit_code:
        said = (done.stderr or done.stdout).strip()[-500:] or f"exit code {done.exit_code}"
        raise DependencyFailed(f"The browser {browser.program} does not start in the sandbox: {said}.", _REMEDY)
    variables = {**environment.variables, VARIABLE: str(browser.program)}
    return replace(environment, readable=(*environment.readable, *readable), variables=variables)


def _in_image(sandbox: Sandbox) -> Browser:
    """The host's browser needs the host's libraries, so a container must bring its own."""
    chosen = os.environ.get(VARIABLE)
    names = [chosen] if chosen else _NAMES
    script = 'for name; do command -v "$name" && break; done'
    result = sandbox.run(Command(argv=["/bin/sh", "-c", script, "sh", *names], cwd=Path("/")))
    if found := result.stdout.strip():
        return Browser(Path(found))
    raise DependencyFailed("The sandbox's image has no browser.", "Use an image with Chromium, or bubblewrap.")


def _installed() -> Iterator[Path]:
    for name in _NAMES:
        if found := shutil.which(name):
            yield Path(found)
    downloads = Path(os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or Path.home() / ".cache" / "ms-playwright")
    yield from sorted(downloads.glob("chromium-*/chrome-linux*/chrome"), reverse=True)


def _behind(launcher: Path) -> Path:
    """The real program. A distribution's launcher is a script that reads flags from /etc, which the sandbox hides."""
    launcher = launcher.resolve()
    if not _is_script(launcher):
        return launcher
    libraries = [launcher.parent.parent / lib / launcher.name.removesuffix(".sh") for lib in ("lib", "lib64")]
    for folder in (launcher.parent, *libraries):
        for name in _PROGRAMS:
            program = folder / name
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
