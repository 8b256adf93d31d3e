"""The host's requests to the real indexes. A credential goes only to the origin that it was given for."""

import ssl
import threading
from collections.abc import Generator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import httpx

from ....policies.errors import DependencyFailed
from ...backends.package_indexes import Connection, Source, origin, without_login

_TIMEOUT = httpx.Timeout(120, connect=20)
_POOL = httpx.Limits(max_connections=None, max_keepalive_connections=64)
_NETWORK_REMEDY = "Check the network, your proxy and certificate settings, and {setting}."


class Refused(DependencyFailed):
    """The index does not let us in."""


class WrongCredential(Refused):
    """It was sent a credential, and said that this is not valid."""


class Upstream:
    def __init__(self) -> None:
        self._clients: dict[Connection, httpx.Client] = {}
        self._busy = 0
        self._closing = False
        self._lock = threading.Lock()

    @contextmanager
    def request(self, source: Source, method: str, url: str, headers: Mapping[str, str]) -> Generator[httpx.Response]:
        """Raises DependencyFailed unless the index gives an answer about the thing asked for."""
        auth = httpx.USE_CLIENT_DEFAULT
        if source.login and origin(url) == source.name:
            auth = source.login  # httpx drops it when a redirect leaves the origin
        try:
            with (
                self._client(source.connection) as client,
                client.stream(method, url, headers=headers, auth=auth) as response,
            ):
                _require_answer(source, response)
                yield response
        except httpx.ProxyError as error:
            raise _proxy_failed(source, url, str(error)) from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            reason = str(error).rstrip(".") or type(error).__name__
            for secret in source.secrets:
                reason = reason.replace(secret, "***")
            raise DependencyFailed(
                f"{_subject(source, url)} cannot be reached: {reason}.", _NETWORK_REMEDY.format(setting=source.setting)
            ) from None

    def close(self) -> None:
        """Drop the connections, once no thread is reading from one. A later request makes new ones."""
        with self._lock:
            self._closing = True
            self._close_if_idle()

    @contextmanager
    def _client(self, connection: Connection) -> Generator[httpx.Client]:
        with self._lock:
            if connection not in self._clients:
                self._clients[connection] = httpx.Client(
                    transport=_Transport(connection), timeout=_TIMEOUT, follow_redirects=True, trust_env=False
                )
            client = self._clients[connection]
            self._busy += 1
        try:
            yield client
        finally:
            with self._lock:
                self._busy -= 1
                self._close_if_idle()

    def _close_if_idle(self) -> None:
        if self._closing and not self._busy:
            for client in self._clients.values():
                client.close()
            self._clients.clear()
            self._closing = False


class _Transport(httpx.BaseTransport):
    """Chooses the proxy and the certificates for each request, since a redirect may lead to another host."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._pools: dict[tuple[str, bool], httpx.HTTPTransport] = {}
        self._lock = threading.Lock()

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        url = str(request.url)
        proxy = self._connection.proxy_for(url)
        verifies = request.url.scheme == "https" and self._connection.verifies(url)
        with self._lock:
            if (proxy, verifies) not in self._pools:
                self._pools[proxy, verifies] = self._pool(proxy, verifies)
            pool = self._pools[proxy, verifies]
        return pool.handle_request(request)

    def close(self) -> None:
        with self._lock:
            for pool in self._pools.values():
                pool.close()

    def _pool(self, proxy: str, verifies: bool) -> httpx.HTTPTransport:
        certificates, more = self._connection.certificates, self._connection.more_certificates
        verify = _authorities(certificates, more) if verifies else False
        try:
            return httpx.HTTPTransport(proxy=proxy or None, verify=verify, limits=_POOL)
        except (ValueError, ImportError, httpx.InvalidURL):
            raise httpx.ProxyError("it is not a valid HTTP or HTTPS address") from None


@cache
def _authorities(certificates: tuple[str, ...], more: str) -> ssl.SSLContext:
    named = [path for path in map(Path, certificates) if path.exists()]
    if named:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    else:
        context = httpx.create_ssl_context(trust_env=False)
        context.load_default_certs()
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # uv accepts the certificates of company proxies that fail it
    if more and Path(more).exists():
        named.append(Path(more))
    for path in named:
        try:
            if path.is_dir():
                context.load_verify_locations(capath=path)
            else:
                context.load_verify_locations(cafile=path)
        except OSError as error:
            raise DependencyFailed(
                f"The certificates in {path} cannot be read: {error}.", "Name a file of PEM certificates."
            ) from None
    return context


def refusal(source: Source, status: int) -> Refused:
    if source.has_credential:
        kind = WrongCredential if status == 401 else Refused
        return kind(
            f"The index at {source.name} refused your credentials (HTTP {status}).",
            f"Check the user name and the password or token in {source.setting}.",
        )
    return Refused(
        f"The index at {source.name} wants credentials (HTTP {status}).",
        f"Put them in its address in {source.setting}, as in `https://USER:PASSWORD@HOST/`.",
    )


def _require_answer(source: Source, response: httpx.Response) -> None:
    status, url = response.status_code, str(response.url)
    if status == 407:
        raise _proxy_failed(source, url, "407 Proxy Authentication Required")
    if status == 401 and origin(url) == source.name:
        raise refusal(source, status)
    if status in (401, 408, 429) or status >= 500:
        raise DependencyFailed(
            f"{_subject(source, url)} answered with HTTP {status}.", f"Try again later, or check {source.setting}."
        )


def _proxy_failed(source: Source, url: str, reason: str) -> DependencyFailed:
    proxy = without_login(source.connection.proxy_for(url))
    return DependencyFailed(
        f"The proxy {proxy} does not connect to {origin(url)}: {reason}.",
        "Check the proxy's address, user name and password.",
    )


def _subject(source: Source, url: str) -> str:
    if origin(url) == source.name:
        return f"The index at {source.name}"
    return f"{origin(url)}, to which the index at {source.name} refers,"
