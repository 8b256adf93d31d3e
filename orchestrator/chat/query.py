"""A question that takes a measurement or a model is a run of its own, with a sealed log."""

from collections.abc import Callable, Sequence

from ..runs.context import Context
from ..runs.environments import Needs
from ..runs.lifecycle import open_run, record_start, result_of, seal
from ..runs.results import RunResult
from .context import ChatContext
from .result import ChatResult


def run_query(
    chat: ChatContext, question: str, find: Callable[[Context], ChatResult], packages: Sequence[str] = ()
) -> ChatResult:
    needs = Needs(packages=tuple(packages))
    with open_run(chat.repository.path, chat.settings, chat.listener, needs=needs) as context:
        base = chat.tip or chat.repository.resolve()
        record_start(context, "chat", base=base, inputs={"question": question}, model=chat.settings.model, quietly=True)
        answer = result_of(context, ChatResult, lambda: find(context), if_spent="There is no answer.")
        # What reads a run's folder knows only the keys of a run.
        stored = RunResult.model_validate(answer.model_dump(include=set(RunResult.model_fields)))
        return answer.model_copy(update=dict(seal(context, stored)))
