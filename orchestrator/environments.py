"""The sandbox and the Python environment that the settings ask for."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..sandbox.backends import open_sandbox
from ..sandbox.envs import prepare_environment
from . import folders

if TYPE_CHECKING:
    from ..sandbox.environment import Environment
    from ..sandbox.isolation import Sandbox
    from .context import Context
    from .settings import Settings


def sandbox_for(settings: Settings) -> Sandbox:
    return open_sandbox(settings.sandbox)


def python_environment(context: Context, tree: str) -> Environment:
    return prepare_environment(
        context.workspace, tree, context.sandbox, folders.cache(), python=context.settings.python, progress=context.note
    )
