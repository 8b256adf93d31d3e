"""Whether a maintainer has approved a commit of a pull request on GitHub."""

import re
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import quote

from ...agents.jira.values import items, table, words
from ...policies.errors import BadInput
from . import sites
from .http import MOST_PAGES, Api, Refused

_MAINTAINERS = ("admin", "write")  # GitHub gives the role "maintain" as "write", and "triage" as "read"
_DECISIVE = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")  # a comment leaves an earlier review standing
_QUEUE = "heads/gh-readonly-queue"


def queued_number(ref: str) -> str | None:
    """The pull request that a merge queue's branch was made for."""
    found = re.fullmatch(rf"refs/{_QUEUE}/.+/pr-(\d+)-[0-9a-f]+", ref)
    return found[1] if found else None


@dataclass(frozen=True)
class PullRequest:
    site: sites.Site
    project: str
    number: str

    @classmethod
    def at(cls, url: str) -> Self:
        site = sites.serving(url)
        found = re.search(r"/([\w.-]+/[\w.-]+)/pull/(\d+)/?$", url)
        if site is None or site.kind != "github" or found is None:
            remedy = "Give it as https://github.com/OWNER/REPO/pull/NUMBER. For GitHub Enterprise, also set GH_HOST."
            raise BadInput("--pull-request is not the address of a pull request on GitHub.", remedy)
        return cls(site, found[1], found[2])

    @property
    def url(self) -> str:
        return f"{self.site.url}/{self.project}/pull/{self.number}"

    def labels(self) -> list[str]:
        with closing(Api(self.site, self.url)) as api:
            request = table(api.get(self._path))
        return [words(table(label).get("name")) for label in items(request.get("labels"))]

    def commit_to_approve(self, commit: str) -> str:
        """Nobody can approve a merge queue's commit, so it stands for the head that was queued."""
        with closing(Api(self.site, self.url)) as api:
            request = table(api.get(self._path))
            head = words(table(request.get("head")).get("sha"))
            if head in ("", commit):
                return commit
            target = quote(words(table(request.get("base")).get("ref")))
            queued = api.get(f"/repos/{self.project}/git/matching-refs/{_QUEUE}/{target}/pr-{self.number}-")
        tips = [table(table(ref).get("object")).get("sha") for ref in items(queued)]
        return head if commit in tips else commit

    def approver(self, commit: str) -> str | None:
        """A maintainer whose last word approves this very commit, unless another has asked for changes."""
        approver = None
        with closing(Api(self.site, f"the reviews of {self.url}")) as api:
            for login, review in self._last_reviews(api).items():
                approves = review.get("state") == "APPROVED" and review.get("commit_id") == commit
                objects = review.get("state") == "CHANGES_REQUESTED"
                if not (approves or objects) or not self._is_maintainer(api, login):
                    continue
                if objects:
                    return None
                approver = login
        return approver

    @property
    def _path(self) -> str:
        return f"/repos/{self.project}/pulls/{self.number}"

    def _last_reviews(self, api: Api) -> dict[str, Any]:
        """By person. GitHub lists reviews in the order that they were made."""
        reviews = [table(item) for item in api.pages(f"{self._path}/reviews")]
        if len(reviews) >= MOST_PAGES * 100:  # those that were not read may withdraw an approval
            raise BadInput(f"{self.url} has too many reviews to read.", "Use --allow.")
        last: dict[str, Any] = {}
        for review in reviews:
            user = table(review.get("user"))
            if user.get("type") == "User" and review.get("state") in _DECISIVE:
                last[words(user.get("login"))] = review
        return last

    def _is_maintainer(self, api: Api, login: str) -> bool:
        """Anyone can approve in a public repo, and `author_association` does not say who may write to it."""
        try:
            answer = api.get(f"/repos/{self.project}/collaborators/{quote(login, safe='')}/permission")
        except Refused as refusal:
            if refusal.status == 404:
                return False
            raise
        return table(answer).get("permission") in _MAINTAINERS
