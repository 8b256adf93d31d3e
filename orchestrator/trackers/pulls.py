"""`--pr`: pushes a run's branch and opens one pull or merge request for it."""

import re
import shutil
import tempfile
from collections.abc import Callable, Generator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from ...agents.jira.values import items, table, words
from ...policies.errors import BadInput, DependencyFailed, RedfirstError
from ...sandbox.git.command import git
from ...sandbox.git.repository import Repository
from . import clones, issues, sites
from .http import Api, Refused
from .sites import Destination, Site

_DEVELOPER = 30  # GitLab's lowest role that may push


@dataclass(frozen=True)
class Description:
    title: str
    body: str
    draft: bool  # it is not ready to merge


def destination(repository: Repository, base: str, issue_url: str | None) -> Destination:
    """Tries all that can be tried without changing anything, before the run spends."""
    name, remote, branch = clones.upstream(repository)
    site, project = forge_project(remote)
    forge = "github" if site.kind == "github" else "gitlab"
    where = Destination(forge=forge, site=site.url, project=project, remote=remote, target="")
    require_token(where)
    with closing(_api(where)) as api:
        about = table(api.get(_path(where)))
    _check_rights(site, project, about)
    if issue_url:
        _check_privacy(issue_url, project, about)
    target = branch or words(about.get("default_branch"))
    with _neutral(repository) as (folder, objects):
        listed = clones.over_network(folder, remote, "ls-remote", "--", remote, f"refs/heads/{target}").split()
        if not listed:
            remedy = "Push that branch first, or check out the one that the request is meant for."
            raise BadInput(f"{remote} has no branch `{target}` to merge into.", remedy)
        if not any(repository.contains(tip, base) for tip in (listed[0], f"refs/remotes/{name}/{target}")):
            cause = f"The repo's last commit is not known to be on `{target}` at {remote}, and --pr would publish it."
            raise BadInput(cause, "Push your commits first; if they are there already, run `git fetch`.")
        trial = f"{base}:refs/heads/redfirst-trial-{base[:12]}"
        clones.over_network(folder, remote, "push", "--dry-run", "--quiet", "--", remote, trial, objects=objects)
    return where.model_copy(update={"target": target})


def require_token(where: Destination) -> None:
    site = Site(where.forge, where.site)
    if site.token is None:
        raise BadInput(f"--pr needs a token for {site.name}.", f"{site.how_to_set_token}.")


def send(
    repository: Repository,
    where: Destination,
    branch: str,
    tip: str,
    describe: Callable[[], Description],
    ask_leave: Callable[[], None],
) -> str:
    """Gives the request's address. Doing it again, after a failure at any point, leaves one request.

    `ask_leave` comes before each outward act.
    """
    try:
        with _neutral(repository) as (folder, objects):
            refspec = f"{tip}:refs/heads/{branch}"
            ask_leave()
            clones.over_network(folder, where.remote, "push", "--quiet", "--", where.remote, refspec, objects=objects)
        with closing(_api(where)) as api:
            if not (url := _existing(api, where, branch)):
                text = describe()
                ask_leave()
                url = _open(api, where, branch, text)
    except RedfirstError as error:
        cause = f"The work is on the branch, but its request is not open. {error.cause}"
        raise DependencyFailed(cause, error.remedy) from error
    return url


def _open(api: Api, where: Destination, branch: str, text: Description) -> str:
    if where.forge == "github":
        body = {"title": text.title, "body": text.body, "head": branch, "base": where.target, "draft": text.draft}
    else:
        title = f"Draft: {text.title}" if text.draft else text.title
        body = {"title": title, "description": text.body, "source_branch": branch, "target_branch": where.target}
    try:
        try:
            opened = api.post(_requests(where), body)
        except Refused as refused:
            if not (body.get("draft") and "draft" in refused.cause.lower()):
                raise
            # Not every plan of GitHub has drafts.
            opened = api.post(_requests(where), {**body, "title": f"Draft: {text.title}", "draft": False})
    except RedfirstError:
        if url := _existing(api, where, branch):  # it was opened, and only the answer was lost
            return url
        raise
    if url := _address(opened):
        return url
    raise DependencyFailed(f"{api.site.name} did not say where the request is.", "Try again.")


def _existing(api: Api, where: Destination, branch: str) -> str | None:
    """One that was closed meanwhile counts: a person has decided."""
    owner = where.project.partition("/")[0]
    query = {"head": f"{owner}:{branch}"} if where.forge == "github" else {"source_branch": branch}
    for request in map(table, items(api.get(_requests(where), state="all", **query))):
        # GitHub ignores a filter that it cannot match, as after the owner was renamed.
        if branch in (table(request.get("head")).get("ref"), request.get("source_branch")):
            return _address(request)
    return None


def _address(request: Any) -> str:
    return words(table(request).get("html_url") or table(request).get("web_url"))


def forge_project(remote: str) -> tuple[Site, str]:
    if sites.origin(remote).startswith(("http://", "https://")):
        site = sites.serving(remote)
        path = urlsplit(remote).path.removeprefix(urlsplit(site.url).path if site else "")
    else:
        if short := clones.SCP.fullmatch(remote):
            host = short["host"].lower()
            path = short["path"]
        else:
            url = urlsplit(remote if sites.origin(remote).startswith("ssh:") else "")
            host = url.hostname or ""
            path = url.path
        host = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}.get(host, host)
        site = next((x for x in sites.known() if x.kind != "jira" and urlsplit(x.url).hostname == host), None)
    project = path.strip("/").removesuffix(".git")
    if site is None or site.kind == "jira" or not re.fullmatch(r"[\w.-]+(?:/(?!\.+(?:/|$))[\w.-]+)+", project):
        remedy = "For a site of your own, set GH_HOST and GH_ENTERPRISE_TOKEN, or GITLAB_HOST and GITLAB_TOKEN."
        raise BadInput(f"--pr knows no project on GitHub or GitLab at {remote}.", remedy)
    return site, project


def _check_rights(site: Site, project: str, about: dict[str, Any]) -> None:
    if about.get("archived") or about.get("merge_requests_access_level") == "disabled":
        raise BadInput(f"{project} is archived, or takes no requests.", "Leave --pr out.")
    rights = table(about.get("permissions"))
    stated = [table(role).get("access_level") for role in rights.values()]
    levels = [level for level in stated if isinstance(level, int)]
    # An app's token is shown with no rights at all; for that, the trial push decides.
    if (rights.get("push") is False and rights.get("pull")) or (levels and max(levels) < _DEVELOPER):
        remedy = "Use a token with write access, or work in a clone of your fork."
        raise BadInput(f"The token for {site.name} may not push to {project}.", remedy)


def _check_privacy(issue_url: str, project: str, about: dict[str, Any]) -> None:
    """The request and its commits carry the issue's title, and the tests carry its example."""
    is_public = about.get("private") is False or about.get("visibility") == "public"
    if is_public and not issues.is_public(issue_url):
        cause = f"{issue_url} is private and {project} is public, so --pr would publish the issue's title and example."
        raise BadInput(cause, "Leave --pr out, or save what may be published to a file, and give that to --issue.")


@contextmanager
def _neutral(repository: Repository) -> Generator[tuple[Path, Path]]:
    """An empty repo that borrows the objects. The real one's settings could run commands, or divert the token."""
    with tempfile.TemporaryDirectory(prefix="redfirst-") as name:
        folder = Path(name)
        git(folder, "init", "--bare", "--quiet", "--template=", f"--object-format={repository.object_format}")
        if (shallow := repository.git_path("shallow")).exists():
            shutil.copy(shallow, folder)
        yield folder, repository.git_path("objects")


def _api(where: Destination) -> Api:
    return Api(Site(where.forge, where.site), where.project)


def _path(where: Destination) -> str:
    return f"/repos/{where.project}" if where.forge == "github" else f"/projects/{quote(where.project, safe='')}"


def _requests(where: Destination) -> str:
    return f"{_path(where)}/{'pulls' if where.forge == 'github' else 'merge_requests'}"
