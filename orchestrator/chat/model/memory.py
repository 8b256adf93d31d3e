"""What the model is told at each message. It is made anew from the stored turns, so any model can take over."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from ....agents.llm.render import clip, fence
from ....policies.chat import is_secret
from ....policies.errors import BadInput
from ....skills.router import skips_red
from ....skills.schema import Skill
from ...runs.store import RunFolder
from ...runs.summaries import summarise
from ..context import ChatContext
from ..conversation import Turn

_MOST_FILES = 120
_MOST_FOLDERS = 60
_MOST_LISTED = 30


def skills_offered(chat: ChatContext, skills: Mapping[str, Skill]) -> str:
    lines: list[str] = []
    for name, skill in skills.items():
        line = f"- {name}: {' '.join(skill.description.split())[:400]}"
        if skips_red(skill):
            line += " Only the user can pick it."
        elif "app" in skill.rules.needs and chat.settings.app is None:
            line += " Not usable until a committed redfirst.toml says under [app] how to start the app."
        elif "target" in skill.rules.inputs:
            line += " Needs a path."
        lines.append(line)
    return "\n".join(lines)


def files_of(chat: ChatContext, commit: str) -> str:
    files = [path for path in chat.repository.files(commit, ".") if not is_secret(path)]
    if len(files) <= _MOST_FILES:
        return fence("files", "\n".join(files))
    counts = Counter(str(PurePosixPath(path).parent) for path in files)
    folders = sorted(sorted(counts, key=lambda folder: folder.count("/"))[:_MOST_FOLDERS])
    lines = [f"{folder}/ ({counts[folder]})" for folder in folders]
    return f"It has {len(files)} files. Folders, with the number in each:\n{fence('folders', chr(10).join(lines))}"


def state_of(chat: ChatContext) -> str:
    """As it is now: the user may have merged a branch or approved a run elsewhere."""
    conversation = chat.conversation
    if chat.tip:
        branch = conversation.steps[-1].branch
        lines = [f"You read and measure this conversation's branch, {branch}, and new runs build on it."]
    else:
        lines = [
            "You read the user's last commit, and new runs start from it. Measurements are of their working tree, "
            "with any uncommitted edits."
        ]
    for step in conversation.steps[-_MOST_LISTED:]:
        lines.append(f"Run {step.run_id}: {step.skill} on {step.target or 'the repo'}, {step.outcome}.")
    with suppress(BadInput):
        last = summarise(RunFolder.find(conversation.last_run or ""))
        if last.status == "waiting":
            lines.append(f"Run {last.run_id} waits for the user's `approve` or `reject`.")
        elif last.status in ("interrupted", "cancelled"):
            lines.append(f"Run {last.run_id} was cut off. The user's `resume` goes on with it.")
    if conversation.proposals:
        lines.append("The user has not said `yes` to these proposals, so they lapse. Propose again any still wanted:")
        lines.append(fence("proposals", "\n".join(each.text for each in conversation.proposals)))
    return "\n".join(lines)


def history_of(turns: Sequence[Turn], room: int) -> str:
    """In about `room` characters: the latest turns whole, those before them in brief, and the oldest left out."""
    kept: list[str] = []
    left = room
    in_brief = False
    for number, turn in reversed(list(enumerate(turns, 1))):
        text = whole(number, turn)
        in_brief = in_brief or len(text) > left - room // 3
        if in_brief:
            text = _brief(number, turn)
        if len(text) > left:
            kept.append(f"Turns 1 to {number} are left out.")
            break
        kept.append(text)
        left -= len(text)
    if not kept:
        return ""
    cut = " Older turns are cut, and `recall` shows them in full." if in_brief else ""
    return f"# The conversation so far\nThese requests have been dealt with.{cut}\n\n" + "\n\n".join(reversed(kept))


def whole(number: int, turn: Turn) -> str:
    looks = [f"You called {look.call}\n{look.output}" for look in turn.looks]
    return _turn(number, turn.said, "\n\n".join([*looks, *_ending(turn)]))


def _brief(number: int, turn: Turn) -> str:
    return _turn(number, clip(turn.said, 400), "\n".join(clip(part, 500) for part in _ending(turn)))


def _ending(turn: Turn) -> list[str]:
    parts: list[str] = []
    if turn.by_model:
        parts.append(f"You answered: {turn.reason}")
    elif turn.reason not in turn.shown:
        parts.append(f"redfirst answered ({turn.outcome}): {turn.reason}")
    if turn.shown:
        parts.append(f"redfirst showed the user:\n{turn.shown}")
    return parts


def _turn(number: int, said: str, rest: str) -> str:
    return f"## Turn {number}\n{fence('message', said)}\n{fence('record', rest)}"
