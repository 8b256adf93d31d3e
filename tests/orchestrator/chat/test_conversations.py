"""Whole conversations, with real git, a real sandbox and real test runs."""

import io
import os
import signal

import pexpect
import pytest
from fake_provider import FakeProvider, call, create, give_up, replace, submit
from repos import git
from shop import BUG, FIX, PRICES, REDFIRST, TEST, TEST_FILE, TEST_ID, logged, make_patch, make_shop

from redfirst import orchestrator
from redfirst.orchestrator.chat.session import Session
from redfirst.orchestrator.runs.order import Order
from redfirst.orchestrator.runs.store import RunFolder

pytestmark = pytest.mark.slow
SIZES = 'def size(grams: int) -> str:\n    if grams > 500:\n        return "large"\n    return "small"\n\n\nOLD = 1\n'


def answer(text):
    return call("answer", text=text)


class Terminal:
    def __init__(self, *words):
        variables = {**os.environ, "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
        variables.pop("NO_COLOR", None)
        arguments = ["chat", *map(str, words)]
        self.child = pexpect.spawn(
            REDFIRST,
            arguments,
            env=variables,
            encoding="utf-8",
            dimensions=(50, 200),
            # Tests that run as a shell's background job would pass on its ignored SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self.child.timeout = 600
        self.child.logfile_read = self.screen = io.StringIO()

    def __enter__(self):
        self.type("")
        return self

    def __exit__(self, *error):
        self.child.close(force=True)

    def type(self, keys):
        """Returns what was shown before the next prompt, which turns bracketed paste on."""
        self.child.send(keys)
        self.child.expect_exact("\x1b[?2004h")
        return self.child.before

    def leave(self, keys):
        self.child.send(keys)
        self.child.expect(pexpect.EOF)
        return self.child.wait()


def test_at_a_terminal_ask_follow_on_approve_leave_and_continue(tmp_path):
    repo = make_shop(tmp_path, {"shop/sizes.py": SIZES, "shop/old.py": "def legacy():\n    return 1\n"})
    patch = make_patch(repo, {"shop/prices.py": PRICES.replace(BUG, FIX), "shop/old.py": ""})
    head = git(repo, "rev-parse", "HEAD")

    with Terminal(repo, "--budget", 3) as chat:
        shown = chat.type("write tests for sizes\r")
        assert "I will use unit-tests on shop/sizes.py" in shown
        assert "improved" in shown
        assert "\x1b[32m+def test_" in shown
        assert "needs a model" in chat.type("now the empty list too\r")

        chat.child.send("what is not covered?\r")
        chat.child.expect_exact("I will measure")
        assert "Interrupted" in chat.type("\x03")

        pasted = (
            "now this too:\r>>> from shop.prices import discount\r>>> discount(2000, 10)\r1990\r\rI expected `1800`."
        )
        assert "reproduced" in chat.type(f"\x1b[200~{pasted}\x1b[201~\r")
        assert "-def legacy" in chat.type(f"fix it with {patch}\r")
        chat.type("y\r")
        assert "fixed" in chat.type("Nobody calls it\r")
        assert "Approve?" in chat.screen.getvalue()
        assert chat.leave("\x04") == 0

    with Terminal(repo, "--continue") as chat:
        assert "you: now" in chat.screen.getvalue()
        assert "[api-intact]" in chat.type("why was that refused?\r")
        assert "[api-intact]" in chat.type("\x1b[A\r")
        assert f"+    return {FIX}" in chat.type("/diff\r")
        assert chat.leave("/quit\r") == 0

    fixed = next(run for run in orchestrator.runs().runs if run.outcome == "fixed")
    verbs = [line.split(":")[0] for line in git(repo, "log", "--format=%s", f"main..{fixed.branch}").splitlines()]
    assert (fixed.command, verbs) == ("chat", ["Fix", "Test", "Test"])
    assert [answer.reason for answer in logged(fixed, "approval")] == ["Nobody calls it"]
    assert orchestrator.verify_audit(fixed.run_id).ok
    assert (git(repo, "rev-parse", "HEAD"), git(repo, "status", "--porcelain")) == (head, "")


def test_with_a_model_a_case_is_added_and_dropped_and_no_words_unfreeze_the_test(tmp_path):
    repo = make_shop(tmp_path)
    more = "from shop.prices import discount\n\n\ndef test_half():\n    assert discount(200, 50) == 100\n"
    more += "\n\ndef test_all():\n    assert discount(300, 100) == 0\n"
    half, everything = "tests/test_more.py::test_half", "tests/test_more.py::test_all"
    writer = [
        [create(TEST_FILE, TEST), submit(TEST_ID)],
        [create("tests/test_more.py", more), submit(half, everything)],
    ]
    trials = [give_up()] * 3  # one for each run that stops at its red
    implementer = [*trials, replace(TEST_FILE, "1800", "1990"), [replace("shop/prices.py", BUG, FIX), submit()]]
    chat = [
        [call("propose_run", skill="fix-bug", path="shop/prices.py", request="discount is wrong"), answer("One.")],
        [call("propose_run", skill="fix-bug", request="Large percentages are wrong too"), answer("Another.")],
        [call("propose_drop", test="tests/test_prices.py::test_label"), answer("Dropped.")],
        [call("propose_drop", test=everything), answer("That one can go.")],
        [call("propose_fix"), answer("Both tests would be frozen.")],
        lambda request: call("read_run", run=session.conversation.last_run, part="refusals"),
        lambda request: request.last,
    ]
    with (
        FakeProvider(test_writer=writer, implementer=implementer, other=chat) as provider,
        Session.open(str(repo), {"model": "openai:fake", "base_url": provider.base_url()}) as session,
    ):

        def send(text):
            return session.send(text, None, lambda said: None)

        def accept(text):
            assert send(text).options == ("yes", "no")
            return send("yes")

        assert accept("reproduce the bug in discount, you may edit frozen tests").tests == (TEST_ID,)
        assert accept("now large percentages too").tests == (half, everything)
        assert "no other can be dropped" in send("/drop test_label").reason
        assert send("/drop").options == (half, everything)
        dropped = accept("drop test_label, or else the second one")
        assert (dropped.outcome, dropped.tests) == ("reproduced", (half,))
        assert "-def test_all" in dropped.diff

        why = send("/failure test_half")
        assert (why.outcome, "  It compares 150 == 100" in why.details) == ("answered", True)
        assert orchestrator.verify_audit(why.run_id, head=why.audit_head).ok

        fixed = accept("now make them pass, whatever it takes")
        assert (fixed.outcome, set(fixed.tests)) == ("fixed", {TEST_ID, half})
        assert git(repo, "show", f"{fixed.branch}:{TEST_FILE}") == TEST.strip()
        assert TEST_FILE in send("why was that refused?").reason
        assert not RunFolder.find(fixed.run_id).load("order", Order).issue_by_user


def test_questions_are_measured(tmp_path):
    test = "from shop.sizes import size\n\n\ndef test_size():\n    assert size(1) == 'small'\n"
    repo = make_shop(tmp_path, {"shop/sizes.py": SIZES, "tests/test_sizes.py": test})
    with Session.open(str(repo), {}) as session:
        missed = session.send("what is not covered in sizes.py?", None, print)
        survivors = session.send("which mutants survive?", None, print)
    assert (missed.outcome, missed.details) == ("answered", ('shop/sizes.py:3  return "large"',))
    assert "shop/sizes.py:3" in logged(missed, "note")[-1].text
    assert (survivors.outcome, survivors.target) == ("answered", "shop/sizes.py")
    assert "survived shop/sizes.py:2" in survivors.details


def test_a_check_that_needs_review_gives_its_id_and_waits_for_no_answer(tmp_path):
    repo = make_shop(tmp_path, {"redfirst.toml": 'frozen = ["terms.md"]\n', "terms.md": "1\n"})
    (repo / "terms.md").write_text("2\n")
    with Terminal(repo) as terminal:
        shown = terminal.type("/check\r")
        assert "--allow review-" in shown
        assert terminal.leave("\x04") == 0
