"""An issue as GitHub, GitLab and Jira write it in JSON, whether it was fetched or exported."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ...agents.jira.adf import from_adf
from ...agents.jira.values import items, table, words
from ...agents.jira.wiki import from_wiki
from ...policies.errors import BadInput
from ...policies.wording import counted

_EXPORT = "Export one issue as JSON from GitHub, GitLab or Jira, or give the report as Markdown."
_USEFUL_FIELD_NAME = re.compile(r"steps|reproduc|expected|actual|observed|acceptance|traceback|stack ?trace", re.I)


@dataclass(frozen=True)
class Ticket:
    title: str
    body: str
    labels: tuple[str, ...]
    comments: tuple[tuple[str, str], ...]  # who, and what
    notes: tuple[str, ...] = ()  # what is missing from it
    url: str | None = None  # only when it was fetched from there
    resolution: str = ""  # why it was closed


def exported(text: str, name: str) -> Ticket | None:
    """None for a report that is not JSON, though it may begin with some."""
    named = name.lower().endswith((".json", ".jsonl"))
    if not text.strip() or not (named or re.match(r'\s*(?:\[\s*)?\{\s*"', text)):
        return None
    try:
        # Logs are pasted into exports with their tabs and line breaks.
        return ticket(_only(json.loads(text, strict=False), name), name)
    except json.JSONDecodeError as error:
        more = error.msg == "Extra data"
        if more and re.match(r'[\[{]\s*["{]', text[error.pos :]) and _has_title(text):
            raise BadInput(f"{name} holds several issues.", "Keep one; a run takes one issue.") from error
        if named or (_has_title(text) and not more and not re.search(r"(?m)^```", text)):
            raise BadInput(f"{name} is not valid JSON: {error}.", _EXPORT) from error
        return None
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{name} is nested too deeply, or holds an endless number.", _EXPORT) from error


def ticket(issue: dict[str, Any], name: str) -> Ticket:
    if "summary" in table(issue.get("fields")) or "description" in table(issue.get("fields")):
        return _of_jira(issue)
    key = next((key for key in ("body", "description") if key in issue), None)
    if key is None and "title" not in issue:
        raise BadInput(f"{name} is JSON, but no issue: it has no `title`, `body`, `description` or `fields`.", _EXPORT)
    for text in ("title", key or "body"):
        if not isinstance(issue.get(text), str | None):
            raise BadInput(f"The `{text}` in {name} is not text.", _EXPORT)
    threads = (note for thread in _nodes(issue.get("discussions")) for note in _nodes(table(thread).get("notes")))
    listed = [*_nodes(issue.get("comments")), *_nodes(issue.get("notes") or issue.get("Notes")), *threads]
    count = issue.get("comments", issue.get("user_notes_count"))
    notes = _missing(count, len(listed)) + ([] if key else [f"{name} has a title, but no `body`."])
    body = words(issue.get(key or "body"))
    issue_type = words(table(issue.get("type") or issue.get("issueType")).get("name"))  # GitHub's, such as Bug
    return Ticket(
        title=words(issue.get("title")),
        body=body,
        labels=_labels([issue_type.lower(), *_nodes(issue.get("labels"))]),
        comments=_comments(listed),
        notes=tuple(notes),
        resolution=_resolution(issue),
    )


def _resolution(issue: dict[str, Any]) -> str:
    """GitHub's reason, as its API or `gh` names it, or the status of a GitLab work item."""
    reason = words(issue.get("state_reason") or issue.get("stateReason"))
    return reason.lower().replace("_", " ") or words(table(issue.get("status")).get("name"))


def _of_jira(issue: dict[str, Any]) -> Ticket:
    fields = table(issue["fields"])
    names = {key: words(name) for key, name in table(issue.get("names")).items() if key.startswith("customfield_")}
    more = {key: name for key, name in names.items() if _USEFUL_FIELD_NAME.search(name)}
    more["environment"] = "Environment"
    sections: list[str] = []
    for key, name in more.items():
        if text := _jira_text(fields.get(key)):
            sections.append(f"## {name}\n\n{text}")
    page = table(fields.get("comment"))
    listed = [{**one, "body": _jira_text(one.get("body"))} for one in map(table, items(page.get("comments")))]
    return Ticket(
        title=words(fields.get("summary")),
        body="\n\n".join([_jira_text(fields.get("description")), *sections]),
        labels=_labels([words(table(fields.get("issuetype")).get("name")).lower(), *items(fields.get("labels"))]),
        comments=_comments(listed),
        notes=tuple(_missing(page.get("total"), len(listed))),
        resolution=words(table(fields.get("resolution")).get("name")),
    )


def _jira_text(value: Any) -> str:
    return from_wiki(value) if isinstance(value, str) else from_adf(table(value))


def _only(value: Any, name: str) -> dict[str, Any]:
    """Searches and lists hold issues, and GitHub's hold pull requests among them."""
    lists = (value, table(value).get("issues"), table(value).get("items"))
    if not any(isinstance(one, list) for one in lists):
        return table(value)
    found = [table(issue) for one in lists for issue in items(one)]
    found = [issue for issue in found if "pull_request" not in issue] or found
    if len(found) != 1:
        keys = (issue.get("key") or issue.get("number") or issue.get("iid") for issue in found[:5])
        shown = ", ".join(str(key)[:30] for key in keys if key)
        which = f" ({shown})" if shown else ""
        raise BadInput(f"{name} holds {len(found)} issues{which}.", "Export just one; a run takes one issue.")
    return found[0]


def _comments(listed: Iterable[Any]) -> tuple[tuple[str, str], ...]:
    """People's own words. What only some may read is left out, since a run's branch may be published."""
    kept: list[tuple[str, str]] = []
    for comment in map(table, listed):
        author = table(comment.get("user") or comment.get("author"))
        who = words(author.get("login") or author.get("username") or author.get("displayName") or author.get("name"))
        bot = who.endswith("[bot]") or author.get("bot") or author.get("is_bot") or author.get("accountType") == "app"
        bot = bot or author.get("type") == "Bot"  # Copilot's name has no "[bot]"
        hidden = any(comment.get(key) for key in ("system", "isMinimized", "internal", "confidential", "visibility"))
        body = words(comment.get("body") or comment.get("note"))
        if body.strip() and not (bot or hidden or comment.get("jsdPublic") is False):
            kept.append((who or "someone", body))
    return tuple(kept)


def _labels(value: Any) -> tuple[str, ...]:
    names = (words(label) or words(table(label).get("name") or table(label).get("title")) for label in _nodes(value))
    return tuple(dict.fromkeys(name for name in names if name))


def _nodes(value: Any) -> list[Any]:
    """A list, or GraphQL's wrapping of one."""
    return items(value) or items(table(value).get("nodes"))


def _missing(count: Any, present: int) -> list[str]:
    number = re.fullmatch(r"([0-9]{1,9})(?:\.0)?", str(count)) if isinstance(count, int | float | str) else None
    lacking = int(number[1]) - present if number else 0
    if lacking <= 0:
        return []
    return [f"{counted(lacking, 'comment of the issue was', 'comments of the issue were')} not read."]


def _has_title(text: str) -> bool:
    return bool(re.search(r'"(?:title|summary)"\s*:', text))
