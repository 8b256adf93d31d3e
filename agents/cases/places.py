"""What redfirst derives from a library, and keeps in its folder."""

from pathlib import Path

from .library import Library


def adapter_of(library: Library) -> Path:
    return library.path / "adapter"


def evaluation_of(library: Library) -> Path:
    return library.path / "evaluation"


def cache_of(library: Library) -> Path:
    """Embeddings and int8 models. A library may well be kept in git, and these should not be."""
    folder = library.path / "cache"
    if not folder.exists():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ".gitignore").write_text("*\n", encoding="utf-8")
    return folder
