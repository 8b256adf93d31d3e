"""What an installer needs of the user's settings: certificates, proxies and package indexes, for uv and pip."""

import configparser
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from .isolation import Command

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


def connected(command: Command) -> Command:
    """The command, with those settings and the files that they name if it has the network."""
    if not command.network:
        return command
    variables = _variables()
    readable = [path for path in _files(variables) if path.is_absolute() and path.exists() and not too_wide(path)]
    return replace(command, env={**variables, **command.env}, readable=[*readable, *command.readable])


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
    found |= {name: os.environ[name] for name in names if os.environ.get(name)}
    # Set-up commands may use pip, and so does fetching uv for an image.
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
        for path in filter(None, map(_local, variables.get(name, "").replace(",", " ").split())):
            yield path
            if path.name == "simple":  # the pages of a mirror link to a folder beside them
                yield from (path.with_name("files"), path.with_name("packages"))


def _local(location: str) -> Path | None:
    if location.startswith("file:"):
        return Path(unquote(urlsplit(location).path))
    return None if "://" in location else Path(location)
