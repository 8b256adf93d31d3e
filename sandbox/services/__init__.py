"""Real servers for a repo's tests, inside the sandbox."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from ...policies.errors import BadInput
from ..backends.protocol import Sandbox
from ..guest.services import SERVERS
from .names import NAMES, known

__all__ = ["NAMES", "declared", "known", "suggested", "with_services"]

_UNREACHABLE = re.compile(r"refused|connect call failed|could not connect|cannot assign requested", re.IGNORECASE)


def with_services(
    sandbox: Sandbox,
    names: Sequence[str],
    blobs: Mapping[str, str],
    read: Callable[[str], bytes | None],
    *,
    cache: Path | None = None,
) -> Sandbox:
    """A sandbox in which each command without the network has fresh servers. Fails at once if one is not installed.

    `blobs` and `read` are the base commit's files. With a `cache`, a database's empty data is made only once.
    """
    wanted = known(names)
    if not wanted:
        return sandbox
    if sandbox.name == "none":
        raise BadInput(
            "Services cannot run with `--sandbox none`: the tests could reach this machine's own servers.",
            "Use `--sandbox bubblewrap` or `--sandbox docker`, or take `services` out of the settings.",
        )
    from .wrapper import Serving

    return Serving(sandbox, wanted, blobs, read, cache)


def suggested(failure_text: str) -> str | None:
    """The service that a test's failure shows to be missing. The port says most, and then the client's wording."""
    for line in failure_text.splitlines():
        for name, server in SERVERS.items():
            if _UNREACHABLE.search(line) and re.search(rf"(:|, |port ){server.port}\b", line):
                return name
    for name, server in SERVERS.items():
        if re.search(server.symptom, failure_text):
            return name
    return None


def declared(blobs: Mapping[str, str], read: Callable[[str], bytes | None]) -> tuple[str, ...]:
    """The known services that the repo's compose files and CI workflows start."""
    from .containers import containers

    found = {container.service for container in containers(blobs, read)}
    return tuple(name for name in NAMES if name in found)
