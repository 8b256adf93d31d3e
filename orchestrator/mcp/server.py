"""The protocol's side: lists the tools and prompts, checks each call's arguments, and passes on its progress."""

import asyncio
import itertools
import os
from importlib.metadata import version
from typing import Any

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from pydantic import ValidationError

from ...policies.audit.secrets import Redactor
from ...policies.text import explain, suggestion
from ...skills.schema import Skill
from ..runs.clients import Client
from . import commands, turns
from .context import Call, Grant, ToolReply
from .dispatch import PATIENCE, Dispatcher

_TOOLS = {tool.name: tool for tool in (*turns.TOOLS, *commands.TOOLS)}
_INSTRUCTIONS = """\
redfirst makes a fix believable: a test is seen to fail for the reported reason, is frozen, and is then made to pass.
Call `start` with the issue's text, and follow what it answers. Edit only through this server's tools while in a run.
A call that takes long answers "Still working" with a run's id; call `status` with that id until you have its answer.
To judge a change that you made in the checkout yourself, call `check`. Giving up with a reason is a good outcome."""
_ARGUMENTS = {"issue": "The report's text", "target": "The source file or folder"}
Request = ServerRequestContext[Any]


class McpServer:
    def __init__(self, grant: Grant, *, patience: float = PATIENCE) -> None:
        self._grant = grant
        self._redactor = Redactor(os.environ)
        self._dispatcher = Dispatcher(grant, patience)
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
        self._dispatcher.close()

    async def _list_tools(self, request: Request, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_declare(tool) for tool in _TOOLS.values()])

    async def _call_tool(self, request: Request, params: types.CallToolRequestParams) -> types.CallToolResult:
        reply = await self._answer(request, params.name, params.arguments or {})
        text = self._plain(reply.text)
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=reply.failed)

    async def _answer(self, request: Request, name: str, arguments: dict[str, Any]) -> ToolReply:
        if name not in _TOOLS:
            return ToolReply(f"There is no tool `{name[:100]}`. {suggestion(name[:100], _TOOLS)}", failed=True)
        try:
            call = _TOOLS[name].model_validate({key: value for key, value in arguments.items() if value is not None})
        except ValidationError as error:
            known = ", ".join(_TOOLS[name].model_fields)
            return ToolReply(f"Invalid arguments: {explain(error)[:1000]}. `{name}` takes: {known}.", failed=True)
        steps = itertools.count(1)

        async def progress(line: str) -> None:
            await request.session.report_progress(next(steps), None, self._plain(line)[:300])

        return await self._dispatcher.answer(call, _client_name(request), progress)

    def _plain(self, text: str) -> str:
        return self._redactor.text(text).encode(errors="replace").decode()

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
