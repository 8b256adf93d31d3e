"""A private Docker engine, and an image made from this machine's own Debian packages, so nothing is pulled.

To use an engine and an image of your own, set TEST_DOCKER_HOST and TEST_DOCKER_IMAGE. For the tests of services,
also set TEST_DOCKER_SERVICES_IMAGE.
"""

import io
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import docker

PACKAGES = ("dash", "coreutils", "python3", "python3-venv", "ca-certificates")
# PostgreSQL's compiler for queries is 150 MB, and Debian's scripts around it need Perl.
_LEFT_OUT = re.compile(r"libllvm.*|locales.*|postgresql-(client-)?common")
_UNWANTED = re.compile(r"/usr/share/(doc|man|info|locale|perl|lintian)|.*/(gconv|perl-base|perl)/|.*\.a$")


class NoEngine(Exception):
    pass


@dataclass(frozen=True)
class Engine:
    host: str
    image: str = "redfirst-test:python"
    process: subprocess.Popen | None = None

    def client(self):
        return closing(docker.APIClient(self.host, timeout=300))

    def containers(self, pid=None):
        """Those that a process made; by default, this one."""
        with self.client() as api:
            found = api.containers(all=True, filters={"label": "org.redfirst.owner"})
        return [each["Id"] for each in found if each["Labels"]["org.redfirst.owner"].endswith(f" {pid or os.getpid()}")]

    def load(self, name, archive, changes=()):
        repository, _, tag = name.partition(":")
        with self.client() as api:
            said = api.import_image_from_data(archive, repository, tag, changes=list(changes))
        assert "error" not in said, said


@contextmanager
def engine_with_image():
    if host := os.environ.get("TEST_DOCKER_HOST"):
        yield Engine(host, os.environ.get("TEST_DOCKER_IMAGE", "python:3.12"))
        return
    with private_engine() as engine:
        engine.load(engine.image, image_archive())
        yield engine


def image_with_servers(engine):
    """The name of an image that also has PostgreSQL and Redis. It is made at the first call."""
    if engine.process is None:
        if name := os.environ.get("TEST_DOCKER_SERVICES_IMAGE"):
            return name
        raise NoEngine("TEST_DOCKER_SERVICES_IMAGE names no image with Python, PostgreSQL and Redis")
    name = "redfirst-test:services"
    with engine.client() as api:
        exists = api.images(name)
    if not exists:
        versions = sorted(path.parts[-3] for path in Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        postgres = f"postgresql-{versions[-1]}" if versions else "postgresql"
        engine.load(name, image_archive((*PACKAGES, postgres, "redis-server")))
    return name


@contextmanager
def private_engine():
    """It makes no bridge and no firewall rule, and ends with this process."""
    program = shutil.which("dockerd", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        raise NoEngine("dockerd is not installed (Debian: docker.io)")
    if os.getuid():
        raise NoEngine("only root can start a private engine")
    folder = Path(tempfile.mkdtemp(prefix="engine-", dir="/tmp"))  # the paths of sockets must be short
    (folder / "settings.json").write_text("{}")
    host = f"unix://{folder}/docker.sock"
    command = ["setpriv", "--pdeathsig", "TERM", program, "--host", host, "--config-file", folder / "settings.json"]
    command += ["--data-root", folder / "data", "--exec-root", folder / "exec", "--pidfile", folder / "pid"]
    command += ["--bridge", "none", "--iptables=false", "--ip-forward=false", "--ip-masq=false"]
    command += ["--containerd-namespace", folder.name.replace("_", "0"), "--shutdown-timeout", "1"]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
    try:
        engine = Engine(host, process=process)
        _wait_for(engine, folder / "log")
        yield engine
    finally:
        process.terminate()
        process.wait()
        mounted = re.findall(rf" ({re.escape(str(folder))}/\S*)", Path("/proc/self/mounts").read_text())
        for path in reversed(mounted):
            subprocess.run(["umount", path], check=False)
        shutil.rmtree(folder, ignore_errors=True)


def _wait_for(engine, log):
    deadline = time.monotonic() + 180
    while engine.process.poll() is None and time.monotonic() < deadline:
        with suppress(docker.errors.DockerException, OSError), engine.client() as api:
            return api.ping()
        time.sleep(0.1)
    raise NoEngine(f"dockerd does not start here: {''.join(log.read_text().splitlines()[-1:])}")


def image_archive(packages=PACKAGES):
    names = subprocess.run(["dpkg-query", "-L", *_with_dependencies(packages)], capture_output=True, text=True).stdout
    listed = [Path(line) for line in names.splitlines() if line.startswith("/") and not _UNWANTED.match(line)]
    # Bytecode, certificates and some links are made when a package is installed, so no package lists them.
    made = [file for path in listed if path.suffix == ".py" for file in path.parent.glob(f"__pycache__/{path.stem}.*")]
    made += map(Path, ("/bin", "/lib", "/lib64", "/sbin", "/bin/sh", "/etc/ssl/certs/ca-certificates.crt"))
    paths = {path.parent.resolve() / path.name for path in (*listed, *made) if os.path.lexists(path)}
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for path in sorted(paths - {Path("/")}):
            archive.add(path, recursive=False)
    return content.getvalue()


def _with_dependencies(packages):
    if not shutil.which("dpkg-query"):
        raise NoEngine("the test image is made from Debian's packages, and this is not Debian or Ubuntu")
    form = "${db:Status-Status}\t${Package}\t${Pre-Depends}, ${Depends}\n"
    table = subprocess.run(["dpkg-query", "-Wf", form], capture_output=True, text=True, check=True).stdout
    rows = (line.split("\t") for line in table.splitlines())
    needs = {name: re.findall(r"(?:^|[,|])\s*([\w.+-]+)", line) for state, name, line in rows if state == "installed"}
    if missing := [name for name in packages if name not in needs]:
        raise NoEngine(f"the test image needs these Debian packages: {' '.join(missing)}")
    needs = {name: others for name, others in needs.items() if not _LEFT_OUT.fullmatch(name)}
    found = list(packages)
    for name in found:
        found += [other for other in dict.fromkeys(needs[name]) if other in needs and other not in found]
    return found
