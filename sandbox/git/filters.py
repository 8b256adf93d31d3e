"""Files that git stores through a filter, as Git LFS and git-crypt do. Only their stored form may leave the checkout.

A filter is any command that the repo's git settings name, so it runs in the sandbox.
"""

import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

from ...policies.errors import DependencyFailed
from ...policies.wording import counted
from ..backends.protocol import Command, Limits, Sandbox
from ..files import read_untrusted
from .command import entries, git, join_entries, text

Settings = Mapping[str, str]  # git's, by their full keys

_OF_LINE_ENDS = ("core.autocrlf", "core.eol")
_MOST_BYTES = 2**30
_SECONDS = 600
_HASH = re.compile(rb"^[0-9a-f]{40,64}$", re.MULTILINE)
_CLEAN = (
    'xargs -0 git hash-object -w -- <"$1/paths" >"$1/hashes" && git pack-objects -q --stdout <"$1/hashes" >"$1/pack"'
)


def read_settings(top: Path) -> Settings:
    settings: dict[str, str] = {}
    for entry in entries(git(top, "config", "-z", "--list")):
        key, _, value = entry.partition("\n")
        settings[key] = value
    return settings


def switched_off(settings: Settings) -> dict[str, str]:
    """The settings under which git runs no filter."""
    off: dict[str, str] = {}
    for name in _names(settings):
        for key in ("clean", "process", "required"):
            off[f"filter.{name}.{key}"] = ""
    return off


def as_variables(settings: Settings, *, first: int = 0) -> dict[str, str]:
    variables = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for number, (key, value) in enumerate(settings.items(), start=first):
        variables[f"GIT_CONFIG_KEY_{number}"] = key
        variables[f"GIT_CONFIG_VALUE_{number}"] = value
    return variables


def filters_of(top: Path, paths: Sequence[str], settings: Settings, env: Mapping[str, str]) -> dict[str, str]:
    """The name of the filter, for each of these files that has one."""
    names = _names(settings)
    if not names:
        return {}
    fields = git(top, "check-attr", "-z", "--stdin", "filter", env=env, stdin=join_entries(paths)).split(b"\0")
    found: dict[str, str] = {}
    for path, value in zip(paths, fields[2::3], strict=True):
        name = text(value)
        if name in names and (top / path).is_file() and not (top / path).is_symlink():
            found[path] = name
    return found


def add_filtered(
    top: Path,
    filters: Mapping[str, str],
    settings: Settings,
    env: Mapping[str, str],
    open_sandbox: Callable[[], Sandbox],
) -> None:
    """Adds these files to the index that `env` names. A filter runs only on those that git does not know to be same."""
    before = _index(top, env)
    # Git looks at their dates and modes as usual. `--info-only` keeps their decoded content out of the objects.
    options = ("--info-only", "--add", "--replace", "--ignore-skip-worktree-entries", "-z", "--stdin")
    git(top, "update-index", *options, env=env, stdin=join_entries(filters))
    after = _index(top, env)
    touched: dict[str, list[str]] = defaultdict(list)
    for path, name in filters.items():
        if path not in before or before[path][1] != after[path][1]:
            touched[name].append(path)
    if not touched:
        return
    lines: list[str] = []
    with closing(open_sandbox()) as sandbox:
        for name, paths in touched.items():
            hashes, pack = _clean(top, name, paths, settings, sandbox)
            git(top, "unpack-objects", "-q", env=env, stdin=pack)
            lines += [f"{after[path][0]} {blob}\t{path}" for path, blob in zip(paths, hashes, strict=True)]
    git(top, "update-index", "-z", "--index-info", env=env, stdin=join_entries(lines))


def _names(settings: Settings) -> set[str]:
    return {key.removeprefix("filter.").rpartition(".")[0] for key in settings if key.startswith("filter.")}


def _index(top: Path, env: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    """The mode and the hash of each path."""
    found: dict[str, tuple[str, str]] = {}
    for entry in entries(git(top, "ls-files", "-z", "--stage", env=env)):
        about, _, path = entry.partition("\t")
        mode, blob, _stage = about.split()
        found[path] = mode, blob
    return found


def _clean(top: Path, name: str, paths: list[str], settings: Settings, sandbox: Sandbox) -> tuple[list[str], bytes]:
    """The hashes of the files as git would store them, and a pack of those objects."""
    common = top / text(git(top, "rev-parse", "--git-common-dir"))
    with tempfile.TemporaryDirectory(prefix="redfirst-") as scratch:
        folder = Path(scratch)
        (folder / "objects").mkdir()
        (folder / "paths").write_bytes(join_entries(paths))
        variables = as_variables(_settings_inside(name, settings, folder))
        command = Command(
            argv=["/bin/sh", "-c", _CLEAN, "sh", scratch],
            cwd=top,
            env={**variables, "GIT_OBJECT_DIRECTORY": str(folder / "objects")},
            readable=[top, common.resolve()],
            writable=[folder],
            limits=Limits(seconds=_SECONDS),
        )
        done = sandbox.run(command)
        hashes = [blob.decode() for blob in _HASH.findall(read_untrusted(folder / "hashes", _MOST_BYTES))]
        if done.exit_code == 0 and len(hashes) == len(paths):
            return hashes, read_untrusted(folder / "pack", _MOST_BYTES)
    files = paths[0] if len(paths) == 1 else f"{paths[0]} and {counted(len(paths) - 1, 'other file')}"
    said = "it ran out of time" if done.timed_out else done.stderr.strip().partition("\n")[0][:300]
    raise DependencyFailed(
        f"Git stores {files} through the filter `{name}`, which failed in the sandbox: {said}.",
        "Run `git add` on such files, and try again. The filter is then not needed.",
    )


def _settings_inside(name: str, settings: Settings, folder: Path) -> Settings:
    """The user's own settings and attributes are not in the sandbox, so what the filter needs of them is handed in."""
    (folder / "attributes").write_text(f"* filter={name}\n", encoding="utf-8")
    inside = {key: value for key, value in settings.items() if key.startswith("filter.") or key in _OF_LINE_ENDS}
    has_command = settings.get(f"filter.{name}.clean") or settings.get(f"filter.{name}.process")
    if has_command:  # git otherwise takes the decoded file when the filter fails
        inside[f"filter.{name}.required"] = "true"
    inside["core.attributesFile"] = str(folder / "attributes")
    inside["core.hooksPath"] = str(folder / "hooks")
    inside["core.safecrlf"] = "false"
    inside["lfs.storage"] = str(folder / "lfs")
    inside["safe.directory"] = "*"
    return inside
