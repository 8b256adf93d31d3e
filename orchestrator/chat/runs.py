"""Starts runs for a conversation. A follow-on starts from the last run's branch; the checkout is never used."""

import re
from dataclasses import replace
from pathlib import Path

from ...agents.job import Draft
from ...agents.registry import STRATEGIES
from ...policies.approvals import Known
from ...policies.audit.reader import event_of, records
from ...policies.errors import BadInput
from ...policies.events import Acted
from ...policies.facts import WEAK_ORACLE
from ...policies.paths import PathClasses
from ...policies.wording import counted
from ...sandbox.git.command import entries, git
from ...skills.schema import Phase, Skill
from ...skills.words import PATCH_FILE, prose, says
from ..commands import run as running
from ..reports.next_steps import can_go_on
from ..runs import inputs
from ..runs.order import Order
from ..runs.results import RunResult
from ..runs.resume import ADJUSTABLE
from ..runs.store import RunFolder
from ..runs.waivers import observe
from .acts import DIFF, has_example, pasted_patch
from .context import ChatContext
from .conversation import UNFIXED, Step
from .intent import Intent, is_red_first, needs_a_report, question_for
from .result import ChatResult, answered, of_run

_ONLY_RED = r"(?:don't|do not|no|without|not) (?:\w+ )?(?:fix\w*|implement\w*|touch\w*)|(?:just|only) (?:a |the )?test"


def _needs(phase: Phase) -> set[str | None]:
    return {STRATEGIES[phase.agent][name].needs for name in phase.strategies}


def require_example(chat: ChatContext, intent: Intent) -> Intent:
    """With no model, a red test is made from an example, so one is asked for before anything is spent."""
    skill = intent.skill
    if not skill or intent.question or chat.settings.model or not needs_a_report(skill) or has_example(intent.text):
        return intent
    if None not in _needs(skill.rules.phases[0]):
        return intent
    asked = "With no model I need an example. What do you call, and what should come back? A traceback will do too."
    return replace(intent, question=question_for(intent, "example", asked))


def work(chat: ChatContext, intent: Intent, skill: Skill) -> ChatResult:
    first, place = skill.rules.phases[0], intent.place
    patch = _patch(chat, intent.text)
    base = chat.tip if intent.follows else None
    last = chat.conversation.steps[-1] if base else None
    in_words = last is not None and _describes_a_case(intent, skill, last)
    at_hand = {None, "patch"} if patch else {None}
    if not chat.settings.model and (in_words or not _needs(first) & at_hand):
        what = "A test for a case that you describe" if in_words else f"The skill `{skill.name}`"
        other = f"{_how_to_give_a_patch(chat)} " if "patch" in first.strategies else ""
        raise BadInput(f"{what} needs a model, and none is set.", f"{other}{_how_to_set_a_model(chat)}")
    fix = patch is not None or _wants_a_fix(intent, last)
    on_place = f" on {place}" if place else ""
    start = last.branch if last else "your last commit"
    extent = "" if fix or not is_red_first(skill) else ", and stop at the failing test"
    chat.say(f"I will use {skill.name}{on_place}, starting from {start}{extent}.")
    text = DIFF.split(intent.text)[0].strip() or skill.name
    if place and place.symbol and place.symbol.rpartition(".")[2] not in intent.text:
        text += f"\n\nThis is about `{place.symbol}`."
    if last and chat.settings.model:
        text += f"\n\nIt follows on from: {inputs.parse_issue(last.request).title}"
    result = running.start(
        chat.repository.path,
        issue=inputs.parse_issue(text),
        skill=skill.name,
        why=intent.why,
        target=_target(intent, skill),
        base=base,
        fix=fix,
        patch=patch,
        strategies=["model"] if in_words and "model" in first.strategies else (),
        flags=chat.flags,
        listener=chat.listener,
        command="chat",
    )
    return remember(chat, result)


def _how_to_give_a_patch(chat: ChatContext) -> str:
    return "Paste a diff into the message." if chat.remote_user else "Name a patch file, or paste a diff."


def _how_to_set_a_model(chat: ChatContext) -> str:
    if chat.remote_user:
        return "Whoever runs this server can set a model."
    return "For a model, start the chat with --model PROVIDER:NAME."


def _describes_a_case(intent: Intent, skill: Skill, last: Step) -> bool:
    """The same work on the same code again can only be about a case that was put in words."""
    if "target" not in skill.rules.inputs or is_red_first(skill):
        return False
    path = intent.place.path if intent.place else None
    same_work = (last.skill, last.target) == (skill.name, path) and intent.same_place
    return same_work and not says(r"more|again", intent.text.lower())


def _wants_a_fix(intent: Intent, last: Step | None) -> bool:
    said = prose(intent.text).lower()
    asks_for_red = says(r"repro\w*|(?:failing|red|regression) tests?", said) and not says(r"fix\w*|implement", said)
    stays_red = last is not None and last.outcome in UNFIXED and not says(r"fix\w*", said)
    return not (asks_for_red or stays_red or says(_ONLY_RED, said))


def _target(intent: Intent, skill: Skill) -> str | None:
    if intent.place and intent.place.path != ".":
        return intent.place.path
    return "." if "target" in skill.rules.inputs else None


def _patch(chat: ChatContext, text: str, *, must_exist: bool = False) -> bytes | None:
    if pasted := pasted_patch(text):
        return pasted
    named = PATCH_FILE.search(prose(text))
    if chat.remote_user and named and must_exist:
        raise BadInput("No file of the server can be named as a patch.", "Paste the diff into the message.")
    path = Path(named[0]).expanduser() if named and not chat.remote_user else None
    return inputs.read_patch(path) if path and (must_exist or path.is_file()) else None


def remember(chat: ChatContext, result: RunResult) -> ChatResult:
    """A run that goes on after a pause takes its own place among the steps."""
    conversation = chat.conversation
    conversation.last_run = result.run_id
    conversation.paused.pop(result.run_id or "", None)
    if result.run_id and result.audit_head and can_go_on(result):
        conversation.paused[result.run_id] = result.audit_head
    tip = chat.repository.branch_tip(result.branch) if result.branch else None
    pending = proposed_diff(Path(result.audit)) if result.outcome == "waiting" and result.audit else ""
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
        by_model=order.issue.by_model,
    )
    shown = next((each.tip for each in conversation.steps if each.run_id == step.run_id), order.base)
    if order.draft and shown == order.base:
        shown = order.draft.commit
    conversation.steps = [*(each for each in conversation.steps if each.run_id != step.run_id), step]
    return of_run(result).model_copy(update={"diff": chat.diff(shown, tip) + pending})


def proposed_diff(log: Path) -> str:
    """The diff that a person is asked to approve. It is on no branch yet."""
    actions = [event_of(log, record) for record in records(log) if record.kind == "action"]
    diffs = [each.detail.get("diff") for each in actions if isinstance(each, Acted) and each.action == "proposed"]
    return str(diffs[-1]) if diffs else ""


def last_step(chat: ChatContext, verb: str) -> tuple[Step, str]:
    if (tip := chat.tip) is None:
        gone = (
            "The last run's branch is merged or deleted" if chat.conversation.steps else "No run has made a branch yet"
        )
        raise BadInput(f"{gone}, so there is nothing to {verb}.", "Describe the bug, or say which code needs tests.")
    return chat.conversation.steps[-1], tip


def fix(chat: ChatContext, intent: Intent) -> ChatResult:
    """The tests that the user has seen are judged red again and frozen, all of them in one run."""
    last, tip = last_step(chat, "fix")
    if last.outcome not in UNFIXED:
        raise BadInput(f"The last run ended `{last.outcome}`, with no failing test.", "Describe what is wrong.")
    if (patch := _patch(chat, intent.text, must_exist=True)) is None and not chat.settings.model:
        raise BadInput("A fix needs a model or a patch.", f"{_how_to_give_a_patch(chat)} {_how_to_set_a_model(chat)}")
    chain = [last]
    for step in reversed(chat.conversation.steps):
        if step.tip == chain[0].base and step.outcome in UNFIXED:
            chain.insert(0, step)
    tests = tuple(dict.fromkeys(test for step in chain for test in step.tests))
    oracle = WEAK_ORACLE if any(step.oracle == WEAK_ORACLE for step in chain) else last.oracle
    author = "your patch" if patch else "the model"
    chat.say(f"I will freeze the {counted(len(tests), 'failing test')}, and fix with {author}.")
    request = "\n".join(step.request for step in chain)
    by_model = any(step.by_model for step in chain)
    whole = last.model_copy(update={"base": chain[0].base, "request": request, "by_model": by_model})
    return _run_again(chat, whole, Draft(commit=tip, tests=tests, oracle=oracle), patch, fix=True)


def drop(chat: ChatContext, intent: Intent) -> ChatResult:
    """What is left meets the gates again, a fix included: it may have rested on the test that goes."""
    last, tip = last_step(chat, "drop")
    functions = list(dict.fromkeys(test.partition("[")[0] for test in last.tests))
    if len(gone := _meant(functions, intent.text)) != 1:
        if not gone:
            cause = "That is not a test that the last run added, and no other can be dropped here."
            raise BadInput(cause, f"It added: {', '.join(functions[:10]) or 'none'}. `undo` goes back a run.")
        question = question_for(intent, "test", "Which test?", gone[:20])
        chat.conversation.question = question
        return ask_back(question.asked, question.options)
    if gone == functions:
        chat.conversation.steps = [step for step in chat.conversation.steps if step.base != last.base]
        return answered(
            f"That was the run's only test, so I have gone back to before it. {last.branch} is left as it is."
        )
    path = chat.repository.path
    classes = PathClasses(chat.settings.paths)
    changed = entries(git(path, "diff-tree", "-r", "-z", "--name-only", "--no-renames", last.base, tip))
    source = [each for each in changed if not classes.of(each).startswith("test")]
    patch = git(path, "diff-tree", "-p", "--binary", last.base, tip, "--", *source) if source else None
    kept = tuple(test for test in last.tests if test.partition("[")[0] not in gone)
    chat.say(f"I will take out {gone[0]}, and have the rest judged again.")
    draft = Draft(commit=tip, tests=kept, without=tuple(gone), oracle=last.oracle)
    return _run_again(chat, last, draft, patch, fix=patch is not None)


def _meant(tests: list[str], text: str) -> list[str]:
    said = text.lower()
    if names := re.findall(r"[\w./:-]*test_[\w./:]*\w", text):
        endings = tuple(f"::{name}" for name in names)
        return [test for test in tests if f"::{test}".endswith(endings)]
    for word, index in (("first", 0), ("second", 1), ("third", 2), ("last", len(tests) - 1)):
        if says(word, said):
            return tests[index : index + 1]
    words = re.findall(r"\w{4,}", re.sub(r"\b(?:drop|remove|delete|that|this|tests?|please)\b", "", said))
    matching: list[str] = []
    for test in tests:
        function = test.rpartition("::")[2].lower()
        if any(word in function for word in words):
            matching.append(test)
    return matching or tests


def _run_again(chat: ChatContext, step: Step, draft: Draft, patch: bytes | None, *, fix: bool) -> ChatResult:
    result = running.start(
        chat.repository.path,
        issue=inputs.parse_issue(step.request).model_copy(update={"by_model": step.by_model}),
        skill=step.skill,
        why=f"as in run {step.run_id}",
        target=step.target,
        base=step.base,
        draft=draft,
        fix=fix,
        patch=patch,
        strategies=["patch"] if patch else (),
        flags=chat.flags,
        listener=chat.listener,
        command="chat",
    )
    return remember(chat, result)


def ask_back(question: str, options: tuple[str, ...]) -> ChatResult:
    return ChatResult(outcome="waiting", reason=question, question=question, options=options, exit_code=2)


def continue_run(chat: ChatContext, intent: Intent) -> ChatResult:
    """Only the user's own words come here: no model's answer is ever read as an approval."""
    if chat.remote_user and not chat.remote_user.may_approve and intent.act != "resume":
        raise BadInput(f"Your token lacks the approve role, so it cannot {intent.act}.", "Ask someone who has it.")
    if (run := chat.conversation.last_run) is None:
        raise BadInput(f"There is no run to {intent.act}.", "`redfirst runs` lists those of other conversations.")
    if intent.act == "resume":
        flags = {name: chat.flags.get(name) for name in ADJUSTABLE}
        return remember(chat, running.resume(run, flags=flags, listener=chat.listener))
    approved = intent.act == "approve"
    by = chat.remote_user.name if chat.remote_user else None
    known = Known(door="chat", token=by) if by else observe("chat")
    result = running.answer(run, approved=approved, known=known, by=by, reason=intent.text, listener=chat.listener)
    return remember(chat, result)
