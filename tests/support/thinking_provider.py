"""A scripted thinking model behind a loopback server that enforces its maker's rules. Scripts are `FakeProvider`'s.

    claude      A thinking block comes back, and is signed with all that came before it.
    gemini      The first call of each turn comes back with its thought signature.
    deepseek    Each turn comes back with its `reasoning_content`.
    gpt         Tools need the Responses API, where each turn comes back with its encrypted reasoning.

Thinking takes `thinking` tokens of the cap on an answer. `broken` lists each rule that a request broke.
"""

import base64
import hashlib
import json
import re
from contextlib import suppress
from dataclasses import dataclass

from fake_provider import REPLIES, Call, FakeProvider, Handler, Raw, Request, raw

_WIRES = {
    "/chat/completions": "chat",
    "/responses": "responses",
    "/messages": "messages",
    ":rawPredict": "messages",
    ":generateContent": "gemini",
    "/converse": "converse",
}
_CAPS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens", "maxTokens")
REFUSAL = "I cannot help with that"


class BrokenRule(Exception):
    pass


@dataclass
class Turn:
    text: str
    calls: dict
    ending: str  # "done", "cut" or "refused"
    tokens: int  # of the prompt


class ThinkingProvider(FakeProvider):
    def __init__(self, maker, *, thinking=0, **scripts):
        super().__init__(**scripts)
        self.maker, self.thinking = maker, thinking
        self.broken = []
        self.longest = 0  # tokens in a prompt

    def handler(self):
        return _Handler

    def answer(self, wire, body, headers):
        text = json.dumps(body)
        self.longest = max(self.longest, len(text) // 4)
        check, reply = _FORMATS[wire]
        try:
            check(self.maker, body)
        except BrokenRule as broken:
            self.broken.append(str(broken))
            return raw(json.dumps({"error": {"message": str(broken)}, "message": str(broken)}), 400)
        role = re.search(r"You are the (planner|test-writer|implementer|reviewer)", text)
        request = Request(role[1] if role else "other", wire, {"messages": [], **body, "tools": None}, headers)
        limits = {**body, **body.get("generationConfig", {}), **body.get("inferenceConfig", {})}
        if any(limits[name] <= self.thinking for name in _CAPS if name in limits):
            self.requests.append(request)
            return raw(json.dumps(reply(self.maker, body, Turn("", {}, "cut", len(text) // 4))))
        step = self.step_for(request)
        if isinstance(step, Raw):
            return step
        parts = step if isinstance(step, list) else [step]
        said = "".join(part for part in parts if isinstance(part, str))
        calls = {f"call_{len(self.requests)}_{i}": part for i, part in enumerate(parts) if isinstance(part, Call)}
        turn = Turn(said, calls, "refused" if said == REFUSAL else "done", len(text) // 4)
        return raw(json.dumps(reply(self.maker, body, turn)))


class _Handler(Handler):
    def do_POST(self):
        provider = self.server.provider
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        provider.paths.append(path)
        if path == "/token":  # Google's sign-in
            step = raw(json.dumps({"access_token": "made-up-google-token", "expires_in": 3600}))
        else:
            wire = next(wire for ending, wire in _WIRES.items() if path.endswith(ending))
            step = provider.answer(wire, json.loads(data), {k.lower(): v for k, v in self.headers.items()})
        with suppress(ConnectionError):
            self.send(step, "openai", provider.closing)


def _signature(*prefix):
    digest = hashlib.sha256(json.dumps(_uncached(prefix), sort_keys=True).encode()).digest()
    return base64.b64encode(digest[:18], altchars=b"Ab").decode()


def _uncached(value):
    """Marks for the prompt cache may move, and a text is the same as a list of one block of text."""
    if isinstance(value, dict):
        return {key: _uncached(item) for key, item in value.items() if key != "cache_control"}
    if isinstance(value, list | tuple):
        items = [_uncached(item) for item in value if not (isinstance(item, dict) and "cachePoint" in item)]
        is_text = len(items) == 1 and isinstance(items[0], dict) and items[0].get("type") == "text"
        return items[0]["text"] if is_text else items
    return value


def _claude_signature(body, messages):
    return _signature(body.get("system"), body.get("tools") or body.get("toolConfig"), messages)


def _check_claude(_, body):
    for index, message in enumerate(body["messages"]):
        if message["role"] == "assistant":
            expected = _claude_signature(body, body["messages"][:index])
            if expected not in json.dumps(message["content"][0]):
                raise BrokenRule(f"messages.{index}.content.0: Invalid `signature` in `thinking` block.")


def _messages(_, body, turn):
    reply = REPLIES["anthropic"](turn.text, turn.calls, {"input": turn.tokens, "output": 100, "cached": 0})
    reply["content"].insert(
        0, {"type": "thinking", "thinking": "", "signature": _claude_signature(body, body["messages"])}
    )
    if turn.ending == "refused":
        reply["content"] = []
    reply["stop_reason"] = {"cut": "max_tokens", "refused": "refusal"}.get(turn.ending, reply["stop_reason"])
    return reply


def _converse(_, body, turn):
    content = [
        {"reasoningContent": {"reasoningText": {"text": "", "signature": _claude_signature(body, body["messages"])}}}
    ]
    content += [{"text": turn.text}] if turn.text else []
    content += [{"toolUse": {"toolUseId": i, "name": c.name, "input": c.arguments}} for i, c in turn.calls.items()]
    done = "tool_use" if turn.calls else "end_turn"
    return {
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": {"cut": "max_tokens", "refused": "content_filtered"}.get(turn.ending, done),
        "usage": {"inputTokens": turn.tokens, "outputTokens": 100, "totalTokens": turn.tokens + 100},
        "metrics": {"latencyMs": 1},
    }


def _check_gemini(_, body):
    for index, content in enumerate(body["contents"]):
        calls = [part for part in content["parts"] if "functionCall" in part]
        if calls and calls[0].get("thoughtSignature") != _signature(index):
            raise BrokenRule("Function call is missing a thought_signature in functionCall parts.")


def _gemini(_, body, turn):
    parts = [{"functionCall": {"name": call.name, "args": call.arguments}} for call in turn.calls.values()]
    if parts:
        parts[0]["thoughtSignature"] = _signature(len(body["contents"]))
    usage = {"promptTokenCount": turn.tokens, "candidatesTokenCount": 100, "totalTokenCount": turn.tokens + 100}
    if turn.ending == "refused":
        return {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}, "usageMetadata": usage}
    content = {"role": "model", "parts": ([{"text": turn.text}] if turn.text else []) + parts}
    candidate = {"content": content, "finishReason": "MAX_TOKENS" if turn.ending == "cut" else "STOP"}
    return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": "gemini-3.8-flash"}


def _check_chat(maker, body):
    if maker == "gpt" and body.get("tools"):
        raise BrokenRule("Function tools with reasoning_effort are not supported here. Use /v1/responses.")
    for index, message in enumerate(body["messages"]):
        if not message.get("tool_calls"):
            continue
        if maker == "deepseek" and message.get("reasoning_content") != _signature(index):
            raise BrokenRule("The `reasoning_content` in the thinking mode must be passed back to the API.")
        extra = message["tool_calls"][0].get("extra_content")
        if maker == "gemini" and extra != {"google": {"thought_signature": _signature(index)}}:
            raise BrokenRule("Function call is missing a thought_signature in functionCall parts.")


def _chat(maker, body, turn):
    reply = REPLIES["openai"](turn.text, turn.calls, {"input": turn.tokens, "output": 100, "cached": 0})
    [choice] = reply["choices"]
    signature = _signature(len(body["messages"]))
    if maker == "deepseek":
        choice["message"]["reasoning_content"] = signature
    if maker == "gemini" and turn.calls:
        choice["message"]["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": signature}}
    choice["finish_reason"] = {"cut": "length", "refused": "content_filter"}.get(turn.ending, choice["finish_reason"])
    return reply


def _check_responses(_, body):
    if body.get("store") is not False:
        raise BrokenRule("This account keeps no data, so `store` must be false.")
    reasoned = False
    for index, item in enumerate(body["input"]):
        if item.get("type") == "reasoning":
            reasoned = item.get("encrypted_content") == _signature(index)
        elif item.get("type") == "function_call_output":
            reasoned = False
        elif item.get("type") == "function_call" and not reasoned:
            raise BrokenRule("An item of type 'function_call' was provided without its required 'reasoning' item.")


def _responses(_, body, turn):
    number = len(body["input"])
    output = [{"type": "reasoning", "id": f"rs_{number}", "summary": []}]
    if "reasoning.encrypted_content" in body.get("include", ()):
        output[0]["encrypted_content"] = _signature(number)
    if turn.text:
        part = {"type": "output_text", "text": turn.text, "annotations": []}
        content = [{"type": "refusal", "refusal": turn.text} if turn.ending == "refused" else part]
        output.append({"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content})
    for call_id, call in turn.calls.items():
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        output.append({"type": "function_call", "id": f"fc_{call_id}", "call_id": call_id, **function})
    cut = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    return {
        **{"id": f"resp_{number}", "object": "response", "created_at": 0, "model": "fake", "output": output},
        **(cut if turn.ending == "cut" else {"status": "completed"}),
        "usage": {"input_tokens": turn.tokens, "output_tokens": 100, "total_tokens": turn.tokens + 100},
    }


_FORMATS = {
    "messages": (_check_claude, _messages),
    "converse": (_check_claude, _converse),
    "gemini": (_check_gemini, _gemini),
    "chat": (_check_chat, _chat),
    "responses": (_check_responses, _responses),
}
