"""What an installer needs of the user's settings: certificates, proxies and package indexes, for uv and pip.

No credential leaves here for a sandbox. An index that needs one is reached through `environments/index/relay.py`.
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

from ..files import exposes_secrets
from .package_indexes import Connection, Source, has_credential, is_remote, without_login
from .protocol import Command
from .uv_settings import uv_variables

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
    """If the command has the network, add these settings to it, and let it read the files that they name."""
    if not command.network:
        return command
    variables = _add_pip_variables(_without_credentials(_variables()))
    readable: list[Path] = []
    for path in _files(variables):
        if path.is_absolute() and path.exists() and not exposes_secrets(path):
            readable.append(path)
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
        kind = "links" if name == "UV_FIND_LINKS" else "index"
        locations: list[str] = []
        for label, location in _entries(name, variables):
            if is_remote(location):
                location = address_for(kind, sources[label, location])
            locations.append(location)
        if locations:
            moved[name] = _join_locations(name, locations)
    return _add_pip_variables(moved)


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


def _variables() -> dict[str, str]:
    """pip's settings under uv's names, then uv's own. A variable that the user has set overrides them."""
    pip = _pip_settings()
    found: dict[str, str] = {}
    for pip_name, uv_name in _FROM_PIP.items():
        if pip.get(pip_name):
            found[uv_name] = " ".join(pip[pip_name].split())
    # pip passes over a folder that is missing, but uv stops.
    links = [link for link in found.pop("UV_FIND_LINKS", "").split() if not _is_missing_folder(link)]
    if links:
        found["UV_FIND_LINKS"] = ",".join(links)
    if "UV_EXTRA_INDEX_URL" in found:
        found["UV_INDEX_STRATEGY"] = "unsafe-best-match"  # how pip treats several indexes
    found |= _from_uv_files(found)
    for name in (*_CERTIFICATES, *_PROXIES, *map(str.lower, _PROXIES), *_UV):
        if os.environ.get(name):
            # uv adds the variable's indexes to those of its files.
            kept = found.get(name, "") if name == "UV_INDEX" else ""
            found[name] = f"{os.environ[name]} {kept}".strip()
    return found


def _from_uv_files(from_pip: Mapping[str, str]) -> dict[str, str]:
    found = uv_variables()
    if os.environ.get("PIP_INDEX_URL"):
        found.pop("UV_INDEX_URL", None)
    if "UV_FIND_LINKS" in found.keys() & from_pip.keys():
        found["UV_FIND_LINKS"] += f",{from_pip['UV_FIND_LINKS']}"
    return found


def _is_missing_folder(location: str) -> bool:
    path = _local_path(location)
    return path is not None and not path.exists()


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
            found[name] = _join_locations(name, public)
    return {name: value for name, value in found.items() if value}


def _sources(variables: Mapping[str, str]) -> dict[tuple[str, str], Source]:
    """The remote indexes, by their label and address."""
    user_connection = connection()
    sources: dict[tuple[str, str], Source] = {}
    for name in _INDEXES:
        for label, location in _entries(name, variables):
            if is_remote(location):
                source = Source.parse(location, _setting_name(name), user_connection)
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


def _setting_name(variable: str) -> str:
    """The name by which the user knows the setting that this variable came from."""
    if not os.environ.get(variable) and variable in _from_uv_files({}):
        return "`uv.toml`"
    for pip_name, uv_name in _FROM_PIP.items():
        if uv_name == variable and not os.environ.get(variable):
            return f"pip's `{pip_name}` setting"
    return variable


def _entries(name: str, variables: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """The label, if any, and the location of each index in a variable."""
    value = variables.get(name, "")
    words = value.split()
    if name == "UV_FIND_LINKS":
        # A comma that is followed by the rest of a password separates nothing.
        words = re.split(r",(?![^/]*@)|\s+(?=\w+://)", value)
    for word in map(str.strip, words):
        if labelled := _LABEL.fullmatch(word):
            yield labelled[1], labelled[2]
        elif word:
            yield "", word


def _join_locations(name: str, locations: list[str]) -> str:
    separator = "," if name == "UV_FIND_LINKS" else " "
    return separator.join(locations)


def _add_pip_variables(variables: dict[str, str]) -> dict[str, str]:
    """Set-up commands may use pip, and so does fetching uv for an image."""
    for_pip: dict[str, str | None] = {}
    for pip_name, uv_name in _FROM_PIP.items():
        for_pip["PIP_" + pip_name.upper().replace("-", "_")] = variables.get(uv_name)
    for_pip["PIP_INDEX_URL"] = variables.get("UV_DEFAULT_INDEX") or for_pip["PIP_INDEX_URL"]
    for_pip["PIP_FIND_LINKS"] = variables.get("UV_FIND_LINKS", "").replace(",", " ")
    not_empty = {name: value for name, value in for_pip.items() if value}
    return not_empty | variables


def _pip_settings() -> dict[str, str]:
    """Later sources win, in pip's own order."""
    parser = configparser.RawConfigParser(strict=False)
    for file in _pip_config_files():
        with suppress(configparser.Error, UnicodeError):
            parser.read(file)
    pairs: list[tuple[str, str]] = []
    for section in ("global", "install"):
        if parser.has_section(section):
            pairs += parser.items(section)
    for name, value in os.environ.items():
        if name.startswith("PIP_"):
            pairs.append((name.removeprefix("PIP_"), value))
    return {name.lower().replace("_", "-"): value for name, value in pairs}


def _pip_config_files() -> list[Path | str]:
    named = os.environ.get("PIP_CONFIG_FILE", "")
    if named == os.devnull:
        return []
    home = Path.home()
    shared_folders = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)
    shared = [Path(folder, "pip/pip.conf") for folder in shared_folders]
    own_folder = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    return [*shared, "/etc/pip.conf", home / ".pip/pip.conf", own_folder / "pip/pip.conf", named]


def _files(variables: Mapping[str, str]) -> Iterator[Path]:
    for name in _CERTIFICATES:
        yield from map(Path, variables.get(name, "").split(os.pathsep))
    for name in _INDEXES:
        for _, location in _entries(name, variables):
            path = _local_path(location)
            if path is None:
                continue
            yield path
            if path.name == "simple":  # the pages of a mirror link to a folder beside them
                yield path.with_name("files")
                yield path.with_name("packages")


def _local_path(location: str) -> Path | None:
    if location.startswith("file:"):
        return Path(unquote(urlsplit(location).path))
    if "://" in location:
        return None
    return Path(location)
