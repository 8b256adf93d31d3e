"""Isolation with Linux namespaces. The file system starts empty, and only what is named here is put into it."""

import copy
import os
import re
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

import psutil

from ...policies.errors import DependencyFailed
from .network import connected
from .process import limited, scrubbed, supervise
from .protocol import Command, Completed, Resident

_HOME = "/home/sandbox"
_UNPRIVILEGED = 65532
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store")
_ETC = (
    *("alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "os-release", "debian_version", "mime.types"),
    *("protocols", "services", "locale.alias", "fonts", "ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf"),
    *("pki/tls/certs", "pki/tls/cert.pem", "pki/ca-trust/extracted", "ca-certificates/extracted", "crypto-policies"),
)
_ETC_FOR_NETWORK = ("resolv.conf", "hosts", "nsswitch.conf", "gai.conf", "host.conf")
_ALWAYS = ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL", "--hostname", "sandbox")
# Tried in order. Containers may forbid what --disable-userns needs, and a setuid bwrap may have no user namespace.
_USER_NAMESPACES = (("--unshare-user", "--disable-userns"), ("--unshare-user",), ())
_OR_NONE = "For a repo that you trust, `--sandbox none` runs without isolation."


class Bubblewrap:
    name = "bubblewrap"

    def __init__(self) -> None:
        program = shutil.which("bwrap")
        if program is None:
            raise DependencyFailed(
                "No sandbox is available: bubblewrap is not installed.",
                f"Install it, for example with `apt install bubblewrap` (Linux only). {_OR_NONE}",
            )
        self._program = program
        self._cancelled = threading.Event()
        failure = ""
        for options in _USER_NAMESPACES:
            self._user_namespace: Sequence[str] = options
            result, started = self._launch(Command(argv=["true"], cwd=Path("/")))
            if started and result.exit_code == 0:
                return
            failure = result.stderr.strip()
        raise DependencyFailed(f"bubblewrap is installed but cannot start: {failure}", _remedy(failure))

    def close(self) -> None:
        """Nothing is kept between commands."""

    def until(self, stop: threading.Event) -> "Bubblewrap":
        twin = copy.copy(self)
        twin._cancelled = stop
        return twin

    def run(self, command: Command) -> Completed:
        result, started = self._launch(connected(command))
        if not started and result.exit_code == 1:
            raise DependencyFailed(f"The sandbox did not start: {result.stderr.strip()}", "Run `redfirst doctor`.")
        return result

    def start(self, command: Command) -> Resident:
        ours, theirs = socket.socketpair()
        with _Files() as files, theirs:
            status = files.add("")
            launcher = subprocess.Popen(
                self._arguments(command, files, status, resident=True),
                env={},
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=files.descriptors(),
                start_new_session=True,
            )
            kept = os.dup(status)

        def stop() -> None:
            ours.close()
            _stop(launcher, kept)
            os.close(kept)

        return Resident(launcher=launcher.pid, channel=ours, stop=stop)

    def _launch(self, command: Command) -> tuple[Completed, bool]:
        """Also says whether the command ran to its end: bwrap's own failures share its exit codes."""
        with _Files() as files:
            status = files.add("")
            argv = self._arguments(command, files, status)
            result = supervise(
                argv,
                command.limits,
                env={},
                pass_fds=files.descriptors(),
                stop=lambda child: _stop(child, status),
                cancelled=self._cancelled.is_set,
            )
            return result, b'"exit-code"' in os.pread(status, 4096, 0)

    def _arguments(self, command: Command, files: "_Files", status: int, *, resident: bool = False) -> list[str]:
        options = [*_ALWAYS, *self._user_namespace]
        if command.network:
            options.append("--share-net")
        uid = os.getuid()
        if command.avoid_root and uid == 0 and self._user_namespace:
            uid = _UNPRIVILEGED  # only within the namespace: files still belong to the same user outside it
            options += ["--uid", str(uid)]
        options += _system(command, files, uid)
        if resident:  # message queues outlive their makers, and can be listed only through a mount
            options += ["--as-pid-1", "--mqueue", "/dev/mqueue"]
        options += ["--remount-ro", "/dev", *_folders(command), "--remount-ro", "/", "--chdir", str(command.cwd)]
        for name, value in scrubbed(command, _HOME, "/tmp").items():
            options += ["--setenv", name, value]
        # In a file, because arguments are public and an index's address can hold a password.
        hidden = files.add("".join(f"{option}\0" for option in options))
        argv = [self._program, "--args", str(hidden), "--json-status-fd", str(status), "--"]
        count_processes = bool(self._user_namespace) and _counts_per_namespace()
        return argv + limited(command, count_processes=count_processes)


class _Files:
    """Nameless files, handed to bwrap by descriptor."""

    def __enter__(self) -> "_Files":
        self._open: list[IO[bytes]] = []
        return self

    def __exit__(self, *_: object) -> None:
        for file in self._open:
            file.close()

    def add(self, content: str) -> int:
        file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._open.append(file)
        os.pwrite(file.fileno(), os.fsencode(content), 0)
        return file.fileno()

    def descriptors(self) -> list[int]:
        return [file.fileno() for file in self._open]


def _system(command: Command, files: _Files, uid: int) -> Iterator[str]:
    for path in map(Path, _SYSTEM):
        if path.is_symlink():
            yield from ("--symlink", str(path.readlink()), str(path))
        elif path.exists():
            yield from ("--ro-bind", str(path), str(path))
    shown = list(_ETC)
    if command.network:
        shown += _ETC_FOR_NETWORK
    for name in shown:
        yield from ("--ro-bind-try", f"/etc/{name}", f"/etc/{name}")
    made_up = {
        "passwd": f"sandbox:x:{uid}:{os.getgid()}::{_HOME}:/bin/sh",
        "group": f"sandbox:x:{os.getgid()}:",
    }
    if not command.network:
        made_up["hosts"] = "127.0.0.1 localhost sandbox\n::1 localhost"
        made_up["hosts"] += "".join(f"\n127.0.0.1 {host}" for host in command.hosts)
        # Some libraries cannot start without this file. Nothing leads to this address, so a look-up fails at once.
        made_up["resolv.conf"] = "nameserver 192.0.2.1"
    for name, content in made_up.items():
        yield from ("--file", str(files.add(f"{content}\n")), f"/etc/{name}")
    yield from ("--proc", "/proc", "--dev", "/dev")
    # These live in memory that no process is charged for.
    for folder, share in (("/tmp", 2), (_HOME, 4), ("/dev/shm", 4)):
        yield from ("--size", str(command.limits.memory_mb * 2**20 // share), "--tmpfs", folder)


def _folders(command: Command) -> Iterator[str]:
    """Outer folders first, so that a read-only folder can lie within a writable one, and the reverse."""
    modes = {path.absolute(): "--ro-bind" for path in command.readable}
    modes |= {path.absolute(): "--bind" for path in command.writable}
    bound = {Path(path): "--ro-bind" for path in _SYSTEM}
    bound |= {Path("/etc", name): "--ro-bind" for name in _ETC}
    for path, mode in sorted(modes.items()):
        outer_modes = [bound[parent] for parent in (path, *path.parents) if parent in bound]
        # A path that is visible already may be a link, which cannot be mounted on.
        if not outer_modes or outer_modes[0] != mode:
            bound[path] = mode
            yield from (mode, str(path), str(path))


def _stop(launcher: subprocess.Popen[bytes], status: int) -> None:
    """The namespace's first process takes all the others with it, and ends last."""
    running = launcher.poll() is None
    found = re.search(rb'"child-pid": *(\d+)', os.pread(status, 4096, 0))
    with suppress(psutil.Error):
        if running:  # it may be too young to have asked to die with its parent
            for process in psutil.Process(launcher.pid).children():
                process.kill()
    launcher.kill()
    launcher.wait()
    if not found:
        return
    first_pid = int(found[1])
    deadline = time.monotonic() + 10
    with suppress(psutil.Error):
        while psutil.Process(first_pid).status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
            time.sleep(0.001)


def _counts_per_namespace() -> bool:
    """Before Linux 5.14 the process limit counts all that the user runs, outside the sandbox too."""
    version = [int(number) for number in re.findall(r"\d+", os.uname().release)[:2]]
    return version >= [5, 14]


def _remedy(failure: str) -> str:
    if "Unknown option" in failure:
        return f"Install bubblewrap 0.8 or later. {_OR_NONE}"
    return (
        "It needs user namespaces. On Debian: `sysctl kernel.unprivileged_userns_clone=1 "
        "user.max_user_namespaces=15000`. On Ubuntu 24.04 and later, give bwrap an AppArmor profile that allows "
        f"`userns`. A container must allow namespaces and mounting /proc. {_OR_NONE}"
    )
