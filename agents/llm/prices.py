"""What a model costs: by the user's own table, or else by the genai-prices package."""

import re
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Protocol

from pydantic import Field, StringConstraints, ValidationError

from ...policies.errors import BadInput
from ...policies.facts import Fact
from ...policies.text import decode
from .endpoint import Endpoint
from .providers import PROVIDERS

_Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False, strict=True)]
_Name = Annotated[str, StringConstraints(pattern=rf"^({'|'.join(PROVIDERS)}):.+")]
_SNAPSHOT = re.compile(r"-(\d{8}|\d{4}-\d\d-\d\d|latest)$")
_FORM = 'Write entries as `"openai:NAME" = { input = 2.5, output = 10 }` under `[models]`, in dollars a million tokens.'


class Price(Protocol):
    @property
    def context(self) -> int | None: ...

    def of(self, input_tokens: int, output_tokens: int, *, cache_read: int = 0, cache_written: int = 0) -> float:
        """In dollars. `input_tokens` includes those that were read from the cache or written to it."""
        ...


@dataclass(frozen=True)
class _Listed:
    """A price in genai-prices. It may depend on the length of the prompt, or on the hour."""

    provider: str
    model: str
    context: int | None

    def of(self, input_tokens: int, output_tokens: int, *, cache_read: int = 0, cache_written: int = 0) -> float:
        from genai_prices import Usage, calc_price

        usage = Usage(
            input_tokens=max(input_tokens, cache_read + cache_written),
            output_tokens=output_tokens,
            cache_read_tokens=cache_read,
            cache_write_tokens=cache_written,
        )
        return float(calc_price(usage, self.model, provider_id=self.provider).total_price)


class _Entry(Fact):
    """Dollars for a million tokens."""

    input: _Dollars
    output: _Dollars
    cached_input: _Dollars | None = None
    cache_write: _Dollars | None = None
    context: int | None = Field(default=None, ge=1024)

    def of(self, input_tokens: int, output_tokens: int, *, cache_read: int = 0, cache_written: int = 0) -> float:
        parts = (
            (max(input_tokens - cache_read - cache_written, 0), self.input),
            (cache_read, self.input if self.cached_input is None else self.cached_input),
            (cache_written, self.input if self.cache_write is None else self.cache_write),
            (output_tokens, self.output),
        )
        return sum(tokens * rate for tokens, rate in parts) / 1e6


class _Table(Fact):
    version: Literal[1] = 1
    models: dict[_Name, _Entry] = Field(default_factory=dict[str, _Entry])


def price_of(endpoint: Endpoint, users_table: Path | None) -> Price | None:
    """A user's table that does not exist counts as empty."""
    model = f"{endpoint.provider}:{endpoint.name}"
    entries = _read(users_table).models if users_table else {}
    for name in (model, _SNAPSHOT.sub("", model), f"{endpoint.provider}:*"):
        if name in entries:
            return entries[name]
    if endpoint.provider == "ollama":
        return _Entry(input=0, output=0)
    return _listed(endpoint)


def _listed(endpoint: Endpoint) -> _Listed | None:
    """The list of whoever owns the address, such as a reseller's. An unknown address may be a proxy of the provider."""
    from genai_prices.data_snapshot import get_snapshot

    lists = get_snapshot()
    provider = endpoint.known.price_list
    with suppress(LookupError):
        provider = lists.find_provider(None, None, endpoint.address).id
    try:
        _, model = lists.find_provider_model(endpoint.name, None, provider, None)
    except LookupError:
        return None
    listed = _Listed(provider, endpoint.name, model.context_window)
    return listed if listed.of(1000, 1000) else None  # some entries name a model and give no price


def _read(path: Path) -> _Table:
    try:
        text = decode(path.read_bytes())
        if text is None:
            raise BadInput(f"The price table {path} is not text.", _FORM)
        return _Table.model_validate(tomllib.loads(text))
    except FileNotFoundError:
        return _Table()
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(str(part) for part in first["loc"])
        raise BadInput(f"The price table {path} is invalid at {where}: {first['msg']}.", _FORM) from error
    except (OSError, ValueError) as error:
        raise BadInput(f"The price table {path} cannot be read: {error}.", _FORM) from error
