"""An interpreter that stays in the sandbox and forks for each job. `guest/forkserver/` is the other half."""

import json
import os
import selectors
import socket
import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace

from ...backends.process import Output, watch
from ...backends.protocol import Command, Completed, Hosting
from ...backends.watchdog import Watchdog
from ...guest.request import Group, Job


class ServerLost(Exception):
    """The server did not start, or ended. Whatever it was asked has no result."""


class ForkServer:
    def __init__(self, sandbox: Hosting, command: Command) -> None:
        """The command's limits hold for each job, with the server counted in."""
        self._limits = command.limits
        self._resident = sandbox.start(command)
        self._watchdog = Watchdog(self._resident.launcher, command.limits)
        self._greeted = False
        self._closed = False

    @property
    def closed(self) -> bool:
        """It closes itself when a job passes a limit, or leaves something that cannot be undone."""
        return self._closed

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._resident.stop()

    def run(self, job: Job, seconds: float) -> Completed:
        """When this returns, nothing of the job is left but what it wrote to the command's writable folders."""
        return self._ask(job, seconds)

    def load(self, groups: list[Group], seconds: float) -> None:
        """Import vetted packages in the server itself."""
        self._ask({"groups": groups}, seconds)

    def _ask(self, order: Mapping[str, object], seconds: float) -> Completed:
        deadline = time.monotonic() + seconds
        if not self._greeted:
            greeting = self._exchange(None, seconds)
            if greeting.timed_out:
                return greeting
            self._greeted = True
        if self._closed:
            raise ServerLost
        return self._exchange(order, seconds, deadline)

    def _exchange(self, order: Mapping[str, object] | None, seconds: float, deadline: float = 0) -> Completed:
        limits = replace(self._limits, seconds=seconds)
        channel = self._resident.channel
        reply = bytearray()

        def hear(data: bytes) -> None:
            reply.extend(data)

        def ended() -> bool:
            return reply.endswith(b"\n") or channel not in streams.get_map()

        with selectors.DefaultSelector() as streams, ExitStack() as pipes:
            output = Output(limits, streams)
            try:
                streams.register(channel, selectors.EVENT_READ, hear)
                if order:
                    self._send(order, output, pipes)
                exceeded = watch(ended, streams, self._watchdog, limits, deadline or time.monotonic() + seconds)
                if not exceeded and not reply.endswith(b"\n"):
                    raise ServerLost
            except BaseException as error:
                self.close()
                if isinstance(error, ConnectionError):
                    raise ServerLost from error
                raise
            if channel in streams.get_map():
                streams.unregister(channel)
            answer = {"exit_code": 0, "fit": False} if exceeded else json.loads(reply)
            if not answer["fit"]:
                self.close()
            return output.completed(answer["exit_code"], exceeded)

    def _send(self, order: Mapping[str, object], output: Output, pipes: ExitStack) -> None:
        channel = self._resident.channel
        line = json.dumps(order).encode() + b"\n"
        if "groups" in order:
            channel.sendall(line)
            return
        out, out_end = os.pipe()
        err, err_end = os.pipe()
        for descriptor in (out, err):
            pipes.callback(os.close, descriptor)
        try:
            output.listen(out, err)
            socket.send_fds(channel, [line[:1]], [out_end, err_end])
            channel.sendall(line[1:])
        finally:
            os.close(out_end)
            os.close(err_end)
