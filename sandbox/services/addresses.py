"""The host names and ports at which a repo expects its servers.

Only configuration is read. An address in a test may well be one that must refuse connections.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ..guest.services import SERVERS
from .configuration import Setting, in_lines, settings_in
from .containers import containers
from .files import texts
from .names import service_named

_FILES = re.compile(
    r"""(^|/)(
        \.env[^/]* | [^/]+\.env | \.envs/.+ | env\.(example|sample|test)
      | (?!test_(?!settings))[^/]*(settings|config)[^/]*\.(py|json|ya?ml|toml|ini|cfg|[cm]?[jt]s)
      | (settings|config|conf)/[^/]+\.(py|json|ya?ml|toml|ini|cfg|[cm]?[jt]s)
      | (conftest|conf|runtests|noxfile|database|db)\.py
      | [^/]+\.ini | setup\.cfg | pyproject\.toml | package\.json | Makefile
      | application[^/]*\.(properties|ya?ml) | [^/]*compose[^/]*\.ya?ml
      | \.github/workflows/[^/]+\.ya?ml | \.gitlab-ci\.yml
    )$""",
    re.VERBOSE,
)
_URL = re.compile(r"\b([a-z]+)(?:\+\w+)?://(?:[^\s/@]{0,200}@)?([\w.-]*)(?::(\d+))?")
_HOST = re.compile(r"[a-z][\w-]{0,62}(\.[\w-]{1,63}){0,6}", re.ASCII)
_WORD = re.compile(r"[A-Z]?[a-z][a-z\d]*|[A-Z][A-Z\d]*(?![a-z])")
# MySQL, SQL Server, Oracle, MongoDB, memcached, RabbitMQ, Elasticsearch, Kafka, and the usual ports of web servers.
_OTHERS_PORTS = (3306, 1433, 1521, 27017, 11211, 5672, 9200, 9092, 3000, 5000, 8000, 8080)
_OTHERS_WORDS = {"mysql", "mariadb", "mssql", "oracle", "mongo", "mongodb", "memcached", "rabbitmq", "kafka"}
_MOST = 50  # hosts, and ports, for each service


class Address(NamedTuple):
    """Either a host or a port: every port answers under every host."""

    service: str
    host: str = ""
    port: int = 0


def in_repo(blobs: Mapping[str, str], read: Callable[[str], bytes | None]) -> list[Address]:
    found: list[Address] = []
    for container in containers(blobs, read):
        found += _valid(container.service, container.hosts, container.ports)
    for path, text in texts(blobs, read, _FILES):
        found += _in_urls(text)
        found += _in_settings(settings_in(path, text))
    return list(dict.fromkeys(found))


def in_variables(variables: Mapping[str, str]) -> list[Address]:
    text = "\n".join(f"{name}={value}" for name, value in variables.items())
    return [*_in_urls(text), *_in_settings(in_lines(text))]


def host_names(services: Sequence[str], addresses: Sequence[Address]) -> list[str]:
    names: list[str] = []
    for service in services:
        hosts = [address.host for address in addresses if address.service == service and address.host]
        names += [service, *hosts[:_MOST]]
    return sorted(set(names))


def ports_by_service(services: Sequence[str], addresses: Sequence[Address]) -> dict[str, list[int]]:
    """A server's usual port is its alone. Any other goes to the first that claims it."""
    ports = {service: [SERVERS[service].port] for service in services}
    taken = {0, *(server.port for server in SERVERS.values())}
    for service, _, port in addresses:
        if service in ports and port not in taken and len(ports[service]) < _MOST:
            taken.add(port)
            ports[service].append(port)
    return ports


def _in_urls(text: str) -> Iterator[Address]:
    for scheme, host, port in _URL.findall(text):
        if service := service_named(scheme):
            yield from _valid(service, [host], [port])


def _in_settings(settings: Iterable[Setting]) -> Iterator[Address]:
    for setting in settings:
        name = setting.name.lower()
        is_host = name.endswith(("host", "hostname", "server"))
        if not is_host and not name.endswith("port"):
            continue
        service = _owner(f"{setting.within} {setting.name}")
        if service and is_host:
            yield from _valid(service, [setting.value], [])
        elif service:
            yield from _valid(service, [], [setting.value])


def _owner(names: str) -> str | None:
    """The service that the nearest telling word stands for. Its own name tells more than a word like `database`."""
    words = [word.lower() for word in reversed(_WORD.findall(names[-300:]))]
    words = [re.sub(r"(host|port)$", "", word) for word in words]  # PGPORT
    for word in words:
        if word in _OTHERS_WORDS:
            return None
        if service := service_named(word):
            return service
    for word in words:
        for service, server in SERVERS.items():
            if word in server.setting_words:
                return service
    return None


def _valid(service: str, hosts: Iterable[str], ports: Iterable[str]) -> Iterator[Address]:
    for host in hosts:
        if _HOST.fullmatch(host) and host != "localhost":
            yield Address(service, host=host)
    for port in ports:
        # Only root may listen below 1024.
        if re.fullmatch(r"[0-9]{4,5}", port) and 1024 <= int(port) <= 65535 and int(port) not in _OTHERS_PORTS:
            yield Address(service, port=int(port))
