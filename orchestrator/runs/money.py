"""A limit on money must limit something."""

from typing import TYPE_CHECKING

from ...policies.errors import BadInput
from .. import folders

if TYPE_CHECKING:
    from ...agents.llm.client import Model


def check_price(model: "Model", *, limited: bool) -> str | None:
    """What to say before the first call, if anything. `limited` is whether the user chose a limit on money."""
    if model.price:
        return None
    if not limited:
        return f"{model.name} has no known price, so only tokens are limited (--max-tokens), not dollars."
    table = folders.config_file("prices.toml") or folders.config()[0] / "prices.toml"
    entry = f'"{model.name}" = {{ input = 2.5, output = 10 }}'
    raise BadInput(
        f"{model.name} has no known price, so --max-dollars could not limit it.",
        f"Add a line such as `{entry}` under `[models]` in {table}, in dollars a million "
        "tokens. Or set no `max_dollars`, and use --max-tokens.",
    )
