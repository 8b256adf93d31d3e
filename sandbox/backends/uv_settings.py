"""The indexes in the user's and the system's `uv.toml`. A repo's own file is never read."""

import os
import tomllib
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from ...policies.errors import BadInput


class _Index(BaseModel):
    url: str
    name: str = ""
    default: bool = False
    explicit: bool = False  # it serves only the packages that a project pins to it
    format: str = "simple"


class _Settings(BaseModel):
    index: list[_Index] = []
    index_url: str = Field("", alias="index-url")
    extra_index_url: list[str] = Field([], alias="extra-index-url")
    find_links: list[str] = Field([], alias="find-links")
    index_strategy: str = Field("", alias="index-strategy")


class _File(_Settings):
    pip: _Settings | None = None


def uv_variables() -> dict[str, str]:
    """Under the names of uv's variables."""
    indexes: list[str] = []
    links: list[str] = []
    defaults: list[str] = []
    strategy = ""
    for folder, settings in _settings():
        for index in settings.index:
            if index.explicit:
                continue
            location = _located(index.url, folder)
            entry = f"{index.name}={location}" if index.name else location
            if index.format == "flat":
                links.append(location)
            elif index.default:
                defaults.append(entry)
            else:
                indexes.append(entry)
        if settings.index_url:
            defaults.append(_located(settings.index_url, folder))
        indexes += [_located(url, folder) for url in settings.extra_index_url]
        links += [_located(url, folder) for url in settings.find_links]
        strategy = strategy or settings.index_strategy
    if indexes and not strategy:
        strategy = "first-index"  # uv's own, which keeps a public package from replacing a private one
    found = {
        "UV_INDEX": " ".join(indexes),
        "UV_INDEX_URL": defaults[0] if defaults else "",
        "UV_FIND_LINKS": ",".join(links),
        "UV_INDEX_STRATEGY": strategy,
    }
    return {name: value for name, value in found.items() if value}


def _located(location: str, folder: Path) -> str:
    """A path counts from the file that gives it."""
    return location if "://" in location else (folder / location).resolve().as_uri()


def _settings() -> list[tuple[Path, _Settings]]:
    """With the folder of each. Those that win come first."""
    found: list[tuple[Path, _Settings]] = []
    for path in _files():
        try:
            file = _File.model_validate(tomllib.loads(path.read_text(encoding="utf-8")))
        except (OSError, UnicodeError, tomllib.TOMLDecodeError, ValidationError):
            # The error's own text may quote a password.
            raise BadInput(f"{path} cannot be read as uv's settings.", "Mend it, or set UV_NO_CONFIG=1.") from None
        if file.pip:
            found.append((path.parent, file.pip))
        found.append((path.parent, file))
    return found


def _files() -> list[Path]:
    if named := os.environ.get("UV_CONFIG_FILE"):
        return [Path(named)]
    if os.environ.get("UV_NO_CONFIG", "").lower() in ("1", "true", "yes", "on"):
        return []
    own = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "uv/uv.toml")
    folders = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)
    shared = [Path(folder, "uv/uv.toml") for folder in (*folders, "/etc")]
    files = [own] if own.is_file() else []
    return files + [path for path in shared if path.is_file()][:1]
