"""The connection to a Docker engine, and its failures in words."""

import os
import socket
import sys
from collections.abc import Generator
from contextlib import contextmanager, suppress
from typing import Any

import docker
import psutil
from docker.errors import APIError, DockerException, NotFound

from ....policies.errors import BadInput, DependencyFailed

OWNER = "org.redfirst.owner"
_SECONDS = 120


class Engine:
    def __init__(self, image: str) -> None:
        if sys.platform == "win32":  # every folder must appear inside at the path that it has outside
            raise DependencyFailed(
                "A container cannot show Windows paths as they are.",
                "Run redfirst in WSL 2, with Docker Desktop's WSL integration turned on.",
            )
        try:
            self.api: Any = docker.from_env(timeout=_SECONDS).api
            about: dict[str, Any] = self.api.info()
        except (DockerException, OSError, ValueError, ImportError) as error:
            raise _unreachable(error) from error
        if about.get("OSType") != "linux":
            raise DependencyFailed("This Docker engine does not run Linux containers.", "Switch it to Linux.")
        if lacking := [name for name in ("MemoryLimit", "PidsLimit") if about.get(name) is False]:
            raise DependencyFailed(
                f"This Docker engine cannot hold a container to its limits (no {' or '.join(lacking)}).",
                "Turn on the memory and pids cgroup controllers; a rootless engine needs cgroup v2 and systemd.",
            )
        self.version: str = about.get("ServerVersion", "")
        self.rootless = any("rootless" in option for option in about.get("SecurityOptions") or ())
        found = self._image(image)
        self.image, self.image_id = image, str(found["Id"])
        settings: dict[str, Any] = found.get("Config") or {}
        variables: list[str] = settings.get("Env") or []
        self.path = next((line.removeprefix("PATH=") for line in variables if line.startswith("PATH=")), "")

    def _image(self, name: str) -> dict[str, Any]:
        """Nothing is pulled: an image is a large download of code, and that is the user's to choose."""
        wrong = BadInput(f"{name!r} is not the name of a Docker image.", "Give --image a name like python:3.12.")
        if not name or not name[0].isalnum() or ".." in name or name.split() != [name]:
            raise wrong
        with answering():
            try:
                return self.api.inspect_image(name)
            except NotFound as error:
                raise DependencyFailed(
                    f"Docker has no image {name}.", f"Get it with `docker pull {name}`, or name another with --image."
                ) from error
            except APIError as error:
                if error.is_client_error():
                    raise wrong from error
                raise

    def remove(self, container: str) -> None:
        """Returns when its processes have ended. If the engine is out of reach, the container ends by itself."""
        with suppress(DockerException, OSError):
            try:
                self.api.remove_container(container, force=True, v=True)
            except APIError as error:
                if error.status_code == 409:  # the engine is at it already
                    self.api.wait(container, timeout=_SECONDS, condition="removed")

    def remove_orphans(self) -> None:
        """A running container ends with its owner. This is for one that was made and never started."""
        with answering():
            found: list[dict[str, Any]] = self.api.containers(all=True, filters={"label": OWNER})
        for container in found:
            if container["State"] != "running" and _has_ended(container["Labels"][OWNER]):
                self.remove(container["Id"])


def owner(pid: int | None = None) -> str:
    return f"{socket.gethostname()} {pid or os.getpid()}"


def _has_ended(label: str) -> bool:
    host, _, pid = label.rpartition(" ")
    return host == socket.gethostname() and pid.isdecimal() and not psutil.pid_exists(int(pid))


@contextmanager
def answering() -> Generator[None]:
    try:
        yield
    except APIError as error:
        said = str(error.explanation or error).strip().rstrip(".")
        unshared = "bind source path" in said or "ounts denied" in said
        remedy = "The engine must be on this machine, and share that folder with its containers."
        raise DependencyFailed(f"Docker refused: {said}.", remedy if unshared else "Run `redfirst doctor`.") from error
    except (DockerException, OSError) as error:
        raise _unreachable(error) from error


def _unreachable(error: Exception) -> DependencyFailed:
    place = f" at {host}" if (host := os.environ.get("DOCKER_HOST")) else ""
    if "Permission denied" in str(error):
        return DependencyFailed(f"You may not use the Docker engine{place}.", "Join the `docker` group, and log in.")
    plain = any(sign in str(error) for sign in ("No such file", "Connection refused"))
    return DependencyFailed(
        f"No Docker engine answers{place}{'' if plain else f' ({str(error)[:200]})'}.",
        "Start Docker, or point DOCKER_HOST at an engine on this machine.",
    )
