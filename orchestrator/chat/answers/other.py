"""A message that no measurement answers."""

from ....policies.errors import BadInput
from ..abilities import QUESTIONS
from ..context import ChatContext
from ..intent import Intent
from ..result import ChatResult


def unanswered(chat: ChatContext, intent: Intent) -> ChatResult:
    cause = "I cannot tell that by running or measuring anything."
    if intent.place:
        cause += f" The code that you name is {intent.place}, and I can say which tests run it, or write more."
    remedy = f"I can tell you {QUESTIONS}. Say `help` for the kinds of work."
    if not chat.settings.model and not chat.remote_user:
        remedy += " For questions about the code itself, start the chat with --model PROVIDER:NAME."
    raise BadInput(cause, remedy)
