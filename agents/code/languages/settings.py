"""Compares what two trees tell Vitest, Jest and Maven."""

import json
import re
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from ....policies.errors import BadInput
from ....policies.facts import Change
from ....policies.gates.contracts import SettingChange
from ....sandbox.git.workspace import Workspace
from ....sandbox.runners.harnesses.suite import manifest, section
from . import parsed

_CONFIG = re.compile(r"(jest|vitest|vite)\.(?:config|workspace)\..*|\.(mocha)rc.*|(maven)\.config")
# redfirst starts the runner itself, so no run would show that the repo's own command can no longer fail.
_CANNOT_FAIL = re.compile(
    r"\|\|\s*(?:true|:|exit 0|echo)|;\s*(?:true|exit 0)|--(?:listTests|showConfig|help|version)\b"
    r"|(?:testFailureIgnore|maven\.test\.failure\.ignore)(?:>\s*true|=true|\s|$)"
)
_RUNS_TESTS = re.compile(r"\b(?:vitest|jest|react-scripts|mocha|npm|pnpm|yarn|turbo|nx|lerna|node)\b")
_TEST_PROPERTY = re.compile(r"(?i)^(?!.*version).*(?:test|surefire)")


def changed_settings(workspace: Workspace, new: str, changes: Sequence[Change]) -> Iterator[SettingChange]:
    for change in changes:
        if change.kind != "test-config":
            continue
        before = _settings(change.path, workspace.read(workspace.base_tree, change.path))
        after = _settings(change.path, workspace.read(new, change.path))
        for tool, key in sorted({*before, *after}):
            was, meant = before.get((tool, key), ("", ""))
            now, means = after.get((tool, key), ("", ""))
            if meant != means:
                lost = key == "scripts.test" and _RUNS_TESTS.search(was) and not _RUNS_TESTS.search(now)
                disarms = bool(lost or set(_CANNOT_FAIL.findall(now)) - set(_CANNOT_FAIL.findall(was)))
                yield SettingChange(path=change.path, tool=tool, key=key, old=was, new=now, disarms=disarms)


def _settings(path: str, data: bytes | None) -> dict[tuple[str, str], tuple[str, str]]:
    """Each setting as it is shown, and as it is compared."""
    name = path.rpartition("/")[2]
    if data is None:
        return {}
    if config := _CONFIG.fullmatch(name):
        source = parsed(path, data)
        shown = " ".join(data.decode(errors="replace").split())
        compared = source.essence() if source else shown
        tool = next(filter(None, config.groups()))
        return {(tool, "its configuration"): (shown, compared)}
    try:
        if name == "package.json":
            found = _package(path, data)
        elif name == "pom.xml":
            found = _pom(data)
        else:
            return {}
    except (BadInput, ElementTree.ParseError, ValueError, LookupError):
        found = {("the test runner", "the whole file"): "unreadable"}
    return {key: (value, value) for key, value in found.items()}


def _package(path: str, data: bytes) -> dict[tuple[str, str], str]:
    package = manifest(data, path)
    found = {
        (tool, key): json.dumps(value, sort_keys=True)
        for tool in ("jest", "mocha")
        for key, value in section(package, tool).items()
    }
    scripts = section(package, "scripts")
    return found | {("npm", f"scripts.{key}"): str(scripts[key]) for key in ("pretest", "test") if key in scripts}


def _pom(data: bytes) -> dict[tuple[str, str], str]:
    root = ElementTree.fromstring(data)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    elements: list[ElementTree.Element] = []
    for plugin in root.iter("plugin"):
        if plugin.findtext("artifactId") == "maven-surefire-plugin":
            for table in plugin.iter("configuration"):
                elements.extend(table)
    for table in root.iter("properties"):
        elements += [setting for setting in table if _TEST_PROPERTY.search(setting.tag)]
    found: dict[tuple[str, str], str] = {}
    for element in (*elements, *root.iter("testSourceDirectory")):
        shown = re.sub(r"\s*([<>])\s*", r"\1", ElementTree.tostring(element, encoding="unicode"))
        found["Maven", element.tag] = found.get(("Maven", element.tag), "") + shown
    return found
