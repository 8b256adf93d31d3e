"""A scripted model behind a real loopback server that speaks the OpenAI, Anthropic and Ollama formats.

    with FakeProvider(
        test_writer=[
            call("read", path="pkg/core.py"),
            [create("tests/test_x.py", TEST), submit("tests/test_x.py::test_x")],  # a list is one turn
        ],
        implementer=[[replace("pkg/core.py", "a - b", "a + b"), submit()]],
        reviewer=[send_back("Too narrow."), approve()],
    ) as provider:
        run(*provider.flags())            # --model openai:fake --base-url ...; or provider.settings("ollama")
        assert "pkg/core.py" in provider.asked("test-writer")[0].text

A role is read from "You are the planner|test-writer|implementer|reviewer" in the system prompt. Any other request
is answered from `other`. Each request takes the next step of its role's script. A step is one of:

    "text"                              prose
    call(name, **arguments)             a tool call, or a list of calls and text; `create`, `replace`, `submit`,
                                        `hand_over`, `approve`, `send_back` and `give_up` are short for the usual ones
    error(429, "slow down", headers)    an HTTP error in the provider's own shape
    raw("<html>")                       this body, as it is
    stall(), trickle()                  no answer, or one byte at a time for ever
    lambda request: step                decided when the request comes
    forever(step)                       this step from now on

When a script runs out, the planner hands over what redfirst found itself, the reviewer approves, the other two give
up, and `other` says "OK". `requests` holds every chat request. `tools=False` makes a model that cannot call tools,
`usage=False` one that reports no token counts, and `key="..."` one that demands this key.
"""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from textwrap import dedent

from redfirst.agents.llm.settings import ModelSettings

USAGE = {"input": 1000, "output": 100, "cached": 0}


@dataclass
class Call:
    name: str
    arguments: dict | str  # a string goes out as it is, where the format allows


@dataclass
class Raw:
    body: str = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    manner: str = "whole"


@dataclass
class Forever:
    step: object


@dataclass
class Request:
    role: str
    wire: str
    body: dict
    headers: dict

    @property
    def text(self):
        """All that the model was told."""
        return "\n".join(_strings([self.body.get("system"), self.body["messages"]]))

    @property
    def last(self):
        """What it was told since it last spoke."""
        messages = self.body["messages"]
        spoke = max((i for i, message in enumerate(messages) if message["role"] == "assistant"), default=-1)
        return "\n".join(_strings(messages[spoke + 1 :]))

    @property
    def tools(self):
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools") or ()]


def call(name, /, **arguments):
    return Call(name, arguments)


def create(path, content):
    return call("create", path=path, content=dedent(content).lstrip("\n"))


def replace(path, old, new):
    return call("replace", path=path, old=old, new=new)


def submit(*tests, oracle="expected-value", summary="Scripted work"):
    """With node ids for the test-writer, with none for the implementer."""
    return call("submit", summary=summary, **({"tests": list(tests), "oracle": oracle} if tests else {}))


def hand_over(*, trigger="", expected="", actual="", **more):
    """Also takes skill="name" and locations=["path::symbol"]."""
    return call("hand_over", trigger=trigger, expected=expected, actual=actual, **more)


def approve(reason="Scripted approval"):
    return call("approve", reason=reason)


def send_back(reason):
    return call("send_back", reason=reason)


def give_up(reason="The script has run out."):
    return call("give_up", reason=reason)


def error(status, message="Scripted failure", headers=None):
    return Raw(message, status, headers or {}, "error")


def raw(body, status=200, content_type="application/json"):
    return Raw(body, status, {"Content-Type": content_type})


def stall():
    return Raw(manner="stall")


def trickle():
    return Raw(manner="trickle")


def forever(step):
    return Forever(step)


class FakeProvider:
    def __init__(
        self, *, planner=(), test_writer=(), implementer=(), reviewer=(), other=(), tools=True, usage=USAGE, key=None
    ):
        self.scripts = {
            "planner": [*planner, forever(hand_over())],
            "test-writer": [*test_writer, forever(give_up())],
            "implementer": [*implementer, forever(give_up())],
            "reviewer": [*reviewer, forever(approve())],
            "other": [*other, forever("OK")],
        }
        self.tools, self.usage, self.key = tools, usage, key
        self.requests = []
        self.paths = []  # of every request, chat or not
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self.handler())
        self._server.provider = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def handler(self):
        return Handler

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def base_url(self, wire="openai"):
        return f"{self.url}/v1" if wire == "openai" else self.url

    def flags(self, wire="openai", name="fake"):
        return ["--model", f"{wire}:{name}", "--base-url", self.base_url(wire)]

    def settings(self, wire="openai", name="fake", **more):
        return ModelSettings(model=f"{wire}:{name}", base_url=self.base_url(wire), **more)

    def asked(self, role):
        return [request for request in self.requests if request.role == role]

    def step_for(self, request):
        self.requests.append(request)
        given = request.headers.get("x-api-key") or request.headers.get("authorization", "").removeprefix("Bearer ")
        if self.key and given != self.key:
            return error(401, f"Incorrect API key provided: {given}")
        if request.tools and not self.tools:
            return error(400, "fake does not support tools")
        script = self.scripts[request.role]
        step = script[0].step if isinstance(script[0], Forever) else script.pop(0)
        return step(request) if callable(step) else step


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        provider = self.server.provider
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        provider.paths.append(path)
        wire = {"/v1/chat/completions": "openai", "/v1/messages": "anthropic", "/api/chat": "ollama"}.get(path)
        if path == "/api/show":
            abilities = ["completion", "tools"] if provider.tools else ["completion"]
            step = raw(json.dumps({"capabilities": abilities, "model_info": {"fake.context_length": 32768}}))
        elif wire:
            headers = {name.lower(): value for name, value in self.headers.items()}
            step = provider.step_for(Request(_role(json.loads(body)), wire, json.loads(body), headers))
        else:
            step = error(404, "No such route")
        if not isinstance(step, Raw):
            parts = step if isinstance(step, list) else [step]
            text = "".join(part for part in parts if isinstance(part, str))
            calls = {f"call_{len(provider.requests)}_{i}": c for i, c in enumerate(parts) if isinstance(c, Call)}
            step = raw(json.dumps(REPLIES[wire](text, calls, provider.usage)) + "\n")
        with suppress(ConnectionError):
            self.send(step, wire, provider.closing)

    def send(self, step, wire, closing):
        if step.manner == "stall":
            closing.wait()
            return
        body = step.body
        if step.manner == "error":
            body = json.dumps({"error": body if wire == "ollama" else {"type": "error", "message": body}})
        self.send_response(step.status)
        for name, value in {"Content-Type": "application/json", **step.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())
        while step.manner == "trickle" and not closing.wait(0.02):
            self.wfile.write(b" ")


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings([value.get("content"), value.get("text")])
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)


def _role(body):
    system = [body.get("system"), *(m for m in body["messages"] if m["role"] in ("system", "developer"))]
    found = re.match(r"You are the (planner|test-writer|implementer|reviewer)", "".join(_strings(system)))
    return found[1] if found else "other"


def _openai(text, calls, usage):
    def function(one):
        arguments = one.arguments if isinstance(one.arguments, str) else json.dumps(one.arguments)
        return {"name": one.name, "arguments": arguments}

    message = {"role": "assistant", "content": text or None}
    if calls:
        message["tool_calls"] = [{"id": i, "type": "function", "function": function(c)} for i, c in calls.items()]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    reply = {"id": "fake", "object": "chat.completion", "created": 0, "model": "fake", "choices": [choice]}
    if usage:
        reply["usage"] = {
            "prompt_tokens": usage["input"],
            "completion_tokens": usage["output"],
            "total_tokens": usage["input"] + usage["output"],
            "prompt_tokens_details": {"cached_tokens": usage["cached"]},
        }
    return reply


def _anthropic(text, calls, usage):
    usage = usage or dict.fromkeys(USAGE, 0)
    uses = [{"type": "tool_use", "id": i, "name": c.name, "input": c.arguments} for i, c in calls.items()]
    return {
        "id": "fake",
        "type": "message",
        "role": "assistant",
        "model": "fake",
        "content": ([{"type": "text", "text": text}] if text else []) + uses,
        "stop_reason": "tool_use" if calls else "end_turn",
        "usage": {
            "input_tokens": usage["input"] - usage["cached"],
            "cache_read_input_tokens": usage["cached"],
            "output_tokens": usage["output"],
        },
    }


def _ollama(text, calls, usage):
    uses = [{"function": {"name": one.name, "arguments": one.arguments}} for one in calls.values()]
    counts = {"prompt_eval_count": usage["input"], "eval_count": usage["output"]} if usage else {}
    message = {"role": "assistant", "content": text, "tool_calls": uses}
    return {"model": "fake", "message": message, "done": True, "done_reason": "stop", **counts}


REPLIES = {"openai": _openai, "anthropic": _anthropic, "ollama": _ollama}
