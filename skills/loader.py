"""Reads one skill from its files."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

import yaml
from pydantic import BaseModel, Field, ValidationError

from ..policies.errors import BadInput
from ..policies.text import decode, explain
from .lint import Strategies, problems
from .schema import Name, Rules, Skill

Origin = Literal["bundled", "user", "repo"]
T = TypeVar("T", bound=BaseModel)
EXAMPLES = "examples.txt"
_LARGEST_FILE = 100_000
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)(.*)", re.DOTALL)


class _FrontMatter(BaseModel):
    """The Agent Skills format has optional keys too; they are for other agents."""

    name: Name
    description: str = Field(min_length=1, max_length=1024)


@dataclass(frozen=True)
class SkillSource:
    """A skill's folder, on disk or in a commit."""

    name: str
    place: str
    origin: Origin
    read: Callable[[str], bytes | None]

    @classmethod
    def on_disk(cls, folder: Path, origin: Origin) -> Self:
        def read(name: str) -> bytes | None:
            try:
                with (folder / name).open("rb") as stream:
                    return stream.read(_LARGEST_FILE + 1)
            except OSError:
                return None

        return cls(folder.resolve().name, str(folder), origin, read)


def load(source: SkillSource, strategies: Strategies) -> Skill:
    manual = _text(source, "SKILL.md")
    declared = _text(source, "skill.yaml")
    parts = _FRONT_MATTER.match(manual)
    if not parts:
        raise _invalid(source, "SKILL.md", "it must open with `name` and `description` between two `---` lines")
    about = _validated(source, "SKILL.md", _FrontMatter, parts[1])
    if about.name != source.name:
        raise _invalid(source, "SKILL.md", f"`name` is {about.name!r}, but the folder is {source.name!r}")
    rules = _validated(source, "skill.yaml", Rules, declared)
    if found := list(problems(rules, strategies)):
        raise _invalid(source, "skill.yaml", " ".join(found).rstrip("."))
    return Skill(
        name=about.name,
        description=about.description.strip(),
        instructions=parts[2].strip(),
        rules=rules,
        origin=source.origin,
        hash=hashlib.sha256(f"{manual}\0{declared}".encode()).hexdigest(),
        examples=examples_in(_text(source, EXAMPLES)) if source.read(EXAMPLES) is not None else (),
    )


def examples_in(text: str) -> tuple[str, ...]:
    """One to a line, but for blank lines and comments."""
    lines = (line.strip() for line in text.split("\n"))
    return tuple(line for line in lines if line and not line.startswith("#"))


def _text(source: SkillSource, name: str) -> str:
    data = source.read(name)
    if data is None:
        raise _invalid(source, name, "it is missing or cannot be read")
    text = decode(data) if len(data) <= _LARGEST_FILE else None
    if text is None:
        raise _invalid(source, name, f"it must be text of at most {_LARGEST_FILE:,} bytes")
    return text


class _StrictLoader(yaml.SafeLoader):
    """A repeated key would silently replace a rule."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for key in keys:
            if keys.count(key) > 1:
                raise yaml.MarkedYAMLError(problem=f"`{key}` is given twice", problem_mark=node.start_mark)
        return super().construct_mapping(node, deep)


@lru_cache(maxsize=128)
def _parsed(text: str) -> object:
    """Each run reads every skill, and YAML is slow to parse."""
    return yaml.load(text, _StrictLoader)


def _validated(source: SkillSource, name: str, model: type[T], text: str) -> T:
    try:
        return model.model_validate(_parsed(text))
    except ValidationError as error:
        raise _invalid(source, name, explain(error)) from error
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise _invalid(source, name, f"{line}{error.problem}") from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise _invalid(source, name, "it is not YAML") from error


def _invalid(source: SkillSource, name: str, problem: str) -> BadInput:
    remedy = "Mend it, and check it with `redfirst skills lint`; `redfirst skills new NAME` writes a valid example."
    return BadInput(f"{source.place}/{name} is invalid: {problem}{'' if problem.endswith('?') else '.'}", remedy)
