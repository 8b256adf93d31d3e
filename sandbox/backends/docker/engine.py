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
        lacking = [name for name in ("MemoryLimit", "PidsLimit") if about.get(name) is False]
        if lacking:
            raise DependencyFailed(
                f"This Docker engine cannot hold a container to its limits (no {' or '.join(lacking)}).",
                "Turn on the memory and pids cgroup controllers; a rootless engine needs cgroup v2 and systemd.",
            )
        self.version: str = about.get("ServerVersion", "")
        self.rootless = any("rootless" in option for option in about.get("SecurityOptions") or ())
        found = self._image(image)
        self.image = image
        self.image_id = str(found["Id"])
        self.path = _path_variable(found)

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


def _path_variable(image: dict[str, Any]) -> str:
    settings: dict[str, Any] = image.get("Config") or {}
    variables: list[str] = settings.get("Env") or []
    for line in variables:
        if line.startswith("PATH="):
            return line.removeprefix("PATH=")
    return ""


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
        reason = str(error.explanation or error).strip().rstrip(".")
        remedy = "Run `redfirst doctor`."
        if "bind source path" in reason or "ounts denied" in reason:
            remedy = "The engine must be on this machine, and share that folder with its containers."
        raise DependencyFailed(f"Docker refused: {reason}.", remedy) from error
    except (DockerException, OSError) as error:
        raise _unreachable(error) from error


def _unreachable(error: Exception) -> DependencyFailed:
    host = os.environ.get("DOCKER_HOST")
    place = f" at {host}" if host else ""
    message = str(error)
    if "Permission denied" in message:
        return DependencyFailed(f"You may not use the Docker engine{place}.", "Join the `docker` group, and log in.")
    is_not_running = "No such file" in message or "Connection refused" in message
    detail = "" if is_not_running else f" ({message[:200]})"
    return DependencyFailed(
        f"No Docker engine answers{place}{detail}.",
        "Start Docker, or point DOCKER_HOST at an engine on this machine.",
    )
