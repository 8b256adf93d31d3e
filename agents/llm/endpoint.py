"""Where a model lives, and the key that may be sent there. Nothing here touches the network."""

import os
import re
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Self
from urllib.parse import urlsplit

from ...policies.errors import BadInput
from ...policies.text import suggestion
from .providers import PROVIDERS, Provider
from .settings import ModelSettings

OWN_KEY = "REDFIRST_API_KEY"
# Providers echo a wrong key with only its middle masked.
_KEY_LIKE = re.compile(r"\bsk-[\w*.-]{4,}")


@dataclass(frozen=True)
class Endpoint:
    provider: str
    name: str
    url: str  # empty if the provider's own client works it out
    key_variable: str  # the only one whose value is sent to `url`

    @classmethod
    def of(cls, settings: ModelSettings) -> Self:
        provider, name = _split(settings.model)
        if settings.base_url and provider in ("bedrock", "vertex"):
            cause = f"--base-url cannot be used with {provider}: it would be sent your cloud credentials."
            raise BadInput(cause, f"Set {PROVIDERS[provider].url_variable} to the address instead.")
        url = _checked_url(provider, settings.base_url, "--base-url") if settings.base_url else _vendors_url(provider)
        endpoint = cls(provider, name, url, _key_variable(provider, url, given=bool(settings.base_url)))
        endpoint._check()
        return endpoint

    @property
    def known(self) -> Provider:
        return PROVIDERS[self.provider]

    @property
    def is_hosted(self) -> bool:
        """Whether the provider itself serves it, and not a server that only speaks its format."""
        return self.provider != "ollama" and self.known.url in ("", self.url)

    @property
    def compatible(self) -> bool:
        """Whether it speaks OpenAI's protocol but is someone else's."""
        return self.provider == "openai" and not self.is_hosted

    @property
    def is_claude(self) -> bool:
        return self.provider == "anthropic" or (self.provider in ("bedrock", "vertex") and "claude" in self.name)

    @property
    def is_foreign(self) -> bool:
        """Whether the vendor's credentials must be kept from it."""
        return self.key_variable == OWN_KEY

    @property
    def key(self) -> str:
        return os.environ.get(self.key_variable, "").strip()

    @property
    def key_remedy(self) -> str:
        if self.is_foreign:
            kept_back = f"{self.known.key_variables[0]} is never sent to --base-url"
            return f"Set {OWN_KEY} to a key that this server accepts; {kept_back}."
        ways = [f"set {self.key_variable} to a valid key" if self.key_variable else "", self.known.sign_in]
        text = ", or ".join(filter(None, ways))
        return f"{text[0].upper()}{text[1:]}."

    @property
    def address(self) -> str:
        """The URL without any password, for messages and the log."""
        if not self.url:
            return self.provider
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    def redact(self, text: str) -> str:
        for secret in (self.key, urlsplit(self.url).password or ""):
            if len(secret) > 5:  # shorter ones are placeholders, and would match ordinary words
                text = text.replace(secret, "[key]")
        return _KEY_LIKE.sub("[key]", text)

    def _check(self) -> None:
        model = f"{self.provider}:{self.name}"
        if self.provider == "azure" and not self.url:
            raise BadInput(f"{model} needs the address of your resource.", f"Set {self.known.url_variable}.")
        if not self.key and self.is_hosted and (self.is_foreign or not self.known.sign_in):
            raise BadInput(f"{model} needs a key, and there is none.", self.key_remedy)
        if not re.fullmatch(r"[!-~]*", self.key):
            raise BadInput(f"{self.key_variable} holds a space or a character that no key has.", "Copy the key again.")
        needs_identity = self.provider == "azure" and not self.key
        if not _is_installed("azure.identity" if needs_identity else self.known.package):
            cause = f"{model} needs a package that is not installed."
            raise BadInput(cause, f'Run `pip install ".[{self.known.extra}]"` in your clone of redfirst.')


def _split(model: str) -> tuple[str, str]:
    provider, _, name = model.partition(":")
    if not provider or not re.fullmatch(r"\S+", name):
        remedy = "Write it as PROVIDER:NAME, such as anthropic:claude-sonnet-5-6 or ollama:qwen3:8b."
        raise BadInput(f"{model!r} does not name a model.", remedy)
    if provider not in PROVIDERS:
        remedy = f"{suggestion(provider, PROVIDERS)} For an OpenAI-compatible server, use openai:NAME with --base-url."
        raise BadInput(f"There is no model provider {provider!r}.", remedy)
    return provider, name


def _key_variable(provider: str, url: str, *, given: bool) -> str:
    """A vendor's key goes only to the vendor, or to the address in the vendor's own variable."""
    known = PROVIDERS[provider]
    if given and (os.environ.get(OWN_KEY, "").strip() or url not in (known.url, _vendors_url(provider))):
        return OWN_KEY
    those_set = [name for name in known.key_variables if os.environ.get(name, "").strip()]
    return next(iter([*those_set, *known.key_variables]), "")


def _vendors_url(provider: str) -> str:
    known = PROVIDERS[provider]
    url = os.environ.get(known.url_variable, "").strip().rstrip("/")
    if not url:
        return known.url
    if provider == "ollama" and "://" not in url:  # OLLAMA_HOST is a host, with or without a port
        url = f"http://{url}" if re.search(r":\d+$", url) else f"http://{url}:11434"
    return _checked_url(provider, url, known.url_variable)


def _checked_url(provider: str, given: str, source: str) -> str:
    url = given.strip().rstrip("/")
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or re.search(r"[\s?#]", url) or not url.isprintable():
        remedy = f"Give an http or https address with no query, such as {PROVIDERS[provider].url or 'https://HOST'}."
        raise BadInput(f"The model's address ({source}) is not a usable URL.", remedy)
    if provider in ("openai", "deepseek"):
        return f"{url}/v1" if f"{url}/v1" == PROVIDERS[provider].url else url
    url = url.removesuffix("/v1").removesuffix("/v1beta")  # the other clients add the version themselves
    return f"{url.removesuffix('/openai')}/openai/v1" if provider == "azure" else url


def _is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:  # its parent package is missing too
        return False
