import socket
import subprocess
import sys

import pytest
from fake_provider import FakeProvider, call, error, forever, raw, stall, trickle
from langchain_core.messages import HumanMessage, SystemMessage, ToolMessage

from redfirst.agents.llm.client import Model, ToolsUnsupported
from redfirst.agents.llm.conversation import Conversation
from redfirst.agents.llm.settings import ModelSettings
from redfirst.agents.meter import Meter
from redfirst.policies.budget import Budget, OutOfBudget
from redfirst.policies.errors import BadInput, DependencyFailed

KEY = "made-up-key-0123456789"
HELLO = [SystemMessage("Be brief."), HumanMessage("Hello")]
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "read", "description": "Read.", "parameters": SCHEMA}}]
every_wire = pytest.mark.parametrize("wire", ["openai", "anthropic", "ollama"])


@pytest.fixture(autouse=True)
def keys(no_real_account, monkeypatch):
    for provider in ("OPENAI", "ANTHROPIC", "OLLAMA", "REDFIRST"):
        monkeypatch.setenv(f"{provider}_API_KEY", KEY)


def connect(settings, **budget):
    meter, log = Meter(Budget(**budget)), []
    return Model(settings, meter, log.append), meter, log


@every_wire
def test_a_conversation_with_tools_is_metered_and_each_message_logged_once(wire):
    with FakeProvider(other=[["Looking.", call("read", path="a.py")], "Done"]) as provider:
        model, meter, log = connect(provider.settings(wire))
        first = model.converse("planner", Conversation(HELLO), TOOLS)
        result = ToolMessage("x = 1", tool_call_id=first.tool_calls[0]["id"])
        second = model.converse("planner", Conversation([*HELLO, first, result]), TOOLS)
    assert (first.tool_calls[0]["name"], first.tool_calls[0]["args"]) == ("read", {"path": "a.py"})
    assert second.text == "Done"
    assert (provider.requests[1].last, provider.requests[1].tools) == ("x = 1", ["read"])
    assert (meter.usage.model_calls, meter.usage.input_tokens, meter.usage.output_tokens) == (2, 2000, 200)
    assert [[message["content"] for message in event.request] for event in log] == [["Be brief.", "Hello"], ["x = 1"]]
    assert log[0].dollars == (0 if wire == "ollama" else None)
    assert ("cache_control" in provider.requests[0].body) == (wire == "anthropic")


@every_wire
def test_temperature_and_seed_go_out_only_when_set_and_the_users_wins(wire):
    with FakeProvider() as provider:
        connect(provider.settings(wire))[0].ask("a", HELLO)
        connect(provider.settings(wire))[0].ask("a", HELLO, temperature=0.7)
        connect(provider.settings(wire, temperature=0, seed=7))[0].ask("a", HELLO, temperature=0.7)
    sent = [request.body.get("options", request.body) for request in provider.requests]
    assert [body.get("temperature") for body in sent] == [None, 0.7, 0]
    assert [body.get("seed") for body in sent] == [None, None, None if wire == "anthropic" else 7]


def test_refused_options_are_dropped_for_good():
    refusals = ["'temperature' does not support 0", "Use 'max_completion_tokens', not 'max_tokens'", "bad `seed`"]
    with FakeProvider(other=[error(400, text) for text in refusals]) as provider:
        model, _, _ = connect(provider.settings(temperature=0, seed=1, retries=0))
        model.ask("a", HELLO)
        model.ask("a", HELLO, max_tokens=50)
    assert len(provider.requests) == 5
    assert not {"temperature", "seed", "max_tokens"} & provider.requests[-1].body.keys()
    assert provider.requests[-1].body["max_completion_tokens"] == 50


@every_wire
@pytest.mark.parametrize(
    ("step", "calls", "words"),
    [
        (error(401, f"Bad key {KEY}"), 1, "_API_KEY"),
        (error(404, "model not found"), 1, "the model's name"),
        (error(402, "Insufficient Balance"), 1, "Add credit"),
        (error(400, "temperature is wrong"), 1, "temperature is wrong"),
        (error(429), 3, "rate limit"),
        (raw("<html>Bad gateway</html>", 502, "text/html"), 3, "a web page"),
        (raw("<html>Log in</html>", 200, "text/html"), 2, "--base-url"),
        (raw('{"choices": [{"mess'), 2, "--base-url"),
        (raw('{"hello": 1}'), 2, "--base-url"),
        ("", 2, "empty answer"),
    ],
)
def test_a_failing_provider_gives_cause_and_remedy_after_bounded_tries(wire, step, calls, words):
    with FakeProvider(other=[forever(step)]) as provider:
        model, meter, log = connect(provider.settings(wire))
        with pytest.raises(DependencyFailed, match=words) as caught:
            model.ask("a", HELLO)
    assert len(provider.requests) == len(log) == meter.usage.model_calls == calls
    assert KEY not in str(caught.value) + "".join(event.model_dump_json() for event in log)


@every_wire
@pytest.mark.parametrize("step", [stall(), trickle()], ids=["stall", "trickle"])
def test_a_call_that_never_ends_times_out(wire, step):
    with FakeProvider(other=[step]) as provider:
        model, _, log = connect(provider.settings(wire, timeout=0.5, retries=0, context_tokens=8192))
        with pytest.raises(DependencyFailed, match="--model-timeout"):
            model.ask("a", HELLO)
    assert "timed out" in log[0].error


@every_wire
def test_an_unreachable_host_is_named_without_its_password(wire):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        model, _, _ = connect(ModelSettings(model=f"{wire}:x", base_url=f"http://me:hunter22@{address}"))
        with pytest.raises(DependencyFailed, match=f"Cannot reach the model at http://{address}") as caught:
            model.ask("a", HELLO)
    assert "hunter22" not in str(caught.value)


def test_retry_after_is_honoured_unless_it_is_too_long(waits):
    script = [error(429, headers={"Retry-After": "7"}), "Hi", error(429, headers={"Retry-After": "9000"})]
    with FakeProvider(other=script) as provider:
        model, _, _ = connect(provider.settings())
        assert model.ask("a", HELLO).text == "Hi"
        with pytest.raises(DependencyFailed, match="rate limit"):
            model.ask("a", HELLO)
    assert waits == [7]


def test_a_prompt_that_is_too_long_is_shrunk_once():
    long = [HumanMessage("start " + "word " * 20_000 + "end")]
    with FakeProvider(other=[forever(error(400, "This model's maximum context length is 8192"))]) as provider:
        model, _, _ = connect(provider.settings())
        with pytest.raises(DependencyFailed, match="larger context window"):
            model.ask("a", long)
    first, second = (request.text for request in provider.requests)
    assert len(second) <= len(first) / 2
    assert second.startswith("start") and second.endswith("end")
    assert model.context_tokens < 20_000


def test_a_short_prompt_stays_whole_when_it_is_the_answer_that_would_not_fit():
    prompt = [HumanMessage("word " * 2000)]
    with FakeProvider(other=[error(400, "This model's maximum context length is 16384 tokens")]) as provider:
        connect(provider.settings())[0].ask("a", prompt, max_tokens=16_000)
    first, second = provider.requests
    assert second.text == first.text
    assert second.body["max_tokens"] < 8000


def test_ollama_says_what_it_can_do_and_is_told_the_window():
    with FakeProvider(tools=False) as provider:
        model, _, _ = connect(provider.settings("ollama"))
        assert provider.paths == []
        assert not model.uses_tools
        model.ask("a", [HumanMessage("word " * 50_000)])
    assert provider.paths == ["/api/show", "/api/chat"]
    assert provider.requests[0].body["options"]["num_ctx"] == model.context_tokens == 16_384
    assert len(provider.requests[0].text) < 16_384 * 3.5


@pytest.mark.parametrize("behaviour", [{"tools": False}, {"other": [forever("I would read the file.")]}])
def test_a_model_that_turns_out_not_to_call_tools_says_so(behaviour):
    with FakeProvider(**behaviour) as provider:
        model, _, _ = connect(provider.settings())
        assert model.uses_tools and provider.paths == []
        with pytest.raises(ToolsUnsupported):
            for _ in range(2):
                model.converse("a", Conversation(HELLO), TOOLS)
    assert not model.uses_tools


def test_tools_that_the_user_demanded_are_never_given_up():
    with FakeProvider(tools=False) as provider:
        model, _, _ = connect(provider.settings(tools="on"))
        with pytest.raises(DependencyFailed, match="--model-tools off") as caught:
            model.converse("a", Conversation(HELLO), TOOLS)
    assert model.uses_tools and not isinstance(caught.value, ToolsUnsupported)


@pytest.mark.parametrize("budget", [{"tokens": 2100}, {"dollars": 0.012}])
def test_the_budget_caps_an_answer_and_stops_the_next_call(budget):
    with FakeProvider() as provider:
        model, _, _ = connect(provider.settings(name="gpt-4o"), **budget)
        model.ask("a", HELLO)
        with pytest.raises(OutOfBudget):
            model.ask("a", HELLO)
    assert [request.body["max_tokens"] < 2100 for request in provider.requests] == [True]


@pytest.mark.parametrize("wire", ["openai", "anthropic"])
def test_cached_input_is_charged_at_the_users_price(wire, tmp_path):
    table = tmp_path / "prices.toml"
    table.write_text(f'[models]\n"{wire}:fake" = {{ input = 10, cached_input = 1, output = 100 }}')
    with FakeProvider(usage={"input": 1000, "cached": 800, "output": 10}) as provider:
        model, meter, _ = connect(provider.settings(wire, prices=table))
        model.ask("a", HELLO)
    assert meter.usage.dollars == pytest.approx((200 * 10 + 800 * 1 + 10 * 100) / 1e6)


@every_wire
def test_missing_usage_is_estimated(wire):
    with FakeProvider(usage=False, other=["word " * 70]) as provider:
        model, meter, _ = connect(provider.settings(wire))
        model.ask("a", [HumanMessage("word " * 700)])
    assert (meter.usage.input_tokens, meter.usage.output_tokens) == pytest.approx((1000, 100), rel=0.1)


@pytest.mark.parametrize("text", ["[models", '[models]\n"openai:x" = { input = -1, output = 1 }', "version = 2"])
def test_an_invalid_price_table_is_named(tmp_path, text):
    (tmp_path / "prices.toml").write_text(text)
    with FakeProvider() as provider, pytest.raises(BadInput, match=r"prices\.toml"):
        connect(provider.settings(prices=tmp_path / "prices.toml"))


@pytest.mark.parametrize(
    ("model", "url", "words"),
    [
        ("gpt-4o", None, "PROVIDER:NAME"),
        ("openai:", None, "PROVIDER:NAME"),
        ("acme:big", None, "no model provider 'acme'"),
        ("openai:x", "localhost:8000", "not a usable URL"),
        ("openai:x", "http://localhost:port", "not a usable URL"),
        ("openai:x", None, "Set OPENAI_API_KEY"),
        ("anthropic:x", None, "Set ANTHROPIC_API_KEY"),
    ],
)
def test_bad_settings_are_refused_before_any_call(monkeypatch, model, url, words):
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with pytest.raises(BadInput, match=words):
        connect(ModelSettings(model=model, base_url=url))


def test_langsmith_variables_neither_upload_nor_reroute(monkeypatch):
    program = """
import sys
from langchain_core.messages import HumanMessage
from redfirst.agents.meter import Meter
from redfirst.agents.llm.client import Model
from redfirst.agents.llm.settings import ModelSettings
from redfirst.policies.budget import Budget
for settings in sys.argv[1:]:
    Model(ModelSettings.model_validate_json(settings), Meter(Budget()), id).ask("a", [HumanMessage("Hi")])
"""
    with FakeProvider(key=KEY) as provider, FakeProvider() as langsmith:
        for name in ("LANGCHAIN_TRACING", "LANGCHAIN_TRACING_V2", "LANGSMITH_TRACING"):
            monkeypatch.setenv(name, "true")
        for name in ("LANGSMITH_ENDPOINT", "LANGCHAIN_ENDPOINT", "LANGSMITH_GATEWAY"):
            monkeypatch.setenv(name, langsmith.url)
        for name in ("LANGSMITH_API_KEY", "LANGSMITH_GATEWAY_API_KEY"):
            monkeypatch.setenv(name, "lsv2_made_up")
        settings = [provider.settings(wire).model_dump_json() for wire in ("openai", "anthropic")]
        subprocess.run([sys.executable, "-c", program, *settings], check=True)
    assert (len(provider.requests), langsmith.paths) == (2, [])
