"""What a container is made with: its user, its mounts and its limits."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from ....policies.errors import DependencyFailed
from ... import GUEST
from ..protocol import Command

HOME = "/home/sandbox"
PRIVATE = {"/tmp": 2, HOME: 4, "/dev/shm": 4}  # folders in memory, each with its share of the limit
_UNPRIVILEGED = 65532
_LAUNCHERS = 10  # the keeper, the shell around a command, and the runtime's threads while it starts one
_OF_THE_IMAGE = ("/usr/bin", "/usr/lib", "/usr/local/bin", "/bin", "/lib", "/etc/passwd")


class User(NamedTuple):
    uid: int
    gid: int

    @classmethod
    def for_this_host(cls, *, rootless: bool) -> Self:
        """A user who can write the files of whoever runs redfirst, and is never the host's root."""
        if rootless:  # there, the container's root is the user
            return cls(0, 0)
        if os.getuid() == 0:
            return cls(_UNPRIVILEGED, _UNPRIVILEGED)
        return cls(os.getuid(), os.getgid())

    def take_ownership(self, folders: Iterable[Path]) -> None:
        """Root's files would be read-only to the container's user."""
        if os.getuid() != 0 or self.uid == 0:
            return
        for folder in folders:
            os.chown(folder, self.uid, self.gid)
            if not folder.is_dir():
                continue
            # This goes by descriptor, so that no link which a command left leads elsewhere.
            for _, inner, files, parent in os.fwalk(folder.resolve()):
                for name in (*inner, *files):
                    with suppress(OSError):
                        if os.lstat(name, dir_fd=parent).st_uid != self.uid:
                            os.chown(name, self.uid, self.gid, dir_fd=parent, follow_symlinks=False)


class Mount(NamedTuple):
    target: Path
    source: Path
    writable: bool
    inode: int  # a mount goes on showing a folder that was deleted and made anew


@dataclass(frozen=True, kw_only=True)
class Plan:
    user: User
    mounts: tuple[Mount, ...]
    network: bool
    hosts: tuple[str, ...]
    memory_mb: int
    processes: int

    @classmethod
    def of(cls, command: Command, user: User, cache: Path) -> Self:
        mounts = (*_mounts(command), *_accounts(user, cache))
        return cls(
            user=user,
            mounts=mounts,
            network=command.network,
            hosts=() if command.network else tuple(command.hosts),
            memory_mb=command.limits.memory_mb,
            processes=command.limits.processes,
        )

    def host_config(self) -> dict[str, Any]:
        memory = self.memory_mb * 2**20
        return {
            "NetworkMode": "host" if self.network else "none",
            "ExtraHosts": [f"{host}:127.0.0.1" for host in ("sandbox", *self.hosts)],
            "CapDrop": ["ALL"],
            "SecurityOpt": ["no-new-privileges"],
            "UsernsMode": "host",  # remapped ids could not write the user's files
            "IpcMode": "private",
            "ReadonlyRootfs": True,
            "Init": False,
            "Memory": memory,
            "MemorySwap": memory,
            "PidsLimit": self.processes + _LAUNCHERS,
            "Tmpfs": {folder: f"rw,exec,mode=1777,size={memory // share}" for folder, share in PRIVATE.items()},
            "Mounts": [
                {"Type": "bind", "Source": str(each.source), "Target": str(each.target), "ReadOnly": not each.writable}
                for each in self.mounts
            ],
            "AutoRemove": True,
            "LogConfig": {"Type": "none"},
        }

    def mount_points(self) -> list[str]:
        """The entries of the private folders that lead to a mount, and so must stay after a command."""
        found: set[str] = set()
        for mount in self.mounts:
            for path in (mount.target, *mount.target.parents):
                if str(path.parent) in PRIVATE:
                    found.add(str(path))
        return sorted(found)


def _mounts(command: Command) -> Iterator[Mount]:
    """Outer folders first, so that a read-only folder can lie within a writable one, and the reverse."""
    # redfirst's own scripts hold nothing secret. Showing them always lets more commands share a container.
    modes = {path.absolute(): False for path in (GUEST, *command.readable)}
    modes |= {path.absolute(): True for path in command.writable}
    bound: dict[Path, bool] = {}
    for path, writable in sorted(modes.items()):
        if not path.exists():
            raise DependencyFailed(f"The sandbox did not start: {path} is missing.", "Run `redfirst doctor`.")
        if any(Path(system).is_relative_to(path) for system in _OF_THE_IMAGE):
            continue  # the host's programs would hide the image's
        outer_modes = [bound[parent] for parent in path.parents if parent in bound]
        if not outer_modes or outer_modes[0] != writable:  # otherwise the nearest outer mount shows it already
            bound[path] = writable
            yield Mount(path, path.resolve(), writable, path.stat().st_ino)


def _accounts(user: User, cache: Path) -> Iterator[Mount]:
    """Much code asks who it runs as, and the image does not know this user."""
    lines = {"passwd": f"sandbox:x:{user.uid}:{user.gid}::{HOME}:/bin/sh\n", "group": f"sandbox:x:{user.gid}:\n"}
    for name, line in lines.items():
        file = cache / f"{name}-{user.uid}-{user.gid}"
        if not file.exists():
            cache.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=cache, delete=False) as draft:
                draft.write(line)
            Path(draft.name).chmod(0o644)
            Path(draft.name).replace(file)
        yield Mount(Path("/etc", name), file.resolve(), False, 0)
