"""Which key goes where, and what a model at that address costs."""

import pytest
from fake_provider import FakeProvider
from langchain_core.messages import HumanMessage
from thinking_provider import ThinkingProvider

from redfirst.agents.llm.client import Model
from redfirst.agents.llm.endpoint import Endpoint
from redfirst.agents.llm.prices import price_of
from redfirst.agents.llm.providers import PROVIDERS
from redfirst.agents.llm.settings import ModelSettings
from redfirst.agents.meter import Meter
from redfirst.policies.budget import Budget
from redfirst.policies.errors import BadInput, DependencyFailed

VENDORS, OWN = "made-up-vendors-secret", "made-up-own-key"


@pytest.fixture(autouse=True)
def vendors_keys(no_real_account, monkeypatch):
    for known in PROVIDERS.values():
        for name in known.key_variables:
            monkeypatch.setenv(name, VENDORS)
    for name in ("ANTHROPIC_AUTH_TOKEN", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, VENDORS)
    for name in ("ANTHROPIC_CUSTOM_HEADERS", "OPENAI_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, f"X-Gateway-Key: {VENDORS}\nauthorization: Bearer {VENDORS}")


def headers_sent(provider, settings):
    with FakeProvider() if provider == "ollama" else ThinkingProvider("any") as server:
        model = Model(ModelSettings(model=f"{provider}:x", **settings(server.url)), Meter(Budget()), id)
        model.ask("a", [HumanMessage("Hello")])
    return str(server.requests[0].headers)


@pytest.mark.parametrize("provider", ["openai", "anthropic", "gemini", "deepseek", "ollama", "azure"])
def test_base_url_gets_its_own_key_and_nothing_of_the_vendors(provider, monkeypatch):
    if provider != "azure":
        assert VENDORS not in headers_sent(provider, lambda url: {"base_url": url})
    monkeypatch.setenv("REDFIRST_API_KEY", OWN)
    sent = headers_sent(provider, lambda url: {"base_url": url})
    assert OWN in sent and VENDORS not in sent


@pytest.mark.parametrize("provider", ["openai", "anthropic", "gemini", "deepseek", "ollama", "azure"])
def test_the_address_in_the_vendors_variable_gets_the_vendors_key(provider, monkeypatch):
    monkeypatch.setenv("REDFIRST_API_KEY", OWN)
    sent = headers_sent(provider, lambda url: monkeypatch.setenv(PROVIDERS[provider].url_variable, url) or {})
    assert VENDORS in sent and OWN not in sent


@pytest.mark.parametrize(
    ("url", "variable"),
    [
        ("https://api.openai.com/v1/", "OPENAI_API_KEY"),
        ("http://api.openai.com/v1", "REDFIRST_API_KEY"),
        ("https://api.openai.com.example.invalid/v1", "REDFIRST_API_KEY"),
    ],
)
def test_only_the_vendors_very_address_counts_as_the_vendors(url, variable):
    assert Endpoint.of(ModelSettings(model="openai:x", base_url=url)).key_variable == variable


def test_a_server_that_wants_a_key_says_which_variable_holds_it():
    with FakeProvider(key=OWN) as server, pytest.raises(DependencyFailed) as caught:
        Model(server.settings(), Meter(Budget()), id).ask("a", [HumanMessage("Hello")])
    assert "Set REDFIRST_API_KEY" in caught.value.remedy and "OPENAI_API_KEY is never sent" in caught.value.remedy


@pytest.mark.parametrize("provider", ["bedrock", "vertex"])
def test_cloud_credentials_never_go_to_base_url(provider):
    with pytest.raises(BadInput, match=PROVIDERS[provider].url_variable):
        Endpoint.of(ModelSettings(model=f"{provider}:x", base_url="http://127.0.0.1:9"))


def price(model, table=None, url=None):
    return price_of(Endpoint.of(ModelSettings(model=model, base_url=url)), table)


def test_a_listed_price_follows_snapshots_the_cache_and_the_length_of_the_prompt():
    assert price("openai:gpt-4o-2024-08-06").of(1_000_000, 1_000_000) == pytest.approx(12.5)
    assert price("openai:gpt-4o").of(1_000_000, 0, cache_read=1_000_000) == pytest.approx(1.25)
    assert price("gemini:gemini-3.1-pro-preview").of(400_000, 0) == pytest.approx(
        8 * price("gemini:gemini-3.1-pro-preview").of(100_000, 0)
    )
    assert price("openai:gpt-5-made-up") is None


def test_a_resellers_address_has_its_own_list():
    assert price("openai:deepseek-v4-pro") is None
    assert price("openai:deepseek-v4-pro", url="https://api.deepseek.com/v1").of(1000, 1000) > 0


def test_the_users_table_wins(tmp_path):
    (table := tmp_path / "prices.toml").write_text('[models]\n"gemini:*" = { input = 1000, output = 0 }')
    assert price("gemini:gemini-3.8-flash", table).of(1000, 1000) == 1
