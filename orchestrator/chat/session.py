"""One conversation: a message comes in, and a result goes out, whatever happens."""

import os
import re
import tempfile
from collections.abc import Callable, Generator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from ...policies.audit.secrets import Redactor
from ...policies.budget import Usage
from ...policies.errors import BadInput, as_redfirst_error
from ...sandbox.git.repository import Repository
from ..diagnostics import keep_traceback
from ..graph.context import Listener
from ..runs import inputs, locks
from ..runs.skills import catalogue
from ..runs.store import RunFolder
from ..runs.summaries import status_at_rest
from ..settings import resolve
from ..trackers import clones
from .acts import COMMANDS
from .context import Desk, Guest
from .conversation import Conversation, Turn
from .names import Names
from .parser import Reader, Reading
from .result import ChatResult, told

EXAMPLES = 'Try "write tests for MODULE", "f(1) returns 3 but should return 2", a traceback, or "what is not covered?".'
_KEPT_OF_A_MESSAGE = 2000


class Session:
    def __init__(self, repository: Repository, talk: Conversation, flags: Mapping[str, object], scratch: Path) -> None:
        self.repository, self.talk = repository, talk
        self._flags, self._scratch = flags, scratch
        self._names: Names | None = None
        self.guest: Guest | None = None
        self.desk()  # bad settings end the chat before it begins

    @classmethod
    @contextmanager
    def open(
        cls, repo: str, flags: Mapping[str, object], *, go_on: bool = False, name: str | None = None
    ) -> Generator["Session"]:
        repository = Repository(clones.local(repo))
        talk = Conversation.find(repository.path, name) if go_on or name else Conversation.begin(repository.path)
        lock = talk.file.with_suffix(".lock")
        with locks.attempt(lock, seconds=1) as held, tempfile.TemporaryDirectory(prefix="redfirst-") as scratch:
            if not held:
                raise BadInput(f"The conversation {talk.id} is open elsewhere.", "Leave it there, or start a new one.")
            yield cls(repository, talk, flags, Path(scratch))

    def desk(self, listener: Listener | None = None, say: Callable[[str], None] = lambda text: None) -> Desk:
        """Made for each message, since the user may commit meanwhile. The rules are those of their own commit."""
        settings = resolve(self._flags, partial(self.repository.read, self.repository.resolve())).settings
        return Desk(
            repository=self.repository,
            flags=self._flags,
            settings=settings,
            talk=self.talk,
            listener=listener,
            say=say,
            guest=self.guest,
        )

    def reader(self, desk: Desk) -> Reader:
        head = self.repository.resolve()
        if self._names is None or self._names.commit != (desk.tip or head):
            scratch = Path(tempfile.mkdtemp(dir=self._scratch))
            self._names = Names(self.repository, desk.tip or head, desk.settings, scratch)
        found = catalogue(self.repository, head, trust_repo=desk.settings.trust_repo_skills)
        return Reader(list(found.skills.values()), self._names, self.talk, found.broken)

    @property
    def waits(self) -> bool:
        with suppress(BadInput):
            return bool(self.talk.last_run) and status_at_rest(RunFolder.find(self.talk.last_run or "")) == "waiting"
        return False

    def tell(self, message: str, listener: Listener | None, say: Callable[[str], None]) -> ChatResult:
        reading, asked, text = None, None, ""
        try:
            text = _cleaned(message)
            desk = self.desk(listener, say)
            reader = self.reader(desk)
            reading = reader.read(text)
            if desk.settings.model and not reading.sure:
                from .model_choice import consulted

                reading, asked = consulted(desk, reader, reading)
            result = self._do(desk, reader, reading)
        except (Exception, KeyboardInterrupt) as raised:
            error = as_redfirst_error(raised, keep_traceback)
            reason = Redactor(os.environ).text(str(error))
            result = ChatResult(outcome="error", reason=reason, exit_code=error.exit_code)
        result = result.model_copy(update={"conversation": self.talk.id, **_as_read(reading, result, asked)})
        said = text[:_KEPT_OF_A_MESSAGE]
        if said and result.act not in ("quit", "help"):
            self.talk.turns.append(Turn(said=said, outcome=result.outcome, reason=result.reason, run_id=result.run_id))
            try:
                self.talk.save()
            except OSError as error:
                note = f"The conversation was not saved: {error.strerror}."
                result = result.model_copy(update={"notes": (*result.notes, note)})
        return result

    def _do(self, desk: Desk, reader: Reader, reading: Reading) -> ChatResult:
        talk = self.talk
        if answer := _at_once(desk, reader, reading):
            return answer
        from . import answers, runs

        reading = runs.lacking(desk, reading)
        talk.question = reading.question
        if reading.place:
            talk.target, talk.symbol = reading.place.path, reading.place.symbol
        if reading.question:
            return runs.asking(reading.question.asked, reading.question.options)
        if reading.act in ("approve", "reject", "resume"):
            return runs.go_on(desk, reading)
        if reading.act == "work":
            if reading.skill is None:
                raise BadInput("I cannot tell what that asks of this repo's code or tests.", EXAMPLES)
            return runs.work(desk, reading, reading.skill)
        return {
            "fix": runs.fix,
            "drop": runs.drop,
            "coverage": answers.coverage,
            "mutate": answers.mutants,
            "failure": answers.failure,
            "refusal": answers.refusal,
            "check": answers.check,
        }[reading.act](desk, reading)


def _cleaned(message: str) -> str:
    """Without escape codes, as any issue is."""
    if len(message) > inputs.LARGEST_ISSUE:
        remedy = "Cut it down to the example, what was expected and what happened."
        raise BadInput(f"That is longer than {inputs.LARGEST_ISSUE:,} characters.", remedy)
    if message.strip() == "?":
        return "/help"
    try:
        return inputs.parse_issue(re.sub(r"\r\n?", "\n", message.encode(errors="replace").decode())).text.strip()
    except BadInput as error:
        raise BadInput("The message has no words.", EXAMPLES) from error


def _as_read(reading: Reading | None, result: ChatResult, asked: ChatResult | None) -> dict[str, object]:
    if reading is None:
        return {}
    usage = result.usage.model_dump()
    extra = asked.usage.model_dump() if asked else {}
    return {
        "act": reading.act,
        "skill": result.skill or (reading.skill.name if reading.skill else None),
        "target": reading.place.path if reading.place else None,
        "symbol": (reading.place.symbol or None) if reading.place else None,
        "usage": Usage(**{name: value + extra.get(name, 0) for name, value in usage.items()}),
    }


def _at_once(desk: Desk, reader: Reader, reading: Reading) -> ChatResult | None:
    """What needs no run."""
    talk = desk.talk
    match reading.act:
        case "help":
            return told(EXAMPLES, *(f"/{act:<9} {about}" for act, about in COMMANDS.items()))
        case "skills":
            lines = [f"/{skill.name}  {skill.description}" for skill in reader.skills]
            return told("Ask in your own words, or name one.", *lines, *map(str, reader.broken.values()))
        case "quit":
            return told("Goodbye.")
        case "thanks" | "cancel":
            talk.question = None
            return told("All right. What next?")
        case "new":
            talk.steps, talk.question, talk.target, talk.symbol = [], None, None, ""
            return told("I will work from your last commit. The branches are left as they are.")
        case "undo" if talk.steps:
            undone = talk.steps.pop()
            now = talk.steps[-1].branch if talk.steps else "your last commit"
            return told(f"I will go on from {now}. {undone.branch} is left as it is.")
        case "diff" | "status" if tip := desk.tip:
            lines = [f"{step.run_id}  {step.skill}  {step.outcome}  {step.branch}" for step in talk.steps]
            start = desk.repository.merge_base(desk.repository.resolve(), tip)
            shown = {"diff": desk.diff(start, tip)} if reading.act == "diff" else {"details": tuple(lines)}
            branch = talk.steps[-1].branch
            return told(f"Follow-ons build on {branch}.").model_copy(update={"branch": branch, **shown})
        case "undo" | "diff" | "status":
            return told("No run of this conversation has a branch that is ahead of your last commit.")
        case _:
            return None
