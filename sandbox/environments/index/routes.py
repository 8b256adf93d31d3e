"""What the relay serves: the pages of the configured sources, and the files that those pages link to."""

import hashlib
import json
import re
import secrets
from collections.abc import Callable
from dataclasses import replace
from typing import Literal
from urllib.parse import quote, unquote, urljoin

from ....policies.errors import DependencyFailed
from ...backends.package_indexes import Source
from . import pages
from .downloads import Download, Downloads, Request
from .server import Answer, Question, span
from .upstream import refusal

Kind = Literal["index", "links", "npm", "maven"]
_PROJECT = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]*/?")
# No `..`, and none of a registry's own pages, such as npm's /-/npm/v1/tokens.
_REGISTRY_PATH = re.compile(r"[A-Za-z0-9@][\w.+~@-]*(/[\w@-][\w.+~@-]*)*", re.ASCII)
_NPM_PACKAGE = re.compile(r"(@[^/]+/)?[^/]+")
_NPM_ACCEPT = "application/vnd.npm.install-v1+json, application/json;q=0.8"
_FILE_HEADERS = {"content-type": "application/octet-stream", "cache-control": "max-age=31536000, immutable"}
_SHORTEST_SECRET = 8  # a shorter one would be found in ordinary words


class Routes:
    def __init__(self, downloads: Downloads, address: Callable[[], str]) -> None:
        self._downloads = downloads
        self._address = address
        self._sources: dict[str, tuple[Kind, Source]] = {}
        self._files: dict[str, tuple[Source, str, str]] = {}  # by path: its source, URL and hash
        self._pages: dict[tuple[str, str, bytes], bytes] = {}
        self._admitted: set[Source] = set()  # those that have given a page
        self._salt = secrets.token_bytes(16)  # or a file's path would let a token in its URL be guessed

    @property
    def is_empty(self) -> bool:
        return not self._sources

    def add(self, kind: Kind, source: Source) -> str:
        """The address that stands for the source."""
        known = [name for name, route in self._sources.items() if route == (kind, source)]
        name = known[0] if known else f"{kind}{len(self._sources)}"
        self._sources[name] = (kind, source)
        return f"{self._address()}{name}/"

    def with_real_names(self, text: str) -> str:
        for name, (_, source) in self._sources.items():
            text = re.sub(rf"{re.escape(self._address())}{name}\b", source.name, text)
        return re.sub(rf"{re.escape(self._address())}files/\w+/", "", text)

    def answer(self, question: Question) -> Answer:
        path = unquote(question.path)
        if path in self._files:
            source, url, digest = self._files[path]
            sha256 = digest.removeprefix("sha256=") if digest.startswith("sha256=") else ""
            return self._file(Request(source=source, url=url, sha256=sha256), question)
        name, _, rest = path.partition("/")
        if name not in self._sources:
            return Answer(404)
        kind, source = self._sources[name]
        if kind == "index" and _PROJECT.fullmatch(rest):
            return self._python_page(source, source.below(f"{rest.rstrip('/')}/"))
        if kind == "links" and not rest:
            return self._python_page(source, source.url)
        if kind == "npm" and _REGISTRY_PATH.fullmatch(rest) and _NPM_PACKAGE.fullmatch(rest):
            return self._npm_page(source, source.below(rest.replace("/", "%2f")))
        # Any other page of an npm registry, such as that of one version, may show a token in its addresses.
        is_file = kind == "maven" or (kind == "npm" and rest.endswith(".tgz") and "/-/" in rest)
        if is_file and _REGISTRY_PATH.fullmatch(rest):
            return self._registry_file(source, source.below(rest), question)
        return Answer(404)

    def _python_page(self, source: Source, url: str) -> Answer:
        with self._downloads.get(Request(source=source, url=url, accept=pages.ACCEPT)) as page:
            head, content = page.head, page.read()
        if head.status == 403:
            return self._forbidden(source)
        if head.status != 200:
            return Answer(head.status)
        self._admitted.add(source)
        # A build asks for the same pages many times, and some list thousands of files.
        key = (url, self._address(), hashlib.sha256(content).digest())
        if key not in self._pages:
            content_type = head.headers.get("content-type", "")
            self._pages[key] = self._rewritten(source, content, content_type, head.redirected_to or url)
        return Answer(200, {"content-type": "text/html", "cache-control": "no-store"}, self._pages[key])

    def _rewritten(self, source: Source, content: bytes, content_type: str, url: str) -> bytes:
        try:
            links = pages.read(content, content_type, url)
        except ValueError:
            raise _unreadable(source) from None
        moved: list[tuple[str, pages.Link]] = []
        for link in links:
            path = self._allow(source, link.url, link.filename, link.hash)
            if link.metadata:
                location, mark, query = link.url.partition("?")
                self._files[f"{path}.metadata"] = (source, f"{location}.metadata{mark}{query}", link.metadata)
            moved.append((self._address() + quote(path), link))
        return pages.write(moved)

    def _forbidden(self, source: Source) -> Answer:
        """Indexes also say 403 of a package that they lack or block. Another page tells which is meant."""
        if source not in self._admitted:
            with self._downloads.get(Request(source=source, url=source.url, method="HEAD")) as front:
                if front.head.status != 200:
                    raise refusal(source, 403)
        return Answer(403 if source.has_credential else 404)

    def _npm_page(self, source: Source, url: str) -> Answer:
        with self._downloads.get(Request(source=source, url=url, accept=_NPM_ACCEPT)) as page:
            head, content = page.head, page.read()
        if head.status != 200:
            return Answer(head.status)
        try:
            package = json.loads(content)
            for version in package.get("versions", {}).values():
                tarball = urljoin(head.redirected_to or url, version["dist"]["tarball"])
                version["dist"]["tarball"] = self._address() + self._allow(source, tarball, "package.tgz", "")
        except (ValueError, TypeError, KeyError, AttributeError):
            raise _unreadable(source) from None
        text = json.dumps(package)
        for secret in source.secrets:
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(json.dumps(secret)[1:-1], "***")
        return Answer(200, {"content-type": "application/json", "cache-control": "no-store"}, text.encode())

    def _allow(self, source: Source, url: str, filename: str, digest: str) -> str:
        name = hashlib.blake2b(f"{url} {digest}".encode(), key=self._salt, digest_size=10).hexdigest()
        path = f"files/{name}/{filename}"
        self._files[path] = (source, url, digest)
        return path

    def _registry_file(self, source: Source, url: str, question: Question) -> Answer:
        """Maven has no pages, and npm's lock files name their files without one."""
        download = self._downloads.get(Request(source=source, url=url))
        if "html" in download.head.headers.get("content-type", "") and download.head.status == 200:
            download.file.close()  # the listing of a folder, whose links may hold the token
            return Answer(404)
        return _from_whole(download, question)

    def _file(self, whole: Request, question: Question) -> Answer:
        """An installer that reads only a wheel's metadata, by ranges, does not make us fetch all of it."""
        if question.method == "GET" and not question.range:
            return _from_whole(self._downloads.get(whole), question)
        if kept := self._downloads.kept(whole):
            return _from_whole(kept, question)
        part = self._downloads.get(replace(whole, method=question.method, range=question.range))
        passed = ["accept-ranges", "content-range"]
        if question.method == "HEAD":
            passed.append("content-length")
        headers = {name: part.head.headers[name] for name in passed if name in part.head.headers}
        if part.head.status in (200, 206):
            headers |= _FILE_HEADERS
        return Answer(part.head.status, headers, file=part.file, start=part.start, length=part.size)


def _from_whole(download: Download, question: Question) -> Answer:
    if download.head.status != 200:
        return Answer(download.head.status, file=download.file)
    headers = {**_FILE_HEADERS, "accept-ranges": "bytes"}
    if not question.range:
        return Answer(200, headers, file=download.file, start=download.start, length=download.size)
    wanted = span(question.range, download.size)
    if not wanted:
        return Answer(416, {"content-range": f"bytes */{download.size}"}, file=download.file)
    headers["content-range"] = f"bytes {wanted[0]}-{wanted[-1]}/{download.size}"
    return Answer(206, headers, file=download.file, start=download.start + wanted.start, length=len(wanted))


def _unreadable(source: Source) -> DependencyFailed:
    return DependencyFailed(
        f"The index at {source.name} sent a page that cannot be read.", f"Check its address in {source.setting}."
    )
