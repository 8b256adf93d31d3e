"""Files that git stores through a filter, as Git LFS and git-crypt do. Only their stored form may leave the checkout.

A filter is any command that the repo's git settings name, so it runs in the sandbox.
"""

import os
import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ...policies.errors import DependencyFailed
from ...policies.wording import counted
from ..backends.protocol import Command, Limits, Sandbox
from ..files import read_untrusted
from .command import as_variables, entries, git, join_entries, text

Settings = Mapping[str, str]  # git's, by their full keys

_OF_LINE_ENDS = ("core.autocrlf", "core.eol")
_MOST_BYTES = 2**30
_SECONDS = 600
_REMEDY = "Run `git add` on such files, and try again. The filter is then not needed."
_ENTRY = re.compile(r"\d{6} (\w+) \d\t([^\0]*)\0[^\0]*?size: (\d+)")  # as `ls-files --stage --debug` lists one
# Git adds the files to a copy of the index. Only the list of entries and a pack of the new objects are taken from it.
_ADD = """
set -e
export GIT_ALTERNATE_OBJECT_DIRECTORIES="$2"
git update-index --add --replace --ignore-skip-worktree-entries -z --stdin <"$1/paths"
git ls-files -z --stage >"$1/entries"
unset GIT_ALTERNATE_OBJECT_DIRECTORIES
git cat-file --batch-all-objects --batch-check='%(objectname)' | git pack-objects -q --stdout >"$1/pack"
"""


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


def touched(top: Path, paths: Iterable[str], env: Mapping[str, str]) -> set[str]:
    """Those of these tracked files that may have changed. Their content cannot tell, so this goes by dates and sizes.

    Git doubts every file that was saved in the same second as the index. That would be each file that was just added,
    so the doubt is kept for those that are really no older than the index.
    """
    index = Path(env["GIT_INDEX_FILE"])
    written = index.stat().st_mtime_ns
    os.utime(index, ns=(written, written + 2 * 10**9))
    differing = set(entries(git(top, "diff-files", "-z", "--name-only", "--ignore-submodules", env=env)))
    os.utime(index, ns=(written, written))
    return {path for path in paths if path in differing or (top / path).stat().st_mtime_ns >= written}


def add_filtered(
    top: Path, filters: Mapping[str, str], settings: Settings, env: Mapping[str, str], sandbox: Sandbox
) -> None:
    """Adds these files, each with the name of its filter, to the index that `env` names."""
    by_filter: dict[str, list[str]] = defaultdict(list)
    for path, name in filters.items():
        by_filter[name].append(path)
    for name, paths in by_filter.items():
        listed, pack = _add_in_sandbox(top, name, paths, settings, Path(env["GIT_INDEX_FILE"]), sandbox)
        wanted = [entry for entry in entries(listed) if filters.get(entry.partition("\t")[2]) == name]
        git(top, "unpack-objects", "-q", env=env, stdin=pack)
        _require_filtered(top, name, wanted, settings, env)
        git(top, "update-index", "-z", "--index-info", env=env, stdin=join_entries(wanted))


def _require_filtered(top: Path, name: str, added: list[str], settings: Settings, env: Mapping[str, str]) -> None:
    """A filter that misses its key or its rules in the sandbox may pass a file on as it is, and report no failure."""
    blobs = {entry.partition("\t")[2]: entry.split()[1] for entry in added}
    untouched = [path for path, blob in blobs.items() if _is_content_of(top, path, blob, env)]
    if not untouched:
        return
    altered = _altered_when_added(top, name, settings, env)
    always_alters = bool(altered) and all(altered.values())
    for path in untouched:
        if altered.get(path, always_alters):
            raise DependencyFailed(
                f"Git stores {path} through the filter `{name}`, which left it as it is in the sandbox. "
                "It may lack a file or a setting there, so redfirst cannot tell what git would store.",
                _REMEDY,
            )


def _is_content_of(top: Path, path: str, blob: str, env: Mapping[str, str]) -> bool:
    is_empty = not (top / path).stat().st_size
    return not is_empty and text(git(top, "hash-object", "--no-filters", "--", path, env=env)) == blob


def _altered_when_added(top: Path, name: str, settings: Settings, env: Mapping[str, str]) -> dict[str, bool]:
    """For each tracked file of the filter. The index has the size that the file had then, to set beside its blob's."""
    listed = git(top, "ls-files", "-z", "--stage", "--debug", env=env).decode(errors="surrogateescape")
    known = {path: (blob, int(size)) for blob, path, size in _ENTRY.findall(listed) if int(size)}
    paths = [path for path, used in filters_of(top, list(known), settings, env).items() if used == name]
    asked = "".join(f"{known[path][0]}\n" for path in paths).encode()
    sizes = git(top, "cat-file", "--batch-check=%(objectsize)", env=env, stdin=asked).splitlines()
    return {path: size != b"%d" % known[path][1] for path, size in zip(paths, sizes, strict=True)}


def _names(settings: Settings) -> set[str]:
    return {key.removeprefix("filter.").rpartition(".")[0] for key in settings if key.startswith("filter.")}


def _add_in_sandbox(
    top: Path, name: str, paths: list[str], settings: Settings, index: Path, sandbox: Sandbox
) -> tuple[bytes, bytes]:
    """The entries of the index with these files added, and a pack of their objects."""
    common = (top / text(git(top, "rev-parse", "--git-common-dir"))).resolve()
    with tempfile.TemporaryDirectory(prefix="redfirst-") as scratch:
        folder = Path(scratch)
        (folder / "objects").mkdir()
        (folder / "paths").write_bytes(join_entries(paths))
        shutil.copy2(index, folder / "index")
        variables = as_variables(_settings_inside(name, settings, folder))
        command = Command(
            argv=["/bin/sh", "-c", _ADD, "sh", scratch, str(common / "objects")],
            cwd=top,
            env={**variables, "GIT_INDEX_FILE": str(folder / "index"), "GIT_OBJECT_DIRECTORY": str(folder / "objects")},
            readable=[top, common],
            writable=[folder],
            limits=Limits(seconds=_SECONDS),
        )
        done = sandbox.run(command)
        if done.exit_code == 0:
            return read_untrusted(folder / "entries", _MOST_BYTES), read_untrusted(folder / "pack", _MOST_BYTES)
    files = paths[0] if len(paths) == 1 else f"{paths[0]} and {counted(len(paths) - 1, 'other file')}"
    said = "It ran out of time." if done.timed_out else done.stderr.strip()[-800:]
    raise DependencyFailed(
        f"Git stores {files} through the filter `{name}`, which failed in the sandbox:\n{said}\n",
        _REMEDY,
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
    inside["core.fsmonitor"] = "false"
    inside["core.safecrlf"] = "false"
    inside["core.splitIndex"] = "false"
    inside["lfs.storage"] = str(folder / "lfs")
    inside["safe.directory"] = "*"
    return inside
