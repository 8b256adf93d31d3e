"""A conversation's audit log."""

from collections.abc import Generator
from contextlib import closing, contextmanager, suppress
from typing import Literal

from pydantic import JsonValue, TypeAdapter, ValidationError

from ...policies.audit.log import drop_torn_line
from ...policies.errors import RedfirstError
from ...policies.events import Event
from ...policies.facts import Fact
from .. import folders
from ..runs.context import Context
from ..runs.lifecycle import record_start, seal
from ..runs.store import RunFolder
from ..runs.waivers import current_actor
from .baseline import settings_of
from .conversation import UNCHECKED, Conversation

_COMMAND = "hook"
_CLIENT = "Claude Code"


class _Result(Fact):
    version: Literal[1] = 1
    verdict: str
    reason: str
    skill: str | None
    audit_head: str | None = None


@contextmanager
def opened(conversation: Conversation, failure: str = "") -> Generator[Context]:
    """The log is sealed after each use, since a conversation never says that it has ended for good."""
    state = conversation.state
    folder = RunFolder(folders.runs() / (state["run"] or "none"))
    if not folder.path.is_dir():
        folder = RunFolder.create()
        state["run"] = folder.id
        conversation.save()
    settings = settings_of(conversation)
    with folder.lease():
        drop_torn_line(folder.audit)
        with closing(Context(folder, state["repo"], settings)) as context:
            _log_waiting_events(conversation, context)
            verdict, reason = "error", "The hook could not finish."
            try:
                yield context
                verdict, reason = ("error", failure) if failure else _current_verdict(conversation)
            except RedfirstError as error:
                reason = str(error)
                raise
            finally:
                result = _Result(verdict=verdict, reason=context.redactor.text(reason), skill=state["rules"]["skill"])
                seal(context, result, final=False)


def _current_verdict(conversation: Conversation) -> tuple[str, str]:
    judged = conversation.state["judged"]
    if judged["mark"] != conversation.fingerprint():
        return "waiting", "The agent is at work."
    if judged["verdict"] == UNCHECKED:
        return "error", "The agent's turn was cut short, and its change is NOT CHECKED."
    return judged["verdict"], judged["summary"] or "Nothing has changed."


def _log_waiting_events(conversation: Conversation, context: Context) -> None:
    state = conversation.state
    if not context.log.count:
        sandbox = "unavailable"
        with suppress(RedfirstError):  # whatever needs it will say so
            sandbox = context.sandbox.name
        inputs: dict[str, JsonValue] = {
            "client": _CLIENT,
            "conversation": conversation.session.name,
            "tree": state["base"],
        }
        by = current_actor("hook")
        record_start(context, _COMMAND, base=state["head"], inputs=inputs, model=_CLIENT, sandbox=sandbox, by=by)
    if conversation.spool.exists():
        events = TypeAdapter[Event](Event)
        for line in filter(None, conversation.spool.read_bytes().split(b"\n")):
            try:
                context.record(events.validate_json(line))
            except ValidationError:
                context.note("One of the hook's events could not be read, and is lost.")
        conversation.spool.unlink()


def flush(conversation: Conversation, failure: str = "") -> None:
    with opened(conversation, failure):
        pass
