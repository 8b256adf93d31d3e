"""Starts runs for a conversation. A follow-on starts from the last run's branch; the checkout is never used."""

import re
from dataclasses import replace
from pathlib import Path

from ...agents.registry import STRATEGIES
from ...agents.test_writer.draft import Draft
from ...policies.audit.reader import event_of, records
from ...policies.errors import BadInput
from ...policies.events import Acted
from ...policies.facts import WEAK_ORACLE
from ...policies.paths import PathClasses
from ...sandbox.git.command import entries, git
from ...skills.schema import Phase, Skill
from ..commands import run as running
from ..runs import inputs
from ..runs.order import Order
from ..runs.results import RunResult
from ..runs.resume import ADJUSTABLE
from ..runs.store import RunFolder
from .acts import DIFF, has_example
from .context import Desk
from .conversation import Step
from .parser import Reading, is_red_first, needs_a_report, question_for
from .result import ChatResult, of_run, told
from .topics import says
from .words import PATCH_FILE, prose

_A_MODEL = "Start the chat with --model PROVIDER:NAME"
_ONLY_RED = r"(?:don't|do not|no|without|not) (?:\w+ )?(?:fix\w*|implement\w*|touch\w*)|(?:just|only) (?:a |the )?test"
_UNFIXED = ("reproduced", "not-fixed")


def _needs(phase: Phase) -> set[str | None]:
    return {STRATEGIES[phase.agent][name].needs for name in phase.strategies}


def lacking(desk: Desk, reading: Reading) -> Reading:
    """With no model, a red test is made from an example, so one is asked for before anything is spent."""
    skill = reading.skill
    if not skill or reading.question or desk.settings.model or not needs_a_report(skill) or has_example(reading.text):
        return reading
    if None not in _needs(skill.rules.phases[0]):
        return reading
    asked = "With no model I need an example. What do you call, and what should come back? A traceback will do too."
    return replace(reading, question=question_for(reading, "example", asked))


def work(desk: Desk, reading: Reading, skill: Skill) -> ChatResult:
    first, patch, place = skill.rules.phases[0], _patch(desk, reading.text), reading.place
    base = desk.tip if reading.follows else None
    last = desk.talk.steps[-1] if base else None
    # The same work on the same code again can only be about a case that was put in words.
    in_words = last and "target" in skill.rules.inputs and not is_red_first(skill)
    in_words = in_words and last and (last.skill, last.target) == (skill.name, place and place.path)
    in_words = in_words and reading.same_place and not says(r"more|again", reading.text.lower())
    if not desk.settings.model and (in_words or not _needs(first) & {None, patch and "patch"}):
        what = "A test for a case that you describe" if in_words else f"The skill `{skill.name}`"
        other = ", or name a patch file" if "patch" in first.strategies else ""
        raise BadInput(f"{what} needs a model, and none is set.", f"{_A_MODEL}{other}.")
    said = prose(reading.text).lower()
    asks_for_red = says(r"repro\w*|(?:failing|red|regression) tests?", said) and not says(r"fix\w*|implement", said)
    stays_red = bool(last and last.outcome in _UNFIXED) and not says(r"fix\w*", said)
    fix = patch is not None or not (asks_for_red or stays_red or says(_ONLY_RED, said))
    start = last.branch if last else "your last commit"
    extent = "" if fix or not is_red_first(skill) else ", and stop at the failing test"
    desk.say(f"I will use {skill.name}{f' on {place}' if place else ''}, starting from {start}{extent}.")
    about = (
        f"\n\nThis is about `{place.symbol}`."
        if place and place.symbol and place.symbol.rpartition(".")[2] not in reading.text
        else ""
    )
    context = (
        f"\n\nIt follows on from: {inputs.parse_issue(last.request).title}" if last and desk.settings.model else ""
    )
    result = running.start(
        desk.repository.path,
        issue=inputs.parse_issue(f"{DIFF.split(reading.text)[0].strip() or skill.name}{about}{context}"),
        skill=skill.name,
        why=reading.why,
        target=place.path if place and place.path != "." else "." if "target" in skill.rules.inputs else None,
        base=base,
        fix=fix,
        patch=patch,
        strategies=["model"] if in_words and "model" in first.strategies else (),
        flags=desk.flags,
        listener=desk.listener,
        command="chat",
    )
    return remember(desk, result)


def _patch(desk: Desk, text: str, *, must_exist: bool = False) -> bytes | None:
    if pasted := DIFF.search(text):
        return f"{text[pasted.start() :].partition(chr(10) + '```')[0]}\n".encode()
    named = PATCH_FILE.search(prose(text))
    if desk.guest and named and must_exist:
        raise BadInput("No file of the server can be named as a patch.", "Paste the diff into the message.")
    path = Path(named[0]).expanduser() if named and not desk.guest else None
    return inputs.read_patch(path) if path and (must_exist or path.is_file()) else None


def remember(desk: Desk, result: RunResult) -> ChatResult:
    """A run that goes on after a pause takes its own place among the steps."""
    talk = desk.talk
    talk.last_run = result.run_id
    tip = desk.repository.branch_tip(result.branch) if result.branch else None
    pending = _on_trial(Path(result.audit)) if result.outcome == "waiting" and result.audit else ""
    if not (tip and result.branch and result.run_id and result.skill):
        return of_run(result).model_copy(update={"diff": pending})
    order = RunFolder.find(result.run_id).load("order", Order)
    step = Step(
        run_id=result.run_id,
        skill=result.skill,
        request=order.issue.text,
        target=order.target,
        base=order.base,
        tip=tip,
        branch=result.branch,
        outcome="not-fixed" if result.oracle and result.outcome in ("waiting", "error") else result.outcome,
        tests=result.tests,
        oracle=result.oracle,
    )
    shown = next((each.tip for each in talk.steps if each.run_id == step.run_id), order.base)
    shown = order.draft.commit if order.draft and shown == order.base else shown
    talk.steps = [*(each for each in talk.steps if each.run_id != step.run_id), step]
    return of_run(result).model_copy(update={"diff": desk.diff(shown, tip) + pending})


def _on_trial(log: Path) -> str:
    """The diff that a person is asked to approve. It is on no branch yet."""
    actions = [event_of(log, record) for record in records(log) if record.kind == "action"]
    diffs = [each.detail.get("diff") for each in actions if isinstance(each, Acted) and each.action == "proposed"]
    return str(diffs[-1]) if diffs else ""


def _last(desk: Desk, verb: str) -> tuple[Step, str]:
    if (tip := desk.tip) is None:
        gone = "The last run's branch is merged or deleted" if desk.talk.steps else "No run has made a branch yet"
        raise BadInput(f"{gone}, so there is nothing to {verb}.", "Describe the bug, or say which code needs tests.")
    return desk.talk.steps[-1], tip


def fix(desk: Desk, reading: Reading) -> ChatResult:
    """The tests that the user has seen are judged red again and frozen, all of them in one run."""
    last, tip = _last(desk, "fix")
    if last.outcome not in _UNFIXED:
        raise BadInput(f"The last run ended `{last.outcome}`, with no failing test.", "Describe what is wrong.")
    if (patch := _patch(desk, reading.text, must_exist=True)) is None and not desk.settings.model:
        raise BadInput(
            "A fix needs a model or a patch.", f"Say `fix it with FILE.patch`, or paste a diff. Or: {_A_MODEL}."
        )
    chain = [last]
    for step in reversed(desk.talk.steps):
        if step.tip == chain[0].base and step.outcome in _UNFIXED:
            chain.insert(0, step)
    tests = tuple(dict.fromkeys(test for step in chain for test in step.tests))
    oracle = WEAK_ORACLE if any(step.oracle == WEAK_ORACLE for step in chain) else last.oracle
    desk.say(f"I will freeze the {len(tests)} failing test(s), and fix with {'your patch' if patch else 'the model'}.")
    whole = last.model_copy(update={"base": chain[0].base, "request": "\n".join(step.request for step in chain)})
    return _again(desk, whole, Draft(commit=tip, tests=tests, oracle=oracle), patch, fix=True)


def drop(desk: Desk, reading: Reading) -> ChatResult:
    """What is left meets the gates again, a fix included: it may have rested on the test that goes."""
    last, tip = _last(desk, "drop")
    functions = list(dict.fromkeys(test.partition("[")[0] for test in last.tests))
    if len(gone := _meant(functions, reading.text)) != 1:
        if not gone:
            cause = "That is not a test that the last run added, and no other can be dropped here."
            raise BadInput(cause, f"It added: {', '.join(functions[:10]) or 'none'}. `undo` goes back a run.")
        question = question_for(reading, "test", "Which test?", gone[:20])
        desk.talk.question = question
        return asking(question.asked, question.options)
    if gone == functions:
        desk.talk.steps = [step for step in desk.talk.steps if step.base != last.base]
        return told(f"That was the run's only test, so I have gone back to before it. {last.branch} is left as it is.")
    path = desk.repository.path
    classes = PathClasses(desk.settings.paths)
    changed = entries(git(path, "diff-tree", "-r", "-z", "--name-only", "--no-renames", last.base, tip))
    source = [each for each in changed if not classes.of(each).startswith("test")]
    patch = git(path, "diff-tree", "-p", "--binary", last.base, tip, "--", *source) if source else None
    kept = tuple(test for test in last.tests if test.partition("[")[0] not in gone)
    desk.say(f"I will take out {gone[0]}, and have the rest judged again.")
    draft = Draft(commit=tip, tests=kept, without=tuple(gone), oracle=last.oracle)
    return _again(desk, last, draft, patch, fix=patch is not None)


def _meant(tests: list[str], text: str) -> list[str]:
    said = text.lower()
    if names := re.findall(r"[\w./:-]*test_[\w./:]*\w", text):
        return [test for test in tests if any(f"::{test}".endswith(f"::{name}") for name in names)]
    for word, index in (("first", 0), ("second", 1), ("third", 2), ("last", len(tests) - 1)):
        if says(word, said):
            return tests[index : index + 1]
    words = re.findall(r"\w{4,}", re.sub(r"\b(?:drop|remove|delete|that|this|tests?|please)\b", "", said))
    return [test for test in tests if any(word in test.rpartition("::")[2].lower() for word in words)] or tests


def _again(desk: Desk, step: Step, draft: Draft, patch: bytes | None, *, fix: bool) -> ChatResult:
    result = running.start(
        desk.repository.path,
        issue=inputs.parse_issue(step.request),
        skill=step.skill,
        why=f"as in run {step.run_id}",
        target=step.target,
        base=step.base,
        draft=draft,
        fix=fix,
        patch=patch,
        strategies=["patch"] if patch else (),
        flags=desk.flags,
        listener=desk.listener,
        command="chat",
    )
    return remember(desk, result)


def asking(question: str, options: tuple[str, ...]) -> ChatResult:
    return ChatResult(outcome="waiting", reason=question, question=question, options=options, exit_code=2)


def go_on(desk: Desk, reading: Reading) -> ChatResult:
    """Only the user's own words come here: no model's answer is ever read as an approval."""
    if desk.guest and not desk.guest.may_approve and reading.act != "resume":
        raise BadInput(f"Your token lacks the approve role, so it cannot {reading.act}.", "Ask someone who has it.")
    if (run := desk.talk.last_run) is None:
        raise BadInput(f"There is no run to {reading.act}.", "`redfirst runs` lists those of other conversations.")
    if reading.act == "resume":
        flags = {name: desk.flags.get(name) for name in ADJUSTABLE}
        return remember(desk, running.resume(run, flags=flags, listener=desk.listener))
    approved, by = reading.act == "approve", desk.guest.name if desk.guest else None
    return remember(desk, running.answer(run, approved=approved, by=by, reason=reading.text, listener=desk.listener))
