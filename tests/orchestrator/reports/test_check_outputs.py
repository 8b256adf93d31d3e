"""A check's verdict as other tools take it: SARIF, Markdown, a GitHub Action and a pre-commit hook."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml
from fake_tracker import TOKEN, FakeTracker, forget_tokens, review
from markdown_it import MarkdownIt
from repos import commit, git, make_repo, write
from reviews import PINNED, made_of, review_of
from shop import BUG, FIX, PRICES, TEST, TEST_FILE, cli, make_shop

from redfirst.orchestrator import CheckResult
from redfirst.orchestrator.reports.markdown import markdown
from redfirst.orchestrator.reports.sarif import sarif
from redfirst.policies.findings import Finding, Objection

ROOT = Path(__file__).parents[3]
TOOLS = ROOT / ".venv/tools"
FIXED = {"shop/prices.py": PRICES.replace(BUG, FIX)}
MARKUP = "``` <img src=x> [a](b) @team {0} \x1b[31m\n\n```\n# title\n</details><script>"
FINDING = Finding.of("red-first", Objection(MARKUP, MARKUP, f"é {MARKUP}.py", 3, evidence=MARKUP))
RESULTS = [
    CheckResult(verdict="pass", reason="Fine.", tests=(MARKUP,), notes=(MARKUP,), exit_code=0),
    CheckResult(verdict="fail", reason="Not so.", findings=(FINDING,), gates=("red-first",), exit_code=1),
    review_of(PINNED, made_of(MARKUP)),
    CheckResult(verdict="error", reason=MARKUP, exit_code=3),
]


def validate(document):
    schema = json.loads((TOOLS / "sarif-schema.json").read_text())
    jsonschema.validate(document, schema, format_checker=jsonschema.FormatChecker())


@pytest.mark.parametrize("result", RESULTS, ids=lambda result: result.verdict)
def test_sarif_fits_its_schema(result):
    validate(sarif(result))
    assert ("results" in sarif(result)["runs"][0]) == (result.verdict != "error")


@pytest.mark.parametrize("result", RESULTS, ids=lambda result: result.verdict)
def test_text_from_the_repo_stays_text_in_markdown(result):
    page = MarkdownIt().render(markdown(result))
    assert "&lt;img" in page
    assert not any(tag in page for tag in ("<img", "<script", "<a ", "<h1"))


@pytest.mark.slow
def test_escape_codes_in_a_test_do_not_reach_the_terminal(tmp_path):
    repo = make_shop(tmp_path)
    write(repo, {TEST_FILE: "def test_loud():\n    raise ValueError('\\x1b]0;title\\x07 [bold]x[/nothing]')\n"})
    done = cli("check", repo, "--base", "main")
    assert done.returncode == 1 and "[/nothing]" in done.stdout and "\x1b" not in done.stdout + done.stderr


def test_actionlint_accepts_the_action_and_the_example_workflow(tmp_path):
    if not (actionlint := shutil.which("actionlint", path=f"{TOOLS / 'bin'}{os.pathsep}{os.environ['PATH']}")):
        pytest.skip("actionlint is not installed, and there is no micromamba to install it with")
    workflow = (ROOT / "examples/github-workflow.yml").read_text().replace("OWNER/redfirst@main", "./")
    repo = make_repo(tmp_path, {"action.yml": (ROOT / "action.yml").read_text(), ".github/workflows/a.yml": workflow})
    done = subprocess.run([actionlint], cwd=repo, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def action_in(repo, tmp_path):
    """Runs the action's script, and gives its exit code and outputs."""
    (tmp_path / "redfirst-env").symlink_to(sys.prefix)
    step = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][-1]

    def act(**inputs):
        env = {**os.environ, **dict.fromkeys(step["env"], ""), "BASE": "HEAD^", "HEAD": "HEAD", **inputs}
        env |= {"RUNNER_TEMP": str(tmp_path), "GITHUB_TRIGGERING_ACTOR": "reviewer"}
        env |= {"GITHUB_OUTPUT": str(tmp_path / "outputs"), "GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}
        code = subprocess.run(["bash", "-eo", "pipefail", "-c", step["run"]], cwd=repo, env=env).returncode
        return code, dict(line.split("=", 1) for line in (tmp_path / "outputs").read_text().splitlines())

    return act


@pytest.mark.slow
def test_a_maintainers_approval_of_the_head_allows_the_actions_review(tmp_path, monkeypatch):
    forget_tokens(monkeypatch)
    repo = make_shop(tmp_path, {"redfirst.toml": 'frozen = ["terms.md"]\n', "terms.md": "1\n"})
    commit(repo, {"terms.md": "2\n"})
    act = action_in(repo, tmp_path)
    with FakeTracker("github", private=True) as github:
        given = {
            "GITHUB_SERVER_URL": github.url,
            "GITHUB_TOKEN": TOKEN,
            "PULL_REQUEST": f"{github.url}/acme/shop/pull/8",
        }
        github.permissions = {"ann": "maintain"}
        github.reviews = [review("ann", "APPROVED", git(repo, "rev-parse", "HEAD"))]
        code, outputs = act(**given)
        assert (code, outputs["verdict"]) == (0, "pass")
        [log] = Path(outputs["audit"]).glob("*/audit.jsonl")
        assert '"by":"ann"' in log.read_text() and TOKEN not in log.read_text()

        code, outputs = act(**given | {"GITHUB_TOKEN": "made-up"})
        assert (code, outputs["verdict"]) == (4, "review") and outputs["review-id"].startswith("review-")

        commit(repo, {TEST_FILE: TEST})
        github.reviews = [review("ann", "APPROVED", git(repo, "rev-parse", "HEAD"))]
        code, outputs = act(**given, BASE="HEAD~2", REDFIRST_ADVISORY="all")
        assert (code, outputs["verdict"]) == (0, "fail")


@pytest.mark.slow
def test_the_actions_script_reports_a_failure_and_then_its_waiver(tmp_path):
    repo = make_shop(tmp_path)
    commit(repo, FIXED)
    act = action_in(repo, tmp_path)
    code, outputs = act()
    validate(document := json.loads(Path(outputs["sarif"]).read_text()))
    finding = document["runs"][0]["results"][0]["properties"]["id"]
    assert (code, outputs["verdict"]) == (1, "fail") and finding in (tmp_path / "summary").read_text()
    code, outputs = act(ALLOW=finding, REASON="$(touch ran)")
    assert (code, outputs["verdict"]) == (0, "pass") and not (repo / "ran").exists()


@pytest.mark.slow
def test_the_hook_stops_a_commit_until_it_has_a_red_test(tmp_path):
    manifest = ROOT / ".pre-commit-hooks.yaml"
    subprocess.run([sys.executable, "-m", "pre_commit", "validate-manifest", manifest], check=True)
    [hook] = yaml.safe_load(manifest.read_text())
    local = {**hook, "language": "system", "entry": f"{shlex.quote(str(Path(sys.executable).parent))}/{hook['entry']}"}
    repo = make_shop(tmp_path, {".pre-commit-config.yaml": yaml.dump({"repos": [{"repo": "local", "hooks": [local]}]})})
    subprocess.run([sys.executable, "-m", "pre_commit", "install"], cwd=repo, check=True)
    write(repo, FIXED)
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        git(repo, "commit", "-am", "Fix")
    assert "red-first" in refusal.value.stderr
    commit(repo, {TEST_FILE: TEST})
    assert git(repo, "rev-list", "--count", "HEAD") == "2"
