"""Compares what two trees tell pytest, coverage.py and redfirst."""

import configparser
import tomllib
from collections.abc import Sequence
from typing import Any, cast

from ....policies.facts import Change
from ....policies.gates.contracts import SettingChange
from ....policies.text import decode
from ....sandbox.git.workspace import Workspace

_INI = ("pytest.ini", ".pytest.ini", "tox.ini", "setup.cfg", ".coveragerc")
_TOML = ("pyproject.toml", "pytest.toml", ".pytest.toml")
_TOOLS = ("pytest", "coverage", "redfirst")


def changed_settings(workspace: Workspace, new: str, changes: Sequence[Change]) -> tuple[SettingChange, ...]:
    found: list[SettingChange] = []
    for change in changes:
        name = change.path.rpartition("/")[2]
        if change.kind == "test-config" and name in (*_INI, *_TOML):
            before, after = (_settings(name, workspace.read(tree, change.path)) for tree in (workspace.base_tree, new))
            found += [
                SettingChange(
                    path=change.path, tool=key[0], key=key[1], old=before.get(key, ""), new=after.get(key, "")
                )
                for key in sorted({*before, *after})
                if before.get(key) != after.get(key)
            ]
    return tuple(found)


def _settings(name: str, data: bytes | None) -> dict[tuple[str, str], str]:
    text = decode(data or b"") or ""
    try:
        tables = _toml(text) if name in _TOML else _ini(name, text)
    except (tomllib.TOMLDecodeError, configparser.Error):
        return {("pytest", "the whole file"): "unreadable"}
    flat = ((tool, key, value) for tool in _TOOLS for key, value in _leaves(tables.get(tool, {}), ""))
    return {(tool, key.removeprefix("ini_options.")): " ".join(value.split()) for tool, key, value in flat}


def _toml(text: str) -> dict[str, Any]:
    tables = tomllib.loads(text)
    tools = tables.get("tool")
    return cast(dict[str, Any], tools) if isinstance(tools, dict) else tables


def _ini(name: str, text: str) -> dict[str, Any]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    tables: dict[str, dict[str, str]] = {}
    for section in parser.sections():
        tool = "coverage" if name == ".coveragerc" else section.removeprefix("tool:").partition(":")[0]
        tables.setdefault(tool, {}).update(parser[section])
    return tables


def _leaves(value: object, key: str) -> list[tuple[str, str]]:
    if not isinstance(value, dict):
        return [(key, str(value))]
    items = cast(dict[str, object], value).items()
    return [leaf for name, inner in items for leaf in _leaves(inner, f"{key}.{name}".lstrip("."))]
