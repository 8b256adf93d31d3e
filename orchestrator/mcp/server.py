"""The protocol's side: lists the tools and prompts, and runs each call in a thread while it reports progress."""

import asyncio
import os
import threading
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from typing import Any

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from pydantic import ValidationError

from ...policies.audit.secrets import Redactor
from ...policies.budget import Usage
from ...policies.errors import as_redfirst_error
from ...policies.events import Event
from ...policies.text import explain, suggestion
from ...skills.schema import Skill
from ..diagnostics import keep_traceback
from ..reports.timeline import tell
from ..runs.clients import Client
from . import commands, turns
from .context import Call, Caller, Grant, ToolReply

_TOOLS = {tool.name: tool for tool in (*turns.TOOLS, *commands.TOOLS)}
_QUIET_SECONDS = 10  # clients give up on a call that says nothing
_INSTRUCTIONS = """\
redfirst makes a fix believable: a test is seen to fail for the reported reason, is frozen, and is then made to pass.
Call `start` with the issue's text, and follow what it answers. Edit only through this server's tools while in a run.
To judge a change that you made in the checkout yourself, call `check`. Giving up with a reason is a good outcome."""
_ARGUMENTS = {"issue": "The report's text", "target": "The source file or folder"}
Request = ServerRequestContext[Any]


class McpServer:
    def __init__(self, grant: Grant) -> None:
        self._grant = grant
        self._redactor = Redactor(os.environ)
        self._closing = threading.Event()
        # Calls on one run take their turns in the order that they came, so an edit precedes the submit behind it.
        self._executors = defaultdict[str, ThreadPoolExecutor](lambda: ThreadPoolExecutor(1))
        self.server: Server[Any] = Server(
            "redfirst",
            version=version("redfirst"),
            instructions=_INSTRUCTIONS,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_prompts=self._list_prompts,
            on_get_prompt=self._get_prompt,
        )

    def serve(self) -> None:
        """The SDK points descriptor 1 at standard error meanwhile, so no stray output reaches the client."""

        async def over_stdio() -> None:
            async with stdio_server() as (reading, writing):
                await self.server.run(reading, writing, self.server.create_initialization_options())

        try:
            asyncio.run(over_stdio())
        finally:
            self.close()

    def close(self) -> None:
        """Work in hand stops at its next record, as at Ctrl-C, and can be taken up again."""
        self._closing.set()
        for executor in self._executors.values():
            executor.shutdown(cancel_futures=True)

    async def _list_tools(self, request: Request, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_declare(tool) for tool in _TOOLS.values()])

    async def _call_tool(self, request: Request, params: types.CallToolRequestParams) -> types.CallToolResult:
        reply = await self._answer(request, params.name, params.arguments or {})
        text = self._redactor.text(reply.text).encode(errors="replace").decode()
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=reply.failed)

    async def _answer(self, request: Request, name: str, arguments: dict[str, Any]) -> ToolReply:
        if name not in _TOOLS:
            return ToolReply(f"There is no tool `{name[:100]}`. {suggestion(name[:100], _TOOLS)}", failed=True)
        try:
            call = _TOOLS[name].model_validate({key: value for key, value in arguments.items() if value is not None})
        except ValidationError as error:
            known = ", ".join(_TOOLS[name].model_fields)
            return ToolReply(f"Invalid arguments: {explain(error)[:1000]}. `{name}` takes: {known}.", failed=True)
        loop = asyncio.get_running_loop()
        news = asyncio.Queue[str | None]()

        def pass_on(line: str | None) -> None:
            if not self._closing.is_set():
                loop.call_soon_threadsafe(news.put_nowait, line)

        caller = Caller(grant=self._grant, name=_client_name(request), listener=self._listener(pass_on))
        # A call that the client gives up on still ends, and `status` then tells how.
        work = self._executors[getattr(call, "run", "") or name].submit(_guarded, call, caller)
        work.add_done_callback(lambda _: pass_on(None))
        count = 0
        while (line := await _next(news)) is not None:
            count += 1
            await request.session.report_progress(count, None, self._redactor.text(line)[:300])
        return work.result()

    def _listener(self, pass_on: Callable[[str], None]) -> Callable[[Event, Usage], None]:
        stopped = False

        def listen(event: Event, usage: Usage) -> None:
            nonlocal stopped
            if self._closing.is_set() and not stopped and event.kind not in ("started", "seal"):
                stopped = True  # only once, so that the log can be sealed
                raise KeyboardInterrupt
            if event.kind not in ("transition", "tool-call", "seal"):
                line = tell(event)
                pass_on(f"{line.actor}: {line.text}".encode(errors="replace").decode())

        return listen

    async def _skills(self) -> dict[str, Skill]:
        client = Client(name="", allowed_skills=self._grant.allowed_skills)
        usable: dict[str, Skill] = {}
        for repo in self._grant.repos:
            catalogue = await asyncio.to_thread(self._grant.skills, repo)
            usable |= {name: skill for name, skill in catalogue.skills.items() if client.may_use(skill)}
        return usable

    async def _list_prompts(self, request: Request, params: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=[_as_prompt(skill) for skill in (await self._skills()).values()])

    async def _get_prompt(self, request: Request, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        skills = await self._skills()
        given = params.arguments or {}
        if (skill := skills.get(params.name)) is None:
            name = params.name[:100]
            raise MCPError(types.INVALID_PARAMS, f"There is no prompt `{name}`. {suggestion(name, skills)}")
        wanted = (f"# The {name}\n{given.get(name) or 'Take it from our conversation.'}" for name in skill.rules.inputs)
        task = (
            f"Call redfirst's `start` tool with the skill `{skill.name}`, and work through its phases with its tools."
        )
        text = "\n\n".join([task, *wanted, f"# The skill\n{skill.instructions}"])
        message = types.PromptMessage(role="user", content=types.TextContent(text=text))
        return types.GetPromptResult(description=skill.description, messages=[message])


def _guarded(call: Call, caller: Caller) -> ToolReply:
    try:
        return call.answer(caller)
    except (Exception, KeyboardInterrupt) as raised:
        return ToolReply(str(as_redfirst_error(raised, keep_traceback)), failed=True)


async def _next(news: "asyncio.Queue[str | None]") -> str | None:
    try:
        async with asyncio.timeout(_QUIET_SECONDS):
            return await news.get()
    except TimeoutError:
        return "still working"


def _client_name(request: Request) -> str:
    about = request.session.client_params
    name = f"{about.client_info.name} {about.client_info.version}" if about else ""
    return "".join(filter(str.isprintable, name))[:80].strip() or "an MCP client"


def _declare(tool: type[Call]) -> types.Tool:
    description, schema = tool.declared()
    hints = types.ToolAnnotations(read_only_hint=tool.effect == "looks", destructive_hint=False, open_world_hint=False)
    return types.Tool(name=tool.name, description=description, input_schema=schema, annotations=hints)


def _as_prompt(skill: Skill) -> types.Prompt:
    arguments = [types.PromptArgument(name=name, description=_ARGUMENTS[name]) for name in skill.rules.inputs]
    return types.Prompt(name=skill.name, description=skill.description, arguments=arguments)
