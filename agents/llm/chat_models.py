"""Builds each maker's own LangChain model. They are slow to import, so each is imported where it is used.

The address and the key are always given: left out, the clients would take them from whatever variables are set.
"""

from __future__ import annotations

import logging
import os
import warnings
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, cast

from .endpoint import Endpoint
from .options import Options

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

_NO_KEY = "none"
_ACCOUNT = {"OpenAI-Organization": ("OPENAI_ORG_ID", "OPENAI_ORGANIZATION"), "OpenAI-Project": ("OPENAI_PROJECT_ID",)}


def chat_model(endpoint: Endpoint, options: Options, seconds: float) -> BaseChatModel:
    _quieten()
    common: dict[str, Any] = {"model": endpoint.name, "temperature": options.temperature}
    if endpoint.provider == "bedrock":  # its client cannot be cancelled, so it needs the deadline itself
        common["timeout"] = int(seconds) + 1
    return _BUILDERS[endpoint.provider](endpoint, options, common)


def ollama_headers(endpoint: Endpoint) -> dict[str, str]:
    """Without this header, the client would send OLLAMA_API_KEY to any address."""
    return {"authorization": f"Bearer {endpoint.key or _NO_KEY}"}


@cache
def _quieten() -> None:
    """The clients would print what redfirst reports itself, and that a model takes no temperature."""
    warnings.filterwarnings("ignore", message=r"(?is).*(temperature|sampling)", category=UserWarning)
    for name in ("azure", "google_genai", "langchain_google_genai", "langchain_aws"):
        logging.getLogger(name).addHandler(logging.NullHandler())


def _anthropic(endpoint: Endpoint, options: Options, common: dict[str, Any]) -> BaseChatModel:
    from langchain_anthropic import ChatAnthropic

    common |= _connection(endpoint, "ANTHROPIC_CUSTOM_HEADERS")
    return ChatAnthropic(**common, max_tokens_to_sample=options.max_tokens)


def _openai(endpoint: Endpoint, options: Options, common: dict[str, Any]) -> BaseChatModel:
    common = _connection(endpoint, "OPENAI_CUSTOM_HEADERS") | common
    if options.responses:
        from langchain_openai import ChatOpenAI

        # Nothing is stored with the provider, so the reasoning has to travel with the conversation.
        common |= {"store": False, "include": ["reasoning.encrypted_content"] if options.reasoning else None}
        return ChatOpenAI(**common, max_completion_tokens=options.max_tokens, use_responses_api=True)
    from .chat_completions import KeepsServerFields

    common["extra_body"] = {"max_tokens" if options.plain_max_tokens else "max_completion_tokens": options.max_tokens}
    return KeepsServerFields(**common, seed=options.seed, sends_back=options.reasoning, use_responses_api=False)


def _azure(endpoint: Endpoint, options: Options, common: dict[str, Any]) -> BaseChatModel:
    if not endpoint.key:
        common["api_key"] = _azure_token()
    return _openai(endpoint, options, common)


@cache
def _azure_token() -> Callable[[], str]:
    from azure.identity import DefaultAzureCredential, get_bearer_token_provider

    return get_bearer_token_provider(DefaultAzureCredential(), "https://cognitiveservices.azure.com/.default")


def _deepseek(endpoint: Endpoint, options: Options, common: dict[str, Any]) -> BaseChatModel:
    common |= _connection(endpoint, "OPENAI_CUSTOM_HEADERS")
    return _deepseek_class()(**common, max_tokens=options.max_tokens, sends_back=options.reasoning)


@cache
def _deepseek_class() -> Callable[..., BaseChatModel]:
    from langchain_deepseek import ChatDeepSeek

    from .chat_completions import KeepsServerFields

    return type("DeepSeek", (KeepsServerFields, ChatDeepSeek), {"__module__": __name__})


def _gemini(endpoint: Endpoint, options: Options, common: dict[str, Any]) -> BaseChatModel:
    common |= {"api_key": endpoint.key or _NO_KEY, "vertexai": False}
    return _google(endpoint, options, common)


def _vertex(endpoint: Endpoint, options: Options, common: dict[str, Any]) -> BaseChatModel:
    credentials, project = _google_sign_in()
    region = os.environ.get("GOOGLE_CLOUD_LOCATION") or "global"
    if not endpoint.is_claude:
        common |= {"vertexai": True, "credentials": credentials, "project": project, "location": region}
        return _google(endpoint, options, common)
    from anthropic.lib.vertex import AsyncAnthropicVertex
    from langchain_anthropic import ChatAnthropic

    url = f"{endpoint.url}/v1" if endpoint.url else None
    headers = _blanked("ANTHROPIC_CUSTOM_HEADERS", {})
    common["async_client"] = AsyncAnthropicVertex(
        region=region,
        project_id=project,
        credentials=credentials,
        base_url=url,
        default_headers=headers,
        max_retries=0,
        timeout=None,
    )
    return ChatAnthropic(**common, max_tokens_to_sample=options.max_tokens)


@cache
def _google_sign_in() -> tuple[Any, str]:
    from google import auth
    from google.auth.exceptions import DefaultCredentialsError

    found: Any = auth.default(scopes=["https://www.googleapis.com/auth/cloud-platform"])  # pyright: ignore[reportUnknownMemberType, reportUnknownVariableType]
    credentials, project = found
    if not project:
        raise DefaultCredentialsError("GOOGLE_CLOUD_PROJECT does not name your project")
    return credentials, project


def _google(endpoint: Endpoint, options: Options, common: dict[str, Any]) -> BaseChatModel:
    from langchain_google_genai import ChatGoogleGenerativeAI

    common |= {"base_url": endpoint.url or None, "seed": options.seed, "max_tokens": options.max_tokens}
    common["client_args"] = {"follow_redirects": False}  # it would take the key along
    # It counts the first try among the retries. The Interactions API is in beta, and keeps conversations.
    return ChatGoogleGenerativeAI(**common, retries=1, use_interactions_api=False)


def _bedrock(endpoint: Endpoint, options: Options, common: dict[str, Any]) -> BaseChatModel:
    from botocore.exceptions import NoRegionError  # pyright: ignore[reportMissingTypeStubs]
    from botocore.session import Session  # pyright: ignore[reportMissingTypeStubs]
    from langchain_aws import ChatBedrockConverse

    common["region_name"] = os.environ.get("AWS_REGION") or cast(Any, Session()).get_config_variable("region")
    if not common["region_name"]:
        raise NoRegionError
    if endpoint.name.startswith("arn:"):  # it does not say whose model it is, and the client must be told something
        common["provider"] = "anthropic" if endpoint.is_claude else "unknown"
    return ChatBedrockConverse(**common, base_url=endpoint.url or None, max_tokens=options.max_tokens, max_retries=0)


def _ollama(endpoint: Endpoint, options: Options, common: dict[str, Any]) -> BaseChatModel:
    from langchain_ollama import ChatOllama

    common |= {"base_url": endpoint.url, "client_kwargs": {"headers": ollama_headers(endpoint)}}
    return ChatOllama(**common, seed=options.seed, num_predict=options.max_tokens, num_ctx=options.context_tokens)


def _connection(endpoint: Endpoint, headers_variable: str) -> dict[str, Any]:
    key = endpoint.key or _NO_KEY
    headers: dict[str, str] = {}
    if endpoint.is_foreign or not headers_variable.startswith(endpoint.provider.upper()):
        headers = _blanked(headers_variable, {"authorization": f"Bearer {key}", "x-api-key": key})
        headers |= {header: "" for header, variables in _ACCOUNT.items() if any(map(os.environ.get, variables))}
    return {"base_url": endpoint.url, "api_key": key, "default_headers": headers, "max_retries": 0}


def _blanked(variable: str, own: dict[str, str]) -> dict[str, str]:
    """The client adds the headers in that variable to every request. They often hold a gateway's key."""
    names = [line.partition(":")[0].strip() for line in os.environ.get(variable, "").split("\n") if ":" in line]
    return {name: own.get(name.lower(), "") for name in names}


_BUILDERS: dict[str, Callable[[Endpoint, Options, dict[str, Any]], BaseChatModel]] = {
    "anthropic": _anthropic,
    "openai": _openai,
    "gemini": _gemini,
    "deepseek": _deepseek,
    "ollama": _ollama,
    "azure": _azure,
    "bedrock": _bedrock,
    "vertex": _vertex,
}
