"""A draft as YAML, for a person to change."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Any, cast

import yaml
from pydantic import ValidationError

from ....agents.cases.schema import Case
from ....policies.errors import BadInput
from ....policies.text import decode, explain
from ...runs import inputs

_FIXED = {"id", "status", "metadata"}


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)  # pyright: ignore[reportUnknownMemberType]


def in_editor(case: Case) -> Case:
    """The file is kept if what was typed cannot be used."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    fields = case.model_dump(mode="json", exclude=_FIXED)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="case-", suffix=".yaml", delete=False) as file:
        yaml.dump(fields, file, _Dumper, sort_keys=False, allow_unicode=True, width=100)
    try:
        subprocess.run([*shlex.split(editor), file.name], check=True)
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        raise BadInput(f"The editor `{editor}` failed on {file.name}.", "Set $EDITOR, or use --from FILE.") from error
    try:
        edited = from_file(case, file.name)
    except BadInput as error:
        raise BadInput(error.cause, f"Mend it, then run `redfirst cases edit {case.id} --from {file.name}`.") from error
    Path(file.name).unlink()
    return edited


def from_file(case: Case, source: str) -> Case:
    text = decode(inputs.read_bytes(source, "from", inputs.LARGEST_ISSUE))
    remedy = "Give the fields to change, such as `priority: High`."
    try:
        # Every value is read as text, or `expected: no` would become False.
        changed: object = yaml.load(text or "", yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise BadInput(f"{source} is not YAML or JSON: {' '.join(str(error).split())}.", remedy) from error
    if not isinstance(changed, dict):
        raise BadInput(f"{source} holds no fields.", remedy)
    fields = {name: value for name, value in cast("dict[str, object]", changed).items() if name not in _FIXED}
    try:
        edited = Case.model_validate({**case.model_dump(), **fields})
    except ValidationError as error:
        raise BadInput(f"{source} does not describe a case: {explain(error)}.", remedy) from error
    if not any(step.action.strip() for step in edited.steps):
        raise BadInput(f"{source} leaves the case with no step.", "Keep one, or reject the draft.")
    return edited
