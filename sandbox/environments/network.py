"""What an installer needs of the user's settings: certificates, proxies and package indexes, for uv and pip.

No credential leaves here for a sandbox. An index that needs one is reached through the relay in `index/`.
"""

import configparser
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal
from urllib.parse import unquote, urlsplit

from ..backends.protocol import Command
from .index.sources import Connection, Source, has_credential, is_remote, without_login

_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "PIP_CERT", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_INDEXES = ("UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS")
_UV = (*_INDEXES, "UV_INDEX_STRATEGY", "UV_INSECURE_HOST", "UV_HTTP_TIMEOUT", "UV_NATIVE_TLS", "UV_SYSTEM_CERTS")
_FROM_PIP = {
    "index-url": "UV_INDEX_URL",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "find-links": "UV_FIND_LINKS",
    "trusted-host": "UV_INSECURE_HOST",
    "cert": "SSL_CERT_FILE",
    "proxy": "ALL_PROXY",
}
_LABEL = re.compile(r"([\w.-]+)=(.+)")  # uv's `name=URL`


def connected(command: Command) -> Command:
    """The command, with those settings and the files that they name if it has the network."""
    if not command.network:
        return command
    variables = _with_pip(_without_credentials(_variables()))
    readable = [path for path in _files(variables) if path.is_absolute() and path.exists() and not too_wide(path)]
    return replace(command, env={**variables, **command.env}, readable=[*readable, *command.readable])


def index_variables(
    address_for: Callable[[Literal["index", "links"], Source], str], default: Callable[[], str]
) -> dict[str, str]:
    """Every variable that names an index, with another address in place of each remote one."""
    variables = _variables()
    if not variables.keys() & {"UV_DEFAULT_INDEX", "UV_INDEX_URL"}:
        variables["UV_INDEX_URL"] = default()
    sources = _sources(variables)
    moved: dict[str, str] = {}
    for name in _INDEXES:
        locations: list[str] = []
        for label, location in _entries(name, variables):
            if is_remote(location):
                location = address_for("links" if name == "UV_FIND_LINKS" else "index", sources[label, location])
            locations.append(location)
        if locations:
            moved[name] = _joined(name, locations)
    return _with_pip(moved)


def connection() -> Connection:
    variables = _variables()

    def proxy(name: str) -> str:
        return variables.get(name) or variables.get(name.lower(), "")

    certificates = os.pathsep.join(variables.get(name, "") for name in _CERTIFICATES)
    named = [*certificates.split(os.pathsep), _pip_settings().get("cert", "")]
    return Connection(
        http_proxy=proxy("HTTP_PROXY") or proxy("ALL_PROXY"),
        https_proxy=proxy("HTTPS_PROXY") or proxy("ALL_PROXY"),
        no_proxy=proxy("NO_PROXY"),
        certificates=tuple(dict.fromkeys(filter(None, named))),
        insecure_hosts=tuple(variables.get("UV_INSECURE_HOST", "").split()),
    )


def too_wide(path: Path) -> bool:
    """Whether showing this folder would show the user's home or another place where secrets live."""
    private = (Path.home() / ".local/share", Path.home() / ".config", Path("/etc"), Path("/tmp"), Path("/run"))
    return any(place.resolve().is_relative_to(path.resolve()) for place in private)


def _variables() -> dict[str, str]:
    pip = _pip_settings()
    found = {ours: " ".join(pip[theirs].split()) for theirs, ours in _FROM_PIP.items() if pip.get(theirs)}
    if "UV_FIND_LINKS" in found:
        # pip passes over a folder that is missing; uv stops.
        links = [link for link in found.pop("UV_FIND_LINKS").split() if (path := _local(link)) is None or path.exists()]
        found |= {"UV_FIND_LINKS": ",".join(links)} if links else {}
    if "UV_EXTRA_INDEX_URL" in found:
        found["UV_INDEX_STRATEGY"] = "unsafe-best-match"  # how pip treats several indexes
    names = (*_CERTIFICATES, *_PROXIES, *map(str.lower, _PROXIES), *_UV)
    return found | {name: os.environ[name] for name in names if os.environ.get(name)}


def _without_credentials(variables: Mapping[str, str]) -> dict[str, str]:
    found = dict(variables)
    for name, value in variables.items():
        if name.upper() in _PROXIES:
            found[name] = without_login(value)
        elif name == "UV_INSECURE_HOST":
            found[name] = " ".join(map(without_login, value.split()))
        elif name in _INDEXES:
            locations = [location for _, location in _entries(name, variables)]
            public = [each for each in locations if not is_remote(each) or not has_credential(each)]
            found[name] = _joined(name, public)
    return {name: value for name, value in found.items() if value}


def _sources(variables: Mapping[str, str]) -> dict[tuple[str, str], Source]:
    """The remote indexes, by their label and address."""
    way = connection()
    sources: dict[tuple[str, str], Source] = {}
    for name in _INDEXES:
        for label, location in _entries(name, variables):
            if is_remote(location):
                source = Source.parse(location, _setting(name), way)
                sources[label, location] = _with_named_login(source, label)
    # As in uv and pip, a login serves the other addresses of its host that have none.
    logins = {source.name: source.login for source in sources.values() if source.login}
    return {key: replace(source, login=source.login or logins.get(source.name)) for key, source in sources.items()}


def _with_named_login(source: Source, label: str) -> Source:
    stem = f"UV_INDEX_{re.sub(r'[^A-Z0-9]', '_', label.upper())}"
    login = (os.environ.get(f"{stem}_USERNAME", ""), os.environ.get(f"{stem}_PASSWORD", ""))
    if not label or not any(login):
        return source
    return replace(source, login=login, setting=f"{source.setting}, {stem}_USERNAME and {stem}_PASSWORD")


def _setting(name: str) -> str:
    """What the user knows it as."""
    for theirs, ours in _FROM_PIP.items():
        if ours == name and not os.environ.get(name):
            return f"pip's `{theirs}` setting"
    return name


def _entries(name: str, variables: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """The label, if any, and the location of each index in a variable."""
    value = variables.get(name, "")
    # A comma that is followed by the rest of a password separates nothing.
    words = re.split(r",(?![^/]*@)|\s+(?=\w+://)", value) if name == "UV_FIND_LINKS" else value.split()
    for word in filter(None, map(str.strip, words)):
        found = _LABEL.fullmatch(word)
        yield (found[1], found[2]) if found else ("", word)


def _joined(name: str, locations: list[str]) -> str:
    return ("," if name == "UV_FIND_LINKS" else " ").join(locations)


def _with_pip(found: dict[str, str]) -> dict[str, str]:
    """Set-up commands may use pip, and so does fetching uv for an image."""
    for_pip = {f"PIP_{theirs.upper().replace('-', '_')}": found.get(ours) for theirs, ours in _FROM_PIP.items()}
    for_pip["PIP_INDEX_URL"] = found.get("UV_DEFAULT_INDEX") or for_pip["PIP_INDEX_URL"]
    for_pip["PIP_FIND_LINKS"] = found.get("UV_FIND_LINKS", "").replace(",", " ")
    return {name: value for name, value in for_pip.items() if value} | found


def _pip_settings() -> dict[str, str]:
    """Later sources win, in pip's own order."""
    home, named = Path.home(), os.environ.get("PIP_CONFIG_FILE", "")
    shared = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)
    own = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    files = [*(Path(folder, "pip/pip.conf") for folder in shared), "/etc/pip.conf", home / ".pip/pip.conf"]
    parser = configparser.RawConfigParser(strict=False)
    for file in [] if named == os.devnull else [*files, own / "pip/pip.conf", named]:
        with suppress(configparser.Error, UnicodeError):
            parser.read(file)
    pairs = [pair for section in ("global", "install") if parser.has_section(section) for pair in parser.items(section)]
    pairs += [(name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {name.lower().replace("_", "-"): value for name, value in pairs}


def _files(variables: Mapping[str, str]) -> Iterator[Path]:
    for name in _CERTIFICATES:
        yield from map(Path, variables.get(name, "").split(os.pathsep))
    for name in _INDEXES:
        locations = [location for _, location in _entries(name, variables)]
        for path in filter(None, map(_local, locations)):
            yield path
            if path.name == "simple":  # the pages of a mirror link to a folder beside them
                yield from (path.with_name("files"), path.with_name("packages"))


def _local(location: str) -> Path | None:
    if location.startswith("file:"):
        return Path(unquote(urlsplit(location).path))
    return None if "://" in location else Path(location)
