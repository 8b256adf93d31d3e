"""Says what redfirst can do, from the skills and the commands that it has."""

from collections.abc import Sequence

from ...skills.schema import Skill
from ...skills.words import says
from .acts import COMMANDS
from .context import ChatContext
from .result import ChatResult, answered

QUESTIONS = (
    "what has no tests, which tests a change affects, which tests are slow or failing, which planted faults they miss, "
    "what the last run wrote, and whether a commit or branch passes `check`"
)


def describe(chat: ChatContext, skills: Sequence[Skill], text: str) -> ChatResult:
    """Of one skill, if the text names it."""
    if named := [skill for skill in skills if "-" in skill.name and says(skill.name, text.lower())]:
        about = " ".join(f"`{skill.name}`: {skill.description}" for skill in named)
        return answered(f"{about} To use it, say `/{named[0].name}` and what it is to work on.")
    model = f"I am using {chat.settings.model}."
    if not chat.settings.model:
        model = "No model is set, so a bug report needs an example or a traceback, and a fix needs your patch."
    reason = (
        "I write, repair and judge this repo's tests, and I deliver work on a new branch, so your checkout never "
        f"changes. I can also tell you {QUESTIONS}. {model} Ask in your own words, as in "
        '"write tests for MODULE" or "f(1) returns 3 but should return 2", or paste a diff to have it judged.'
    )
    work = [f"/{skill.name:<18} {skill.description.partition('. ')[0].rstrip('.')}." for skill in skills]
    commands = [f"/{act:<18} {about}" for act, about in COMMANDS.items()]
    return answered(reason, "Kinds of work:", *work, "Questions and commands:", *commands)
