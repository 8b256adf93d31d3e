"""The steps after a run, as a browser can take them."""

import os
from contextlib import suppress
from dataclasses import dataclass

from ...policies.audit.secrets import Redactor
from ...policies.errors import BadInput
from ..reports.next_steps import Step, steps_of
from ..runs.results import RunResult
from ..runs.store import RunFolder
from .chats import Transcript
from .service import Service
from .stores import ACTIVE, Run
from .tokens import Caller


@dataclass(frozen=True)
class Link:
    label: str
    address: str


@dataclass(frozen=True)
class Command:
    """To be copied."""

    purpose: str
    text: str


@dataclass(frozen=True)
class Say:
    """It fills the chat's message."""

    label: str
    text: str


@dataclass(frozen=True)
class Offers:
    links: tuple[Link, ...] = ()
    commands: tuple[Command, ...] = ()
    says: tuple[Say, ...] = ()
    hint: str = ""

    def __bool__(self) -> bool:
        return bool(self.links or self.commands or self.says or self.hint)


_NO_MODEL = "No model took part. One can work from prose and read the code; whoever runs this server can set it."


def after_run(service: Service, caller: Caller, run: Run) -> Offers:
    """Answering, cancelling and resuming depend on the store, and have their own buttons."""
    if run.status in (*ACTIVE, "waiting"):
        return Offers()
    folder = service.store.folder(run.run_id)
    result = result_in(folder)
    steps: list[Step] = steps_of(result) if result else ["retry"]
    links, commands = _to_take(folder, result)
    if "submit" in caller.roles and form_like(service, run.run_id):
        if "fix" in steps or "bring-fix" in steps:
            links.append(Link("Add a fix", f"/new?like={run.run_id}&fix=yes"))
        if "retry" in steps:
            links.append(Link("Edit and try again", f"/new?like={run.run_id}"))
    return Offers(tuple(links), tuple(commands), hint=_NO_MODEL if "use-model" in steps else "")


def after_chat(service: Service, caller: Caller, transcript: Transcript) -> Offers:
    """For its last message."""
    if transcript.busy or not transcript.turns:
        return Offers()
    turn = transcript.turns[-1]
    if turn.result and turn.result.options:
        return Offers(says=tuple(Say(option.strip(), option) for option in turn.result.options))
    sequel = transcript.sequels.get(len(transcript.turns) - 1)
    result = sequel.result if sequel else turn.result
    if (sequel and not result) or (turn.result and turn.result.question):
        return Offers()
    steps: list[Step] = steps_of(result) if result else ["retry"]  # it was stopped, or cut off
    says: dict[Step, Say] = {
        "resume": Say("resume", "resume"),
        "take": Say("show the diff", "show the diff"),
        "bring-fix": Say("Paste a fix", "/fix\n"),
        "retry": Say("Edit and try again", turn.said),
        "explain": Say("why was that refused?", "why was that refused?"),
    }
    says["fix"] = Say("fix it", "fix it") if service.has_model else says["bring-fix"]
    if "approve" in caller.roles:
        says |= {"approve": Say("approve", "approve"), "reject": Say("reject", "reject")}
    links: list[Link] = []
    commands: list[Command] = []
    if result and result.run_id and "take" in steps:
        with suppress(BadInput):  # it was pruned
            links, commands = _to_take(service.store.folder(result.run_id), result)
    offered = tuple(says[step] for step in steps if step in says)
    return Offers(tuple(links), tuple(commands[:1]), offered, _NO_MODEL if "use-model" in steps else "")


def _to_take(folder: RunFolder, result: RunResult | None) -> tuple[list[Link], list[Command]]:
    links: list[Link] = []
    commands: list[Command] = []
    if result is None or "take" not in steps_of(result):
        return links, commands
    if has_patch(folder):
        links.append(Link("Download the patch", f"/api/runs/{folder.id}/patch"))
        commands.append(Command("Apply it in your clone", f"git apply {patch_name(folder.id)}"))
    command = result.next_command or ""
    if command.startswith("git "):
        commands.append(Command("Read the branch, on the server's machine", command))
    elif command.startswith("redfirst fetch "):
        commands.append(Command("Or fetch its commits, if you can reach the team's Redis", command))
    return links, commands


def has_patch(folder: RunFolder) -> bool:
    """Earlier releases kept none, and one that held a secret is left empty."""
    return folder.delivered_patch.is_file() and folder.delivered_patch.stat().st_size > 0


def patch_name(run_id: str) -> str:
    return f"redfirst-{run_id[-6:]}.patch"


def result_in(folder: RunFolder) -> RunResult | None:
    """None while it runs, after a kill, and for a command with another kind of result."""
    with suppress(BadInput):
        return folder.load("result", RunResult)
    return None


def form_like(service: Service, run_id: str) -> dict[str, object]:
    """The fields of the form that would ask for that run again. Empty if the form cannot."""
    task = service.store.task(run_id)
    repo = service.repos.holding(task.repo) if task else None
    if task is None or repo is None:
        return {}
    redact = Redactor(os.environ).text  # it may be someone else's run, whose log shows no secret
    return {
        "repo": repo.name,
        "issue": redact(task.issue.text) if task.issue else "",
        "skill": task.skill,
        "target": task.target,
        "patch": redact(task.patch or ""),
        "stop": not task.fix,
    }
