"""Where a model lives, and the key that opens it. Nothing here touches the network."""

import os
import re
from dataclasses import dataclass
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from ...policies.errors import BadInput
from .settings import ModelSettings


class _Provider(NamedTuple):
    url: str
    url_variable: str
    key_variable: str


_PROVIDERS = {
    "openai": _Provider("https://api.openai.com/v1", "OPENAI_BASE_URL", "OPENAI_API_KEY"),
    "anthropic": _Provider("https://api.anthropic.com", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
    "ollama": _Provider("http://127.0.0.1:11434", "OLLAMA_HOST", "OLLAMA_API_KEY"),
}
# Providers echo a wrong key with only its middle masked.
_KEY_LIKE = re.compile(r"\bsk-[\w*.-]{4,}")


@dataclass(frozen=True)
class Endpoint:
    provider: str
    name: str
    url: str

    @classmethod
    def of(cls, settings: ModelSettings) -> Self:
        provider, _, name = settings.model.partition(":")
        if not provider or not re.fullmatch(r"\S+", name):
            remedy = "Write it as PROVIDER:NAME, such as anthropic:claude-sonnet-4-5 or ollama:qwen3:8b."
            raise BadInput(f"{settings.model!r} does not name a model.", remedy)
        if provider not in _PROVIDERS:
            remedy = "Use openai, anthropic or ollama; for an OpenAI-compatible server, openai:NAME with --base-url."
            raise BadInput(f"There is no model provider {provider!r}.", remedy)
        endpoint = cls(provider, name, _url(provider, settings.base_url))
        if not endpoint.key and provider != "ollama" and not endpoint.compatible:
            raise BadInput(f"{settings.model} needs a key, and there is none.", f"Set {endpoint.key_variable}.")
        if not re.fullmatch(r"[!-~]*", endpoint.key):
            cause = f"{endpoint.key_variable} holds a space or a character that no key has."
            raise BadInput(cause, "Copy the key again.")
        return endpoint

    @property
    def compatible(self) -> bool:
        """Whether it speaks OpenAI's protocol but is someone else's."""
        return self.provider == "openai" and self.url != _PROVIDERS["openai"].url

    @property
    def key_variable(self) -> str:
        return _PROVIDERS[self.provider].key_variable

    @property
    def key(self) -> str:
        return os.environ.get(self.key_variable, "").strip()

    @property
    def address(self) -> str:
        """The URL without any password, for messages and the log."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    def redact(self, text: str) -> str:
        for secret in (self.key, urlsplit(self.url).password or ""):
            if len(secret) > 5:  # shorter ones are placeholders, and would match ordinary words
                text = text.replace(secret, "[key]")
        return _KEY_LIKE.sub("[key]", text)


def _url(provider: str, given: str | None) -> str:
    known = _PROVIDERS[provider]
    url = (given or os.environ.get(known.url_variable) or known.url).strip().rstrip("/")
    if provider == "ollama" and not given and "://" not in url:  # OLLAMA_HOST is a host, with or without a port
        url = f"http://{url}" if re.search(r":\d+$", url) else f"http://{url}:11434"
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or re.search(r"[\s?#]", url) or not url.isprintable():
        source = "--base-url" if given else known.url_variable
        remedy = f"Give an http or https address with no query, such as {known.url}."
        raise BadInput(f"The model's address ({source}) is not a usable URL.", remedy)
    # These two clients add the version themselves.
    return url if provider == "openai" else url.removesuffix("/v1")
