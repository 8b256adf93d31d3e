"""The open issues that carry a label."""

import re
from contextlib import closing
from pathlib import Path
from urllib.parse import quote, urlsplit

from ...agents.jira.values import items, table, words
from ...policies.errors import BadInput
from ...sandbox.git.repository import Repository
from . import clones, sites
from .http import MOST_PAGES, Api
from .issues import Address

_FORMS = "Give --tracker as https://HOST/OWNER/REPO, or as https://HOST/browse/KEY for Jira."


def labelled(repo: str, label: str, tracker: str | None) -> list[str]:
    """Their addresses, the oldest first. By default the tracker is the repo's own forge."""
    if not label.strip():
        raise BadInput("--label is empty.", "Give the label's name.")
    url = tracker or (repo if clones.is_url(repo) else clones.upstream(Repository(Path(repo)), "--label")[1])
    site, project = _project(clones.without_user(url))
    with closing(Api(site, f"the issues of {project}")) as api:
        if site.kind == "jira":
            numbers = _of_jira(api, project, label)
        elif site.kind == "github":
            listed = api.pages(f"/repos/{project}/issues", labels=label, state="open", sort="created", direction="asc")
            numbers = [str(x.get("number")) for x in map(table, listed) if "pull_request" not in x]
        else:
            path = f"/projects/{quote(project, safe='')}/issues"
            listed = api.pages(path, labels=label, state="opened", order_by="created_at", sort="asc")
            numbers = [str(x.get("iid")) for x in map(table, listed)]
    return [Address(site, project, number).url for number in dict.fromkeys(numbers)]


def _project(url: str) -> tuple[sites.Site, str]:
    from .pulls import forge_project

    if jira := re.fullmatch(r"(https?://.*?)/(?:browse|(?:jira/\w+/(?:c/)?)?projects)/([A-Z][A-Z0-9_]*)(?:/.*)?", url):
        named = sites.serving(url) if sites.origin(url) else None
        if sites.origin(url) and (named is None or named.kind == "jira"):
            return named or sites.Site("jira", sites.origin(url) + urlsplit(jira[1]).path), jira[2]
    try:
        return forge_project(re.sub(r"(?:/-)?/issues/?$", "", url))
    except BadInput as error:
        raise BadInput(f"--label knows no tracker at {url}.", f"{_FORMS} {error.remedy}") from error


def _of_jira(api: Api, project: str, label: str) -> list[str]:
    quoted = label.replace("\\", "\\\\").replace('"', '\\"')
    jql = f'project = "{project}" AND labels = "{quoted}" AND statusCategory != Done ORDER BY created ASC'
    cloud = api.site.api.endswith("/3")
    keys: list[str] = []
    place: dict[str, str | int] = {}
    for _ in range(MOST_PAGES):
        page = table(api.get("/search/jql" if cloud else "/search", jql=jql, fields="key", maxResults=100, **place))
        keys += (more := [words(table(issue).get("key")) for issue in items(page.get("issues"))])
        place = {"nextPageToken": words(page.get("nextPageToken"))} if cloud else {"startAt": len(keys)}
        if not (more and all(place.values())) or len(keys) == page.get("total"):
            break
    return keys
