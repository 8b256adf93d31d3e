"""Each maker's real client, against a server that enforces that maker's rules."""

import json
import os
from dataclasses import dataclass

import pytest
from fake_provider import Call, FakeProvider, Raw, call, error, forever, raw, stall
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from thinking_provider import REFUSAL, ThinkingProvider

from redfirst.agents.llm import chat_models
from redfirst.agents.llm.client import Model
from redfirst.agents.llm.conversation import Conversation
from redfirst.agents.llm.providers import PROVIDERS
from redfirst.agents.llm.settings import ModelSettings
from redfirst.agents.llm.trial import try_model
from redfirst.agents.meter import Meter
from redfirst.policies.budget import Budget
from redfirst.policies.errors import DependencyFailed

KEY = "made-up-key-0123456789"
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "read", "description": "Read.", "parameters": SCHEMA}}]


@dataclass
class Way:
    maker: str
    model: str
    route: str  # the end of the path that must be used
    base_url: str | None = None

    def __str__(self):
        return f"{self.model}{' at --base-url' if self.base_url else ''}"


WAYS = [
    Way("claude", "anthropic:claude-sonnet-5-6", "/v1/messages"),
    Way("gpt", "openai:gpt-6.2-sol", "/v1/responses"),
    Way("gemini", "gemini:gemini-3.8-flash", "/models/gemini-3.8-flash:generateContent"),
    Way("deepseek", "deepseek:deepseek-v4-pro", "/v1/chat/completions"),
    Way("gpt", "azure:gpt-5.5", "/openai/v1/responses"),
    Way("claude", "bedrock:global.anthropic.claude-sonnet-5-5", "/converse"),
    Way("gemini", "vertex:gemini-3.8-flash", "/publishers/google/models/gemini-3.8-flash:generateContent"),
    Way("claude", "vertex:claude-sonnet-5-6", "/publishers/anthropic/models/claude-sonnet-5-6:rawPredict"),
    Way("gemini", "openai:gemini-3.8-flash", "/v1/chat/completions", "/v1"),
    Way("deepseek", "openai:deepseek-v4-pro", "/v1/chat/completions", "/v1"),
]
every_way = pytest.mark.parametrize("way", WAYS, ids=str)


@pytest.fixture
def connect(monkeypatch, tmp_path):
    """The server stands where the vendor's does."""

    def connect(way, server, **settings):
        provider = way.model.partition(":")[0]
        known = PROVIDERS[provider]
        if known.url and not way.base_url:
            url = server.url + ("/v1" if known.url.endswith("/v1") else "")
            monkeypatch.setitem(PROVIDERS, provider, known._replace(url=url))
        elif not way.base_url:
            monkeypatch.setenv(known.url_variable, server.url)
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY") if provider == "bedrock" else known.key_variables:
            monkeypatch.setenv(name, KEY)
        monkeypatch.setenv("AWS_REGION", "us-east-1")
        if provider == "vertex":
            sign_in_to_google(server, monkeypatch, tmp_path)
        base_url = way.base_url and server.url + way.base_url
        log = []
        return Model(ModelSettings(model=way.model, base_url=base_url, **settings), Meter(Budget()), log.append), log

    return connect


def sign_in_to_google(server, monkeypatch, folder):
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.asymmetric import rsa

    formats = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    account = {
        "type": "service_account",
        "project_id": "made-up",
        "client_email": "tests@made-up.invalid",
        "private_key": rsa.generate_private_key(65537, 2048).private_bytes(*formats).decode(),
        "token_uri": f"{server.url}/token",
    }
    (folder / "account.json").write_text(json.dumps(account))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(folder / "account.json"))
    chat_models._google_sign_in.cache_clear()


def opening():
    return Conversation([SystemMessage("Be brief."), HumanMessage("Read the files.")])


def take_turn(model, conversation):
    answer = model.converse("a", conversation, TOOLS)
    conversation.messages += [answer, *(ToolMessage("x = 1", tool_call_id=c["id"]) for c in answer.tool_calls)]
    return answer


@every_way
def test_reasoning_goes_back_untouched_also_after_saving_and_restarting(way, connect, tmp_path):
    turn = ["Looking.", call("read", path="a.py"), call("read", path="b.py")]
    with ThinkingProvider(way.maker, other=[turn, turn, turn, turn, "Done"]) as server:
        model, log = connect(way, server)
        conversation = opening()
        take_turn(model, conversation)
        take_turn(model, conversation)
        conversation.save(tmp_path / "saved.json")
        conversation = Conversation.load(tmp_path / "saved.json")
        take_turn(model, conversation)
        conversation.restart(1000)
        take_turn(model, conversation)
        assert take_turn(model, conversation).text == "Done"
    assert (server.broken, len(log)) == ([], 5)
    assert server.paths[-1].endswith(way.route)
    assert way.base_url or all(event.dollars > 0 for event in log)


@every_way
def test_a_refusal_is_called_one_and_is_paid_for_but_not_retried(way, connect):
    with ThinkingProvider(way.maker, other=[forever(REFUSAL)]) as server:
        model, log = connect(way, server)
        with pytest.raises(DependencyFailed, match="refused to answer"):
            model.ask("a", [HumanMessage("Hello")])
    [logged] = log
    assert "refused" in logged.error and logged.input_tokens > 0


@every_way
def test_a_short_answer_has_room_for_the_thinking_before_it(way, connect):
    with ThinkingProvider(way.maker, thinking=5000) as server:
        model, log = connect(way, server, retries=0)
        answers = [model.ask("a", [HumanMessage("Hello")], max_tokens=60).text for _ in range(2)]
    assert answers == ["OK", "OK"]
    assert len(log) == (3 if way.base_url else 2)  # another's server must first show that it thinks


@every_way
@pytest.mark.parametrize(
    ("status", "calls", "words"), [(401, 1, "refused the key|wants a key"), (429, 3, "rate limit")]
)
def test_an_error_is_understood_and_only_redfirst_retries(way, connect, status, calls, words):
    body = json.dumps({"error": {"code": status, "message": "No"}, "message": "No"})
    server = ThinkingProvider(way.maker, other=[forever(raw(body, status))])
    with server, pytest.raises(DependencyFailed, match=words):
        connect(way, server)[0].ask("a", [HumanMessage("Hello")])
    assert len(server.requests) == calls


def test_thinking_that_a_server_leaves_in_the_text_is_not_the_answer():
    with FakeProvider(other=["<think>```python\nwrong\n```</think>\nright"]) as server:
        assert Model(server.settings(), Meter(Budget()), id).ask("a", [HumanMessage("Hi")]).text == "right"


def test_a_server_that_wants_the_responses_api_for_tools_gets_it(connect):
    with ThinkingProvider("gpt", other=[call("read", path="a.py"), "Done"]) as server:
        model, _ = connect(Way("gpt", "openai:gpt-6.2-sol", "", "/v1"), server)
        conversation = opening()
        take_turn(model, conversation)
        assert take_turn(model, conversation).text == "Done"
    assert server.paths == ["/v1/chat/completions", "/v1/responses", "/v1/responses"]


@pytest.mark.parametrize("way", [WAYS[2], WAYS[8]], ids=str)
def test_geminis_quota_for_a_minute_is_waited_out(way, connect, waits):
    quota = {
        "code": 429,
        "status": "RESOURCE_EXHAUSTED",
        "message": "You exceeded your current quota, please check your plan and billing details.",
        "details": [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "37s"}],
    }
    body = [{"error": quota}] if way.base_url else {"error": quota}
    with ThinkingProvider("gemini", other=[raw(json.dumps(body), 429)]) as server:
        assert connect(way, server)[0].ask("a", [HumanMessage("Hello")]).text == "OK"
    assert waits == [37]


def test_openais_lack_of_credit_is_not_retried(connect):
    body = json.dumps({"error": {"message": "You exceeded your current quota", "code": "insufficient_quota"}})
    with ThinkingProvider("gpt", other=[raw(body, 429)]) as server, pytest.raises(DependencyFailed, match="Add credit"):
        connect(WAYS[1], server)[0].ask("a", [HumanMessage("Hello")])


def test_a_history_that_the_provider_no_longer_accepts_is_started_again(connect):
    with ThinkingProvider("claude", other=[call("read", path="a.py"), "Done"]) as server:
        model, _ = connect(WAYS[0], server)
        conversation = opening()
        take_turn(model, conversation)
        conversation.messages[0] = SystemMessage("The prompt of a later release.")
        assert take_turn(model, conversation).text == "Done"
    assert len(server.broken) == 1
    assert "a.py" in server.requests[-1].text and "x = 1" in server.requests[-1].text


def test_a_server_that_refuses_its_own_fields_is_asked_without_them(connect):
    def strict(request):
        return error(400, "Unknown field") if "reasoning_content" in json.dumps(request.body) else "Done"

    with ThinkingProvider("deepseek", other=[call("read", path="a.py"), forever(strict)]) as server:
        model, _ = connect(WAYS[9], server)
        conversation = opening()
        take_turn(model, conversation)
        server.maker = "other"
        assert take_turn(model, conversation).text == "Done"
    assert [message["role"] for message in server.requests[-1].body["messages"]][2:] == ["assistant", "tool"]


def test_azure_signs_in_as_its_command_line_does(connect, monkeypatch, tmp_path):
    token = {"accessToken": "made-up-entra-token", "expires_on": 4_000_000_000}
    (tmp_path / "az").write_text(f"#!/bin/sh\necho '{json.dumps(token)}'\n")
    (tmp_path / "az").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("AZURE_TOKEN_CREDENTIALS", "AzureCliCredential")
    with ThinkingProvider("gpt") as server:
        monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url)
        Model(ModelSettings(model="azure:mine"), Meter(Budget()), id).ask("a", [HumanMessage("Hello")])
    assert server.requests[0].headers["authorization"] == "Bearer made-up-entra-token"


@pytest.mark.parametrize(("region", "words"), [(None, "Set AWS_REGION"), ("us-east-1", "give AWS credentials")])
def test_bedrock_says_what_it_lacks(monkeypatch, region, words):
    with ThinkingProvider("claude") as server, pytest.raises(DependencyFailed, match=words):
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
        if region:
            monkeypatch.setenv("AWS_REGION", region)
        Model(ModelSettings(model=WAYS[5].model), Meter(Budget()), id).ask("a", [HumanMessage("Hello")])


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ([call("read", path="number.txt"), lambda request: request.last], "called one, and used its result"),
        ([call("read", path="number.txt"), "It is 7."], "did not use its result"),
        ([forever("I would read it.")], "short prompts"),
    ],
)
def test_the_doctor_reports_only_what_it_saw_of_tools(script, words):
    with FakeProvider(other=script) as server:
        assert words in try_model(Model(server.settings(), Meter(Budget()), id))


def test_the_doctor_finds_a_failure_of_the_second_turn():
    script = [call("read", path="number.txt"), forever(error(500, "Bad template"))]
    with FakeProvider(other=script) as server, pytest.raises(DependencyFailed, match="Bad template"):
        try_model(Model(server.settings(), Meter(Budget()), id))


@pytest.mark.parametrize(
    ("way", "reply"),
    [
        (
            WAYS[2],
            raw(json.dumps({"candidates": [{"content": {"parts": []}, "finishReason": "MALFORMED_FUNCTION_CALL"}]})),
        ),
        (WAYS[5], raw(json.dumps({"message": "Model produced invalid sequence as part of ToolUse."}), 424)),
        (WAYS[9], raw(json.dumps({"error": {"message": "Failed", "code": "tool_use_failed"}}), 400)),
    ],
    ids=["gemini", "bedrock", "compatible"],
)
def test_the_model_is_told_of_a_call_that_its_provider_could_not_read(way, reply, connect):
    with ThinkingProvider(way.maker, other=[reply, call("read", path="a.py"), "Done"]) as server:
        model, _ = connect(way, server, retries=0)
        conversation = opening()
        assert take_turn(model, conversation).tool_calls
        assert take_turn(model, conversation).text == "Done"
    assert "could not be read" in json.dumps(server.requests[1].body) and not server.broken


def test_arguments_that_are_no_object_make_an_invalid_call():
    with FakeProvider(other=[Call("read", '["a.py"]')]) as server:
        answer = Model(server.settings(), Meter(Budget()), id).converse("a", opening(), TOOLS)
    assert [invalid["name"] for invalid in answer.invalid_tool_calls] == ["read"]


def test_reasoning_that_is_bytes_survives_saving(tmp_path):
    content = [{"type": "reasoning_content", "reasoning_content": {"redacted_content": b"abc\xff"}}]
    Conversation([AIMessage(content)]).save(tmp_path / "saved.json")
    assert Conversation.load(tmp_path / "saved.json").messages[0].content == content


def test_a_rate_limit_inside_an_answer_of_200_is_retried():
    with FakeProvider(other=[raw(json.dumps({"error": {"code": 429, "message": "Busy"}}))] * 2) as server:
        assert Model(server.settings(), Meter(Budget()), id).ask("a", [HumanMessage("Hi")]).text == "OK"


def test_calls_that_time_out_use_up_the_money(connect):
    with ThinkingProvider("claude", other=[forever(stall())]) as server:
        model, log = connect(WAYS[0], server, timeout=0.5, retries=0)
        with pytest.raises(DependencyFailed, match="timed out"):
            model.ask("a", [HumanMessage("Hello")])
    assert log[0].output_tokens == log[0].settings["max_tokens"]


def test_gemini_does_not_take_its_key_to_where_it_is_redirected(connect):
    with ThinkingProvider("gemini") as elsewhere:
        moved = Raw("{}", 307, {"Location": f"{elsewhere.url}/v1beta/models/x:generateContent"})
        with ThinkingProvider("gemini", other=[forever(moved)]) as server, pytest.raises(DependencyFailed):
            connect(WAYS[2], server)[0].ask("a", [HumanMessage("Hello")])
    assert elsewhere.requests == []


def test_bedrock_takes_an_arn(connect):
    way = Way("claude", "bedrock:arn:aws:bedrock:us-east-1:111122223333:provisioned-model/abc", "/converse")
    with ThinkingProvider("claude") as server:
        assert connect(way, server)[0].ask("a", [HumanMessage("Hello")]).text == "OK"
