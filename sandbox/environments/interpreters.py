"""Finding a Python, and the folders that it needs to start."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from packaging.specifiers import SpecifierSet

from ...policies.errors import BadInput
from ..files import exposes_secrets

OLDEST = (3, 8)
_VERSION = re.compile(r"\d+(\.\d+){0,2}")
_ASK = "import sys; print('.'.join(map(str, sys.version_info[:3]))); print(sys.executable)"


def is_version(python: str) -> bool:
    return bool(_VERSION.fullmatch(python))


def by_version(wanted: str) -> Path:
    if (*_numbers(wanted), 99) < OLDEST:
        raise BadInput(f"Python {wanted} is too old.", "Pass `--python` 3.8 or later.")
    seen: list[str] = []
    for version, path in _installed(likely=wanted):
        if f"{version}.".startswith(f"{wanted}."):
            return path
        seen.append(version)
    raise BadInput(
        f"Python {wanted} is not installed (found: {', '.join(sorted(set(seen), key=_numbers))}).",
        f"Install it, for example with `uv python install {wanted}`, or pass the path of an interpreter to `--python`.",
    )


def fitting(required: SpecifierSet) -> Path | None:
    """The default Python if the project accepts it, else the nearest that it accepts."""
    version, current = _default()
    if version in required:
        return current
    fits: list[tuple[int, Path]] = []
    for found, path in _installed():
        if found in required:
            distance = abs(_numbers(found)[1] - _numbers(version)[1])
            fits.append((distance, path))
    return min(fits)[1] if fits else None


def _default() -> tuple[str, Path]:
    """The one that runs redfirst, unless that was installed only for redfirst's sake, as the GitHub Action's is."""
    named = os.environ.get("REDFIRST_DEFAULT_PYTHON")
    if named and (answer := _ask(Path(named))) and _numbers(answer[0]) >= OLDEST:
        return answer[0], answer[1].resolve()
    return next(_installed())


def versions() -> list[str]:
    return sorted({version.rpartition(".")[0] for version, _ in _installed()}, key=_numbers)


def own() -> Path:
    return Path(sys.executable).resolve()


def by_path(python: str) -> Path:
    """The interpreter that the user named. It is not resolved, because a virtual environment is a link."""
    path = Path(shutil.which(python) or python).expanduser()
    if path.is_dir():
        path = path / "bin/python"
    path = Path(os.path.normpath(path.absolute()))
    if not (path.is_file() and os.access(path, os.X_OK)):
        raise BadInput(
            f"There is no Python at {path}.", "Pass `--python` an interpreter's path, or a version like 3.12."
        )
    with path.open("rb") as file:
        is_shim = file.read(2) == b"#!" and str(path.parent) in os.get_exec_path()
    if is_shim and (answer := _ask(path)):
        path = answer[1]
    return path if (path.parent.parent / "pyvenv.cfg").is_file() else path.resolve()


def folders(python: Path) -> tuple[Path, ...]:
    """The installation behind each link on the way to the real program, and a virtual environment's base."""
    chain = [python]
    while chain[-1].is_symlink() and len(chain) < 40:
        chain.append(Path(os.path.normpath(chain[-1].parent / chain[-1].readlink())))
    chain.append(python.resolve())
    settings = python.parent.parent / "pyvenv.cfg"
    if settings.is_file() and (home := re.search(r"(?m)^home *= *(/.+)", settings.read_text(errors="replace"))):
        chain.append(Path(home[1].strip(), "python"))
    found: list[Path] = []
    for link in chain:
        found += [path for path in _installation(link) if path.exists()]
    return tuple(dict.fromkeys(found))


def site_folders(python: Path) -> list[Path]:
    patterns = ("lib/py*/site-packages", "lib/py*/dist-packages", "local/lib/py*/dist-packages")
    return sorted(found for pattern in patterns for found in python.parent.parent.glob(pattern))


def _installation(program: Path) -> list[Path]:
    prefix = program.parent.parent
    if not exposes_secrets(prefix) and not (prefix / ".git").exists() and any(prefix.glob("lib/py*")):
        return [prefix]
    launcher = program.parent if program.parent.name == "bin" else program
    return [launcher, prefix / "pyvenv.cfg", *prefix.glob("lib*/python*"), *prefix.glob("lib*/libpython*")]


def _installed(likely: str = "") -> Iterator[tuple[str, Path]]:
    """Asking takes time, so those with `likely` in their path are asked first."""
    yield ".".join(map(str, sys.version_info[:3])), own()
    home = Path.home()
    pyenv = Path(os.environ.get("PYENV_ROOT") or home / ".pyenv", "versions")
    data = Path(os.environ.get("XDG_DATA_HOME") or home / ".local/share")
    uv = Path(os.environ.get("UV_PYTHON_INSTALL_DIR") or data / "uv/python")
    # Shims are slow, and most of them refuse to run.
    places = [Path(entry) for entry in os.get_exec_path() if entry.startswith("/") and Path(entry).name != "shims"]
    places += sorted([*pyenv.glob("*/bin"), *uv.glob("*/bin")], key=lambda path: _numbers(path.parent.name))[::-1]
    programs: list[Path] = []
    for place in places:
        programs += sorted(place.glob("python3*"))
    distinct = dict.fromkeys(path.resolve() for path in programs if re.fullmatch(r"python3(\.\d+)?", path.name))
    for program in sorted(distinct, key=lambda path: likely not in str(path)):
        if (answer := _ask(program)) and _numbers(answer[0]) >= OLDEST:
            yield answer[0], answer[1].resolve()


def _ask(program: Path) -> tuple[str, Path] | None:
    """Only for programs on the user's own PATH or in a version manager's folder: this runs on the host."""
    try:
        answer = subprocess.run([program, "-I", "-c", _ASK], capture_output=True, text=True, timeout=20, check=True)
        version, path = answer.stdout.splitlines()
    except (OSError, ValueError, subprocess.SubprocessError):
        return None
    return version, Path(path)


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", version)[:3])
