"""The `services` setting, from the repo's file to a verdict."""

import json
from contextlib import closing

import pytest
from repos import commit, make_repo
from shop import BUG, FIX, PRICES, TEST, TEST_FILE, cli, cli_json, make_shop

from redfirst.orchestrator.commands.doctor import examine
from redfirst.orchestrator.runs.context import Context
from redfirst.orchestrator.runs.store import RunFolder
from redfirst.orchestrator.settings import Settings, resolve
from redfirst.policies.errors import BadInput
from redfirst.sandbox.git.repository import Repository
from redfirst.sandbox.git.workspace import Workspace

COUNTS_ITS_RUNS = """
import subprocess


def test_the_data_is_new():
    assert subprocess.check_output(["redis-cli", "-h", "cache", "-p", "6400", "incr", "runs"]) == b"1\\n"
    subprocess.run(["psql", "-c", "create table runs ()", "shop"], check=True)
"""


def from_repo(text):
    return resolve({}, {"redfirst.toml": text.encode()}.get)


def test_a_repo_or_a_variable_sets_services_under_any_usual_name(monkeypatch):
    resolved = from_repo('services = ["PostgreSQL", "valkey", "postgres"]')
    assert (resolved.settings.services, resolved.notes) == (("postgres", "redis"), ())
    monkeypatch.setenv("REDFIRST_SERVICES", "redis, pg")
    assert from_repo("").settings.services == ("redis", "postgres")


@pytest.mark.parametrize(
    ("value", "said"),
    [
        ('["postgress"]', "redfirst.toml .* no service named `postgress`. Did you mean `postgres`"),
        ('["mysql"]', "no service named `mysql`. `services` takes: postgres, redis"),
        ("[5432]", "`services.0`: Input should be a valid string"),
    ],
)
def test_a_bad_service_is_refused_with_the_remedy(value, said):
    with pytest.raises(BadInput, match=said):
        from_repo(f"services = {value}")


def test_settings_stored_with_or_without_services_load():
    stored = json.loads(Settings(services=("redis",)).model_dump_json())
    assert Settings.model_validate(stored).services == ("redis",)
    del stored["services"]
    assert Settings.model_validate(stored).services == ()


@pytest.mark.slow
def test_doctor_fails_on_a_broken_server_only_if_it_is_asked_for(monkeypatch, tmp_path):
    def checked(**flags):
        return next(each for each in examine(flags) if each.name == "services")

    assert checked().detail == "postgres starts in the sandbox. redis starts in the sandbox."
    (tmp_path / "redis-server").write_text("#!/bin/sh\nexit 9")
    (tmp_path / "redis-server").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    assert checked().ok and "Redis did not start" in checked().detail
    assert not checked(services=["redis"]).ok


def fixed_shop(tmp_path, test):
    files = {"redfirst.toml": 'services = ["postgres", "redis"]', ".env": "CACHE_URL=redis://cache:6400"}
    repo = make_shop(tmp_path, files)
    # The same test is red for the bug and needs clean servers, so it is green only if each run has them.
    both = f"{test}\n\n{TEST}".replace("    assert discount", "    test_the_data_is_new()\n    assert discount")
    commit(repo, {"shop/prices.py": PRICES.replace(BUG, FIX), TEST_FILE: both.replace("test_the_data", "the_data")})
    return repo


@pytest.mark.slow
def test_check_passes_a_change_whose_test_needs_clean_servers(tmp_path):
    code, result = cli_json("check", fixed_shop(tmp_path, COUNTS_ITS_RUNS), "--base", "HEAD~1")
    assert (code, result["verdict"]) == (0, "pass"), result


@pytest.mark.slow
def test_a_server_that_dies_is_an_error_and_no_verdict(tmp_path):
    repo = fixed_shop(tmp_path, COUNTS_ITS_RUNS.replace('"incr", "runs"', '"shutdown"'))
    done = cli("check", repo, "--base", "HEAD~1")
    said = done.stdout + done.stderr
    assert done.returncode == 3 and "Redis stopped while the tests ran" in said and "Traceback" not in said


@pytest.mark.slow
def test_the_runner_of_another_language_has_the_servers(tmp_path):
    script = """
        if [ "$(redis-cli incrby n "$(cat step)")" != 2 ]; then failure='<failure message="wrong step"/>'; fi
        echo "<testsuite><testcase classname='t' name='step'>$failure</testcase></testsuite>" > report.xml
    """
    settings = 'services = ["redis"]\nrunner = "junit"\ntest_command = "sh tests/run.sh"\njunit_xml = "report.xml"'
    repo = make_repo(tmp_path / "repo", {"redfirst.toml": settings, "step": "2", "tests/run.sh": script})
    repository, folder = Repository(repo), RunFolder.create()
    workspace = Workspace.create(repository, repository.resolve(), folder.work)
    with closing(Context(folder, str(repo), from_repo(settings).settings)) as context:
        run = context.runner_in(context.environment).run_tests(workspace.base_tree, [])
    assert [result.status for result in run.results] == ["passed"]
