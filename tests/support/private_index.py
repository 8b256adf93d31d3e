"""A package index on the loopback that wants a password, and notes each request."""

import base64
import hashlib
import io
import json
import secrets
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


def wheel(name, version, code="", padding=0):
    info, content = f"{name}-{version}.dist-info", io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(f"{name}.py", code)
        archive.writestr(f"{name}.bin", secrets.token_bytes(padding))
        archive.writestr(f"{info}/METADATA", metadata(name, version))
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/RECORD", f"{name}.py,,\n{name}.bin,,\n{info}/RECORD,,\n")
    return content.getvalue()


def metadata(name, version):
    return f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"


def tarball(folder, files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"{folder}/{name}")
            member.size, member.mtime = len(text.encode()), 1_600_000_000
            archive.addfile(member, io.BytesIO(text.encode()))
    return content.getvalue()


class PrivateIndex:
    def __init__(self, tls=None):
        self.password = f"made-up-{secrets.token_hex(8)}"
        self.wants = "Authorization"  # the header that must hold it, or None
        self.root = ""  # a token in the path goes here
        self.speaks_json = False
        self.links_begin = "../../files"
        self.missing = 404
        self.projects = {}
        self.content = {}  # by path: bytes, a status, or the URL to redirect to
        self.requests = []  # path, status, bytes sent, Authorization
        self.reports = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.index = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def url(self, path="/simple", password=None):
        return self.origin.replace("://", f"://reader:{password or self.password}@") + path

    def release(self, name, version, code="", year=2020, padding=0, with_metadata=False, hashed=True):
        filename = f"{name}-{version}-py3-none-any.whl"
        entry = self.publish(name, filename, wheel(name, version, code, padding), year)
        if with_metadata:
            self.content[f"/files/{filename}.metadata"] = metadata(name, version).encode()
            entry["core-metadata"] = True
        if not hashed:
            entry["hashes"] = {}
        return entry

    def publish(self, name, filename, data, year=2020):
        self.content[f"/files/{filename}"] = data
        entry = {
            "filename": filename,
            "url": f"{self.links_begin}/{filename}",
            "hashes": {"sha256": hashlib.sha256(data).hexdigest()},
            "upload-time": f"{year}-06-01T00:00:00Z",
        }
        self.projects.setdefault(name, []).append(entry)
        return entry

    def downloads(self):
        return [path for path, status, size, _ in self.requests if size and status < 300]

    def page(self, name):
        if self.speaks_json:
            page = {"meta": {"api-version": "1.1"}, "name": name, "files": self.projects[name]}
            return "application/vnd.pypi.simple.v1+json", json.dumps(page).encode()
        lines = []
        for entry in self.projects[name]:
            fragment = "".join(f"#{kind}={value}" for kind, value in entry["hashes"].items())
            more = ' data-core-metadata="true"' if "core-metadata" in entry else ""
            more += ' data-yanked="why"' if entry.get("yanked") else ""
            more += f' data-requires-python="{entry["requires-python"]}"' if "requires-python" in entry else ""
            lines.append(f'<a href="{entry["url"]}{fragment}" data-upload-time="{entry["upload-time"]}"{more}>x</a>')
        return "text/html", "\n".join(lines).encode()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        self.server.index.reports.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(204)
        self.end_headers()

    def do_GET(self):
        index = self.server.index
        path = unquote(urlsplit(self.path).path)  # a proxy is asked for a whole URL
        login = base64.b64encode(f"reader:{index.password}".encode()).decode()
        if index.wants and self.headers[index.wants] != f"Basic {login}":
            return self.reply(401 if index.wants == "Authorization" else 407)
        if not path.startswith(index.root):
            return self.reply(401)
        path = path.removeprefix(index.root)
        name = path.removeprefix("/simple/").rstrip("/")
        if name in index.projects:
            kind, data = index.page(name)
        else:
            kind, data = "application/octet-stream", index.content.get(path, index.missing)
        if isinstance(data, int):
            return self.reply(data, f"You sent {self.path} and {index.password}".encode())
        if isinstance(data, str):
            return self.reply(302, headers={"Location": data})
        headers = {"Content-Type": kind, "Accept-Ranges": "bytes", "ETag": f'"{hashlib.sha256(data).hexdigest()}"'}
        if self.headers["If-None-Match"] == headers["ETag"]:
            return self.reply(304)
        if wanted := self.headers["Range"]:
            first, last = wanted.removeprefix("bytes=").split("-")
            part = (
                range(len(data))[int(first) : int(last or len(data)) + 1] if first else range(len(data))[-int(last) :]
            )
            headers["Content-Range"] = f"bytes {part[0]}-{part[-1]}/{len(data)}"
            return self.reply(206, data[part.start : part.stop], headers)
        return self.reply(200, data, headers)

    do_HEAD = do_GET

    def reply(self, status, data=b"", headers=None):
        sent = b"" if self.command == "HEAD" else data
        self.server.index.requests.append((self.path, status, len(sent), self.headers["Authorization"]))
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(sent)
