"""What was fetched, kept for later builds. Only the host writes this folder, and no sandbox sees it.

An entry is one file: a line of JSON about the response, then its body. Its time of change is when the index last
vouched for it.
"""

import hashlib
import json
import os
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import IO, Self

from ....policies.errors import DependencyFailed
from ...backends.package_indexes import Source
from .upstream import Upstream

FRESH_SECONDS = 600  # for all that has no hash; as long as PyPI lets a page be kept
_KEPT_STATUSES = (200, 206, 404)
_KEPT_HEADERS = ("content-type", "content-length", "content-range", "accept-ranges", "etag", "last-modified")
_VALIDATORS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}


@dataclass(frozen=True, kw_only=True)
class Request:
    source: Source
    url: str = field(repr=False)
    method: str = "GET"
    accept: str = ""  # set for a page, and empty for a file
    range: str = ""
    sha256: str = ""  # of the whole file, if its page says

    @property
    def is_whole(self) -> bool:
        return self.method == "GET" and not self.range

    @property
    def key(self) -> str:
        """A file that can be checked against its hash is the same wherever it comes from."""
        if self.sha256 and self.is_whole:
            return self.sha256
        parts = [self.url, self.source.login, self.method, self.accept, self.range, self.sha256]
        # No file that an index offers may take this name by having it as its hash.
        return f"{hashlib.sha256(json.dumps(parts).encode()).hexdigest()}.reply"


@dataclass(frozen=True, kw_only=True)
class Head:
    status: int
    headers: dict[str, str]
    redirected_to: str = ""


class Download:
    """An open entry, to be closed by whoever gets it."""

    def __init__(self, file: IO[bytes]) -> None:
        file.seek(0)
        self.file = file
        self.head = Head(**json.loads(file.readline()))
        self.start = file.tell()
        about = os.fstat(file.fileno())
        self.size = about.st_size - self.start
        self.age = time.time() - about.st_mtime

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.file.close()

    def read(self) -> bytes:
        self.file.seek(self.start)
        return self.file.read()

    def sha256(self) -> str:
        self.file.seek(self.start)
        digest = hashlib.sha256()
        while chunk := self.file.read(2**20):
            digest.update(chunk)
        return digest.hexdigest()


class Downloads:
    def __init__(self, folder: Path, upstream: Upstream) -> None:
        self._folder = folder
        self._upstream = upstream
        self._locks: dict[str, threading.Lock] = {}
        self._checked: set[str] = set()  # by this build, against the index or a hash
        self._assumed: dict[str, Request] = {}  # taken from an earlier build without asking the index

    def get(self, request: Request) -> Download:
        with self._locks.setdefault(request.key, threading.Lock()):
            return self.kept(request) or self._fetch(request)

    def kept(self, request: Request) -> Download | None:
        """The entry, if it can be used without asking the index."""
        download = self._open(request.key)
        if download is None:
            return None
        if self._is_usable(request, download):
            return download
        download.file.close()
        return None

    def refresh(self) -> bool:
        """Ask the index about all that was taken on trust, and say whether any of it has changed."""
        assumed, self._assumed = self._assumed, {}
        with ThreadPoolExecutor(8) as pool:
            return any(list(pool.map(self._has_changed, assumed.values())))

    def _has_changed(self, request: Request) -> bool:
        old = self._open(request.key)
        if old is None:
            return True
        with old, self._fetch(request) as new:
            return (old.head.status, old.sha256()) != (new.head.status, new.sha256())

    def _is_usable(self, request: Request, download: Download) -> bool:
        if request.key in self._checked:
            return True
        if request.key == request.sha256:
            if download.sha256() != request.sha256:
                return False
            self._checked.add(request.key)
            return True
        if request.sha256 and download.head.status != 404:
            return True  # a part of a file that cannot change
        if not 0 <= download.age < FRESH_SECONDS:
            return False
        self._assumed[request.key] = request
        return True

    def _open(self, key: str) -> Download | None:
        try:
            file = (self._folder / key).open("rb")
        except OSError:
            return None
        with suppress(OSError):  # `prune` goes by the time of access, which many disks do not keep
            os.utime(file.fileno(), (time.time(), os.fstat(file.fileno()).st_mtime))
        try:
            return Download(file)
        except (ValueError, TypeError):
            file.close()
            return None

    def _fetch(self, request: Request) -> Download:
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor, name = tempfile.mkstemp(prefix=f"{request.key}.", dir=self._folder)
            draft = Path(name)
            try:
                with os.fdopen(descriptor, "wb") as file:
                    modified = self._receive(request, file)
                download = self._publish(request, draft) if modified else self._renew(request)
            finally:
                draft.unlink(missing_ok=True)
        except OSError as error:
            raise DependencyFailed(
                f"A download cannot be kept: {error}.",
                f"Check that {self._folder} is writable and its disk is not full.",
            ) from None
        return download

    def _receive(self, request: Request, file: IO[bytes]) -> bool:
        """False if the index says that the old entry still holds."""
        with self._upstream.request(request.source, request.method, request.url, self._headers(request)) as response:
            if response.status_code == 304:
                return False
            headers = {name: response.headers[name] for name in _KEPT_HEADERS if name in response.headers}
            moved = str(response.url) if response.history and request.accept else ""
            head = Head(status=response.status_code, headers=headers, redirected_to=moved)
            file.write(json.dumps(asdict(head)).encode() + b"\n")
            # Some servers call a .tar.gz "gzip-encoded", and its hash is that of the packed form.
            for chunk in response.iter_bytes() if request.accept else response.iter_raw():
                if response.is_success:  # the text of an error may quote the request
                    file.write(chunk)
        return True

    def _headers(self, request: Request) -> dict[str, str]:
        headers = {"Accept": request.accept} if request.accept else {"Accept-Encoding": "identity"}
        if request.range:
            headers["Range"] = request.range
        if not request.sha256 and (old := self._open(request.key)):
            with old:
                for name, condition in _VALIDATORS.items():
                    if old.head.status != 404 and name in old.head.headers:
                        headers[condition] = old.head.headers[name]
        return headers

    def _renew(self, request: Request) -> Download:
        entry = self._folder / request.key
        os.utime(entry)
        self._checked.add(request.key)
        return Download(entry.open("rb"))

    def _publish(self, request: Request, draft: Path) -> Download:
        download = Download(draft.open("rb"))
        if request.key == request.sha256:
            keep = download.head.status == 200
            if keep and download.sha256() != request.sha256:
                download.file.close()
                raise DependencyFailed(
                    f"A file from the index at {request.source.name} does not have the hash that its page gives.",
                    "Try again, and tell whoever runs the index if it stays so.",
                )
        else:
            keep = download.head.status in _KEPT_STATUSES and not _shows_a_secret(request, draft)
        if keep:
            draft.replace(self._folder / request.key)
            self._checked.add(request.key)
        else:
            (self._folder / request.key).unlink(missing_ok=True)
        return download


def _shows_a_secret(request: Request, draft: Path) -> bool:
    """Cache folders get copied, in CI above all, so a page whose links hold the token is not kept."""
    secrets = request.source.secrets
    if not request.accept or not secrets:
        return False
    content = draft.read_bytes()
    return any(secret.encode() in content for secret in secrets)
