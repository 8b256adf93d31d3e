"""Heavy libraries are extras, imported only by the commands that need them."""

from collections.abc import Generator
from contextlib import contextmanager

from .errors import DependencyFailed


@contextmanager
def needing(extra: str) -> Generator[None]:
    """Explains an import that fails within it."""
    try:
        yield
    except ModuleNotFoundError as error:
        cause = f"This needs the `{extra}` extra, and `{error.name}` is not installed."
        raise DependencyFailed(cause, f'Run `pip install ".[{extra}]"` in a clone of redfirst.') from error
