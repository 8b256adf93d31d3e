"""The bundled price table, with the user's own read over it."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, StringConstraints, ValidationError

from ...policies.errors import BadInput
from ...policies.facts import Fact
from ...policies.text import decode

_Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False, strict=True)]
_Name = Annotated[str, StringConstraints(pattern=r"^(openai|anthropic|ollama):.+")]
_SNAPSHOT = re.compile(r"-(\d{8}|\d{4}-\d\d-\d\d|latest)$")
_FORM = 'Write entries as `"openai:NAME" = { input = 2.5, output = 10 }` under `[models]`, in dollars a million tokens.'


class Price(Fact):
    """Dollars for a million tokens."""

    input: _Dollars
    output: _Dollars
    cached_input: _Dollars | None = None
    cache_write: _Dollars | None = None
    context: int | None = Field(default=None, ge=1024)

    def of(self, input_tokens: int, output_tokens: int, *, cache_read: int = 0, cache_written: int = 0) -> float:
        """`input_tokens` includes those that were read from the cache or written to it."""
        parts = (
            (max(input_tokens - cache_read - cache_written, 0), self.input),
            (cache_read, self.input if self.cached_input is None else self.cached_input),
            (cache_written, self.input if self.cache_write is None else self.cache_write),
            (output_tokens, self.output),
        )
        return sum(tokens * rate for tokens, rate in parts) / 1e6


class _Table(Fact):
    version: Literal[1] = 1
    models: dict[_Name, Price] = Field(default_factory=dict[str, Price])


def price_of(model: str, users_table: Path | None) -> Price | None:
    """The entry for PROVIDER:NAME. A user's table that does not exist counts as empty."""
    bundled = _Table.model_validate(tomllib.loads(Path(__file__).with_name("prices.toml").read_text("utf-8")))
    names = (model, _SNAPSHOT.sub("", model), f"{model.partition(':')[0]}:*")
    tables = (_read(users_table) if users_table else _Table(), bundled)
    for table in tables:
        for name in names:
            if name in table.models:
                return table.models[name]
    return None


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
