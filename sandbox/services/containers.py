"""The servers that a repo's compose files and CI workflows start."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..environments.project import items, table
from .files import tables, texts
from .names import service_named

_FILES = re.compile(
    r"(^|/)[^/]*compose[^/]*(/[^/]+)?\.ya?ml$|^\.github/workflows/[^/]+\.ya?ml$"
    r"|^(\.gitlab-ci|\.travis|\.circleci/config|bitbucket-pipelines)\.ya?ml$"
)
_STARTS = re.compile(r"\b(docker run|podman run|systemctl (re)?start|service \S+ (re)?start|services start)\b")


@dataclass(frozen=True)
class Container:
    service: str
    hosts: tuple[str, ...] = ()
    ports: tuple[str, ...] = ()


def containers(blobs: Mapping[str, str], read: Callable[[str], bytes | None]) -> Iterator[Container]:
    for _, text in texts(blobs, read, _FILES):
        for _, found in tables(text):
            for name, entry in _entries(found):
                if container := _container(name, entry):
                    yield container
            yield from _of_step(found)


def _entries(found: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Compose and GitHub have a table of services; GitLab, Travis and CircleCI have a list."""
    for name, entry in table(found, "services").items():
        yield name, {**table(entry, "<<"), **table(entry)}
    for entry in items(found.get("services")) + items(found.get("docker")):
        if isinstance(entry, str):
            yield _image_name(entry), {"image": entry}
        else:
            image = _text(table(entry).get("image") or table(entry).get("name"))
            yield _image_name(image), {**table(entry), "image": image}


def _container(name: str, entry: dict[str, Any]) -> Container | None:
    image = _image_name(_text(entry.get("image")))
    # An image that is built, or chosen by a variable, is known only by the entry's name.
    is_unnamed = "build" in entry or not re.fullmatch(r"[\w.-]+", image)
    service = service_named(name if is_unnamed else image)
    if service is None:
        return None
    hosts = [name]
    for key in ("container_name", "hostname", "alias", "name"):
        hosts += _text(entry.get(key)).replace(",", " ").split()
    for network in table(entry, "networks").values():
        hosts += map(_text, items(table(network).get("aliases")))
    ports: list[str] = []
    for mapping in items(entry.get("ports")) + items(entry.get("expose")):
        ports += _ports(mapping)
    return Container(service, tuple(hosts), tuple(ports))


def _of_step(step: dict[str, Any]) -> Iterator[Container]:
    """A workflow's step may start a server with an action or a command."""
    action = _text(step.get("uses")).partition("@")[0].rpartition("/")[2]
    ports = [_text(value) for key, value in table(step, "with").items() if key.endswith("port")]
    for word in action.split("-"):
        if service := service_named(word):
            yield Container(service, ports=tuple(ports))
    for line in _text(step.get("run")).replace("\\\n", " ").splitlines():
        if not _STARTS.search(line):
            continue
        published = re.findall(r"(?:-p|--publish)[ =](?:[\d.]+:)?(\d+):\d+", line)
        for word in line.split():
            if "=" not in word and (service := service_named(_image_name(word).removesuffix(".service"))):
                yield Container(service, ports=tuple(published))


def _ports(mapping: object) -> list[str]:
    """Both sides: tests may be written to run beside the container, or in its network."""
    if isinstance(mapping, str):
        return mapping.partition("/")[0].split(":")[-2:]
    return [_text(table(mapping).get(key)) for key in ("published", "target")]


def _image_name(image: str) -> str:
    return re.split(r"[:@]", image.rpartition("/")[2])[0]


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""
