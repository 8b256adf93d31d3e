"""Loads pretrained models, by their name on Hugging Face or from a folder."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar

from ...policies.errors import DependencyFailed
from ...policies.extras import needing

T = TypeVar("T")


def heavy(module: str) -> Any:
    """A library of the `cases` extra. They take seconds to import, and their types are mostly unknown."""
    with needing("cases"):
        library = import_module(module)
        if module in ("transformers", "sentence_transformers", "peft", "bert_score"):
            logging = import_module("transformers.utils.logging")
            logging.set_verbosity_error()
            logging.disable_progress_bar()
    return library


def pretrained(load: Callable[..., T], name: str, **options: object) -> T:
    """A copy on disk is used without asking the hub, so that nothing waits for a network that it does not need."""
    try:
        return load(name, local_files_only=True, **options)
    except (OSError, ValueError):
        pass
    try:
        return load(name, **options)
    except (OSError, ValueError) as error:
        said = str(error).strip().partition("\n")[0][:200]
        remedy = "Check its name and your connection to huggingface.co, or give a folder that holds it."
        raise DependencyFailed(f"Cannot load the model {name}: {said}", remedy) from error
