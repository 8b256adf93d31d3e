"""Writes a new skill that is valid as it stands."""

from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from ..policies.errors import BadInput
from .loader import EXAMPLES
from .schema import Name

_MANUAL = """\
---
name: "{name}"
description: Say in a sentence what this skill does and when to use it.
---

# {name}

The agents read this text. Tell them what a good test and a good fix look like here.
"""
_RULES = """\
version: 1
triggers:
  labels: ["{name}"]
  phrases: []
inputs: [issue]
phases:
  - name: red
    agent: test-writer
    strategies: [from-report, model]
    may_edit: [tests]        # path classes or globs
    gates: [fails-as-reported, stable, tests-kept]
    freeze: true
  - name: green
    agent: implementer
    strategies: [patch, model]
    may_edit: [source]
    gates: [passes, no-regressions, api-intact]
budget: {{attempts: 4}}
"""
_EXAMPLES = """\
# Requests that this skill should take, one to a line, as people would type them. Write ten or more, all different.
"""


def create(name: str, parent: Path) -> Path:
    try:
        TypeAdapter[str](Name).validate_python(name)
    except ValidationError as error:
        raise BadInput(f"{name!r} cannot name a skill.", "Use lower-case letters, digits and hyphens.") from error
    folder = parent / name
    if folder.exists():
        raise BadInput(f"{folder} exists already.", "Edit it, or choose another name.")
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_text(_MANUAL.format(name=name), encoding="utf-8")
    (folder / "skill.yaml").write_text(_RULES.format(name=name), encoding="utf-8")
    (folder / EXAMPLES).write_text(_EXAMPLES, encoding="utf-8")
    return folder
