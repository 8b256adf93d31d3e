"""A web app of one file and one template. It needs only the standard library, and so starts at once."""

SERVER = """
import json
import os
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs


def price(count):
    return 10 // count


def receipt(user):
    return 200, "ada's receipt"


class Kiosk(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        user = self.headers.get("Cookie", "").removeprefix("user=") or self.headers.get("Authorization", "")
        if path == "/die":
            print("out of change")
            os._exit(7)
        if path == "/trickle":
            self.send_response(200)
            self.end_headers()
            while self.wfile.write(b"."):
                time.sleep(0.02)
        pages = {
            "/": lambda: (200, Path(__file__).with_name("home.html").read_text()),
            "/price": lambda: (200, str(price(int(query)))),
            "/receipt": lambda: receipt(user),
            "/login": lambda: (200, '<input type="hidden" name="t" value="7"><input type="password" name="word">'),
            "/me": lambda: (200, user),
            "/away": lambda: (302, "", ("Location", query)),
            "/env": lambda: (200, json.dumps(dict(os.environ))),
        }
        try:
            self.answer(*pages.get(path, lambda: (404, self.path))())
        except Exception as error:
            print(repr(error))
            self.answer(500, "")

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.path == "/token":
            return self.answer(200, json.dumps({"data": {"token": json.loads(body)["who"]}}))
        form = parse_qs(body)
        right = (form.get("t"), form.get("word")) == (["7"], ["open"])
        cookie = ("Set-Cookie", f"user={form['who'][0]}; Path=/" if right else "seen=1")
        self.answer(302, "", ("Location", "/me" if right else "/login"), cookie)

    def answer(self, status, text, *headers):
        self.send_response(status)
        for header in (("Content-Length", len(text.encode())), *headers):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(text.encode())


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Kiosk).serve_forever()
"""
SETTINGS = """
[app]
start = "python -m kiosk.server {port}"
sign_in = { path = "/login", form = { who = "{name}", word = "{password}" } }
users = [{ name = "ada", password = "open" }, { name = "bob", password = "open" }]
"""
# As in many Flask projects, the suite has an `app` of its own, which every test gets.
CONFTEST = """
import pytest


@pytest.fixture(scope="session")
def app():
    return {}


@pytest.fixture(scope="session", autouse=True)
def configured(app):
    app["testing"] = True
"""
FILES = {
    "tests/conftest.py": CONFTEST,
    "kiosk/__init__.py": "",
    "kiosk/server.py": SERVER,
    "kiosk/home.html": "<h1>Koisk</h1>\n",
    "tests/test_price.py": "from kiosk.server import price\n\n\ndef test_price():\n    assert price(2) == 5\n",
    "redfirst.toml": SETTINGS,
}
