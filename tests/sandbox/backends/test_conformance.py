"""What every back end must do. Each probe also runs bare, to show that it succeeds when nothing stops it."""

import os
import signal
import socket
import subprocess
import sys
import uuid
from pathlib import Path
from textwrap import dedent

import pytest
from boxes import ISOLATING, Box, bare, eventually, marked
from boxes import mark as mark
from repos import make_repo

from redfirst.policies.errors import DependencyFailed
from redfirst.sandbox.backends.process import FILE_MB
from redfirst.sandbox.backends.protocol import Command
from redfirst.sandbox.git.repository import Repository
from redfirst.sandbox.git.workspace import Workspace

isolating = pytest.mark.parametrize("box", ISOLATING, indirect=True)


@pytest.fixture(params=[*ISOLATING, "none"])
def box(request, tmp_path):
    image = request.getfixturevalue("engine").image if request.param == "docker" else None
    box = Box(request.param, tmp_path / "work", image)
    yield box
    box.sandbox.close()


@pytest.mark.parametrize("code", [0, 1, 7])
def test_reports_output_and_exit_code(box, code):
    result = box.run(f"import sys; print('é'); sys.stderr.buffer.write(b'\\xff'); sys.exit({code})")
    assert (result.exit_code, result.stdout, result.stderr) == (code, "é\n", "\ufffd")
    assert not result.timed_out and not result.truncated


def test_death_by_signal_is_128_plus_its_number(box):
    assert box.run("import os; os.kill(os.getpid(), 15)").exit_code == 143


def test_missing_program_is_the_commands_failure_and_missing_folder_the_sandboxs(box):
    assert box.sandbox.run(Command(argv=["no-such-program"], cwd=Path("/"))).exit_code == 127
    with pytest.raises(DependencyFailed, match="absent"):
        box.run("", readable=[box.folder.parent / "absent"])


def test_ordinary_test_needs_are_met(box):
    code = """
        import getpass, multiprocessing, pathlib, socket, tempfile
        (pathlib.Path.home() / "note").write_text(getpass.getuser())
        tempfile.mkstemp()
        multiprocessing.Lock()
        with socket.create_server(("localhost", 0)) as server:
            socket.create_connection(server.getsockname()).close()
        pathlib.Path("result").write_text("done")
    """
    assert box.run(code).stderr == ""
    assert (box.folder / "result").read_text() == "done"


@pytest.mark.parametrize("network", [False, True])
def test_environment_is_scrubbed(box, monkeypatch, network):
    monkeypatch.setenv("PLANTED_KEY", "planted-value")
    code = "import os; print(dict(os.environ))"
    assert "planted-value" in bare(code)
    seen = box.run(code, env={"GIVEN": "given-value"}, network=network).stdout
    assert "given-value" in seen and "planted-value" not in seen


def test_installer_settings_come_only_with_the_network(box, monkeypatch, tmp_path):
    settings = tmp_path / "pip.conf"
    settings.write_text("[global]\nindex-url = https://index.invalid/simple\n")
    (tmp_path / "ca.pem").write_text("authority")
    for name in ("PIP_INDEX_URL", "UV_INDEX_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PIP_CONFIG_FILE", str(settings))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    code = "import os; print(os.environ['UV_INDEX_URL'], open(os.environ['SSL_CERT_FILE']).read())"
    assert box.run(code, network=True).stdout == "https://index.invalid/simple authority\n"
    assert "KeyError" in box.run(code).stderr


@isolating
def test_cannot_reach_a_server_on_the_host(box):
    code = "import socket, sys; socket.create_connection(('127.0.0.1', sys.argv[1]), 5); print('reached')"
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        assert bare(code, port) == "reached\n"
        assert "ConnectionRefusedError" in box.run(code, port).stderr
        assert box.run(code, port, network=True).stdout == "reached\n"


@isolating
@pytest.mark.parametrize("abstract", [False, True])
def test_cannot_reach_a_unix_socket_on_the_host(box, tmp_path_factory, abstract):
    address = f"\0{uuid.uuid4().hex}" if abstract else str(tmp_path_factory.mktemp("s") / "s")
    code = f"import socket; print(socket.socket(socket.AF_UNIX).connect_ex({address!r}) == 0)"
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(address)
        server.listen()
        assert (bare(code), box.run(code).stdout) == ("True\n", "False\n")


@isolating
@pytest.mark.parametrize("network", [False, True])
def test_cannot_read_a_secret_in_home(box, monkeypatch, tmp_path, network):
    secret = tmp_path / "home/secret"
    secret.parent.mkdir()
    secret.write_text("planted")
    monkeypatch.setenv("HOME", str(secret.parent))
    monkeypatch.setenv("PIP_FIND_LINKS", str(secret.parent))
    (box.folder / "link").symlink_to(secret)
    code = "import os, sys; print(open(os.path.expanduser(sys.argv[1])).read())"
    for path in (secret, "~/secret", box.folder / "link"):
        assert bare(code, path) == "planted\n"
        assert "FileNotFoundError" in box.run(code, path, network=network).stderr


@isolating
def test_sees_neither_host_processes_nor_the_rest_of_the_disk(box):
    code = "import os, sys; print(*filter(os.path.exists, sys.argv[1:]))"
    paths = [f"/proc/{os.getpid()}", __file__]
    paths += [os.environ["DOCKER_HOST"].removeprefix("unix://")] if box.image else ["/etc/shadow", "/run", "/var"]
    assert bare(code, *paths).split() == paths
    assert box.run(code, *paths).stdout == "\n"


@isolating
def test_has_no_capabilities(box):
    assert "CapEff:\t0000000000000000" in box.run("print(open('/proc/self/status').read())").stdout


@isolating
def test_writes_reach_only_the_writable_folder(box, tmp_path):
    repository = Repository(make_repo(tmp_path / "repo", {"a.py": ""}))
    workspace = Workspace.create(repository, repository.resolve(), tmp_path / "workspace")
    shown, within = tmp_path / "shown", box.folder / "frozen"
    shown.mkdir()
    within.mkdir()
    closed = [tmp_path, repository.path, repository.path / ".git", workspace.folder / "git", workspace.root]
    folders = [*closed, shown, within, box.folder]
    code = """
        import contextlib, sys
        for folder in sys.argv[1:]:
            with contextlib.suppress(OSError):
                open(folder + "/written", "w").close()
    """
    box.run(code, *folders, readable=[shown, within])
    assert [folder for folder in folders if (folder / "written").exists()] == [box.folder]
    bare(code, *folders)
    assert all((folder / "written").exists() for folder in folders)


@isolating
@pytest.mark.parametrize("folder", ["/tmp", "~", "/dev/shm"])
def test_private_folders_fill_up(box, tmp_path, folder):
    code = """
        import os, sys, tempfile
        with tempfile.TemporaryFile(dir=os.path.expanduser(sys.argv[1])) as file:
            for _ in range(70):
                file.write(bytes(2**20))
        print("written")
    """
    assert bare(code, tmp_path) == "written\n"
    assert "No space left" in box.run(code, folder, memory_mb=128).stderr


def test_file_size_is_limited(box):
    code = f"import tempfile; tempfile.TemporaryFile(dir={str(box.folder)!r}).truncate({FILE_MB * 2**20 + 1}); print(1)"
    assert bare(code) == "1\n"
    assert "File too large" in box.run(code).stderr


def test_time_is_limited(box, mark):
    code = "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep({}); print('woke')"
    assert box.run(code.format(0)).stdout == "woke\n"
    result = box.run(code.format(60), mark, seconds=0.5)
    assert result.timed_out and result.exit_code and not result.stdout and not marked(mark)


def test_memory_of_one_process_is_limited(box):
    code = "print(len(bytearray(200 * 2**20)) > 0)"
    assert bare(code) == "True\n"
    assert "MemoryError" in box.run(code, memory_mb=100).stderr


FAMILY = """
    import os, sys, time
    children, megabytes, seconds = map(int, sys.argv[1:4])
    for _ in range(children):
        if os.fork() == 0:
            held = b"x" * megabytes * 2**20
            time.sleep(seconds)
            os._exit(0)
    print(sum(os.wait()[1] == 0 for _ in range(children)))
"""


def test_memory_of_the_family_is_limited(box, mark):
    assert bare(FAMILY, 5, 50, 1) == "5\n"
    result = box.run(FAMILY, 5, 50, 50, mark, memory_mb=120)
    assert "limit of 120 MB" in result.stderr and result.exit_code and not result.timed_out and not marked(mark)


def test_memory_that_forks_share_counts_once(box):
    assert box.run('\n    shared = b"x" * 50 * 2**20' + FAMILY, 5, 0, 1, memory_mb=150).stdout == "5\n"


def test_processes_are_limited(box, mark):
    assert bare(FAMILY, 30, 0, 0) == "30\n"
    result = box.run(FAMILY, 30, 0, 50, mark, processes=20)
    assert "limit of 20 processes" in result.stderr and result.exit_code and not marked(mark)


def test_output_keeps_its_start_and_end(box):
    code = "import sys\nfor s in sys.stdout, sys.stderr: s.write('start' + 'x' * 5_000_000 + 'end')"
    assert len(bare(code)) > 5_000_000
    result = box.run(code, output_bytes=1000)
    assert result.truncated and result.exit_code == 0
    assert result.stdout == result.stderr == "start" + "x" * 992 + "end"


DAEMON = """
    import os, sys, time
    if os.fork() == 0:
        os.setsid()
        if os.fork() == 0:
            os.closerange(0, 3)
            time.sleep(60)
        os._exit(0)
    os.wait()
    open(sys.argv[1], "w").close()
    time.sleep(int(sys.argv[2]))
"""


def test_a_daemon_ends_with_the_command(box, mark):
    assert box.run(DAEMON, box.folder / "ready", 0, mark).exit_code == 0
    assert not marked(mark)
    bare(DAEMON, box.folder / "ready", 0, mark)
    assert marked(mark)


@isolating
def test_a_command_finds_nothing_of_the_one_before(box):
    code = """
        import ctypes, os
        paths = [os.path.expanduser(f"{folder}/.left") for folder in ("/tmp", "~", "/dev/shm")]
        print(sum(map(os.path.exists, paths)), ctypes.CDLL(None).shmget(7, 1, 0) >= 0)
        for path in paths:
            os.makedirs(f"{path}/within", exist_ok=True)
            os.chmod(path, 0o500)
        ctypes.CDLL(None).shmget(7, 1, 0o1600)
    """
    assert box.run(code + code).stdout == "0 False\n3 True\n"
    assert box.run(code).stdout == "0 False\n"


@isolating
def test_a_folder_shown_to_one_command_is_not_shown_to_the_next(box, tmp_path):
    shown = tmp_path / "café a,b:c"
    shown.mkdir()
    code = "import os, sys; print(os.path.exists(sys.argv[1]))"
    assert [box.run(code, shown, readable=each).stdout for each in ([shown], [])] == ["True\n", "False\n"]


def test_a_folder_that_was_made_anew_is_the_one_that_is_seen(box):
    assert box.run("").exit_code == 0
    box.folder.rmdir()
    box.folder.mkdir()
    (box.folder / "new").write_text("old")
    assert box.run("open('new', 'a').write('er')").stderr == ""
    assert (box.folder / "new").read_text() == "older"


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_redfirst(box, mark, sent):
    ready = box.folder / "ready"
    caller = f"""
        import signal
        from pathlib import Path, PosixPath
        from redfirst.sandbox.backends.protocol import Command
        from redfirst.sandbox.backends.registry import open_sandbox
        signal.signal(signal.SIGINT, signal.default_int_handler)
        argv = {[box.python, "-c", dedent(DAEMON), str(ready), "60", mark]!r}
        folders = dict(readable={box.shown!r}, writable=[{box.folder!r}])
        sandbox = open_sandbox({box.sandbox.name!r}, image={box.image!r}, cache={box.folder.parent!r})
        sandbox.run(Command(argv=argv, cwd=Path("/"), **folders))
    """
    with subprocess.Popen([sys.executable, "-c", dedent(caller)], stderr=subprocess.DEVNULL) as process:
        assert eventually(ready.exists) and len(marked(mark)) >= 2
        process.send_signal(sent)
    assert eventually(lambda: not marked(mark))
