"""The conversation at a terminal."""

import hashlib
import os
import re
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from types import FrameType

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from rich.text import Text

from ...policies.audit.secrets import Redactor
from ...policies.errors import RedfirstError
from ..reports.screen import Display, console, printable
from .acts import COMMANDS
from .conversation import folder
from .output import show, show_proposals
from .result import ChatResult
from .session import EXAMPLES, Session

_RECALLED_TURNS = 5
_MOST_COMPLETIONS = 200
_LONGEST_REMEMBERED = 20_000


def one_message(session: Session, message: str) -> ChatResult:
    def say(text: str) -> None:
        console(stderr=True).print(Text(printable(text), style="cyan"))

    with Display().live() as display:
        return session.send(message, display, say)


def converse(session: Session) -> None:
    ended: list[int] = []

    def end(number: int, frame: FrameType | None) -> None:
        """Ctrl-C stops a run. These stop it too, and then the chat."""
        ended.append(number)
        raise KeyboardInterrupt

    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, end)
    _greet(session)
    prompt = _prompt_for(session)
    while not ended:
        try:
            if not (message := prompt.prompt("> ")).strip():
                continue
            result = one_message(session, message)
            if result.act == "quit":
                break
            show(result)
            while result.awaits_approval and (answer := _approval()):
                show(result := one_message(session, answer))
        except KeyboardInterrupt:
            continue
        except EOFError:
            break
    if ended:
        sys.exit(130)
    if session.conversation.turns:
        console().print(Text(f"To come back, add --continue, or --conversation {session.conversation.id}", style="dim"))


def _greet(session: Session) -> None:
    out = console()
    conversation = session.conversation
    model = session.context().settings.model
    out.print(Text(printable(f"redfirst in {session.repository.path}, with {model or 'no model'}"), style="bold"))
    for turn in conversation.turns[-_RECALLED_TURNS:]:
        first = turn.said.partition("\n")[0]
        out.print(Text(printable(f"you: {first[:100]}\n  {turn.outcome}: {turn.reason[:200]}"), style="dim"))
    if session.waits:
        out.print(Text(f"Run {conversation.last_run} waits for you: say `approve` or `reject`.", style="yellow"))
    elif conversation.question:
        options = (f"\n  {number}. {option}" for number, option in enumerate(conversation.question.options, 1))
        out.print(Text(printable(conversation.question.asked + "".join(options)), style="yellow"))
    show_proposals(conversation.proposals)
    out.print(
        Text(f"{EXAMPLES} /help has more." if not conversation.turns else "/help lists the commands.", style="dim")
    )


def _approval() -> str | None:
    """Only a plain yes approves. With anything else but no, the run keeps waiting."""
    ask = PromptSession[str]().prompt
    said = ask("Approve? [y]es, [n]o, or Enter to decide later: ").strip().lower()
    command = {"y": "/approve", "yes": "/approve", "n": "/reject", "no": "/reject"}.get(said)
    if command is None:
        console().print(Text("The run keeps waiting.", style="dim"))
    return command and f"{command} {ask('Why, for the audit log: ')}"


def _prompt_for(session: Session) -> PromptSession[str]:
    keys = KeyBindings()

    def new_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    keys.add("escape", "enter")(new_line)
    name = hashlib.sha256(os.fsencode(session.repository.path)).hexdigest()[:16]
    return PromptSession(
        history=_History(folder() / f"history-{name}"),
        completer=Completions(session),
        complete_while_typing=False,
        key_bindings=keys,
    )


class _History(FileHistory):
    def store_string(self, string: str) -> None:
        if len(string) <= _LONGEST_REMEMBERED:
            with suppress(OSError, UnicodeError):
                super().store_string(Redactor(os.environ).text(string))


class Completions(Completer):
    def __init__(self, session: Session) -> None:
        self._session = session

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        before = document.text_before_cursor
        word = re.split(r"[^\w./-]", before[-300:])[-1]
        try:
            found = sorted(set(islice(self._starting(word, first=word == before), 20 * _MOST_COMPLETIONS)))
        except RedfirstError:  # the next message reports it
            return []
        return [Completion(each, -len(word), printable(each)) for each in found[:_MOST_COMPLETIONS]]

    def _starting(self, word: str, *, first: bool) -> Iterator[str]:
        parser = self._session.parser(self._session.context())
        if first and word.startswith("/"):
            skills = [skill.name for skill in parser.skills]
            commands = (f"/{name}" for name in (*COMMANDS, *skills))
            yield from (command for command in commands if command.startswith(word))
            return
        for path in parser.names.code:
            if path.startswith(word):  # one folder at a time, as a shell does
                yield word + "".join(path[len(word) :].partition("/")[:2])
            elif word and path.rpartition("/")[2].startswith(word):
                yield path
        yield from (name for name in parser.names.defined if word and name.startswith(word))
