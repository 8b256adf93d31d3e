"""An issue, with its labels and comments, by its address."""

import re
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import parse_qs, quote, unquote, urlsplit

from ...agents.jira.values import items, table, words
from ...policies.errors import BadInput
from . import jira, sites
from .http import MOST_PAGES, Api, Refused
from .sites import Site
from .tickets import Ticket, ticket

_KEY = r"[A-Za-z][A-Za-z0-9_]*-\d+"
_NAME = r"(?!\.+/)[\w.-]+"
_GITHUB_ISSUE_PATH = re.compile(rf"(?:(?:/api/v3)?/repos)?/({_NAME}/{_NAME})/(?:issues|pull)/(\d+)(?:/\w+)?")
_GITLAB_ISSUE_PATH = re.compile(rf"/((?:{_NAME}/)+?{_NAME})(?:/-)?/(?:issues|work_items)/(?:incident/)?(\d+)(?:/\w+)?")
_JIRA_ISSUE_PATH = re.compile(
    rf"(.*?)/(?:browse|rest/api/\w+/issue|(?:jira/\w+/(?:c/)?)?projects/\w+/(?:issues|queues/.+))/({_KEY})"
)
_FORMS = "https://HOST/OWNER/REPO/issues/1, https://HOST/GROUP/PROJECT/-/issues/1 or https://HOST/browse/KEY-1"


@dataclass(frozen=True)
class Address:
    site: Site
    project: str
    number: str

    @property
    def url(self) -> str:
        middle = {"github": f"{self.project}/issues", "gitlab": f"{self.project}/-/issues", "jira": "browse"}
        return f"{self.site.url}/{middle[self.site.kind]}/{self.number}"

    @property
    def api_path(self) -> str:
        if self.site.kind == "github":
            return f"/repos/{self.project}/issues/{self.number}"
        if self.site.kind == "gitlab":
            return f"/projects/{quote(self.project, safe='')}/issues/{self.number}"
        return f"/issue/{self.number}"


def locate(url: str) -> Address:
    """A site that the user has named is known; any other is told by the shape of its address."""
    if not (root := sites.origin(url)):
        raise BadInput("The issue's URL is not a valid address.", f"Give it as {_FORMS}.")
    parts = urlsplit(url)
    if "@" in parts.netloc:
        raise BadInput(
            "The issue's URL holds a user or a password.", "Leave that out; see docs/guides/trackers.md for tokens."
        )
    root = re.sub(r"(?<=://)(?:www\.|api\.)(?=(?:github\.com|gitlab\.com|[\w-]+\.ghe\.com)$)", "", root)
    root = re.sub(r"^http(?=://git(?:hub|lab)\.com$)", "https", root)
    path = unquote(parts.path).rstrip("/")
    named = sites.serving(root + path)
    below = path.removeprefix(urlsplit(named.url).path) if named else path
    on_jira = _JIRA_ISSUE_PATH.fullmatch(path)
    key = parse_qs(parts.query).get("selectedIssue", [""])[0]
    if not re.fullmatch(_KEY, key):
        key = on_jira[2] if on_jira else ""
    if key:
        context = on_jira[1] if on_jira else "".join(re.findall(r"^(.*?)/secure/", path))
        return Address(named if named and named.kind == "jira" else Site("jira", root + context), "", key.upper())
    if named:
        kind = named.kind
    elif "/-/" in path or "gitlab" in root:
        kind = "gitlab"
    else:
        kind = "github"
    issue_path = _GITHUB_ISSUE_PATH if kind == "github" else _GITLAB_ISSUE_PATH
    if kind == "gitlab" and below.startswith("/groups/"):
        cause = f"{root}{path[:200]} belongs to a group, as an epic does, and only a project's issues are read."
        raise BadInput(cause, "Give one of its issues, or save its text and pass that file.")
    if kind != "jira" and (found := issue_path.fullmatch(below)):
        return Address(named or Site(kind, root), found[1], found[2])
    cause = f"{root}{path[:200]} is not the address of an issue on GitHub, GitLab or Jira."
    raise BadInput(cause, f"Give it as {_FORMS}, or save the issue's text and pass that file.")


def url_of_key(key: str) -> str | None:
    """For a key such as SHOP-7, if the user has named their Jira."""
    site = sites.named_jira() if re.fullmatch(_KEY, key) else None
    return Address(site, "", key).url if site else None


def is_public(url: str) -> bool:
    """Whether anyone can read the issue."""
    address = locate(url)
    if address.site.kind == "github":  # it allows few requests without a token
        with closing(Api(address.site, address.project)) as api:
            return table(api.get(f"/repos/{address.project}")).get("private") is False
    with closing(Api(address.site, address.url, anonymous=True)) as api:
        try:
            api.get(address.api_path)
        except BadInput:
            return False
    return True


def fetch(url: str) -> Ticket:
    address = locate(url.strip())
    if address.site.kind == "jira":
        address = replace(address, site=jira.connect(address.site))
    read = {"github": _from_github, "gitlab": _from_gitlab, "jira": _from_jira}[address.site.kind]
    with closing(Api(address.site, address.url)) as api:
        issue, notes = read(api, address)
    try:
        found = ticket(issue, f"The answer for {address.url}")
    except RecursionError as error:
        raise BadInput(f"{address.url} is nested too deeply.", "Save its text, and pass that file.") from error
    return replace(found, url=address.url, notes=tuple(notes) or found.notes)


def _from_github(api: Api, address: Address) -> tuple[dict[str, Any], list[str]]:
    issue = table(api.get(address.api_path))
    # An issue that was transferred has another repo and number now.
    given = words(issue.get("comments_url"))
    path = given.removeprefix(api.site.api) if given.startswith(f"{api.site.api}/") else f"{address.api_path}/comments"
    comments = [] if issue.get("comments") == 0 else list(api.pages(path))
    return {**issue, "notes": comments}, []


def _from_gitlab(api: Api, address: Address) -> tuple[dict[str, Any], list[str]]:
    path = address.api_path
    issue = table(api.get(path))
    if issue.get("user_notes_count") == 0:
        return issue, []
    try:
        return {**issue, "notes": list(api.pages(f"{path}/notes", sort="asc", order_by="created_at"))}, []
    except Refused as refused:
        if refused.status != 401 or api.site.token:
            raise
        return issue, [f"GitLab shows an issue's comments only with a token. {api.site.how_to_set_token}."]


def _from_jira(api: Api, address: Address) -> tuple[dict[str, Any], list[str]]:
    """The issue comes with some of its comments, and not always the first."""
    path = address.api_path
    issue = table(api.get(path, expand="names"))
    page = table(table(issue.get("fields")).get("comment"))
    total = page.get("total")
    comments: list[Any] = []
    if isinstance(total, int) and total > len(items(page.get("comments"))):
        for _ in range(MOST_PAGES):
            more = items(table(api.get(f"{path}/comment", startAt=len(comments), maxResults=100)).get("comments"))
            comments += more
            if not more or len(comments) >= total:
                break
        page["comments"] = comments
    return issue, []
