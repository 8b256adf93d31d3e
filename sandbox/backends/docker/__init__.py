"""Isolation in Docker containers.

A container's mounts and limits are fixed when it is made, so it serves every command that asks for the same ones.
"""

import tempfile
import threading
from pathlib import Path

from ...environments.network import connected
from ..protocol import Command, Completed
from .container import Container
from .engine import Engine
from .plan import Plan, User

_MOST_IDLE = 4


class Docker:
    name = "docker"

    def __init__(self, image: str, cache: Path | None = None) -> None:
        """`cache` is a folder that the engine can see. Without one, a temporary folder is used."""
        self._engine = Engine(image)
        self.image = image
        self.image_id = self._engine.image_id
        self._temporary = None if cache else tempfile.TemporaryDirectory(prefix="redfirst-")
        self._cache = Path(self._temporary.name) if self._temporary else cache or Path()
        self._user = User.for_this_host(rootless=self._engine.rootless)
        self._lock = threading.Lock()
        self._idle: list[Container] = []
        self._busy: set[Container] = set()
        self._engine.remove_orphans()

    def describe(self) -> str:
        return f"Docker {self._engine.version} with the image {self.image}"

    def run(self, command: Command) -> Completed:
        command = connected(command)
        plan = Plan.of(command, self._user, self._cache / "docker")
        self._user.lend(command.writable)
        container = self._take(plan)
        reusable = False
        try:
            result = container.run(command)
            reusable = container.as_new
            return result
        finally:
            self._put_back(container, reusable=reusable)

    def close(self) -> None:
        with self._lock:
            containers, self._idle = [*self._idle, *self._busy], []
            self._busy.clear()
        for container in containers:
            container.remove()

    def _take(self, plan: Plan) -> Container:
        with self._lock:
            container = next((each for each in self._idle if each.plan == plan), None)
            if container:
                self._idle.remove(container)
        if container and not container.answers():
            container.remove()
            container = None
        container = container or Container(self._engine, plan)
        with self._lock:
            self._busy.add(container)
        return container

    def _put_back(self, container: Container, *, reusable: bool) -> None:
        with self._lock:
            kept = reusable and container in self._busy
            self._busy.discard(container)
            self._idle += [container] if kept else []
            surplus, self._idle = self._idle[:-_MOST_IDLE], self._idle[-_MOST_IDLE:]
        for each in [*surplus, *([] if kept else [container])]:
            each.remove()
