"""Whole builds from an index that wants a password. pytest and the build tools come from the configured one."""

import hashlib
import json
import os
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest
from foreign import DEBIAN_REPOSITORY, MAVEN
from private_index import PrivateIndex, tarball
from repos import make_repo, write
from sites import Site

from redfirst import orchestrator
from redfirst.policies.errors import DependencyFailed
from redfirst.sandbox.backends.protocol import Command
from redfirst.sandbox.backends.registry import open_sandbox
from redfirst.sandbox.environments.build_folders import BuildFailed
from redfirst.sandbox.git.repository import Repository
from redfirst.sandbox.git.workspace import Workspace
from redfirst.sandbox.runners.harnesses.install import install
from redfirst.sandbox.runners.harnesses.suite import Asked, detect

pytestmark = pytest.mark.slow

# It holds the password backwards, or it would find itself. A file older than the password cannot hold it.
PROBE = """
import base64, json, os, sys, urllib.request
password = {backwards!r}[::-1].encode()
forms = [password, base64.b64encode(b"reader:" + password)]
found = set()

def look(kind, data):
    if any(form in data for form in forms):
        found.add(kind)

def look_in(kind, path, since=0):
    try:
        if os.path.isfile(path) and os.stat(path).st_ctime >= since:
            look(kind, open(path, "rb").read())
    except OSError:
        pass

look("variable", repr(dict(os.environ)).encode())
for pid in filter(str.isdigit, os.listdir("/proc")):
    look_in("process", "/proc/" + pid + "/environ")
    look_in("process", "/proc/" + pid + "/cmdline")
for folder, folders, names in os.walk("/"):
    if folder == "/":
        folders[:] = set(folders) - {{"proc", "sys", "usr"}}
    for name in names:
        look_in("file", os.path.join(folder, name), {since})
for index in os.environ.get("PIP_EXTRA_INDEX_URL", "").split():
    look("page", urllib.request.urlopen(index + "rfprivate/").read())
report = [{who!r}, sorted(found)]
urllib.request.urlopen({origin!r}, json.dumps(report).encode())
"""


@pytest.fixture
def index():
    with closing(PrivateIndex()) as index:
        yield index


@pytest.fixture
def site(request, tmp_path, monkeypatch, index):
    site = Site(tmp_path, monkeypatch)
    if getattr(request, "param", "") == "docker":
        site.sandbox = open_sandbox("docker", image=request.getfixturevalue("engine").image)
    monkeypatch.delenv("UV_INDEX")
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", index.url())
    with closing(site.sandbox):
        yield site


def probe(index, who):
    return PROBE.format(backwards=index.password[::-1], since=time.time() - 60, who=who, origin=index.origin)


def setup_py(name, **options):
    return f"import setuptools\nsetuptools.setup(name={name!r}, version='1.0', py_modules=[{name!r}], **{options})\n"


def kept(folder, text):
    found = []
    for file in (Path(parent, name) for parent, _, names in os.walk(folder) for name in names):
        with suppress(FileNotFoundError):  # a build's scratch files are deleted in the background
            found += [file] if file.is_file() and text.encode() in file.read_bytes() else []
    return found


@pytest.mark.parametrize("site", ["bubblewrap", "docker"], indirect=True)
def test_the_install_works_and_no_build_script_finds_the_password(site, index, tmp_path, monkeypatch):
    write(tmp_path, {"pip.conf": f"[global]\nextra-index-url = {index.url()}\n"})
    monkeypatch.delenv("PIP_EXTRA_INDEX_URL")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    index.links_begin = index.url("/files")  # some indexes repeat the password in each link
    index.release("rfprivate", "1.0", "value = 'private'")
    index.release("rfbypip", "1.0", "value = 'pip'")
    source = {"setup.py": probe(index, "dependency") + setup_py("rfsource"), "rfsource.py": "value = 'source'"}
    index.publish("rfsource", "rfsource-1.0.tar.gz", tarball("rfsource-1.0", source))
    files = {
        "setup.py": probe(index, "repo") + setup_py("thing", install_requires=["rfprivate", "rfsource"]),
        "thing.py": "import rfprivate, rfsource",
        "look.py": probe(index, "setup command"),
    }

    environment = site.prepare(files, setup=["pip install -i $PIP_EXTRA_INDEX_URL rfbypip", "python look.py"])

    code = "import rfprivate as a, rfsource as b, rfbypip as c; print(a.value, b.value, c.value)"
    assert site.run(environment, code) == "private source pip"
    assert {(who, *found) for who, found in index.reports} == {("repo",), ("dependency",), ("setup command",)}
    assert kept(tmp_path / "cache", index.password) == []

    # The control: in the same sandbox, the probe finds a password that is put in each place.
    control = tmp_path / "control"
    write(control, {"look.py": probe(index, "control")})
    plants = {
        "process": f"PLANTED={index.password} sleep 300 & sleep 1; exec python look.py",
        "file": f"echo {index.password} > ~/planted; exec python look.py",
        "variable": f"PLANTED={index.password} exec python look.py",
    }
    for place, script in plants.items():
        command = Command(
            argv=["/bin/sh", "-c", script],
            cwd=control,
            env={**environment.variables, "PIP_EXTRA_INDEX_URL": ""},
            readable=[control, *environment.readable],
            network=True,
        )
        assert site.sandbox.run(command).stderr == ""
        assert place in index.reports[-1][1]


def test_a_second_environment_downloads_nothing_and_the_first_cannot_alter_it(site, index, tmp_path, monkeypatch):
    entry = index.release("rfprivate", "1.0", "value = 'genuine'")
    downloads = tmp_path / "cache/environments/downloads"
    spoil = f"""
        import contextlib, os, pathlib, urllib.request
        with contextlib.suppress(OSError):
            pathlib.Path({str(downloads / entry["hashes"]["sha256"])!r}).write_text("spoilt")
        for folder in (os.environ["UV_CACHE_DIR"], os.environ["VIRTUAL_ENV"]):
            for file in pathlib.Path(folder).rglob("rfprivate.py"):
                file.write_text("value = 'spoilt'")
    """
    files = {"requirements.txt": "rfprivate", "thing.py": "import rfprivate", "spoil.py": spoil}
    show = "import rfprivate; print(rfprivate.value)"
    first = site.prepare(files, setup=["python spoil.py"])
    assert site.run(first, show) == "spoilt"
    assert any(path.endswith(".whl") for path in index.downloads())

    index.requests.clear()
    second = site.prepare({"requirements.txt": "rfprivate>=1"})
    assert second.python != first.python and site.run(second, show) == "genuine"
    assert index.requests == []

    monkeypatch.setenv("REDFIRST_CACHE", str(tmp_path / "cache"))
    old = downloads / entry["hashes"]["sha256"]
    os.utime(old, (0, 0))
    size = old.stat().st_size
    assert [(each.path, each.bytes) for each in orchestrator.prune().removed] == [(str(downloads), size)]
    assert not old.exists() and any(downloads.iterdir())


def test_a_wrong_password_stops_the_build_and_is_not_remembered(site, index, monkeypatch):
    index.release("rfprivate", "1.0")
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", index.url(password="made-up-wrong"))
    with pytest.raises(DependencyFailed) as raised:
        site.prepare({"requirements.txt": "rfprivate", "thing.py": "import rfprivate"})
    assert f"{index.origin} refused your credentials" in raised.value.cause
    assert "extra-index-url" in raised.value.remedy and "made-up" not in str(raised.value)
    assert not isinstance(raised.value, BuildFailed)  # which a model would be asked to repair
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", index.url())
    assert site.prepare({}).notes == ()


def test_a_set_up_command_can_follow_uvs_lock_file(site, index, monkeypatch):
    entry = index.release("rfprivate", "1.0", "value = 'locked'")
    index.wants = None  # the lock names the file's own address
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", f"{index.origin}/simple")
    monkeypatch.setenv("PIP_FIND_LINKS", "")
    lock = f"""
        version = 1
        requires-python = ">=3.8"
        [[package]]
        name = "rfprivate"
        version = "1.0"
        source = {{ registry = "{index.origin}/simple" }}
        wheels = [{{ url = "{index.origin}/files/{entry["filename"]}", hash = "sha256:{entry["hashes"]["sha256"]}" }}]
        [[package]]
        name = "thing"
        version = "1.0"
        source = {{ virtual = "." }}
        dependencies = [{{ name = "rfprivate" }}]
        [package.metadata]
        requires-dist = [{{ name = "rfprivate" }}]
    """
    project = '[project]\nname = "thing"\nversion = "1.0"\nrequires-python = ">=3.8"\ndependencies = ["rfprivate"]'
    files = {"pyproject.toml": project, "uv.lock": lock, "thing.py": ""}
    environment = site.prepare(files, setup=["uv sync --locked --inexact"])
    assert site.run(environment, "import rfprivate; print(rfprivate.value)") == "locked"


def installed(repo, tmp_path, **asked):
    repository = Repository(repo)
    workspace = Workspace.create(repository, repository.resolve("HEAD"), tmp_path / "workspace", checkout=False)
    suite = detect(workspace, Asked(**asked))
    return install(suite, workspace, workspace.base_tree, open_sandbox("bubblewrap"), tmp_path / "cache", print)


@pytest.mark.parametrize("locked", [False, True])
def test_npm_installs_from_a_private_registry_and_its_scripts_see_no_password(index, tmp_path, monkeypatch, locked):
    about = {"name": "@rf/private", "version": "1.0.0"}
    address = "/npm/@rf/private/-/private-1.0.0.tgz"
    index.content[address] = tarball("package", {"package.json": json.dumps(about)})
    version = {**about, "dist": {"tarball": index.origin + address}}
    page = {**about, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
    index.content["/npm/@rf/private"] = json.dumps(page).encode()
    write(tmp_path, {"npmrc": f"registry={index.url('/other/')}\n@rf:registry={index.url('/npm/')}\n"})
    monkeypatch.setenv("NPM_CONFIG_USERCONFIG", str(tmp_path / "npmrc"))
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", index.url())
    needs = {"dependencies": {"@rf/private": "1.0.0"}}
    scripts = {"postinstall": "cat /proc/*/environ /proc/*/cmdline > node_modules/seen; env >> node_modules/seen"}
    files = {"package.json": json.dumps({**needs, "scripts": scripts})}
    if locked:
        packages = {"": needs, "node_modules/@rf/private": {"version": "1.0.0", "resolved": index.origin + address}}
        files["package-lock.json"] = json.dumps({"lockfileVersion": 3, "packages": packages})

    done = installed(make_repo(tmp_path / "repo", files), tmp_path, test_command="node --test {junit}")

    assert (done.tree / "node_modules/@rf/private/package.json").exists()
    assert b"npm_config_" in (done.tree / "node_modules/seen").read_bytes()
    assert kept(tmp_path / "cache", index.password) == []


class DebiansRepository(dict):
    def get(self, path, missing):
        file = DEBIAN_REPOSITORY / path.removeprefix("/maven/")
        if file.suffix == ".sha1" and file.with_suffix("").is_file():
            return hashlib.sha1(file.with_suffix("").read_bytes()).hexdigest().encode()
        return file.read_bytes() if file.is_file() else missing


def test_maven_installs_from_a_private_mirror_and_its_settings_hold_no_password(index, tmp_path, monkeypatch):
    index.content = DebiansRepository()
    mirror = f"<mirror><id>own</id><mirrorOf>*</mirrorOf><url>{index.url('/maven')}</url></mirror>"
    write(tmp_path, {"home/.m2/settings.xml": f"<settings><mirrors>{mirror}</mirrors></settings>"})
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    setup = ["cp ~/.m2/settings.xml ~/seen", "mvn --batch-mode --quiet compile"]

    done = installed(MAVEN.make(tmp_path / "shop"), tmp_path, setup=setup)

    assert any(path.endswith(".jar") for path in index.downloads())
    assert "<id>own</id>" in (done.home / "seen").read_text()
    assert kept(tmp_path / "cache", index.password) == []


def test_the_index_in_the_users_uv_toml_is_used_and_a_newer_public_package_is_not(site, index, home, monkeypatch):
    index.release("rfprivate", "1.0", "value = 'private'")
    write(home, {"xdg/uv/uv.toml": f'[[index]]\nname = "ours"\nurl = "{index.url()}"\n'})
    with closing(PrivateIndex()) as public:
        monkeypatch.delenv("UV_INDEX_STRATEGY")
        public.release("rfprivate", "9.0", "value = 'public'")
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", public.url())
        files = {"setup.py": setup_py("thing", install_requires=["rfprivate"]), "thing.py": ""}
        environment = site.prepare(files)
    assert site.run(environment, "import rfprivate; print(rfprivate.value)") == "private"
    assert kept(site.folder / "cache", index.password) == []
