"""What services must do on every back end that isolates. The clients are the servers' own: psql and redis-cli."""

import signal
import socket
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import psutil
import pytest
from boxes import ISOLATING, Box, bare, eventually, marked
from boxes import mark as mark
from docker_engine import NoEngine, image_with_servers

from redfirst.policies.errors import DependencyFailed
from redfirst.sandbox.backends.protocol import Command, Hosting, Limits
from redfirst.sandbox.services import with_services

pytestmark = pytest.mark.slow
BOTH = ("postgres", "redis")


class ServedBox(Box):
    def __init__(self, name, folder, image, cache):
        super().__init__(name, folder, image)
        self.plain, self.cache = self.sandbox, cache

    def serve(self, names=BOTH, files=None):
        files = {path: dedent(text).encode() for path, text in (files or {}).items()}
        self.sandbox = with_services(self.plain, names, dict.fromkeys(files, ""), files.get, cache=self.cache)
        return self

    def shell(self, script, env=None, **limits):
        argv = ["/bin/sh", "-c", dedent(script)]
        folder = self.folder
        return self.sandbox.run(
            Command(argv=argv, cwd=folder, env=env or {}, writable=[folder], limits=Limits(**limits))
        )

    def lines(self, script, **options):
        result = self.shell(f"set -e\n{dedent(script)}", **options)
        assert result.exit_code == 0, result.stderr
        return result.stdout.splitlines()


@pytest.fixture(params=ISOLATING)
def box(request, tmp_path, shared_cache):
    image = None
    if request.param == "docker":
        try:
            image = image_with_servers(request.getfixturevalue("engine"))
        except NoEngine as error:
            pytest.skip(f"The Docker sandbox is NOT TESTED with services: {error}")
    box = ServedBox(request.param, tmp_path / "work", image, shared_cache)
    yield box
    box.sandbox.close()


def test_each_command_has_servers_with_clean_data(box):
    script = """
        psql -Atqc 'create table if not exists t (n int); insert into t values (1)'
        psql -Atc 'select count(*) from t'
        redis-cli incr runs
    """
    box.serve()
    assert box.lines(script + script) == ["1", "1", "2", "2"]
    assert box.lines(script) == ["1", "1"]
    assert not isinstance(box.sandbox, Hosting)


def test_only_the_named_services_run(box):
    assert "Connection refused" in box.serve(["postgres"]).shell("redis-cli ping").stderr
    code = "import socket; socket.create_connection(('localhost', 5432))"
    assert "Traceback" in box.serve(["redis"]).run(code).stderr


@pytest.mark.parametrize(
    ("service", "client", "answer"),
    [
        ("postgres", "psql -Atc 'select 7' postgres://localhost:{}", "7"),
        ("redis", "redis-cli -p {} incrby n 7", "7"),
    ],
)
def test_a_server_on_the_host_at_the_projects_address_is_not_reached(box, service, client, answer):
    with socket.create_server(("127.0.0.1", 0)) as control:
        control.setblocking(False)
        port = control.getsockname()[1]
        box.serve([service], {".env": f"URL={service}://localhost:{port}/0"})
        assert box.lines(client.format(port)) == [answer]
        with pytest.raises(BlockingIOError):
            control.accept()
        bare("import socket, sys; socket.create_connection(('localhost', sys.argv[1]))", port)
        control.accept()[0].close()


def test_a_command_with_the_hosts_network_has_no_servers(box):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    box.serve(["redis"], {".env": f"REDIS_PORT={port}"})
    code = "import socket, sys; socket.create_server(('127.0.0.1', int(sys.argv[1]))); print('free')"
    assert "Address already in use" in box.run(code, port).stderr
    assert box.run(code, port, network=True).stdout == "free\n"


def test_the_servers_are_where_the_project_expects_them(box):
    compose = """
        services:
          store: {image: "postgres:16", ports: ["15432:5432"]}
          queue: {image: "redis:7", ports: ["16379:6379"]}
    """
    script = """
        psql -Atc 'select 1' -h any.name.invalid
        psql -Atc 'select 2' -h /var/run/postgresql
        unset PGHOSTADDR
        psql -Atc 'select 3' -h store -p 15432
        redis-cli -h queue -p 16379 incrby n 4
        redis-cli -h redis incr n
        redis-cli -u "$BROKER" incr n
    """
    box.serve(files={"compose.yaml": compose})
    assert box.lines(script, env={"BROKER": "redis://broker:26379"}) == ["1", "2", "3", "4", "5", "6"]


def test_localhost_works_over_ipv6_where_the_sandbox_has_it(box):
    if box.run("import socket; socket.create_server(('::1', 0), family=socket.AF_INET6)").exit_code:
        pytest.skip("this sandbox has no IPv6")
    assert box.serve(["redis"]).lines("redis-cli -h ::1 ping") == ["PONG"]


def test_any_role_database_and_password_work_and_what_is_dropped_stays_dropped(box):
    script = """
        psql -Atc 'select current_user, current_database()' 'postgres://o%22dd:made-up@localhost/my%20app'
        psql -Atqc 'create database made' -U maker postgres
        psql -Atc 'select current_database()' made
        psql -Atqc 'drop database made' postgres
        psql -Atc 'select 1' made 2>&1 || true
    """
    first, second, third = box.serve(["postgres"]).lines(script)
    assert (first, second) == ('o"dd|my app', "made")
    assert 'database "made" does not exist' in third


def test_redis_takes_any_password_but_for_a_user_that_the_tests_made(box):
    script = """
        redis-cli -a made-up incr n
        redis-cli --user app --pass made-up acl whoami
        redis-cli acl setuser own on '>right' allcommands
        redis-cli --user own --pass wrong acl whoami 2>&1
    """
    lines = box.serve(["redis"]).lines(script)
    assert lines[:3] == ["1", "app", "OK"]
    assert "WRONGPASS" in " ".join(lines[3:])


def test_large_values_and_many_clients_get_through(box):
    code = """
        import os, socket
        clients = [socket.create_connection(("localhost", 6379)) for _ in range(400)]
        for client in clients:
            client.sendall(b"PING\\r\\n")
        print(sum(client.recv(99) == b"+PONG\\r\\n" for client in clients))
        value = os.urandom(20_000_000)
        clients[0].sendall(b"*2\\r\\n$4\\r\\nECHO\\r\\n$20000000\\r\\n" + value + b"\\r\\n")
        print(clients[0].makefile("rb").read(20_000_013)[11:-2] == value)
    """
    assert box.serve(["redis"]).run(code).stdout == "400\nTrue\n"


def test_the_commands_result_is_its_own(box):
    box.serve()
    result = box.shell("printf out; printf err >&2; echo kept > file; exit 7")
    assert (result.exit_code, result.stdout, result.stderr) == (7, "out", "err")
    assert (box.folder / "file").read_text() == "kept\n"
    assert box.shell("kill 0").exit_code == 143
    assert box.sandbox.run(Command(argv=["no-such-program"], cwd=Path("/"))).exit_code == 127
    flood = box.run("import sys; sys.stderr.write('x' * 3_000_000 + 'end')")
    assert flood.truncated and flood.exit_code == 0 and flood.stderr.endswith("xend")


def test_the_supervisor_loads_none_of_the_repos_code(box):
    for module in ("sitecustomize", "json", "services"):
        (box.folder / f"{module}.py").write_text("print('loaded')")
    env = {"PYTHONPATH": str(box.folder)}
    assert box.serve(["redis"]).lines("echo $PYTHONPATH", env=env) == [str(box.folder)]
    assert box.run("", env=env).stdout == "loaded\n"


def test_the_limits_still_hold(box, mark):
    box.serve()
    late = box.run("import time; print('began', flush=True); time.sleep(60)", mark, seconds=2)
    assert (late.timed_out, late.exit_code, late.stdout) == (True, 137, "began\n")
    assert late.stderr == "\nredfirst: stopped at the limit of 2 seconds\n" and not marked(mark)
    crowded = box.shell("n=0; while [ $n -lt 80 ]; do sleep 50 & n=$((n+1)); done; wait", processes=40)
    assert crowded.exit_code == 137 and "limit of 40 processes" in crowded.stderr


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("redis-cli shutdown; sleep 600", "Redis stopped while the tests ran: it ended with exit code 0"),
        ("redis-cli shutdown", "Redis stopped while the tests ran"),
        ("psql -c \"copy (select) to program 'kill -9 \\$PPID'\"; sleep 600", "(?s)PostgreSQL stopped.*by signal 9"),
        ("kill -9 $PPID; sleep 600", "The process that watches the services ended"),
    ],
)
def test_a_server_that_dies_is_an_error_and_the_next_command_has_a_new_one(box, script, cause):
    with pytest.raises(DependencyFailed, match=cause) as raised:
        box.serve().shell(script)
    assert "Traceback" not in str(raised.value) and "void" in raised.value.remedy
    assert box.lines("redis-cli ping; psql -Atc 'select 1'") == ["PONG", "1"]


def test_servers_that_do_not_fit_the_limits_are_an_error(box):
    with pytest.raises(DependencyFailed, match="did not start") as raised:
        box.serve().shell("true", memory_mb=40)
    assert "memory_mb" in raised.value.remedy


@pytest.mark.parametrize("sent", [None, signal.SIGINT, signal.SIGKILL])
def test_no_server_outlives_its_command_or_redfirst(box, mark, sent):
    wait = "import os, time\nopen('ready', 'w').close()\nwhile os.path.exists('ready'): time.sleep(0.02)"
    caller = f"""
        import signal, sys
        from pathlib import PosixPath
        from redfirst.sandbox.backends.protocol import Command
        from redfirst.sandbox.backends.registry import open_sandbox
        from redfirst.sandbox.services import with_services
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sandbox = open_sandbox({box.sandbox.name!r}, image={box.image!r}, cache={box.folder.parent!r})
        sandbox = with_services(sandbox, {BOTH!r}, dict(), print, cache={box.cache!r})
        folders = dict(cwd={box.folder!r}, readable={box.shown!r}, writable=[{box.folder!r}])
        sandbox.run(Command(argv={[box.python, "-c", wait, mark]!r}, **folders))
        print(flush=True)
        sys.stdin.read()
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", dedent(caller)], **pipes) as process:
        assert eventually((box.folder / "ready").exists)
        # The launchers above the command have the mark too.
        command = next(each for each in marked(mark) if each.info["cmdline"][1:3] == ["-c", wait])
        supervisor = command.parent()
        family = [supervisor, *supervisor.children(recursive=True)]
        assert {"postgres", "redis-server"} <= {Path(each.cmdline()[0].split()[0]).name for each in living(family)}
        if sent:
            process.send_signal(sent)
            assert eventually(lambda: not living(family))
        else:
            (box.folder / "ready").unlink()
            assert process.stdout.readline() and not living(family)


def living(processes):
    found = []
    for process in processes:
        try:
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
        except psutil.NoSuchProcess:
            pass
    return found


def test_an_image_without_the_server_is_refused_though_the_host_has_it(engine, tmp_path):
    box = ServedBox("docker", tmp_path / "work", engine.image, tmp_path)
    with pytest.raises(DependencyFailed, match=r"PostgreSQL is not installed in the image .* --image"):
        box.serve()
    box.sandbox.close()
