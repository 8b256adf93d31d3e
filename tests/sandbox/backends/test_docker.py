"""What is particular to Docker, on a real engine. The conformance suite has the rest."""

import io
import os
import subprocess
import sys
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from docker_engine import image_archive, private_engine

from redfirst.orchestrator.commands.doctor import examine
from redfirst.policies.errors import BadInput, DependencyFailed
from redfirst.sandbox.backends.docker.engine import OWNER, owner
from redfirst.sandbox.backends.protocol import Command, Limits
from redfirst.sandbox.backends.registry import open_sandbox

pytestmark = pytest.mark.slow


@pytest.fixture
def sandbox(engine, tmp_path):
    with closing(open_sandbox("docker", image=engine.image, cache=tmp_path / "cache")) as sandbox:
        yield sandbox


def shell(sandbox, script, folder=None, **more):
    folders = {"cwd": folder, "writable": [folder]} if folder else {"cwd": Path("/")}
    return sandbox.run(Command(argv=["sh", "-c", script], **folders, **more))


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def test_one_container_serves_a_run_and_is_removed_at_its_end(engine, sandbox, tmp_path):
    shell(sandbox, "echo 1 > kept; touch /tmp/litter; sleep 60 &", tmp_path)
    [first] = engine.containers()
    for seconds in (50, 60):
        assert shell(sandbox, "cat kept; exit 3", tmp_path, limits=Limits(seconds=seconds)).stdout == "1\n"
    assert engine.containers() == [first]
    sandbox.close()
    assert engine.containers() == []


def test_the_user_is_unprivileged_and_can_change_only_what_is_lent(sandbox, tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "outside").touch()
    (tmp_path / "work/link").symlink_to(tmp_path / "outside")
    script = "id -un; id -u; cat /proc/self/status; touch /usr/x; kill -9 1"
    result = shell(sandbox, script, tmp_path / "work")
    name, uid, status = result.stdout.split("\n", 2)
    assert name == "sandbox" and uid != "0"
    assert "CapBnd:\t0000000000000000" in status and "NoNewPrivs:\t1" in status
    assert "Read-only" in result.stderr and "not permitted" in result.stderr
    assert (tmp_path / "outside").stat().st_uid == os.getuid()


def test_cleaning_follows_no_link_into_a_mount(sandbox, tmp_path):
    shell(sandbox, f"touch kept; ln -s {tmp_path} /tmp/link; mkdir /tmp/d; ln -s {tmp_path} /tmp/d/link", tmp_path)
    assert (tmp_path / "kept").exists()


def test_a_command_that_evades_the_clean_up_loses_its_container(engine, sandbox, tmp_path):
    shell(sandbox, "sleep 60 >/dev/null 2>&1 & kill -9 $PPID", tmp_path)
    assert engine.containers() == []
    assert "sleep" not in shell(sandbox, "cat /proc/[0-9]*/comm", tmp_path).stdout


def test_commands_can_run_side_by_side(sandbox, tmp_path):
    scripts = [f"touch {own}; until [ -e {other} ]; do sleep 0.05; done" for own, other in ("ab", "ba")]
    with ThreadPoolExecutor() as pool:
        assert [each.exit_code for each in pool.map(lambda text: shell(sandbox, text, tmp_path), scripts)] == [0, 0]


def test_a_container_removed_from_outside_is_no_verdict_and_is_replaced(engine, sandbox, tmp_path):
    with ThreadPoolExecutor() as pool, engine.client() as api:
        running = pool.submit(shell, sandbox, "touch ready; sleep 60", tmp_path)
        assert eventually((tmp_path / "ready").exists)
        api.kill(*engine.containers())
        assert isinstance(running.exception(), DependencyFailed)
        assert shell(sandbox, "true", tmp_path).exit_code == 0
        api.kill(*engine.containers())
    assert shell(sandbox, "echo again", tmp_path).stdout == "again\n"


def test_an_idle_container_goes_when_redfirst_is_killed(engine, tmp_path):
    code = f"""if True:
        import pathlib, time
        from redfirst.sandbox.backends.protocol import Command
        from redfirst.sandbox.backends.registry import open_sandbox
        sandbox = open_sandbox("docker", image={engine.image!r}, cache=pathlib.Path({str(tmp_path)!r}))
        print(sandbox.run(Command(argv=["true"], cwd=pathlib.Path("/"))).exit_code, flush=True)
        time.sleep(300)
    """
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as process:
        started = process.stdout.readline(), len(engine.containers(process.pid))
        process.kill()
    assert started == (b"0\n", 1)
    assert eventually(lambda: not engine.containers(process.pid))


def test_a_container_that_a_crash_left_unstarted_goes_at_the_next_start(engine):
    with subprocess.Popen(["true"]) as ended:
        pass
    with engine.client() as api:
        for pid in (ended.pid, os.getpid()):
            api.create_container(engine.image, "true", labels={OWNER: owner(pid)})
        open_sandbox("docker", image=engine.image).close()
        [living] = engine.containers()
        api.remove_container(living)
    assert engine.containers(ended.pid) == []


def test_an_engine_that_stops_during_a_run(engine, monkeypatch, tmp_path):
    if engine.process is None:
        pytest.skip("this needs an engine of its own to stop")
    with private_engine() as doomed, ThreadPoolExecutor() as pool:
        doomed.load("small:1", image_archive(["dash", "coreutils"]))
        monkeypatch.setenv("DOCKER_HOST", doomed.host)
        with closing(open_sandbox("docker", image="small:1")) as sandbox:
            running = pool.submit(shell, sandbox, "touch ready; sleep 60", tmp_path)
            assert eventually((tmp_path / "ready").exists)
            doomed.process.terminate()
            assert isinstance(running.exception(), DependencyFailed)
            doomed.process.wait()
            with pytest.raises(DependencyFailed, match=r"No Docker engine answers.*Start Docker"):
                shell(sandbox, "true")


def test_a_stopped_engine(home):
    with pytest.raises(DependencyFailed, match=f"No Docker engine answers at unix://{home}.*Start Docker"):
        open_sandbox("docker")


def test_images_that_cannot_be_used(engine):
    with pytest.raises(DependencyFailed, match="docker pull absent:1"):
        open_sandbox("docker", image="absent:1")
    for name in ("", "two words", "../../info", "Upper:1", "a:b:c"):
        with pytest.raises(BadInput, match="not the name of a Docker image"):
            open_sandbox("docker", image=name)
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("only"))
    engine.load("bare:1", content.getvalue())
    with pytest.raises(DependencyFailed, match="/bin/sh does not start in the image bare:1"):
        shell(open_sandbox("docker", image="bare:1"), "true")
    assert engine.containers() == []


def test_doctor(engine):
    def checked(image):
        return next(each for each in examine({"sandbox": "docker", "image": image}) if each.name == "sandbox")

    good, bad = checked(engine.image), checked("absent:1")
    assert good.ok and engine.image in good.detail and "Python 3." in good.detail
    assert not bad.ok and "docker pull absent:1" in bad.remedy
    assert engine.containers() == []
