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
from markdown_it import MarkdownIt
from repos import commit, git, make_repo, write
from reviews import PINNED, made_of, review_of
from shop import BUG, FIX, PRICES, TEST, TEST_FILE, cli, make_shop

from redfirst.orchestrator import CheckResult
from redfirst.orchestrator.reports.annotations import annotations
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


def test_a_waived_finding_raises_no_alert_and_an_advisory_one_is_no_error():
    waived = FINDING.model_copy(update={"waived": True})
    result = CheckResult(verdict="pass", reason="Fine.", findings=(waived,), gates=("red-first",), exit_code=0)
    [run] = sarif(result)["runs"]
    assert (run["results"], annotations(result)) == ([], [])
    assert [each["id"] for each in run["properties"]["waived"]] == [FINDING.id]
    advisory = RESULTS[1].model_copy(update={"exit_code": 0})
    assert [each["level"] for each in sarif(advisory)["runs"][0]["results"]] == ["warning"]


def test_text_from_the_repo_stays_text_in_an_annotation():
    objection = Objection("100%0A\n::add-mask::x\x1b", "Mend it.", "a,line=9::b.py", 3)
    result = RESULTS[1].model_copy(update={"findings": (Finding.of("red-first", objection),)})
    [line] = annotations(result)
    assert line.endswith(r",file=a%2Cline=9%3A%3Ab.py,line=3::100%250A%0A::add-mask::x\x1b%0AMend it.")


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
