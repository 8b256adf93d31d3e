"""What npm and Maven need of the user's settings to reach a registry. Tokens and passwords stay outside."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit
from xml.etree import ElementTree

from ...policies.errors import BadInput
from ..network import too_wide

_NPM_KEY = re.compile(r"(?:@[\w.-]+:)?registry|cafile|(?:https-|no)?proxy|strict-ssl")


@dataclass
class Access:
    variables: dict[str, str] = field(default_factory=dict[str, str])
    files: list[Path] = field(default_factory=list[Path])
    maven_settings: bytes = b"<settings/>"

    @property
    def readable(self) -> list[Path]:
        return [path for path in self.files if path.is_absolute() and path.exists() and not too_wide(path)]


def for_npm() -> Access:
    file = Path(os.environ.get("NPM_CONFIG_USERCONFIG") or Path.home() / ".npmrc")
    lines = file.read_text(encoding="utf-8-sig", errors="replace").splitlines() if file.is_file() else []
    pairs = [line.partition("=")[::2] for line in lines]
    pairs += [(name[11:].replace("_", "-"), value) for name, value in os.environ.items() if _is_npm(name)]
    kept = {key.strip().lower(): value.strip().strip("\"'") for key, value in pairs}
    access = Access({f"npm_config_{key}": value for key, value in kept.items() if _NPM_KEY.fullmatch(key)})
    if certificates := kept.get("cafile") or os.environ.get("NODE_EXTRA_CA_CERTS"):
        access.variables["NODE_EXTRA_CA_CERTS"] = certificates
        access.files.append(Path(certificates))
    if registry := kept.get("registry"):
        access.variables |= {"YARN_REGISTRY": registry, "YARN_NPM_REGISTRY_SERVER": registry}
    return access


def for_maven() -> Access:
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
        for proxy in ours.iter("proxy"):
            proxy[:] = [element for element in proxy if element.tag not in ("username", "password")]
    urls = [(url.text or "").strip() for url in ours.iter("url")]
    folders = [Path(unquote(urlsplit(url).path)) for url in urls if url.startswith("file:")]
    return Access(files=folders, maven_settings=ElementTree.tostring(ours))


def _is_npm(variable: str) -> bool:
    return variable.lower().startswith("npm_config_")
