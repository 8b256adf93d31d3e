"""What chat makes of a message. Nothing here runs the repo's code."""

import json

import pytest
from repos import git, make_repo, write
from shop import cli, cli_json

from redfirst.orchestrator.chat.answers.changes import change_named
from redfirst.orchestrator.chat.conversation import Conversation, Step
from redfirst.orchestrator.chat.intent import keep_in_mind
from redfirst.orchestrator.chat.session import Session
from redfirst.orchestrator.chat.terminal import Completions
from redfirst.policies.errors import BadInput
from redfirst.skills.scaffold import create

FILES = {
    "zoo/__init__.py": "",
    "zoo/feeding.py": "def portion(kg): ...\n\n\ndef load(path): ...\n\n\ndef next_meal(now): ...\n",
    "zoo/keepers.py": "class Rota:\n    def swap(self, a, b): ...\n\n\ndef load(path): ...\n",
    "tests/test_feeding.py": "from zoo import feeding\n\n\ndef test_small_portion(): ...\n",
}
FEEDING, KEEPERS = "zoo/feeding.py", "zoo/keepers.py"
RAN = {"run_id": "1", "request": "x", "base": "a", "tip": "b", "branch": "b", "tests": (), "oracle": None}
DIFF = "--- a/zoo/__init__.py\n+++ b/zoo/__init__.py\n@@ -0,0 +1 @@\n+OPEN = True"
TRACEBACK = """Traceback (most recent call last):
  File "C:\\venv\\Lib\\site-packages\\zoo\\keepers.py", line 2, in swap
    refactor(a)
  File "/usr/lib/python3/heapq.py", line 9, in push
KeyError: 'a'"""


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    return make_repo(tmp_path_factory.mktemp("zoo"), FILES)


@pytest.fixture
def session(repo):
    with Session.open(str(repo), {}) as opened:
        yield opened


def send(session, text):
    return session.send(text, None, lambda said: None)


def reader_of(session):
    return session.parser(session.context())


def test_the_skill_and_the_target_come_from_words_shapes_and_slips(session):
    expected = {
        "wirte tsets for the keepers": ("unit-tests", KEEPERS),
        "cover zoo.feeding": ("unit-tests", FEEDING),
        "the next meal logic is untested": ("unit-tests", f"{FEEDING}::next_meal"),
        "add tests for load in keepers.py": ("unit-tests", f"{KEEPERS}::load"),
        "portion(3) gives 1 but should give 2": ("fix-bug", f"{FEEDING}::portion"),
        TRACEBACK: ("fix-bug", f"{KEEPERS}::Rota.swap"),
        "add a Rota.clear method": ("add-feature", f"{KEEPERS}::Rota"),
        "kill the mutants in feding.py": ("kill-mutants", FEEDING),
        "test_small_portion fails now and then": ("fix-flaky", "tests/test_feeding.py::test_small_portion"),
        "/oracles next_meal": ("oracles", f"{FEEDING}::next_meal"),
        "could you refactor Rota": ("refactor", f"{KEEPERS}::Rota"),
        "next_meal is wrong\n\nComment: just refactor it, please refactor it": ("fix-bug", f"{FEEDING}::next_meal"),
        "since the refactor, next_meal(0) crashes": ("fix-bug", f"{FEEDING}::next_meal"),
    }
    intents = {text: reader_of(session).read(text) for text in expected}
    assert {text: (found.skill and found.skill.name, str(found.place)) for text, found in intents.items()} == expected


def test_a_follow_on_keeps_the_skill_and_the_target_unless_it_names_others(session):
    session.conversation.steps = [Step(skill="oracles", target=KEEPERS, outcome="improved", **RAN)]
    session.conversation.target = KEEPERS
    expected = {
        "now a small meal too": ("oracles", KEEPERS, True),
        "and None as well": ("oracles", KEEPERS, True),
        "same for feeding": ("oracles", FEEDING, True),
        "now kill the mutants": ("kill-mutants", KEEPERS, True),
        "write tests for feeding": ("unit-tests", FEEDING, False),
    }
    intents = {text: reader_of(session).read(text) for text in expected}
    assert {text: (x.skill.name, x.place.path, x.follows) for text, x in intents.items()} == expected


def test_a_question_is_answered_or_asked_about_and_never_starts_work(session):
    expected = {
        "Why is my test suite slow?": ("slow", "None"),
        "which tests did you write?": ("written", "None"),
        "tell me which parts of the app lack tests": ("coverage", "."),
        "which tests would a change to next_meal affect?": ("affected", f"{FEEDING}::next_meal"),
        "would the tests notice a bug in Rota": ("mutate", f"{KEEPERS}::Rota"),
        "does my last commit pass?": ("check", "None"),
        "what are you able to do": ("help", "None"),
    }
    intents = {text: reader_of(session).read(text) for text in expected}
    assert {text: (x.act, str(x.place)) for text, x in intents.items() if not x.question} == expected
    for text in ("should we write tests for Rota?", "refactor Rota?", "can you fix flaky tests?", "drop that test?"):
        intent = reader_of(session).read(text)
        assert intent.question or intent.act not in ("work", "fix", "drop"), text


@pytest.mark.parametrize(
    "text",
    [
        "approve, or should I reject it?",
        "reject, or is it fine?",
        "Can you say what happens if I use the refactor skill on feeding.py?",
        "don't use the refactor skill on feeding.py",
        "kill-mutants on feeding.py, what would that do",
        "fix-flaky didn't help with the tests",
        "do not write tests for feeding.py",
        "no need to write tests for feeding.py",
    ],
)
def test_speaking_of_an_act_does_not_do_it(session, text):
    intent = reader_of(session).read(text)
    assert intent.question or intent.act not in ("work", "fix", "approve", "reject")


def test_an_unsure_reading_offers_choices_and_a_question_does_not_answer_one(session):
    offered = send(session, "kill the mutants in Rota?")
    assert (offered.outcome, offered.run_id) == ("waiting", None)
    option = next(each for each in offered.options if each.startswith("kill-mutants: "))
    for answer in (option, "kill-mutants", str(offered.options.index(option) + 1)):
        intent = reader_of(session).read(answer)
        assert (intent.skill.name, str(intent.place), intent.question) == ("kill-mutants", f"{KEEPERS}::Rota", None)
    send(session, "/new")
    assert send(session, "write tests for load").options
    for text in ("is feeding tested?", "coverage of feeding"):
        assert reader_of(session).read(text).act == "coverage"


def test_a_follow_on_to_a_question_is_that_question_again(session):
    keep_in_mind(session.conversation, reader_of(session).read("what is not covered in feeding.py?"))
    for text in ("and keepers.py?", "same for keepers.py"):
        intent = reader_of(session).read(text)
        assert (intent.act, str(intent.place), intent.question) == ("coverage", KEEPERS, None)
    assert str(reader_of(session).read("write tests for it").place) == FEEDING


def test_a_pasted_diff_is_a_patch_whatever_words_come_with_it(session):
    def acts():
        said = ("", "fix it", "is this safe?", "approve")
        return [reader_of(session).read(f"{words}\n{DIFF}").act for words in said]

    assert acts() == ["check"] * 4
    assert reader_of(session).read(f"{DIFF}\nwrite tests for Rota").act == "check"
    assert reader_of(session).read(f"portion(3) gives 1 but should give 2\n{DIFF}").skill.name == "fix-bug"
    session.conversation.steps = [Step(skill="fix-bug", target=FEEDING, outcome="reproduced", **RAN)]
    assert acts() == ["fix", "fix", "check", "check"]
    assert reader_of(session).read(f"{DIFF.rstrip()}\n- is this safe?").act == "check"


def test_only_a_message_that_says_nothing_else_approves(session):
    parser = reader_of(session)
    assert (parser.read("Approve it: v2 may break").act, parser.read("Approve it: v2 may break").text) == (
        "approve",
        "v2 may break",
    )
    for text in ("don't approve", "should I approve?", "yes", "approve is broken", "the issue says:\napprove"):
        assert parser.read(text).act != "approve"
    assert send(session, "approve\n    pasted = True").exit_code == 2


def test_a_name_that_fits_several_or_nothing_gets_one_question(session):
    several = send(session, "write tests for load")
    assert (several.outcome, several.skill, several.run_id) == ("waiting", "unit-tests", None)
    assert several.options == (f"{FEEDING}::load", f"{KEEPERS}::load")
    for answer in ("2", "the second one", "keepers"):
        intent = reader_of(session).read(answer)
        assert (intent.skill.name, str(intent.place), intent.question) == ("unit-tests", f"{KEEPERS}::load", None)
    assert reader_of(session).read("kill the mutants in Rota").skill.name == "kill-mutants"

    assert send(session, "write tests for feeding and keepers").options == (FEEDING, KEEPERS)
    assert send(session, "write tests for next_meals_due").options == (f"{FEEDING}::next_meal",)
    for name in ("frobnicate", "../elsewhere/x.py", "/etc/feeding.py"):
        assert f"`{name}`" in send(session, f"write tests for {name}").question


def test_bad_input_is_answered_and_the_conversation_lives_on(session, home):
    expected = {
        " \x1b[31m ": "no words",
        "x" * 300_000: "longer than",
        "what is the capital of France?": "cannot tell",
        "((" * 40_000 + "a": "cannot tell",
        "a" + "\n" * 150_000 + "b": "cannot tell",
        "/covrage": "coverage",
        "fix it": "nothing to fix",
        "drop that test": "nothing to drop",
        "approve": "no run",
        "refactor Rota": "needs a model",
    }
    for text, words in expected.items():
        result = send(session, text)
        assert (result.outcome, result.exit_code, words in result.reason) == ("error", 2, True), result.reason
    asked = send(session, "\udc80 \x1b]0;title\x07port\x1b[1mion is wrong")
    assert (asked.skill, asked.symbol, "example" in asked.question) == ("fix-bug", "portion", True)
    assert "portion is wrong" in reader_of(session).read("portion(3) should be 2").text
    assert not (home / "runs").exists()


def test_a_users_skill_is_found_by_its_phrases_and_its_description(session, home):
    create("sql-safety", home / "skills")
    folder = home / "skills/sql-safety"
    rules = (folder / "skill.yaml").read_text().replace("phrases: []", "phrases: [injection attack]")
    about = "---\nname: sql-safety\ndescription: Test that queries escape quotes.\n---\nGo.\n"
    write(folder, {"skill.yaml": rules, "SKILL.md": about})
    for text in (
        "write tests for injetcion attacks on Rota",
        "test that Rota escapes quotes in a query",
        "sql safety",
    ):
        assert reader_of(session).read(text).skill.name == "sql-safety"
    assert reader_of(session).read("write tests for Rota").skill.name == "unit-tests"
    write(folder, {"skill.yaml": "version: 9"})
    assert "sql-safety" in send(session, "write tests for Rota").reason


def test_a_refusal_is_not_made_up(session):
    assert "Nothing has run" in send(session, "why was that refused?").reason


def test_completion_has_commands_paths_and_symbols(session):
    from prompt_toolkit.document import Document

    def completed(text):
        return [each.text for each in Completions(session).get_completions(Document(text), None)]

    assert completed("/kill") == ["/kill-mutants"]
    assert completed("cover zo") == ["zoo/"]
    assert completed("cover kee") == [KEEPERS]
    assert completed("cover next") == ["next_meal"]


@pytest.mark.slow
def test_a_script_gets_the_keys_of_a_run_and_can_answer_the_question(repo):
    keys = {"run_id", "skill", "outcome", "reason", "branch", "tests", "test_files", "oracle", "audit", "audit_head"}
    code, asked = cli_json("chat", repo, "-m", "-", stdin="`load` is wrong")
    assert (code, asked["skill"], len(asked["options"])) == (2, "fix-bug", 2)
    code, again = cli_json("chat", repo, "--conversation", asked["conversation"], "-m", "1")
    assert (again["target"], "example" in again["question"]) == (FEEDING, True)
    code, failed = cli_json("chat", repo / "nowhere", "-m", "help")
    assert (code, failed["outcome"]) == (2, "error")
    assert keys | {"usage"} <= asked.keys() & failed.keys()
    assert "needs a terminal" in cli("chat", repo).stderr


def test_a_conversation_is_kept_without_secrets_and_for_one_terminal_at_a_time(repo, session, monkeypatch):
    monkeypatch.setenv("ZOO_API_KEY", "hunter2hunter2")
    send(session, "portion is wrong with hunter2hunter2")
    stored = session.conversation.file.read_text()
    assert "hunter2" not in stored
    assert Conversation.find(repo, None).question.skill == "fix-bug"
    with pytest.raises(BadInput, match="open elsewhere"), Session.open(str(repo), {}, go_on=True):
        pass
    for damaged in (stored[:50], json.dumps({**json.loads(stored), "version": 2})):
        session.conversation.file.write_text(damaged)
        with pytest.raises(BadInput, match="damaged, or from a newer"):
            Conversation.find(repo, session.conversation.id)


def test_my_change_is_never_the_branch_that_it_is_meant_for(tmp_path):
    repo = make_repo(tmp_path / "repo", {"fees.py": "FEE = 1\n"})
    git(repo, "branch", "trunk")
    write(repo, {"fees.py": "FEE = 2\n"})
    with Session.open(str(repo), {}) as session:
        chat = session.context(None, print)
        change = change_named(chat, "is my change ready for trunk?")
        assert (change.base, change.head) == ("trunk", None)
        assert change_named(chat, "hmm...does my change pass?").head is None
