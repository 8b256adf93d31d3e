"""The commands that read skills and logs."""

import subprocess
import sys

import typer
from repos import commit, write
from shop import REDFIRST, cli, cli_json, make_shop
from typer.testing import CliRunner

from redfirst.orchestrator.cli import options
from redfirst.policies.audit.log import AuditLog
from redfirst.policies.audit.secrets import Redactor
from redfirst.policies.budget import Usage
from redfirst.policies.events import Noted, Sealed


def test_a_new_skill_lints_lists_and_shows(home):
    assert cli("skills", "new", "mine").returncode == 0
    code, linted = cli_json("skills", "lint")
    assert (code, linted["ok"], set(linted["problems"].values())) == (0, True, {None})
    assert {"fix-bug", "mine"} <= linted["problems"].keys()
    assert "mine (user" in cli("skills", "show", "mine").stdout
    rules = home / "skills/mine/skill.yaml"
    rules.write_text(rules.read_text().replace("stable", "stabel"))
    done = cli("skills", "lint", rules.parent)
    assert (done.returncode, "Did you mean `stable`?" in done.stdout) == (2, True)
    assert "INVALID" in cli("skills", "list").stdout


def test_a_repos_skills_come_from_its_commit_and_do_not_replace_ours(tmp_path):
    repo = make_shop(tmp_path)
    for name in ("fix-bug", "theirs"):
        cli("skills", "new", name, "--repo", repo)
    commit(repo, {})
    write(repo, {".redfirst/skills/theirs/skill.yaml": "not committed"})
    _, listed = cli_json("skills", "list", "--repo", repo)
    origins = {skill["name"]: skill["origin"] for skill in listed["skills"]}
    assert (origins["fix-bug"], origins["theirs"]) == ("bundled", "repo")
    assert "--trust-repo-skills" in listed["notes"][0]


def test_audit_show_keeps_text_as_text_and_verify_sees_an_edit(tmp_path):
    log = AuditLog(tmp_path / "audit.jsonl", Redactor({}))
    log.append(Noted(text="[bold]as typed[/bold] \x1b[2J"))
    log.append(Sealed(outcome="fixed", reason="", usage=Usage()))
    assert "[bold]as typed[/bold] \\x1b[2J" in cli("audit", "show", log.path).stdout
    assert cli("audit", "verify", log.path).returncode == 0
    log.path.write_text(log.path.read_text().replace("typed", "taped"))
    code, found = cli_json("audit", "verify", log.path)
    assert (code, found["first_bad"]) == (1, 1)
    assert cli("audit", "show", "20000101").returncode == 2


def test_help_loads_nothing_heavy():
    code = "import sys, redfirst.orchestrator.cli.commands; print({'langgraph', 'pydantic', 'git'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_help_gives_each_summary_whole():
    for words in ([], ["cases"], ["audit"], ["hook"], ["skills"], ["tokens"]):
        listed = cli(*words, "--help").stdout.partition("Options:")[2]
        assert "..." not in listed
    assert "Reproduce an issue with a failing test, then fix it, on a new branch." in " ".join(cli().stdout.split())


def test_a_group_of_options_stands_in_the_place_of_flags_and_reaches_the_command():
    app, calls = typer.Typer(add_completion=False), []

    @app.command()
    @options.with_settings(*options.ENDPOINT, *options.SPEND, without=["max_tokens"])
    def command(search_seconds: options.Budget = None, *, flags: options.Flags, as_json: options.Json = False):
        calls.append((flags, as_json))

    offered = [option.opts[0] for option in typer.main.get_command(app).params]
    assert offered == ["--budget", "--model", "--base-url", "--max-seconds", "--max-dollars", "--json"]
    CliRunner().invoke(app, ["--budget", "3", "--max-dollars", "0.5", "--json"])
    flags = {"search_seconds": 3, "model": None, "base_url": None, "max_seconds": None, "max_dollars": 0.5}
    assert calls == [(flags, True)]


def test_bash_completes_commands_options_skills_and_runs(home):
    (home / "runs/20260101-120000-abcdef").mkdir(parents=True)
    setup = 'eval "$(_REDFIRST_COMPLETE=source_bash "$0")"'

    def offered(line):
        ask = f'COMP_WORDS=({line}); COMP_CWORD={len(line.split()) - 1}; _redfirst_completion "$0"'
        script = f'{setup}\n{ask}\necho "${{COMPREPLY[@]}}"'
        return subprocess.run(["bash", "-c", script, REDFIRST], capture_output=True, text=True).stdout.split()

    assert offered("redfirst stre") == ["strengthen"]
    assert offered("redfirst run . --no-f") == ["--no-fix"]
    assert offered("redfirst run . --sandbox d") == ["docker"]
    assert offered("redfirst run . --skill api") == ["api-tests"]
    assert offered("redfirst audit show 2026") == ["20260101-120000-abcdef"]
