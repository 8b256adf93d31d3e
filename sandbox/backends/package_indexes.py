"""An index or a registry that the user configured: its address, its credential, and the way to it."""

import base64
import ipaddress
import re
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from ...policies.errors import BadInput


@dataclass(frozen=True, kw_only=True)
class Connection:
    """The user's proxies and certificates."""

    http_proxy: str = field(default="", repr=False)
    https_proxy: str = field(default="", repr=False)
    no_proxy: str = ""
    certificates: tuple[str, ...] = ()  # files and folders; with none, the usual authorities are trusted
    more_certificates: str = ""  # a file that is trusted beside those
    insecure_hosts: tuple[str, ...] = ()

    @property
    def has_credential(self) -> bool:
        return "@" in self.http_proxy or "@" in self.https_proxy

    def proxy_for(self, url: str) -> str:
        parts = urlsplit(url)
        proxy = self.https_proxy if parts.scheme == "https" else self.http_proxy
        exceptions = self.no_proxy.replace(",", " ").split()
        if not proxy or any(_covers(pattern, url) for pattern in exceptions):
            return ""
        return proxy if "://" in proxy else f"http://{proxy}"

    def verifies(self, url: str) -> bool:
        parts = urlsplit(url)
        names = {"*", parts.hostname, parts.netloc, origin(url)}
        return not names & {host.rstrip("/") for host in self.insecure_hosts}


@dataclass(frozen=True, kw_only=True)
class Source:
    url: str = field(repr=False)  # with no user or password, but its path or query may hold a token
    login: tuple[str, str] | None = field(default=None, repr=False)
    setting: str  # where the user gave it
    connection: Connection

    @classmethod
    def parse(cls, url: str, setting: str, connection: Connection) -> "Source":
        if not _is_valid(url):
            raise BadInput(
                f"An address in {setting} is not a valid URL.",
                "Mend it. In a password, write `/`, `?` and `#` as `%2F`, `%3F` and `%23`.",
            )
        parts = urlsplit(url)
        login = None
        if parts.username or parts.password:
            login = (unquote(parts.username or ""), unquote(parts.password or ""))
        bare = parts._replace(netloc=parts.netloc.rpartition("@")[2], fragment="").geturl()
        return cls(url=bare, login=login, setting=setting, connection=connection)

    @property
    def name(self) -> str:
        """What may be shown of it."""
        return origin(self.url)

    @property
    def has_credential(self) -> bool:
        return self.login is not None or has_credential(self.url)

    @property
    def needs_proxy_password(self) -> bool:
        return "@" in self.connection.proxy_for(self.url)

    @property
    def secrets(self) -> list[str]:
        parts = urlsplit(self.url)
        found = [word for word in parts.path.split("/") if _is_token(word)]
        found.append(parts.query)
        if self.login:
            user, password = self.login
            found.append(password)
            found.append(base64.b64encode(f"{user}:{password}".encode()).decode())
            if not password or _is_token(user):
                found.append(user)
        return [secret for secret in found if secret]

    def below(self, path: str) -> str:
        parts = urlsplit(self.url)
        return parts._replace(path=f"{parts.path.rstrip('/')}/{path}").geturl()


def is_remote(location: str) -> bool:
    return "://" in location and not location.startswith("file:")


def origin(url: str) -> str:
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2].lower()
    default_port = ":443" if parts.scheme == "https" else ":80"
    return f"{parts.scheme}://{host.removesuffix(default_port)}"


def has_credential(url: str) -> bool:
    """A token in the path can only be guessed at, so this decides only where the relay cannot be used."""
    if not _is_valid(url):
        return True
    parts = urlsplit(url)
    return "@" in parts.netloc or bool(parts.query) or any(map(_is_token, parts.path.split("/")))


def without_login(proxy: str) -> str:
    return re.sub(r"^(\w+://)?.*@", r"\1", proxy)


def _is_valid(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _is_token(word: str) -> bool:
    return len(word) >= 16 and bool(re.search(r"\d|[a-z][A-Z]", word))


def _covers(pattern: str, url: str) -> bool:
    """Whether an entry of NO_PROXY applies."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(pattern, strict=False)
    domain = pattern.lower().lstrip("*.")
    return pattern == "*" or domain in (host, parts.netloc) or host.endswith(f".{domain}")
