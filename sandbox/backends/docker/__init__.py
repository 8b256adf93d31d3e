"""Isolation in Docker containers.

A container's mounts and limits are fixed when it is made, so it serves every command that asks for the same ones.
"""

import tempfile
import threading
from pathlib import Path

from ..network import connected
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
        if cache is None:
            self._temporary = tempfile.TemporaryDirectory(prefix="redfirst-")  # it lasts as long as this object
            cache = Path(self._temporary.name)
        self._cache = cache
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
        self._user.take_ownership(command.writable)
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
            containers = [*self._idle, *self._busy]
            self._idle.clear()
            self._busy.clear()
        for container in containers:
            container.remove()

    def _take(self, plan: Plan) -> Container:
        container = self._take_idle(plan)
        if container and not container.answers():
            container.remove()
            container = None
        if container is None:
            container = Container(self._engine, plan)
        with self._lock:
            self._busy.add(container)
        return container

    def _take_idle(self, plan: Plan) -> Container | None:
        with self._lock:
            for container in self._idle:
                if container.plan == plan:
                    self._idle.remove(container)
                    return container
        return None

    def _put_back(self, container: Container, *, reusable: bool) -> None:
        unwanted: list[Container] = []
        with self._lock:
            if reusable and container in self._busy:
                self._idle.append(container)
            else:
                unwanted.append(container)
            self._busy.discard(container)
            while len(self._idle) > _MOST_IDLE:
                unwanted.append(self._idle.pop(0))
        for each in unwanted:
            each.remove()
