"""A run's records as server-sent events."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass

from starlette.concurrency import run_in_threadpool

from ...policies.audit.reader import event_of, records
from ...policies.errors import BadInput, RedfirstError
from .history import Entry
from .service import Service
from .stores import ACTIVE
from .tokens import Caller

MOST_STREAMS = 100
_PAUSE, _QUIET = 0.4, 15  # seconds


@dataclass
class _Reader:
    service: Service
    run_id: str
    after: int
    status: str = ""
    size: int = 0

    def news(self) -> str:
        run, text = self.service.store.run(self.run_id), ""  # first: a run at rest has all of its records
        log = self.service.store.folder(self.run_id).audit
        with suppress(OSError, BadInput):  # no log yet, or a line that is half written
            if (size := log.stat().st_size) != self.size:
                for record in (record for record in records(log) if record.seq > self.after):
                    entry = Entry.of(record, event_of(log, record))
                    text += f"id: {record.seq}\n{_event('record', entry.model_dump())}"
                    self.after = record.seq
                self.size = size
        if run.status != self.status:
            text += _event("status" if run.status in ACTIVE else "end", run.model_dump())
            self.status = run.status
        return text


async def follow(service: Service, caller: Caller, run_id: str, after: int) -> AsyncIterator[str]:
    """It ends with `end` when the run is at rest. Without that, the client should come back."""
    reader = _Reader(service, run_id, after)
    spoke = time.monotonic()
    service.streams += 1
    try:
        with suppress(RedfirstError):
            while not service.stopping() and await run_in_threadpool(service.tokens.is_valid, caller):
                text = await run_in_threadpool(reader.news)
                if text or time.monotonic() - spoke > _QUIET:
                    yield text or ": still here\n\n"
                    spoke = time.monotonic()
                if reader.status not in ACTIVE:
                    return
                await asyncio.sleep(_PAUSE)
    finally:
        service.streams -= 1


def _event(name: str, data: object) -> str:
    return f"event: {name}\ndata: {json.dumps(data)}\n\n"
