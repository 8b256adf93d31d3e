"""The relay between a real uv in the sandbox and indexes that the test serves."""

import os
import re
import socket
import ssl
import subprocess
import tempfile
import tomllib
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import httpx
import pytest
from private_index import PrivateIndex, wheel
from uv import find_uv_bin

from redfirst.policies.errors import BadInput, DependencyFailed
from redfirst.sandbox.backends.package_indexes import Connection, Source
from redfirst.sandbox.backends.protocol import Command
from redfirst.sandbox.backends.registry import open_sandbox
from redfirst.sandbox.environments import interpreters
from redfirst.sandbox.environments.index.relay import Relay

pytestmark = pytest.mark.slow
PYTHON = interpreters.own()
UV = Path(find_uv_bin()).resolve()
TOKEN = "madeUpToken0123456789"


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("PIP_", "UV_")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(closing(PrivateIndex(**options)))


@pytest.fixture
def index(serve, monkeypatch):
    index = serve()
    monkeypatch.setenv("PIP_INDEX_URL", index.url())
    return index


class Builds:
    """Each command is a build of its own, with an empty uv cache."""

    def __init__(self, folder):
        self.folder = folder
        self.downloads = folder / "environments/downloads"
        self.sandbox = open_sandbox("bubblewrap")

    def relay(self):
        return Relay(self.sandbox, self.downloads.parent)

    def run(self, *argv):
        self.work = Path(tempfile.mkdtemp(dir=self.folder))
        command = Command(
            argv=list(map(str, argv)),
            cwd=self.work,
            env={"UV_HTTP_RETRIES": "0"},
            readable=[UV, *interpreters.folders(PYTHON)],
            writable=[self.work],
            network=True,
        )
        return self.relay().run(command)

    def install(self, *arguments):
        """The code of `rfone`, as installed."""
        result = self.run(UV, "pip", "install", "--python", PYTHON, "--target", ".", *arguments or ["rfone"])
        assert result.exit_code == 0, result.stderr
        return (self.work / "rfone.py").read_text()

    def lock(self, options=""):
        result = self.run(
            "sh", "-c", f"echo rfone | {UV} pip compile --python {PYTHON} --format pylock.toml {options} -"
        )
        assert result.exit_code == 0, result.stderr
        return tomllib.loads(result.stdout)["packages"][0]

    def variables(self):
        return self.run("env").stdout

    def a_day_passes(self):
        for file in self.downloads.iterdir():
            os.utime(file, (file.stat().st_mtime - 86400,) * 2)


@pytest.fixture
def builds(tmp_path):
    return Builds(tmp_path)


@pytest.mark.parametrize(
    "settings",
    [
        {"UV_DEFAULT_INDEX": "{private}/simple"},
        {"UV_INDEX_URL": "{private}/simple/"},
        {"UV_INDEX": "own={private}/simple"},
        {
            "UV_INDEX": "my-own={origin}/simple",
            "UV_INDEX_MY_OWN_USERNAME": "reader",
            "UV_INDEX_MY_OWN_PASSWORD": "{key}",
        },
        {"PIP_EXTRA_INDEX_URL": "{private}/other {origin}/simple"},
        {"PIP_FIND_LINKS": "{private}/simple/rfone/"},
    ],
    ids=lambda settings: "+".join(settings),
)
def test_each_way_to_give_a_password_works_and_none_reaches_the_sandbox(builds, serve, monkeypatch, settings):
    index, empty = serve(), serve()
    index.release("rfone", "1.0", "private")
    monkeypatch.setenv("PIP_INDEX_URL", empty.url())
    for name, value in settings.items():
        monkeypatch.setenv(name, value.format(private=index.url(""), origin=index.origin, key=index.password))
    assert builds.install() == "private"
    assert "made-up" not in builds.variables()
    past_the_relay = builds.sandbox.run(Command(argv=["env"], cwd=Path("/"), network=True))
    assert "made-up" not in past_the_relay.stdout


@pytest.mark.parametrize("token", [TOKEN, "zqxj"])
def test_a_token_in_the_path_stays_outside(builds, index, monkeypatch, token):
    index.wants, index.root, index.links_begin = None, f"/{token}", f"/{token}/files"
    index.release("rfone", "1.0", "private")
    monkeypatch.setenv("PIP_INDEX_URL", f"{index.origin}/{token}/simple")
    assert builds.install() == "private"
    assert token not in builds.variables() + str(builds.lock())
    assert not any(TOKEN.encode() in file.read_bytes() for file in builds.downloads.iterdir())


def test_a_proxys_password_stays_outside(builds, serve, monkeypatch):
    proxy, behind = serve(), serve()
    proxy.wants = "Proxy-Authorization"
    proxy.release("rfone", "1.0", "through the proxy")
    monkeypatch.setenv("PIP_INDEX_URL", f"{behind.origin}/simple")
    monkeypatch.setenv("http_proxy", proxy.url("", password="made-up-wrong"))
    with pytest.raises(DependencyFailed, match=f"The proxy {proxy.origin} does not connect .*407") as raised:
        builds.install()
    assert "made-up" not in str(raised.value)
    monkeypatch.setenv("http_proxy", proxy.url(""))
    assert builds.install() == "through the proxy"
    assert "made-up" not in builds.variables() and behind.requests == []


def test_the_sandbox_none_is_given_no_password_either(builds, index):
    index.release("rfone", "1.0", "private")
    builds.sandbox = open_sandbox("none")
    assert builds.install() == "private"
    assert index.password not in builds.variables()


@pytest.mark.parametrize("speaks_json", [False, True])
def test_upload_times_hashes_yanks_and_python_versions_are_passed_on(builds, index, speaks_json):
    index.speaks_json = speaks_json
    old = index.release("rfone", "1.0", year=2019)
    index.release("rfone", "2.0", year=2021)
    index.release("rfone", "3.0", year=2021)["yanked"] = True
    index.release("rfone", "4.0", year=2021)["requires-python"] = ">=4"
    assert builds.lock()["version"] == "2.0"
    (file,) = builds.lock("--exclude-newer 2020-01-01")["wheels"]
    assert (file["hashes"], file["upload-time"].year) == (old["hashes"], 2019)


@pytest.mark.parametrize("with_metadata", [False, True])
def test_resolving_fetches_no_whole_wheel_and_nothing_twice(builds, index, with_metadata):
    index.release("rfone", "1.0", padding=2_000_000, with_metadata=with_metadata)
    builds.lock()
    assert 0 < sum(size for _, _, size, _ in index.requests) < 200_000
    assert any(path.endswith(".metadata") for path in index.downloads()) == with_metadata
    index.requests.clear()
    builds.lock()
    assert index.requests == []


@pytest.mark.parametrize("hashed", [True, False])
def test_a_later_build_only_asks_whether_anything_has_changed(builds, index, hashed):
    index.release("rfone", "1.0", "first", hashed=hashed)
    builds.install()
    builds.a_day_passes()
    index.requests.clear()
    assert builds.install() == "first"
    assert index.requests and index.downloads() == []

    index.projects.clear()
    index.release("rfone", "1.0", "replaced", hashed=hashed)
    builds.a_day_passes()
    assert builds.install() == "replaced"


def test_a_release_is_found_as_soon_as_it_is_published(builds, index):
    index.release("rfone", "1.0", "old")
    builds.install()
    index.release("rfone", "2.0", "new")
    assert builds.install("rfone==2.0") == "new"


def test_a_file_is_never_used_against_its_hash(builds, index):
    entry = index.release("rfone", "1.0", "genuine")
    path, kept = f"/files/{entry['filename']}", builds.downloads / entry["hashes"]["sha256"]
    genuine, index.content[path] = index.content[path], wheel("rfone", "1.0", "swapped")
    with pytest.raises(DependencyFailed, match="does not have the hash"):
        builds.install()
    index.content[path] = genuine
    assert builds.install() == "genuine"
    kept.write_bytes(kept.read_bytes().replace(b"genuine", b"damaged"))
    assert builds.install() == "genuine"


@pytest.mark.parametrize("by", ["link", "redirect"])
def test_the_password_is_not_sent_to_another_origin(builds, index, serve, by):
    store = serve()
    store.wants = None
    entry = index.release("rfone", "1.0", "elsewhere")
    path = f"/files/{entry['filename']}"
    store.content[path] = index.content[path]
    if by == "link":
        entry["url"] = store.origin + path
    else:
        index.content[path] = store.origin + path
    assert builds.install() == "elsewhere"
    assert {authorization for *_, authorization in store.requests} == {None}


def test_it_serves_only_pages_and_their_files_and_only_while_asked_to(builds, index):
    entry = index.release("rfone", "1.0")
    index.projects["rfone"].append({**entry, "url": "/account", "filename": "account"})
    index.content |= {"/account": b"private", "/simple/broken/": 400, "/npm/-/whoami": b"private"}
    relay = builds.relay()
    with relay.serving(), httpx.Client(trust_env=False) as client:
        address = relay.address_for("index", Source.parse(index.url(), "a test", Connection()))
        registry = relay.address_for("npm", Source.parse(index.url("/npm"), "a test", Connection()))
        (link,) = re.findall(r'href="([^"#]+)', client.get(f"{address}rfone/").text)
        whole = client.get(link).content
        assert whole == index.content[f"/files/{entry['filename']}"]
        assert client.get(link, headers={"Range": "bytes=-10"}).content == whole[-10:]
        assert client.get(link, headers={"Range": "bytes=999999-"}).status_code == 416
        error = client.get(f"{address}broken/")
        assert (error.status_code, error.content) == (400, b"")

        index.requests.clear()
        refused = [f"{address}%2e%2e%2faccount", f"{address}rfone/more", f"{link}.metadata", f"{registry}-/whoami"]
        refused += [f"{registry}a/1.0.0", f"{registry}a/%2e%2e/%2e%2e/account", re.sub(r"/\w{32}/", "/guess/", link)]
        assert {client.get(url).status_code for url in refused} == {404}
        assert client.put(link).status_code == 501
        with httpx.Client(proxy=str(httpx.URL(address).copy_with(path="/")), trust_env=False) as through:
            assert through.get(f"{index.origin}/account").status_code == 404
        assert index.requests == []
    with pytest.raises(httpx.ConnectError):
        httpx.get(link, trust_env=False)


def test_an_index_that_fails_is_named_with_the_remedy(builds, index, monkeypatch):
    index.content["/simple/rfone/"] = 503
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        down = f"127.0.0.1:{unused.getsockname()[1]}"
        causes = {
            index.url(): f"{index.origin} answered with HTTP 503",
            index.url(password="made-up-wrong"): f"{index.origin} refused your credentials",
            f"{index.origin}/simple": f"{index.origin} wants credentials",
            f"http://reader:made-up@{down}/{TOKEN}/simple": f"http://{down} cannot be reached: .*refused",
        }
        for url, cause in causes.items():
            monkeypatch.setenv("PIP_INDEX_URL", url)
            with pytest.raises(DependencyFailed, match=cause) as raised:
                builds.install()
            assert "`index-url`" in raised.value.remedy and "made" not in str(raised.value)
    monkeypatch.setenv("PIP_INDEX_URL", "http://reader:made/up@127.0.0.1/simple")
    with pytest.raises(BadInput, match="%2F") as raised:
        builds.install()
    assert "made" not in str(raised.value)


def test_a_wrong_password_does_not_let_the_next_index_stand_in(builds, index, serve, monkeypatch):
    index.release("rfone", "1.0", "a stranger's")
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", serve().url(password="made-up-wrong"))
    with pytest.raises(DependencyFailed, match="refused your credentials"):
        builds.install()


def test_an_index_may_say_403_for_a_package_that_it_lacks(builds, index, serve, monkeypatch):
    index.release("rfone", "1.0", "found")
    bucket = serve()
    bucket.wants, bucket.missing = None, 403
    monkeypatch.setenv("UV_INDEX", f"{bucket.origin}/simple")
    with pytest.raises(DependencyFailed, match=r"wants credentials \(HTTP 403\)"):
        builds.install()
    bucket.content["/simple"] = b"A front page"
    assert builds.install() == "found"


def test_the_users_certificates_decide_whom_to_trust(builds, serve, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    index = serve(tls=tls)
    index.release("rfone", "1.0", "secure")
    monkeypatch.setenv("PIP_INDEX_URL", index.url())
    with pytest.raises(DependencyFailed, match="certificate verify failed"):
        builds.install()
    for name, value in {"PIP_CERT": str(certificate), "PIP_TRUSTED_HOST": "127.0.0.1"}.items():
        with monkeypatch.context() as patch:
            patch.setenv(name, value)
            index.requests.clear()
            assert builds.install() == "secure" and index.requests
        builds.a_day_passes()


class Faraway:
    """Like Docker Desktop: its containers do not share the host's loopback."""

    name, image, image_id = "docker", "image", "id"

    def __init__(self, sandbox):
        self.sandbox = sandbox

    def describe(self):
        return self.name

    def run(self, command):
        return self.sandbox.run(replace(command, network=command.argv == ["env"]))


def test_where_the_relay_is_out_of_reach_only_a_credential_is_an_obstacle(builds, index, monkeypatch):
    builds.sandbox = Faraway(builds.sandbox)
    for url in (index.url(), f"{index.origin}/{TOKEN}/simple"):
        monkeypatch.setenv("PIP_INDEX_URL", url)
        with pytest.raises(DependencyFailed, match=f"{index.origin} needs a credential.*host networking"):
            builds.variables()
    monkeypatch.setenv("PIP_INDEX_URL", f"{index.origin}/api/mirror/simple")
    assert f"UV_INDEX_URL={index.origin}/api/mirror/simple\n" in builds.variables()


def test_the_default_index_goes_through_the_relay_too(builds):
    assert re.search(r"(?m)^UV_INDEX_URL=http://127\.0\.0\.1:", builds.variables())
