"""Each gets a cause, a remedy, the contract's exit code and JSON, and no traceback."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from fake_provider import FakeProvider, forever, raw, stall
from repos import git, write
from shop import ISSUE, KEYS, OLD_TESTS, REDFIRST, cli, cli_json, make_patch, make_shop, run_with

from redfirst import orchestrator
from redfirst.orchestrator.runs.inputs import read_issue


@pytest.fixture
def repo(tmp_path):
    return make_shop(tmp_path)


def refused(repo, **options):
    with pytest.raises(orchestrator.BadInput) as caught:
        orchestrator.run(repo, **({"issue_text": ISSUE} if "issue" not in options else {}), **options)
    assert caught.value.remedy
    return str(caught.value)


@pytest.mark.parametrize(
    ("words", "told"),
    [(["--issue", "-"], "not a git repository"), (["--issue", "nowhere.md"], "Cannot read"), (["--isue"], "--isue")],
)
def test_the_command_line_gives_one_json_object_and_exit_2(tmp_path, words, told):
    code, result = cli_json("run", tmp_path, *words, stdin=ISSUE)
    assert (code, result["outcome"], result["tests"]) == (2, "error", [])
    assert result.keys() >= KEYS
    assert told in result["reason"]


def test_a_repo_with_no_commits(tmp_path):
    git(tmp_path, "init")
    assert "has no commits" in refused(tmp_path)


@pytest.mark.parametrize(
    ("data", "told"),
    [
        (b"", "is empty"),
        (b" \r\n#\n", "is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "is not text"),
    ],
)
def test_an_issue_that_is_no_report(repo, tmp_path, data, told):
    (tmp_path / "issue").write_bytes(data)
    assert told in refused(repo, issue=tmp_path / "issue")


@pytest.mark.parametrize("size", [200_001, 5_000_000])
def test_an_enormous_issue_is_told_the_limit(repo, tmp_path, size):
    (tmp_path / "issue").write_text("x" * size)
    assert "200,000 characters" in refused(repo, issue=tmp_path / "issue")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_an_issue_reads_the_same_however_it_was_saved(tmp_path, encoding, line_end):
    text = f"{ISSUE}\nSeen at the café.\n"
    (tmp_path / "clean").write_bytes(text.encode())
    (tmp_path / "saved").write_bytes(text.replace("\n", line_end).encode(encoding))
    assert read_issue(tmp_path / "saved") == read_issue(tmp_path / "clean")


@pytest.mark.parametrize(
    "text", ["---\ntitle: 'Oh no'\nlabels:\n  - bug\n  - ui\n---\nBody", "# Oh no\n**Labels:** bug, `ui`\n\x1b[31mBody"]
)
def test_title_and_labels_are_read(tmp_path, text):
    (tmp_path / "issue").write_text(text)
    issue = read_issue(tmp_path / "issue")
    assert (issue.title, issue.labels, issue.text[-6:]) == ("Oh no", ("bug", "ui"), "\nBody\n")


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"skill": "fix-bugs"}, "Did you mean `fix-bug`?"),
        ({"target": "shop/none.py"}, "has no shop/none.py"),
        ({"strategies": ["model"]}, "needs a model"),
        ({"model": "gpt"}, "PROVIDER:NAME"),
        ({"sandbox": "jail"}, "`sandbox`"),
        ({"max_tokens": 0}, "`max_tokens`"),
        ({"issue": None}, "--issue"),
    ],
)
def test_a_wrong_option_leaves_no_run_behind(repo, home, options, told):
    assert told in refused(repo, **options)
    assert not list(home.glob("runs/*"))


def test_an_invalid_skill_is_named(repo, home):
    write(
        home / "skills/mine",
        {"SKILL.md": "---\nname: mine\ndescription: x\n---\n", "skill.yaml": "version: 1\nphases: [\n"},
    )
    assert "skills/mine/skill.yaml is invalid: line 3" in refused(repo)


def test_a_patch_that_does_not_apply(repo):
    patch = make_patch(repo, {"shop/prices.py": "new\n"})
    patch.write_text(patch.read_text().replace("-def label", "-def other"))
    assert "does not apply" in refused(repo, patch=patch)


def test_a_patch_that_edits_tests(repo):
    patch = make_patch(repo, {"tests/test_prices.py": OLD_TESTS.replace("500", "5")})
    patch.write_bytes(patch.read_text().replace("\n", "\r\n").encode("utf-16"))
    assert "edits tests/test_prices.py (tests)" in refused(repo, patch=patch)


@pytest.mark.slow
def test_an_environment_that_will_not_build(tmp_path):
    needs = '[project]\nname = "shop"\nversion = "1"\ndependencies = ["pytest>=9999"]\n'
    repo = make_shop(tmp_path, {"pyproject.toml": needs, "shop/__init__.py": "import no_such_dependency\n"})
    result = orchestrator.run(repo, issue_text=ISSUE)
    assert (result.outcome, result.exit_code) == ("error", 3)
    assert "--python" in result.reason


@pytest.mark.slow
@pytest.mark.parametrize("answer", [stall(), raw("<html>Welcome</html>", content_type="text/html")])
def test_a_provider_that_stalls_or_answers_rubbish(repo, answer):
    with FakeProvider(planner=[forever(answer)]) as provider:
        result = run_with(provider, repo, model_timeout=1, model_retries=0)
    assert (result.outcome, result.exit_code) == ("error", 3)
    assert "redfirst has a bug" not in result.reason
    assert orchestrator.verify_audit(result.run_id).ok


@pytest.mark.slow
def test_doctor_names_what_is_wrong_and_its_remedy(monkeypatch):
    monkeypatch.setenv("REDFIRST_API_KEY", "the-wrong-key")
    with FakeProvider(key="right") as provider:
        code, result = cli_json("doctor", *provider.flags())
    assert code == 3
    assert {check["name"]: bool(check["remedy"]) for check in result["checks"] if not check["ok"]} == {"model": True}
    assert "the-wrong-key" not in json.dumps(result)


def test_doctor_with_neither_git_nor_bubblewrap(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    done = cli("doctor")
    assert done.returncode == 3
    assert [line.split()[1] for line in done.stdout.splitlines() if line.startswith("FAIL")] == ["git", "sandbox"]


def processes_with(text):
    found = []
    for command in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [command] if text.encode() in command.read_bytes() else []
        except OSError:
            continue
    return found


@pytest.mark.slow
def test_ctrl_c_ends_the_run_and_leaves_no_process(tmp_path, home):
    marker = f"600.{os.getpid()}"
    hang = f"import subprocess\n\ndef discount(cents, percent):\n    subprocess.run(['sleep', '{marker}'])\n"
    (tmp_path / "issue.md").write_text(ISSUE)
    command = [
        REDFIRST,
        "run",
        make_shop(tmp_path, {"shop/prices.py": hang}),
        "--issue",
        tmp_path / "issue.md",
        "--json",
    ]
    # A shell's background job inherits an ignored SIGINT; a terminal's foreground job does not.
    foreground = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, **foreground) as process:
        while not processes_with(marker):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        result = json.loads(process.communicate()[0])
    assert (process.returncode, result["outcome"]) == (130, "error")
    assert processes_with(marker) + processes_with(str(home)) == []
    assert orchestrator.verify_audit(result["run_id"]).ok
