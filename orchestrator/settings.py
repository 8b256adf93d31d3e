"""Settings: flags, then REDFIRST_* variables, then the repo's file, then the user's. Format version 1."""

import os
import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, cast

from pydantic import Field, ValidationError, field_validator

from ..agents.llm.settings import ModelSettings
from ..policies.advisory import known_advisory
from ..policies.app import App
from ..policies.budget import Budget
from ..policies.errors import BadInput
from ..policies.facts import Fact
from ..policies.paths import PathClass
from ..policies.text import decode, explain, suggestion
from ..sandbox.backends.protocol import Limits
from ..sandbox.services import known
from ..skills.schema import BudgetCaps
from . import folders

_LIMITS = (
    *("max_attempts", "max_steps", "max_seconds", "max_tokens", "max_dollars"),
    *("search_seconds", "history_seconds", "test_seconds", "suite_seconds", "memory_mb", "processes"),
)
_SPENDING = ("max_tokens", "max_dollars")
_TABLES = ("paths", "frozen", "setup", "app")
# How to build and test a repo is the repo's to say. Its commands run in the sandbox.
_OF_THE_REPO = (*_TABLES, "version", "project", "runner", "test_command", "junit_xml", "services")


class Settings(Fact):
    version: Literal[1] = 1
    model: str | None = None
    base_url: str | None = None
    temperature: float | None = Field(default=None, ge=0, le=2)
    seed: int | None = None
    model_timeout: float = Field(default=300, gt=0, allow_inf_nan=False)
    model_retries: int = Field(default=2, ge=0, le=10)
    model_tools: Literal["auto", "on", "off"] = "auto"
    context_tokens: int | None = Field(default=None, ge=1024)
    python: str | None = None
    sandbox: Literal["auto", "bubblewrap", "docker", "none"] = "auto"
    image: str | None = None
    project: str | None = None
    setup: tuple[str, ...] = ()
    runner: Literal["auto", "pytest", "vitest", "jest", "junit"] = "auto"
    test_command: str | None = None
    junit_xml: str | None = None
    services: tuple[str, ...] = ()
    all_tests: bool = False
    warm: bool = True
    trust_repo_skills: bool = False
    max_attempts: int = Field(default=6, ge=1)
    max_steps: int = Field(default=30, ge=1)
    max_seconds: float = Field(default=3600, gt=0, allow_inf_nan=False)
    max_tokens: int = Field(default=1_000_000, ge=1)
    max_dollars: float = Field(default=5, ge=0, allow_inf_nan=False)
    search_seconds: float = Field(default=60, gt=0, allow_inf_nan=False)
    history_seconds: float = Field(default=60, ge=0, allow_inf_nan=False)
    test_seconds: float = Field(default=20, gt=0, allow_inf_nan=False)
    suite_seconds: float = Field(default=600, gt=0, allow_inf_nan=False)
    memory_mb: int = Field(default=2048, ge=128)
    processes: int = Field(default=256, ge=8)
    paths: dict[PathClass, tuple[str, ...]] = {}
    frozen: tuple[str, ...] = ()
    advisory: tuple[str, ...] = ()
    app: App | None = None

    @field_validator("services", "advisory", mode="before")
    @classmethod
    def _listed(cls, value: object) -> object:
        """A variable gives them as one string."""
        return value.replace(",", " ").split() if isinstance(value, str) else value

    @field_validator("services")
    @classmethod
    def _known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return known(names)

    @field_validator("advisory")
    @classmethod
    def _known_rules(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return known_advisory(names)

    def budget(self, caps: BudgetCaps, explicit: frozenset[str]) -> Budget:
        """A skill can lower a limit, unless the user set that one for this very run."""
        limits: dict[str, Any] = {}
        for name in Budget.model_fields:
            own = getattr(self, f"max_{name}")
            cap = getattr(caps, name)
            limits[name] = own if cap is None or f"max_{name}" in explicit else min(own, cap)
        return Budget(**limits)

    @property
    def limits_dollars(self) -> bool:
        """Whether someone chose the limit. Settings that were stored and read again cannot tell."""
        return "max_dollars" in self.model_fields_set

    @property
    def limits(self) -> Limits:
        return Limits(seconds=self.suite_seconds, memory_mb=self.memory_mb, processes=self.processes)

    @property
    def model_settings(self) -> ModelSettings | None:
        if not self.model:
            return None
        return ModelSettings(
            model=self.model,
            base_url=self.base_url,
            temperature=self.temperature,
            seed=self.seed,
            timeout=self.model_timeout,
            retries=self.model_retries,
            tools=self.model_tools,
            context_tokens=self.context_tokens,
            prices=folders.config_file("prices.toml"),
        )


class Resolved(Fact):
    settings: Settings
    explicit: frozenset[str]  # set by a flag or a variable
    notes: tuple[str, ...]


def resolve(
    flags: Mapping[str, object],
    read_base: Callable[[str], bytes | None] | None = None,
    config: Sequence[Path] = (),
) -> Resolved:
    """`read_base` reads a file of the repo's base commit: a change on trial cannot set its own rules.

    `config` names folders to read in place of the user's own.
    """
    file = folders.config_file("config.toml", config)
    user = _checked(_toml(file.read_bytes(), str(file)), str(file)) if file else {}
    repo, notes = _from_repo(read_base, Settings(**user)) if read_base else ({}, [])
    variables: dict[str, str] = {}
    for name in Settings.model_fields:
        value = os.environ.get(f"REDFIRST_{name.upper()}")
        if value and name not in ("version", *_TABLES):
            variables[name] = value
    given = {name: value for name, value in flags.items() if value is not None}
    chosen = {**_checked(variables, "a REDFIRST_* variable"), **_checked(given, "an option")}
    frozen = tuple(glob for source in (repo, user, chosen) for glob in source.get("frozen", ()))  # these add up
    settings = Settings.model_validate({**user, **repo, **chosen, "frozen": frozen})
    if settings.base_url and not settings.model and "base_url" in given:
        raise BadInput("--base-url was given without a model.", "Add --model openai:NAME, or ollama:NAME.")
    return Resolved(settings=settings, explicit=frozenset(chosen), notes=tuple(notes))


def own_limits(flags: Mapping[str, object]) -> dict[str, object]:
    """The limits on spending that the user has set, in any way. They hold for work that is sent elsewhere too."""
    settings = resolve({name: flags.get(name) for name in _SPENDING}).settings
    return {name: getattr(settings, name) for name in _SPENDING if name in settings.model_fields_set}


def _from_repo(read: Callable[[str], bytes | None], user: Settings) -> tuple[dict[str, Any], list[str]]:
    """A repo may be a stranger's: it can describe itself and lower limits, and no more."""
    place, table = _repo_table(read)
    kept: dict[str, Any] = {}
    notes: list[str] = []
    for name, value in _checked(table, place).items():
        if name in _LIMITS and value > getattr(user, name):
            notes.append(f"{place} raises `{name}` above your limit, which stands.")
        elif name in (*_LIMITS, *_OF_THE_REPO) or (name == "python" and re.fullmatch(r"3(\.\d+){1,2}", value)):
            kept[name] = value
        else:
            notes.append(f"{place} sets `{name}`, which only you can set; it is ignored.")
    return kept, notes


def _repo_table(read: Callable[[str], bytes | None]) -> tuple[str, Any]:
    if (data := read("redfirst.toml")) is not None:
        return "redfirst.toml", _toml(data, "redfirst.toml")
    data = read("pyproject.toml") or b""
    tools = _toml(data, "pyproject.toml").get("tool") if b"redfirst" in data.replace(b"\0", b"") else None
    return "pyproject.toml", cast(dict[str, Any], tools).get("redfirst", {}) if isinstance(tools, dict) else {}


def _toml(data: bytes, place: str) -> dict[str, Any]:
    text = decode(data)
    if text is None:
        raise BadInput(f"{place} is not text.", "Save it as UTF-8.")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{place} is not valid TOML: {error}.", "Mend that line.") from error


def _checked(table: Any, place: str) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise BadInput(f"The settings in {place} are not a table.", "Write them as `key = value` lines.")
    values = {key.replace("-", "_"): value for key, value in cast(dict[str, Any], table).items()}
    for name in values.keys() - Settings.model_fields.keys():
        raise BadInput(f"`{name}` in {place} is not a setting.", suggestion(name, Settings.model_fields))
    if isinstance(app := values.get("app"), dict):
        values["app"] = {key.replace("-", "_"): value for key, value in cast(dict[str, Any], app).items()}
        for name in values["app"].keys() - App.model_fields.keys():
            raise BadInput(f"`{name}` in {place} is not a key of [app].", suggestion(name, App.model_fields))
    try:
        return Settings(**values).model_dump(exclude_unset=True)
    except BadInput as error:
        raise BadInput(f"A setting in {place} is invalid. {error.cause}", error.remedy) from error
    except ValidationError as error:
        guide = "apps" if error.errors()[0]["loc"][0] == "app" else "settings"
        raise BadInput(
            f"A setting in {place} is invalid: {explain(error)}.", f"See docs/reference/{guide}.md."
        ) from error
