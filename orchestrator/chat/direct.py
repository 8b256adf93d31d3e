"""The messages that no model reads: what only the user may say, and what needs no reading."""

import re

from ...skills.words import PATCH_FILE, prose
from .acts import COMMANDS, DIFF
from .conversation import Conversation
from .intent import Intent

YES = ("yes", "y", "yes please", "ok", "okay", "sure", "go", "go ahead", "do it", "start")
NO = ("no", "n", "no thanks", "cancel", "stop", "never mind")
_OFFERED = ("fix it", "show the diff", "start over")  # chat's own hints and buttons
_WORDS_OF_AN_ANSWER = 3


def bare(text: str) -> str:
    return " ".join(text.lower().replace(",", " ").strip(" .!").split())


def is_direct(text: str, intent: Intent, conversation: Conversation) -> bool:
    if intent.act in ("approve", "reject", "quit") or re.match(r"/[\w-]+(?:\s|$)", text):
        return True
    if bare(text) in (*COMMANDS, *_OFFERED):
        # With no failing test at hand, "it" is something that the model has spoken of.
        return intent.act != "fix" or conversation.ends_red
    if DIFF.search(text) or PATCH_FILE.search(prose(text)):  # only the user's own text is ever taken for a patch
        return True
    return conversation.question is not None and len(text.split()) <= _WORDS_OF_AN_ANSWER
