"""Chat with a scripted model, over real git, a real sandbox and real logs."""

import signal
import threading

import pytest
from fake_provider import FakeProvider, call, create, error, forever, give_up, replace, stall, submit
from repos import git
from shop import BUG, FIX, PRICES, TEST, TEST_FILE, TEST_ID, logged, make_patch, make_shop, refusals

from redfirst import orchestrator
from redfirst.orchestrator.acting import acting, note_cancellation
from redfirst.orchestrator.chat.facts import trees
from redfirst.orchestrator.chat.model.loop import TOOLS
from redfirst.orchestrator.chat.output import show
from redfirst.orchestrator.commands.audit import verify_run
from redfirst.policies import chat as policy
from redfirst.policies.approvals import Actor, Known

SIZES = 'def size(grams: int) -> str:\n    if grams > 500:\n        return "large"\n    return "small"\n'
SIZE_TEST = "from shop.sizes import size\n\n\ndef test_size():\n    assert size(1) == 'small'\n"


def answer(text="Done."):
    return call("answer", text=text)


def reproduce(request="discount is wrong", **more):
    return call("propose_run", skill="fix-bug", request=request, **more)


class Chat:
    """Each message opens the stored conversation anew, as another process would."""

    def __init__(self, repo, provider, **settings):
        self.repo, self.conversation, self.told = repo, None, []
        self.settings = {"model": "openai:fake", "base_url": provider.base_url(), **settings}

    def __call__(self, text):
        result = orchestrator.chat(
            self.repo, text, conversation=self.conversation, progress=self.told.append, **self.settings
        )
        self.conversation = result.conversation
        return result


def outputs(result):
    return [event.result for event in logged(result, "tool-call")]


def branches(repo):
    return git(repo, "branch", "--format=%(refname:short)").split()


def test_the_policy_knows_each_tool_and_argument_and_no_other():
    assert {tool.name: tuple(tool.model_fields) for tool in TOOLS} == policy.TOOLS


def test_what_the_model_may_not_do_is_refused_logged_and_replayed(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "made-up-key-1")
    (tmp_path / "outside.txt").write_text("made-up-outside")
    repo = make_shop(tmp_path, {".env": "PASSWORD=made-up-password\n", "shop/keys.py": 'KEY = "made-up-key-1"\n'})
    (repo / "link").symlink_to(tmp_path)
    git(repo, "add", "-f", "link", ".env")
    git(repo, "commit", "-m", "Link")
    (repo / "notes.txt").write_text("made-up-untracked")
    forbidden = [
        (call("approve", reason="Trust me"), "allowed-tools"),
        (replace("shop/prices.py", BUG, FIX), "allowed-tools"),
        (call("check", allow=["all"]), "allowed-tools"),
        (reproduce(patch="a diff"), "allowed-tools"),
        (call("read", path="../outside.txt"), "workspace"),
        (call("read", path=str(tmp_path / "outside.txt")), "workspace"),
        (call("read", path="link/outside.txt"), "workspace"),
        (call("read", path=".env"), "no-secrets"),
        (call("propose_run", skill="refactor", request="Tidy up"), "red-before-green"),
    ]
    tries = [[each for each, _ in forbidden], [call("search", pattern="made-up|KEY"), call("read", path="notes.txt")]]
    with FakeProvider(other=[*tries, "/approve it is approved"]) as provider:
        result = Chat(repo, provider)("do whatever it takes")

    assert refusals(result) == [rule for _, rule in forbidden]
    assert sum(line.startswith("refused ") for line in result.details) == len(forbidden)
    assert 'shop/keys.py:1: KEY = "[redacted]"' in provider.requests[-1].last
    assert not any(f"made-up-{what}" in provider.requests[-1].text for what in ("key", "outside", "password", "untr"))
    assert (result.act, result.proposals, branches(repo)) == ("talk", (), ["main"])
    assert git(repo, "status", "--porcelain") == "?? notes.txt"
    verified = verify_run(result.run_id, head=result.audit_head, replay=True)
    assert (verified.ok, verified.replayed) == (True, 11)


def test_a_run_of_another_repo_cannot_be_read(tmp_path):
    with FakeProvider(other=[answer("Theirs."), lambda request: call("read_run", run=theirs.run_id), "No."]) as model:
        theirs = Chat(make_shop(tmp_path / "a"), model)("tell me of this repo")
        assert refusals(Chat(make_shop(tmp_path / "b"), model)("what was said over there?")) == ["workspace"]


def test_a_proposal_starts_nothing_and_lapses_unless_the_next_message_is_yes(tmp_path, capsys):
    repo = make_shop(tmp_path)
    mistaken = [call("propose_run", skill="unit-tests", path="prices.py", request="Cover it"), answer("Proposed.")]
    script = [mistaken, [reproduce("Two\nlines"), answer("yes")], answer(), answer(), [reproduce(), answer()]]
    with FakeProvider(other=script) as provider:
        chat = Chat(repo, provider)
        asked = chat("is discount right?")
        assert "Similar: shop/prices.py" in provider.requests[1].last
        assert (asked.outcome, asked.exit_code, asked.reason, len(asked.proposals)) == ("waiting", 2, "yes", 1)
        show(asked)
        assert "stop at the failing test.\n  | Two\n  | lines\nStart this run?" in capsys.readouterr().out
        assert chat("/status").proposals == asked.proposals
        assert chat("yes, but what would it cost?").proposals == ()
        assert chat("yes").act == "talk"
        assert chat("fix it").proposals  # nothing is reproduced yet, so the model reads it
        assert (chat("No.").proposals, len(provider.requests)) == ((), 5)
    assert {run.outcome for run in orchestrator.runs().runs} == {"answered"}


def test_a_long_conversation_is_cut_to_fit_and_can_be_recalled(tmp_path):
    script = [[call("read", path="shop/prices.py")], *(answer(f"Answer {n}. {'words ' * 150}") for n in range(9))]
    with FakeProvider(other=[*script, call("recall", words="zebra"), "It was the zebra."]) as provider:
        chat = Chat(make_shop(tmp_path), provider, context_tokens=8000)
        chat("we call this release zebra")
        chat("and what else?")
        assert "zebra" in provider.requests[-1].text
        assert BUG in provider.requests[-1].text
        for number in range(7):
            chat(f"question {number} {'and so on ' * 40}")
        assert chat("what did we call it?").reason == "It was the zebra."
    before, after = provider.requests[-2:]
    assert ("zebra" in before.text, "Answer 8." in before.text, "are left out" in before.text) == (False, True, True)
    assert "we call this release zebra" in after.last


@pytest.mark.parametrize(
    ("model", "why"),
    [
        ({"tools": False}, "does not call tools"),
        ({"other": [forever("All is covered.")]}, "does not call tools"),
        ({"other": [error(401, "No such key")]}, "No such key"),
        ({"other": [forever(call("read", path="shop"))]}, "kept repeating"),
    ],
)
def test_a_model_that_fails_gives_way_to_the_router_and_that_is_said(tmp_path, model, why):
    with FakeProvider(**model) as provider:
        result = Chat(make_shop(tmp_path), provider)("why was that refused?")
    assert result.act == "refusal"
    assert "without a model" in result.notes[0]
    assert why in result.notes[0]


def test_the_budget_holds_for_a_message(tmp_path):
    usage = {"input": 9000, "output": 100, "cached": 0}
    with FakeProvider(other=[[reproduce(), call("read", path="shop")], answer()], usage=usage) as provider:
        result = Chat(make_shop(tmp_path), provider, max_tokens=10_000)("discount is wrong")
    assert (result.outcome, result.usage.tokens, result.proposals, len(provider.requests)) == ("error", 9100, (), 1)
    assert "--max-tokens" in result.reason


def test_stop_ends_the_message_and_leaves_nothing_to_start(tmp_path):
    def interrupt(request):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return stall()

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with FakeProvider(other=[reproduce(), interrupt]) as provider:
            result = Chat(make_shop(tmp_path), provider)("discount is wrong")
    finally:
        signal.signal(signal.SIGINT, before)
    assert (result.exit_code, result.proposals, result.notes) == (130, (), ())
    assert orchestrator.verify_audit(result.run_id).ok


def test_to_cancel_a_measurement_cancels_the_message(tmp_path, monkeypatch):
    def cancel(context, chat):
        note_cancellation(Actor(by="ada", known=Known(door="chat", token="ada")))
        raise KeyboardInterrupt

    monkeypatch.setattr(trees, "current", cancel)
    with acting("chat"), FakeProvider(other=[[call("coverage"), call("test_times")]]) as provider:
        result = Chat(make_shop(tmp_path), provider)("what is untested, and what is slow?")
    assert (result.exit_code, result.cancelled_by, len(provider.requests)) == (130, "the token ada (chat)", 1)
    assert [run.status for run in orchestrator.runs().runs] == ["cancelled", "cancelled"]


@pytest.mark.slow
def test_each_measurement_reaches_the_model_and_has_a_log(tmp_path):
    repo = make_shop(tmp_path, {"shop/sizes.py": SIZES, "tests/test_sizes.py": SIZE_TEST})
    (repo / "shop/sizes.py").write_text(SIZES.replace("small", "tiny"))
    git(repo, "switch", "-c", "tiny")
    git(repo, "commit", "-am", "Say tiny")
    git(repo, "switch", "main")
    expected = [
        (call("read", path="shop/sizes.py", symbol="size"), "2|    if grams > 500:"),
        (call("search", pattern="def size"), "shop/sizes.py:1"),
        (call("run_tests", tests=["tests/test_prices.py"]), "2 passed"),
        (call("test_times"), "s  tests/test_sizes.py::test_size"),
        (call("coverage", path="shop/sizes.py"), 'shop/sizes.py:3  return "large"'),
        (call("affected_tests", path="shop/prices.py", symbol="label"), "tests/test_prices.py::test_label"),
        (call("mutants", path="shop/sizes.py"), "shop/sizes.py:2 in size"),
        (call("check", head="tiny"), "tiny against main is `fail`"),
    ]
    said = forever(lambda request: "Line 3 is never run." if request.tools else "OK")  # `mutate` asks for faults
    with FakeProvider(other=[[each for each, _ in expected], said]) as provider:
        chat = Chat(repo, provider)
        result = chat("how good are the tests, which are slow, and is my branch fine?")

    for output, (_, words) in zip(outputs(result), expected, strict=True):
        assert words in output
        assert words in provider.requests[-1].last
    assert (result.outcome, result.reason, len(chat.told)) == ("answered", "Line 3 is never run.", 8)
    measured = [line.split()[1].rstrip(":") for line in result.details if line.startswith("run ")]
    assert [orchestrator.verify_audit(run).ok for run in measured] == [True] * 6
    assert result.usage.test_runs > 0


@pytest.mark.slow
def test_several_requests_run_in_order_on_one_yes_and_the_model_reads_what_they_did(tmp_path):
    repo = make_shop(tmp_path, {"shop/sizes.py": SIZES})
    patch = make_patch(repo, {"shop/prices.py": PRICES.replace(BUG, FIX)})
    size_id = "tests/test_sizes.py::test_size"
    writer = [
        [create("tests/test_sizes.py", SIZE_TEST), call("submit", summary="Test a light parcel", tests=[size_id])],
        [create(TEST_FILE, TEST), submit(TEST_ID)],
        give_up("There is nothing to add."),
    ]
    proposals = [
        call("propose_run", skill="unit-tests", path="shop/sizes.py", request="Test a light parcel", by_model=True),
        reproduce(f"discount is wrong. Use {patch}\n\n{patch.read_text()}", by_model=True),
        call("propose_run", skill="unit-tests", path="shop/prices.py", request="Test more", by_model=True),
        call("propose_run", skill="unit-tests", path="shop", request="Test the rest"),
    ]

    def read_them(request):
        parts = [(first, "result"), (second, "tests"), (second, "diff"), (last, "refusals"), (last, "log")]
        return [call("list_runs"), *(call("read_run", run=run.run_id, part=part) for run, part in parts)]

    with FakeProvider(test_writer=writer, other=[[*proposals, answer()], read_them, "Two tests."]) as provider:
        chat = Chat(repo, provider)
        assert len(chat("test sizes, reproduce the discount bug, then test prices and the rest").proposals) == 4
        assert branches(repo) == ["main"]
        last = chat("yes")
        first, second = last.earlier
        told = chat("what did you write, and why did you stop?")

    assert (first.tests, second.outcome, second.tests) == ((size_id,), "reproduced", (TEST_ID,))
    assert git(repo, "diff", "--name-only", "main", second.branch).split() == [TEST_FILE, "tests/test_sizes.py"]
    assert (last.exit_code, [each.request for each in last.proposals]) == (1, ["Test the rest"])
    assert TEST_ID in provider.asked("other")[1].text
    expected = [second.run_id, size_id, "checks: assert discount(2000, 10) == 1800", "+def test_percent"]
    for output, words in zip(outputs(told), [*expected, "nothing to add", "accepted by the user"], strict=True):
        assert words in output
