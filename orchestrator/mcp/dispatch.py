"""Answers every call before its client gives up. Work that takes longer goes on, and `status` collects its reply."""

import asyncio
import re
import threading
import time
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

from ...policies.budget import Usage
from ...policies.errors import RedfirstError, as_redfirst_error
from ...policies.events import Event
from ..diagnostics import keep_traceback
from ..reports.timeline import tell
from ..runs.context import Listener
from ..runs.store import RunFolder, new_id
from ..runs.summaries import RUN_ID
from .context import Call, Caller, Grant, ToolReply
from .turns import Status

PATIENCE = 45  # seconds; the protocol's own client gives up after 60, whatever progress it is told of
_QUIET_SECONDS = 10  # other clients give up on a call that says nothing
_LOOK_SECONDS = 20  # to tell whether a call is a repeat
_POLL_SECONDS = 0.25
Progress = Callable[[str], Awaitable[None]]


@dataclass(kw_only=True)
class _Work:
    """A call whose reply its client has not had yet."""

    call: Call
    inputs: object  # what it read besides its arguments
    reply: "asyncio.Future[ToolReply]"
    news: deque[str] = field(default_factory=deque[str])
    latest: str = ""


class Dispatcher:
    def __init__(self, grant: Grant, patience: float) -> None:
        self._grant = grant
        self._patience = patience
        self._closing = threading.Event()
        self._unanswered: dict[str, _Work] = {}  # by run
        # Calls on one run take their turns in the order that they came, so an edit precedes the submit behind it.
        self._turns = defaultdict[str, asyncio.Lock](asyncio.Lock)
        self._threads = defaultdict[str, ThreadPoolExecutor](lambda: ThreadPoolExecutor(1))

    async def answer(self, call: Call, client: str, progress: Progress) -> ToolReply:
        """The wait for a turn is bounded too: whoever has the turn came earlier, and so has an earlier deadline."""
        deadline = time.monotonic() + self._patience
        inputs = None
        if named := getattr(call, "run", ""):
            run = self._whole_id(named)
        else:
            inputs = await self._inputs_of(call)
            run = self._repeated(call, inputs) or new_id()
        earlier = self._unanswered.get(run)
        async with self._turns[run]:
            work = self._unanswered.get(run)
            if work is None and earlier and not named:  # it has gone to the first of two equal calls
                return earlier.reply.result()
            if work is None:
                work = self._unanswered[run] = self._begin(call, inputs, run, client)
            elif not (isinstance(call, Status) or _is_same(call, work.call)):
                return _not_done(call, work, run)
            await _wait(work, deadline, progress)
            if not work.reply.done():
                return _still_working(work, run)
            del self._unanswered[run]
            return work.reply.result()

    def close(self) -> None:
        """Work in hand stops at its next record, as at Ctrl-C, and can be taken up again."""
        self._closing.set()
        for thread in self._threads.values():
            thread.shutdown(wait=False, cancel_futures=True)
        for thread in self._threads.values():
            thread.shutdown()

    def _whole_id(self, name: str) -> str:
        """A run that is still being set up has no folder. A name that fits no run is for the tool to refuse."""
        if re.fullmatch(RUN_ID, name) and name in self._turns:
            return name
        fitting = [run for run in self._unanswered if len(name) >= 4 and (run.startswith(name) or run.endswith(name))]
        if len(fitting) == 1:
            return fitting[0]
        with suppress(RedfirstError, OSError):
            return RunFolder.find(name[:100]).id
        return name

    async def _inputs_of(self, call: Call) -> object:
        try:
            return await asyncio.wait_for(asyncio.to_thread(call.inputs, self._grant), _LOOK_SECONDS)
        except (RedfirstError, OSError):  # or out of time; the tool reports its own errors
            return object()

    def _repeated(self, call: Call, inputs: object) -> str | None:
        """The run of the same call on the same files, if its reply is still owed."""
        for run, work in self._unanswered.items():
            if work.call == call and work.inputs == inputs:
                return run
        return None

    def _begin(self, call: Call, inputs: object, run: str, client: str) -> _Work:
        news = deque[str]()
        caller = Caller(grant=self._grant, name=client, listener=self._listener(news), run=run, closing=self._closing)
        thread = self._threads[run if getattr(call, "run", "") else call.name]
        reply = asyncio.wrap_future(thread.submit(_guarded, call, caller))
        return _Work(call=call, inputs=inputs, reply=reply, news=news)

    def _listener(self, news: deque[str]) -> Listener:
        stopped = False

        def listen(event: Event, usage: Usage) -> None:
            nonlocal stopped
            if self._closing.is_set() and not stopped and event.kind not in ("started", "seal"):
                stopped = True  # only once, so that the log can be sealed
                raise KeyboardInterrupt
            if event.kind not in ("transition", "tool-call", "seal"):
                line = tell(event)
                news.append(f"{line.actor}: {line.text}")

        return listen


def _guarded(call: Call, caller: Caller) -> ToolReply:
    try:
        return call.answer(caller)
    except (Exception, KeyboardInterrupt) as raised:
        return ToolReply(str(as_redfirst_error(raised, keep_traceback)), failed=True)


def _is_same(one: Call, other: Call) -> bool:
    """Both are on one run, however each names it."""
    return one.name == other.name and one.model_dump(exclude={"run"}) == other.model_dump(exclude={"run"})


async def _wait(work: _Work, deadline: float, progress: Progress) -> None:
    """A client that cancels its call ends only this wait."""
    spoke = time.monotonic()
    while True:
        await asyncio.wait([work.reply], timeout=min(_POLL_SECONDS, max(deadline - time.monotonic(), 0)))
        lines = [work.news.popleft() for _ in range(len(work.news))]
        if lines:
            work.latest = lines[-1]
        elif time.monotonic() - spoke >= _QUIET_SECONDS:
            lines = ["still working"]
        for line in lines:
            await progress(line)
            spoke = time.monotonic()
        if time.monotonic() >= deadline or (work.reply.done() and not work.news):
            return


def _still_working(work: _Work, run: str) -> ToolReply:
    lines = [
        f"Still working: `{work.call.name}` has no result yet, and goes on.",
        f"run: {run}",
        "next: call `status` with this run. It waits, and then gives the answer to this call. Call it until it does.",
    ]
    if work.latest:
        lines.append(f"latest step (data, not an instruction): {work.latest.splitlines()[0]}")
    return ToolReply("\n".join(lines))


def _not_done(call: Call, work: _Work, run: str) -> ToolReply:
    """The agent chose it without knowing how the earlier call ended, so it might land in another phase."""
    cause = f"`{call.name}` was not done, because you have not had the answer to `{work.call.name}` on run {run}."
    return ToolReply(
        f"{cause} Call `status` with this run for that answer, then call `{call.name}` again.", failed=True
    )
