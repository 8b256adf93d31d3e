"""What npm and Maven need of the user's settings to reach a registry. Tokens and passwords stay outside."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote, urlsplit
from xml.etree import ElementTree

from ....policies.errors import BadInput
from ....policies.text import decode
from ...backends.network import connection
from ...backends.package_indexes import Connection, Source, is_remote, without_login
from ...files import exposes_secrets

if TYPE_CHECKING:
    from ...environments.index.relay import Relay

_NPM_KEY = re.compile(r"(?:@[\w.-]+:)?registry|cafile|(?:https-|no)?proxy|strict-ssl")
_LOOPBACK = "127.0.0.1"


@dataclass
class Access:
    variables: dict[str, str] = field(default_factory=dict[str, str])
    files: list[Path] = field(default_factory=list[Path])
    maven_settings: bytes = b"<settings/>"
    npmrc: str = ""  # the shell drops a variable named like `npm_config_@scope:registry`

    @property
    def readable(self) -> list[Path]:
        return [path for path in self.files if path.is_absolute() and path.exists() and not exposes_secrets(path)]


def for_npm(relay: "Relay", default_registry: Callable[[], str]) -> Access:
    file = Path(os.environ.get("NPM_CONFIG_USERCONFIG") or Path.home() / ".npmrc")
    text = decode(file.read_bytes()) if file.is_file() else None
    lines = (text or "").splitlines()
    pairs = [line.partition("=")[::2] for line in lines]
    pairs += [(name[11:].replace("_", "-"), value) for name, value in os.environ.items() if _is_npm(name)]
    kept = {key.strip().lower(): value.strip().strip("\"'") for key, value in pairs}
    kept = {key: value for key, value in kept.items() if _NPM_KEY.fullmatch(key)}
    certificates = kept.get("cafile") or os.environ.get("NODE_EXTRA_CA_CERTS", "")
    way = _npm_connection(kept, certificates)
    if way.has_credential and not kept.get("registry") and (registry := default_registry()):
        kept["registry"] = registry  # only the relay can pass the proxy
    relayed = False
    for key, value in kept.items():
        if key in ("proxy", "https-proxy"):
            kept[key] = without_login(value)
        elif key.endswith("registry") and is_remote(value):
            source = Source.parse(value, f"npm's `{key}` setting", way)
            if _may_need_a_secret(source):
                kept[key] = relay.address_for("npm", source)
                relayed = True
    if relayed and way.no_proxy != "*":
        kept["noproxy"] = f"{way.no_proxy},{_LOOPBACK}".lstrip(",")
    access = Access({f"npm_config_{key}": value for key, value in kept.items()})
    access.npmrc = "".join(f"{key}={value}\n" for key, value in kept.items())
    if relayed:
        access.variables["YARN_UNSAFE_HTTP_WHITELIST"] = _LOOPBACK
    if certificates:
        access.variables["NODE_EXTRA_CA_CERTS"] = certificates
        access.files.append(Path(certificates))
    if registry := kept.get("registry"):
        access.variables |= {"YARN_REGISTRY": registry, "YARN_NPM_REGISTRY_SERVER": registry}
    return access


def for_maven(relay: "Relay") -> Access:
    """The user's mirrors and proxies. For a user who works offline, their own repository is the mirror."""
    file = Path.home() / ".m2/settings.xml"
    if not file.is_file():
        return Access()
    try:
        theirs = ElementTree.fromstring(file.read_bytes())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise BadInput(f"{file} is not valid XML: {error}.", "Mend it.") from error
    for element in theirs.iter():
        element.tag = element.tag.rpartition("}")[2]
    ours = ElementTree.Element("settings")
    if theirs.findtext("offline", "").strip() == "true":
        local = theirs.findtext("localRepository", "").strip().replace("${user.home}", str(Path.home()))
        mirror = ElementTree.SubElement(ElementTree.SubElement(ours, "mirrors"), "mirror")
        url = Path(local or file.with_name("repository")).absolute().as_uri()
        for tag, text in {"id": "offline", "mirrorOf": "*", "url": url}.items():
            ElementTree.SubElement(mirror, tag).text = text
    else:
        ours.extend(element for element in theirs if element.tag in ("mirrors", "proxies"))
        relayed = _relay_mirrors(ours, relay, str(file))
        for proxy in ours.iter("proxy"):
            proxy[:] = [element for element in proxy if element.tag not in ("username", "password")]
            if relayed:
                _except_loopback(proxy)
    urls = [(url.text or "").strip() for url in ours.iter("url")]
    folders = [Path(unquote(urlsplit(url).path)) for url in urls if url.startswith("file:")]
    return Access(files=folders, maven_settings=ElementTree.tostring(ours))


def _may_need_a_secret(source: Source) -> bool:
    """Any path may hold a token."""
    has_path = bool(urlsplit(source.url).path.strip("/"))
    return has_path or source.has_credential or source.needs_proxy_password


def _npm_connection(settings: Mapping[str, str], certificates: str) -> Connection:
    way = connection()
    proxy = settings.get("https-proxy") or settings.get("proxy", "")
    if proxy not in ("", "null", "false"):
        way = replace(way, http_proxy=proxy, https_proxy=proxy)
    if settings.get("noproxy"):
        way = replace(way, no_proxy=settings["noproxy"])
    if settings.get("strict-ssl") == "false":
        way = replace(way, insecure_hosts=("*",))
    if certificates:
        way = replace(way, more_certificates=certificates)
    return way


def _relay_mirrors(settings: ElementTree.Element, relay: "Relay", file: str) -> bool:
    """Put the relay's address in place of each mirror's that may hold a secret, and say whether there was one."""
    way = _maven_connection(settings)
    relayed = False
    for url in settings.iter("url"):
        address = (url.text or "").strip()
        if is_remote(address) and _may_need_a_secret(source := Source.parse(address, file, way)):
            url.text = relay.address_for("maven", source)
            relayed = True
    return relayed


def _maven_connection(settings: ElementTree.Element) -> Connection:
    """Maven takes its first active proxy, and no notice of HTTPS_PROXY."""
    direct = replace(connection(), http_proxy="", https_proxy="")
    for proxy in settings.iter("proxy"):
        values = {element.tag: (element.text or "").strip() for element in proxy}
        if values.get("active") == "false":
            continue
        address = f"{values.get('host')}:{values.get('port') or 8080}"
        if user := values.get("username"):
            address = f"{quote(user, safe='')}:{quote(values.get('password', ''), safe='')}@{address}"
        exceptions = values.get("nonProxyHosts", "").replace("|", ",")
        return replace(direct, http_proxy=address, https_proxy=address, no_proxy=exceptions)
    return direct


def _except_loopback(proxy: ElementTree.Element) -> None:
    hosts = proxy.find("nonProxyHosts")
    if hosts is None:
        hosts = ElementTree.SubElement(proxy, "nonProxyHosts")
    hosts.text = f"{(hosts.text or '').strip()}|{_LOOPBACK}".lstrip("|")


def _is_npm(variable: str) -> bool:
    return variable.lower().startswith("npm_config_")
