"""`redfirst init`, through the command line."""

import codecs
import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from notes import ON_POSTGRES, SETTINGS, make_notes
from repos import git, make_repo

from redfirst import orchestrator
from redfirst.orchestrator.commands.init import save

slow = pytest.mark.slow
MIXED = """
    import pytest

    def test_passes(): ...

    @pytest.mark.parametrize("number", range(3))
    def test_lacks(number):
        import absent_package

    def test_fails():
        assert "\\x1b[2J" == ""

    @pytest.mark.skip
    def test_skipped(): ...
"""


def redfirst(*words):
    return subprocess.run([Path(sys.executable).with_name("redfirst"), *words], capture_output=True, text=True)


def init(repo, *flags):
    done = redfirst("init", repo, "--json", *flags)
    result = json.loads(done.stdout)
    assert done.returncode == result["exit_code"] and "Traceback" not in done.stderr
    return result


@slow
def test_failures_are_counted_and_grouped_with_their_remedies(tmp_path):
    repo = make_repo(tmp_path / "repo", {"thing.py": "", "test_a.py": MIXED, "test_b.py": "def broken(:"})
    result = init(repo)
    assert [result[key] for key in ("passed", "failed", "errors", "skipped", "exit_code")] == [1, 4, 1, 1, 0]
    assert [group["count"] for group in result["causes"]] == [3, 1, 1] and result["settings"] == {}
    assert "`absent_package` among the test dependencies" in result["causes"][0]["remedy"]
    shown = redfirst("init", repo).stdout
    assert "ready: 1 of 6 tests pass." in shown and "absent_package" in shown and "\x1b" not in shown
    assert git(repo, "status", "--porcelain") == ""
    assert [(run.command, run.status) for run in orchestrator.runs().runs] == [("init", "finished")] * 2


@slow
def test_a_service_is_proposed_and_the_written_settings_work(tmp_path):
    repo = make_notes(tmp_path, {"requirements.txt": "django\npsycopg[binary]\n", "settings.py": ON_POSTGRES})
    first = init(repo, "--write")
    assert (first["exit_code"], first["passed"]) == (3, 0) and first["reason"].startswith("OperationalError")
    wanted = {"test_command": "python manage.py test", "services": ["postgres"]}
    assert first["settings"] == tomllib.loads((repo / "redfirst.toml").read_text()) == wanted
    second = init(repo)
    assert (second["passed"], second["settings"]) == (1, {}) and "commit redfirst.toml" in second["notes"][0]


@slow
@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"settings.py": f"import os\n{SETTINGS}os.environ['API_KEY']"}, "`API_KEY=... python manage.py test`"),
        (
            {"requirements.txt": "django\nrf-absent-package==1", "notes/__init__.py": "import rf_absent_package"},
            "==1 is",
        ),
        ({"notes/tests.py": None}, "No test was found"),
    ],
)
def test_a_suite_that_cannot_run(tmp_path, changes, said):
    result = init(make_notes(tmp_path, changes))
    assert (result["exit_code"], result["passed"]) == (3, 0) and said in result["reason"]


@slow
def test_no_python_fits(tmp_path):
    files = {
        "pyproject.toml": "[project]\nname='thing'\nversion='1'\nrequires-python='>=3.99'",
        "thing.py": "new syntax",
    }
    result = init(make_repo(tmp_path / "repo", files))
    assert result["exit_code"] == 3 and "Python >=3.99" in result["reason"] and "uv python install" in result["reason"]


def test_bad_input_has_the_same_keys(tmp_path):
    result = init(tmp_path)
    assert (result["exit_code"], result["passed"], result["settings"]) == (2, 0, {})


def test_saving_keeps_what_the_file_holds(tmp_path):
    old = "# Ours: caf\u00e9\r\nservices = ['redis']\r\n\r\n[app]\r\nstart = 'x {port}'\r\n"
    (tmp_path / "redfirst.toml").write_bytes(codecs.BOM_UTF8 + old.encode())
    (tmp_path / "redfirst.toml").chmod(0o600)
    text = save.save(tmp_path, {"services": ["redis", "postgres"], "python": "3.12"}).read_bytes().decode()
    assert tomllib.loads(text) == {"services": ["redis", "postgres"], "python": "3.12", "app": {"start": "x {port}"}}
    assert text.startswith("# Ours: caf\u00e9\r\n") and text.count("\n") == text.count("\r\n")
    assert (tmp_path / "redfirst.toml").stat().st_mode & 0o777 == 0o600


def test_saving_does_not_hide_the_settings_in_pyproject(tmp_path):
    (tmp_path / "pyproject.toml").write_text("[tool.redfirst]\nfrozen = ['a']\n\n[tool.ruff]\nfix = true\n")
    tools = tomllib.loads(save.save(tmp_path, {"python": "3.12"}).read_text())["tool"]
    assert tools == {"redfirst": {"frozen": ["a"], "python": "3.12"}, "ruff": {"fix": True}}
    assert not (tmp_path / "redfirst.toml").exists()
