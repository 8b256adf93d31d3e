"""Work that a model has proposed starts on the user's own `yes`, and on nothing else."""

import os
from collections.abc import Sequence

from ...policies.audit.secrets import Redactor
from ...policies.chat import ChatCall, judge_call
from ...policies.errors import BadInput, Interrupted, RedfirstError
from ...policies.wording import counted
from ...skills.router import skips_red
from ...skills.schema import Skill
from ..commands import run as running
from ..runs import inputs
from ..runs.results import error_result
from . import runs
from .context import ChatContext
from .conversation import Proposal
from .direct import NO, YES, bare
from .intent import Intent
from .result import ChatResult, answered


def asking(result: ChatResult) -> ChatResult:
    """To a script this is any other question: nothing has run, and the exit code says so."""
    count = len(result.proposals)
    question = f"Start {'this run' if count == 1 else 'these ' + counted(count, 'run')}? Say `yes` or `no`."
    asked = {"outcome": "waiting", "question": question, "options": ("yes", "no"), "exit_code": 2}
    return result.model_copy(update=asked)


def settle(chat: ChatContext, skills: Sequence[Skill], text: str) -> ChatResult | None:
    """None unless the whole message answers the question. Any more words, and it is a new message."""
    conversation = chat.conversation
    if not conversation.proposals or bare(text) not in (*YES, *NO):
        return None
    if bare(text) in NO:
        conversation.proposals = []
        return answered("All right; nothing was started.").model_copy(update={"act": "cancel"})
    done: list[ChatResult] = []
    # A run that fails, waits or is stopped must be seen before the next one builds on it.
    while conversation.proposals and not (done and done[-1].exit_code):
        proposal = conversation.proposals.pop(0)
        try:
            conversation.save()  # a process that is killed must not leave it to be started twice
            result = _start(chat, skills, proposal)
        except KeyboardInterrupt:
            result = error_result(ChatResult, "Interrupted.", Interrupted.exit_code)
        except RedfirstError as error:
            result = error_result(ChatResult, Redactor(os.environ).text(str(error)), error.exit_code)
        done.append(result.model_copy(update={"act": proposal.act, "target": proposal.target}))
    return done[-1].model_copy(update={"earlier": tuple(done[:-1])})


def _start(chat: ChatContext, skills: Sequence[Skill], proposal: Proposal) -> ChatResult:
    if proposal.act == "work":
        return _work(chat, skills, proposal)
    if runs.last_step(chat, proposal.act)[0].run_id != proposal.step:
        raise BadInput(f"Run {proposal.step} is no longer the last, so that proposal has lapsed.", "Ask again.")
    if proposal.act == "fix":
        return runs.fix(chat, Intent(act="fix", text=""))
    return runs.drop(chat, Intent(act="drop", text=proposal.test))


def _work(chat: ChatContext, skills: Sequence[Skill], proposal: Proposal) -> ChatResult:
    """The request is only ever an issue. A diff or a file's name in it is never taken for a patch."""
    # The skill may have been edited since it was proposed.
    skill = next((skill for skill in skills if skill.name == proposal.skill), None)
    subjects: dict[str, str | list[str]] = {"skill": proposal.skill or ""}
    call = ChatCall(tool="propose_run", subjects=subjects, skips_red=skips_red(skill) if skill else None)
    if refusal := judge_call(call):
        raise BadInput(refusal.reason, "Nothing was started.")
    base = None if proposal.afresh else chat.tip
    on_target = f" on {proposal.target}" if proposal.target else ""
    start = chat.conversation.steps[-1].branch if base else "your last commit"
    chat.say(f"I will use {proposal.skill}{on_target}, starting from {start}.")
    result = running.start(
        chat.repository.path,
        issue=inputs.parse_issue(proposal.request).model_copy(update={"by_model": True}),
        skill=proposal.skill,
        why=f"proposed by the model in run {proposal.run_id}, and accepted by the user",
        target=proposal.target,
        base=base,
        fix=proposal.fix,
        strategies=["model"] if proposal.by_model else (),
        flags=chat.flags,
        listener=chat.listener,
        command="chat",
    )
    if proposal.target:
        chat.conversation.target, chat.conversation.symbol = proposal.target, ""
    return runs.remember(chat, result)
