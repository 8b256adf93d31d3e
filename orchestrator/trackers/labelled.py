"""The open issues that carry a label."""

import re
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path
from urllib.parse import quote, urlsplit

from ...agents.jira.values import items, table, words
from ...policies.errors import BadInput
from ...sandbox.git.repository import Repository
from . import clones, jira, sites
from .http import MOST_PAGES, Api
from .issues import Address

_FORMS = "Give --tracker as https://HOST/OWNER/REPO, or as https://HOST/browse/KEY for Jira."
_JIRA_PROJECT = re.compile(r"(https?://.*?)/(?:browse|(?:jira/\w+/(?:c/)?)?projects)/([A-Z][A-Z0-9_]*)(?:/.*)?")


def labelled(repo: str, label: str, tracker: str | None) -> list[str]:
    """Their addresses, the oldest first. By default the tracker is the repo's own forge."""
    if not label.strip():
        raise BadInput("--label is empty.", "Give the label's name.")
    url = tracker or (repo if clones.is_url(repo) else clones.upstream(Repository(Path(repo)), "--label")[1])
    site, project = _project(clones.without_user(url))
    if site.kind == "jira":
        site = jira.connect(site)
    with closing(Api(site, f"the issues of {project}")) as api:
        if site.kind == "jira":
            numbers = _of_jira(api, project, label)
        elif site.kind == "github":
            path = f"/repos/{project}/issues"
            listed = _whole(api.pages(path, labels=label, state="open", sort="created", direction="asc"))
            numbers = [str(x.get("number")) for x in map(table, listed) if "pull_request" not in x]
        else:
            path = f"/projects/{quote(project, safe='')}/issues"
            listed = _whole(api.pages(path, labels=label, state="opened", order_by="created_at", sort="asc"))
            numbers = [str(x.get("iid")) for x in map(table, listed)]
    return [Address(site, project, number).url for number in dict.fromkeys(numbers)]


def _whole(listed: Iterable[object]) -> list[object]:
    found = list(listed)
    if len(found) >= MOST_PAGES * 100:
        raise _too_many()
    return found


def _too_many() -> BadInput:
    return BadInput("The label is on too many open issues to read them all.", "Use a label that fewer issues have.")


def _project(url: str) -> tuple[sites.Site, str]:
    from .pulls import forge_project

    if found := _JIRA_PROJECT.fullmatch(url):
        named = sites.serving(url) if sites.origin(url) else None
        if sites.origin(url) and (named is None or named.kind == "jira"):
            return named or sites.Site("jira", sites.origin(url) + urlsplit(found[1]).path), found[2]
    try:
        return forge_project(re.sub(r"(?:/-)?/(?:issues|work_items)/?$", "", url))
    except BadInput as error:
        raise BadInput(f"--label knows no tracker at {url}.", f"{_FORMS} {error.remedy}") from error


def _of_jira(api: Api, project: str, label: str) -> list[str]:
    quoted = label.replace("\\", "\\\\").replace('"', '\\"')
    jql = f'project = "{project}" AND labels = "{quoted}" AND statusCategory != Done ORDER BY created ASC'
    keys = _search_cloud(api, jql) if api.site.is_cloud else _search_data_center(api, jql)
    if not keys:  # Cloud also finds nothing in a project that is misspelt, or that the user may not see
        api.get(f"/project/{project}")
    return keys


def _search_cloud(api: Api, jql: str) -> list[str]:
    """Only the last page lacks a token; an earlier one may be short, or empty."""
    keys: list[str] = []
    place: dict[str, str] = {}
    for _ in range(MOST_PAGES):
        page = table(api.get("/search/jql", jql=jql, fields="key", maxResults=100, **place))
        keys += _keys(page)
        if not (token := words(page.get("nextPageToken"))):
            return keys
        place = {"nextPageToken": token}
    raise _too_many()


def _search_data_center(api: Api, jql: str) -> list[str]:
    keys: list[str] = []
    for _ in range(MOST_PAGES):
        page = table(api.get("/search", jql=jql, fields="key", maxResults=100, startAt=len(keys)))
        more = _keys(page)
        keys += more
        if not more or len(keys) == page.get("total"):
            return keys
    raise _too_many()


def _keys(page: Mapping[str, object]) -> list[str]:
    return [words(table(issue).get("key")) for issue in items(page.get("issues"))]
