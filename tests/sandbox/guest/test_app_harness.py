"""What starts and stops the app, as a delivered test uses it; and the [app] table."""

import subprocess
import sys
import time
import tomllib

import psutil
import pytest
from kiosk import FILES, SETTINGS
from repos import write

from redfirst.orchestrator.settings import Settings, resolve
from redfirst.policies.app import App
from redfirst.policies.errors import BadInput
from redfirst.sandbox.guest.app.harness import AppFailed, NoAnswer, RunningApp

pytestmark = pytest.mark.slow
START = "python -m kiosk.server {port}"


@pytest.fixture
def root(tmp_path):
    write(tmp_path, FILES)
    return tmp_path


def settings(**changes):
    return App(**tomllib.loads(SETTINGS)["app"] | changes).model_dump(mode="json", by_alias=True)


def assert_nothing_runs_in(root):
    def running():
        return [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == str(root)]

    deadline = time.monotonic() + 30
    while running() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert running() == []


def test_a_client_signs_in_keeps_paths_as_written_and_stays_on_the_app(root):
    with RunningApp(settings(), root) as app, RunningApp(settings(), root) as other:
        assert (app.user("bob").get("/me").text, app.get("/me").text) == ("bob", "")
        assert app.answers == ["GET /me 200"] * 2  # signing in is not among them
        assert app.get("/a/../%2e%2e/é b").text == "/a/../%2e%2e/%C3%A9%20b"
        assert app.get(f"/away?{app.url}/price?5", follow=True).text == "2"
        assert app.get(f"/away?{other.url}/price", follow=True).status == 302
        assert "/price" not in other.output()
        with pytest.raises(ValueError, match="path on the app"):
            app.get(other.url)
        assert not [name for name in app.get("/env").json() if name.startswith("PYTEST")]
        app.timeout = 0.3
        with pytest.raises(NoAnswer, match="GET /trickle"):
            app.get("/trickle")
        app.timeout = 30
        with pytest.raises(AppFailed, match=r"(?s)exit code 7.*out of change"):
            app.get("/die")
            app.check(patience=30)
    assert_nothing_runs_in(root)


def test_tokens_fixed_headers_and_a_wrong_password(root):
    by_token = {"path": "/token", "json": {"who": "{name}"}, "token": "data.token"}
    users = [{"name": "ada", "password": "wrong"}, {"name": "key", "headers": {"Authorization": "K"}}]
    with RunningApp(settings(sign_in=by_token, users=users), root) as app:
        assert [app.user(name).get("/me").text for name in ("ada", "key")] == ["Bearer ada", "K"]
        app.settings = settings(users=users)
        with pytest.raises(AppFailed, match="ada could not sign in at /login"):
            app.user("ada")


def test_each_start_has_fresh_data_unless_a_command_resets_it(root):
    with RunningApp(settings(seed="echo seeded > {data}/log"), root) as app:
        first = app.data
        app.reset()
        assert not first.exists() and (app.data / "log").read_text() == "seeded\n"
        app.settings, second = settings(reset='echo again >> "$APP_DATA/log"'), app.data
        app.reset()
        assert (second / "log").read_text() == "seeded\nagain\n" and app.get("/").status == 200


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        ({"start": "sleep 600 & echo no database; exit 3"}, r"(?s)exit code 3 before it was ready.*no database"),
        ({"start": "no-such-server"}, r"(?s)exit code 127.*no-such-server"),
        ({"start": "trap '' TERM; sleep 600", "ready_seconds": 0.3}, "not ready within 0.3 s: nothing listens"),
        ({"seed": "echo bad row; false"}, r"(?s)`seed` command failed.*bad row"),
    ],
)
def test_an_app_that_does_not_start_says_why_and_leaves_nothing(root, changes, told):
    with pytest.raises(AppFailed, match=told):
        RunningApp(settings(**changes), root).start()
    assert_nothing_runs_in(root)


def test_the_app_ends_even_if_its_test_is_killed(root):
    script = (
        "import os, pathlib; from redfirst.sandbox.guest.app.harness import RunningApp\n"
        f"app = RunningApp({settings(start=f'sleep 600 & {START}')!r}, pathlib.Path({str(root)!r})); app.start()\n"
        "os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script], env={"TMPDIR": str(root)}).returncode == -9
    assert_nothing_runs_in(root)


def from_repo(text):
    return resolve({}, {"redfirst.toml": text.encode()}.get).settings


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ('ready = "http://example.invalid/"', "only the app that it starts"),
        ('openapi = "https://example.invalid/api.json"', "only the app that it starts"),
        ('pages = ["//example.invalid/"]', "only the app that it starts"),
        ('openapi = "../api.json"', "inside the repo"),
        ('packages = ["--index-url=x"]', "write a requirement"),
        ('redy = "/"', "Did you mean `ready`"),
        ('users = [{ name = "ada" }]', "ada cannot sign in"),
        ('sign_in = { path = "/login" }', "either `form` or `json`"),
        ('private_pages = ["/a"]', "need one of"),
    ],
)
def test_settings_that_cannot_work_are_refused(line, told):
    with pytest.raises(BadInput, match=told):
        from_repo(f'[app]\nstart = "serve"\n{line}')


def test_settings_survive_being_stored_for_a_run():
    found = from_repo('[app]\nstart = "serve"\nready-seconds = 5\nsign-in = { path = "/in", json = { a = [1] } }')
    assert found.app.ready_seconds == 5 and found.app.sign_in.body == {"a": [1]}
    assert Settings.model_validate_json(found.model_dump_json()) == found
