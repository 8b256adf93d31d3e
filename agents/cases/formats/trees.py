"""JSON, JSON Lines and XML into records."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from ....policies.errors import BadInput
from ....policies.text import decode
from ...jira.values import items, table, words
from .columns import columns_of, key_of, tool_of
from .markup import Markup
from .options import Hints, usual_markup
from .records import Record

_LISTS = ("cases", "testcases", "tests", "issues", "issueupdates", "values", "results", "items", "data", "gettests")
_ONLY_STEPS = {"inline", "stepbeancollection", "orderid"}
_SPACE = re.compile(r"\s*")
_DEEPEST = 40
_LISTED = ("labels", "issues", "steps", "steps_separated", "customfieldvalues")


def from_json(text: str, name: str, hints: Hints) -> list[Record]:
    """One value, or several in a row: JSON Lines, or the pages of an API."""
    records: list[Record] = []
    documents = list(_documents(text, name))
    for line, document in documents:
        names = {key: words(value) for key, value in table(table(document).get("names")).items()}
        for number, item in enumerate(_listed(document, hints), start=1):
            place = f"line {line}" if item is document else f"item {number}"
            if len(documents) > 1 and item is not document:
                place = f"line {line}, {place}"
            records.append(_record(place, _fields(table(item), names), hints, table(item)))
    if records and all(map(_is_bare_step, records)):
        raise BadInput(f"{name} holds steps, but not their case.", 'Put them under "steps" in the JSON of the case.')
    return records


def _is_bare_step(record: Record) -> bool:
    return any(column.key in _ONLY_STEPS for column in record.columns) and not record.filled("summary")


def _documents(text: str, name: str) -> Iterator[tuple[int, Any]]:
    decoder = json.JSONDecoder()
    at = 0
    line = 1
    while (start := next(_SPACE.finditer(text, at)).end()) < len(text):
        line += text.count("\n", at, start)
        try:
            document, at = decoder.raw_decode(text, start)
            yield line, _storable(document, _DEEPEST)
        except json.JSONDecodeError as error:
            within = f", in the value that starts on line {line}" if line != error.lineno else ""
            cause = f"{name} is not valid JSON at line {error.lineno}, column {error.colno}{within}: {error.msg}."
            raise BadInput(cause, "Mend it there, or export the file again.") from error
        except (RecursionError, ValueError) as error:
            cause = f"{name}: the value on line {line} is nested too deeply, or holds too long a number."
            raise BadInput(cause, "Export only the cases.") from error
        line += text.count("\n", start, at)


def _storable(value: Any, depth: int) -> Any:
    """Without the half characters and endless numbers that Python's JSON accepts and no other does."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    if depth < 0:
        raise RecursionError
    if isinstance(value, dict):
        return {_storable(key, depth): _storable(inner, depth - 1) for key, inner in table(value).items()}
    if isinstance(value, list):
        return [_storable(inner, depth - 1) for inner in items(value)]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _listed(document: Any, hints: Hints) -> list[Any]:
    if isinstance(document, list):
        return [case for item in items(document) for case in _listed(item, hints)]
    node = table(document)
    has_summary = any(column.field == "summary" for column in columns_of(list(node), hints.mapping))
    for key, inner in node.items():
        if key_of(key) in (_LISTS[:3] if has_summary else _LISTS) and isinstance(inner, list | dict):
            return _listed(inner, hints)
    return [document]


def _fields(item: dict[str, Any], names: dict[str, str]) -> list[tuple[str, Any]]:
    """An issue's or a case's values under one roof."""
    pairs: list[tuple[str, Any]] = []
    for key, value in item.items():
        if key in ("fields", "jira", "customFields", "case") and isinstance(value, dict):
            pairs += _fields(table(value), names)
        elif key == "testScript" and (written := table(value).get("text") or table(value).get("details")):
            is_bdd = words(table(value).get("type")).lower() == "bdd"
            pairs.append(("Test Script (BDD)" if is_bdd else "Test Script (Plain Text)", written))
        elif key == "testScript" and set(table(value)) <= {"type", "steps"} and isinstance(value, dict):
            pairs.append((key, table(value).get("steps")))
        elif key == "update" and set(table(value)) == {"issuelinks"}:
            pairs += _links([table(link).get("add") for link in items(value["issuelinks"])])
        elif key == "issuelinks":
            pairs += _links(items(value))
        elif key.startswith("customfield_") and key not in names and _are_steps(value):
            pairs.append(("Manual Test Steps", value))
        else:
            pairs.append((names.get(key) or key if key.startswith("customfield_") else key, value))
    return pairs


def _are_steps(value: Any) -> bool:
    """Xray and Zephyr keep them in a custom field whose number differs from site to site."""
    entries = items(table(value).get("steps")) or items(value)
    return (
        bool(entries)
        and all(isinstance(entry, dict) for entry in entries)
        and ("steps" in table(value) or all({"step", "fields"} & set(table(entry)) for entry in entries))
    )


def _links(links: list[Any]) -> list[tuple[str, Any]]:
    tested: list[Any] = []
    others: list[Any] = []
    for link in map(table, links):
        key = table(link.get("outwardIssue")).get("key")
        is_test = key and words(table(link.get("type")).get("name")).lower().startswith("test")
        if is_test:
            tested.append(key)
        else:
            others.append(link)
    return [("Requirement", tested), ("Other issue links", others)]


def _record(
    place: str, pairs: list[tuple[str, Any]], hints: Hints, item: dict[str, Any], usual: Markup | None = None
) -> Record:
    columns = columns_of([name for name, _ in pairs], hints.mapping)
    keys = {column.key for column in columns}
    tool = tool_of(columns)
    if {"projectkey", "name"} <= keys or {"key", "name", "createdon"} <= keys:
        tool = "zephyr-scale"
    elif tool == "table" and ("fields" in item or "jira" in item):
        tool = "jira"
    elif "summary" in item and "fields" not in item and not keys & {"issuekey", "issuetype", "testtype"}:
        tool = "table"  # ours, whatever other keys it has
    tool = hints.tool or tool
    literal = tool == "table" and ("summary" in item or "case" in item)
    if usual is None:
        if literal:
            usual = "none"
        elif tool == "zephyr-scale":
            usual = "html"
        else:
            usual = usual_markup(tool)
    return Record(place, columns, [[value for _, value in pairs]], tool, hints.markup_or(usual))


def from_xml(data: bytes, name: str, hints: Hints) -> list[Record]:
    root = _parsed(data, name)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    try:
        found = {tool: cases for tool, cases in _cases(root) if cases}
    except RecursionError as error:
        raise BadInput(f"{name} is nested too deeply.", "Export only the cases.") from error
    tool = next(iter(found), "")
    if not tool and root.tag not in ("project", "rss", "suite", "sections"):
        cause = f"{name} is XML with the root `{root.tag}`, and has no `testCase`, `case` or `item` in it."
        raise BadInput(cause, "Give an XML export of Zephyr Scale, Jira or TestRail.")
    told = Hints(tool=hints.tool or tool, mapping=hints.mapping, markup=hints.markup)
    usual: Markup = "auto" if tool == "testrail" else "html"
    return [_record(f"case {n}", pairs, told, {}, usual) for n, pairs in enumerate(found.get(tool, ()), start=1)]


def _parsed(data: bytes, name: str) -> Element:
    try:
        try:
            return ElementTree.fromstring(data)
        except (ParseError, LookupError, ValueError):
            # An editor may have saved it in another encoding than it declares.
            return ElementTree.fromstring(re.sub(r"\A\s*<\?xml[^>]*>", "", decode(data) or ""))
    except ParseError as error:
        raise BadInput(f"{name} is not valid XML: {error}.", "Mend it there, or export the file again.") from error
    except DefusedXmlException as error:
        raise BadInput(f"{name} declares XML entities, which no export does.", "Remove its DOCTYPE.") from error


def _cases(root: Element) -> Iterator[tuple[str, list[list[tuple[str, Any]]]]]:
    outer = root.findall(".//testCases/testCase") or root.findall("testCase")
    if not outer and root.tag == "testCase":
        outer = [root]
    yield "zephyr-scale", [_zephyr(case) for case in outer]
    yield "jira", [_jira(item) for item in root.findall("channel/item")]
    yield "testrail", list(_testrail(root, ()))


def _zephyr(case: Element) -> list[tuple[str, Any]]:
    values = table(_value(case))
    values.pop("customFields", None)
    renamed: dict[str, Any] = {}
    for key, value in values.items():
        renamed["issueLinks" if key == "issues" else key] = value
    pairs = _fields(renamed, {})
    for custom in case.iterfind("customFields/*"):
        pairs.append((custom.get("name", ""), _one([_value(part) for part in custom])))
    return pairs


def _jira(item: Element) -> list[tuple[str, Any]]:
    pairs: list[tuple[str, Any]] = []
    for key, value in table(_value(item)).items():
        if key not in ("customfields", "title"):
            pairs.append(("Issue Type" if key == "type" else key, value))
    for one in item.iterfind("customfields/customfield"):
        found = [table(_value(part)).get("steps") or _value(part) for part in one.iterfind("customfieldvalues/*")]
        pairs.append((one.findtext("customfieldname") or one.get("id", ""), _one(found)))
    return pairs


def _testrail(section: Element, path: tuple[str, ...]) -> Iterator[list[tuple[str, Any]]]:
    if section.tag == "section":
        path = (*path, section.findtext("name") or "")
    for case in section.iterfind("cases/case"):
        values = table(_value(case))
        custom = table(values.pop("custom", None))
        yield [("Section Hierarchy", " > ".join(path)), *values.items(), *custom.items()]
    for inner in (*section.iterfind("sections/section"), *section.iterfind("section")):
        yield from _testrail(inner, path)


def _value(element: Element, depth: int = _DEEPEST) -> Any:
    if depth < 0:
        raise RecursionError
    if not len(element):
        return "" if element.tag == "testScript" else (element.text or "").strip()
    if element.tag in _LISTED:
        return [_value(child, depth - 1) for child in element]
    if (element.text or "").strip() or any((child.tail or "").strip() for child in element):  # HTML outside CDATA
        return (element.text or "") + "".join(ElementTree.tostring(child, encoding="unicode") for child in element)
    children: dict[str, list[Any]] = {}
    for child in element:
        children.setdefault(child.tag, []).append(_value(child, depth - 1))
    return {**element.attrib, **{tag: _one(values) for tag, values in children.items()}}


def _one(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else values
