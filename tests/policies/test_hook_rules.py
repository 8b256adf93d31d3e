"""The rules for an edit, on plain facts, and their replay."""

import json
from dataclasses import asdict, replace

import pytest
from logs import begin, seal

from redfirst.orchestrator.commands.audit import verify_run
from redfirst.policies.events import ToolCalled
from redfirst.policies.hook import Edit, FrozenFile, RepoFile, Trial, judge_edit

SOURCE = RepoFile("a.py", "source", exists=True, skill=None, before_red=("tests",), after_red=("tests", "source"))
TRACKED = replace(SOURCE, ignored=False)
TEST = replace(SOURCE, path="tests/test_a.py", kind="tests")
RED = FrozenFile(("tests/test_a.py::test_a",), True, True, seen_green=False, dispute_command="dispute")


def edit(file, **facts):
    file = replace(file, **facts)
    return Edit(file.path, (f"/repo/{file.path}",), file=file)


# An edit, the rule that refuses it, and the fact that the refusal asks for.
CASES = {
    "outside the repo": (Edit("/notes.py", ("/notes.py",)), None, None),
    "redfirst's state": (Edit("/x", ("/x",), in_redfirst_folder=True), "contracts-frozen", None),
    "a link to Claude's settings": (Edit("x", ("/x", "/u/.claude/settings.json")), "contracts-frozen", None),
    "other settings": (Edit("x", ("/u/my.claude/settings.json",)), None, None),
    "git's folder": (edit(TEST, path=".git/tests/config"), "contracts-frozen", None),
    "redfirst.toml": (edit(SOURCE, path="redfirst.toml", exists=False, seen_red=True), "contracts-frozen", None),
    "a frozen contract": (edit(TEST, frozen_globs=("tests/",)), "contracts-frozen", None),
    "a new file beside contracts": (edit(TEST, frozen_globs=("tests/",), exists=False), None, None),
    "a test": (edit(TEST), None, None),
    "source after a red": (edit(SOURCE, seen_red=True), None, None),
    "source that git may ignore": (edit(SOURCE), "allowed-edits", "ignored"),
    "ignored source": (edit(SOURCE, ignored=True), None, None),
    "outside the skill": (edit(TRACKED, after_red=("tests",), red_trial=Trial()), "allowed-edits", None),
    "source with no trial": (edit(TRACKED), "red-before-green", "red_trial"),
    "source with no test": (edit(TRACKED, red_trial=Trial(has_tests=False)), "red-before-green", None),
    "a red that a gate refused": (edit(TRACKED, red_trial=Trial(refused_by="stable")), "stable", None),
    "a weak red": (edit(TRACKED, red_trial=Trial(weak_oracle=True)), "strong-oracle", None),
    "an approved weak red": (edit(TRACKED, red_trial=Trial(weak_oracle=True), weak_approved=True), None, None),
    "a sound red": (edit(TRACKED, red_trial=Trial()), None, None),
    "a frozen test": (edit(TEST, frozen=replace(RED, intact_after=False, seen_green=True)), "frozen-intact", None),
    "a frozen test put back": (edit(TEST, frozen=replace(RED, intact_before=False)), None, None),
    "beside a frozen test": (edit(TEST, frozen=RED), "frozen-intact", "green_trial"),
    "beside one that fails": (edit(TEST, frozen=RED, green_trial=Trial(refused_by="passes")), "frozen-intact", None),
    "beside one that passes": (edit(TEST, frozen=RED, green_trial=Trial()), None, None),
    "beside one that has passed": (edit(TEST, frozen=replace(RED, seen_green=True)), None, None),
}


@pytest.mark.parametrize("name", CASES)
def test_the_answer(name):
    facts, rule, lacking = CASES[name]
    refusal = judge_edit(facts)
    assert (refusal and refusal.rule, refusal and refusal.lacking) == (rule, lacking)


def logged(name):
    facts, rule, _ = CASES[name]
    plain = json.loads(json.dumps(asdict(facts)))
    return ToolCalled(
        agent="author", tool="Edit", arguments={"path": facts.path}, result="", refused_by=rule, facts=plain
    )


def test_honest_answers_replay():
    found = verify_run(str(seal(begin(*map(logged, CASES)))), replay=True)
    assert (found.ok, found.replayed) == (True, len(CASES))


@pytest.mark.parametrize(
    ("name", "lie", "problem"),
    [
        ("a weak red", {"refused_by": None}, "it says allowed, but its facts are refused (strong-oracle)"),
        ("source with no trial", {"refused_by": None}, "refused (red-before-green)"),
        ("a frozen test", {"refused_by": "stable"}, "it says refused (stable)"),
        ("a test", {"refused_by": "frozen-intact"}, "its facts are allowed"),
        ("a test", {"arguments": {"path": "a.py"}}, "another file"),
        ("a test", {"arguments": None}, "another file"),
        ("a test", {"facts": {}}, "cannot be read"),
        ("a test", {"facts": "none"}, "cannot be read"),
    ],
)
def test_a_doctored_answer_is_caught(name, lie, problem):
    found = verify_run(str(seal(begin(logged(name).model_copy(update=lie)))), replay=True)
    assert (found.ok, found.failed) == (False, "replay")
    assert problem in found.problem
