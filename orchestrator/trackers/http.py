"""Requests to one site's API. None leaves that site's origin, whatever a redirect or a paging link says."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from time import sleep
from typing import Any

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential

from ...agents.jira.values import items, table, words
from ...policies.errors import BadInput, DependencyFailed
from .sites import Site, origin

_SECONDS = 30
_TRIES = 4
_LONGEST_WAIT = 90
_REDIRECTS = 5
_LARGEST = 20_000_000  # bytes
MOST_PAGES = 20
_FOR_JIRA_CLOUD = " Jira Cloud also needs JIRA_EMAIL, and a token with scopes needs `read:jira-work`."


class Refused(BadInput):
    def __init__(self, status: int, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.status = status


@dataclass(frozen=True)
class _Answer:
    response: httpx.Response
    content: bytes


class _Transient(Exception):
    """A failure that another try may not meet. `error` is raised if there is none."""

    def __init__(self, error: Exception, *, tries: int, wait: float | None) -> None:
        self.error = error
        self.tries = tries
        self.wait = wait  # None to back off


class Api:
    def __init__(self, site: Site, subject: str, *, root: str = "", anonymous: bool = False) -> None:
        """`subject` is what is being asked for, in words for an error. `root` is for paths outside the site's API."""
        self.site, self._subject = site, subject
        self._root = root or site.api
        accept = "application/vnd.github+json" if site.kind == "github" else "application/json"
        headers = {"Accept": accept, "User-Agent": "redfirst"}
        if not anonymous and (authorization := site.api_authorization):
            headers["Authorization"] = authorization
        self._client = httpx.Client(headers=headers, timeout=_SECONDS, follow_redirects=False)

    def close(self) -> None:
        self._client.close()

    def get(self, path: str, **query: str | int) -> Any:
        return self._json(self._ask("GET", self._url(path, query)))

    def post(self, path: str, body: Mapping[str, object]) -> Any:
        return self._json(self._ask("POST", self._url(path, {}), body))

    def pages(self, path: str, **query: str | int) -> Iterator[Any]:
        """The items of GitHub's and GitLab's lists."""
        url = self._url(path, {**query, "per_page": 100})
        for _ in range(MOST_PAGES):
            answer = self._ask("GET", url)
            yield from items(self._json(answer))
            # Behind a proxy, GitLab's links often name the wrong host; its page number is always right.
            if (page := answer.response.headers.get("x-next-page", "")).isdecimal():
                url = url.copy_set_param("page", page)
            elif link := answer.response.links.get("next", {}).get("url"):
                url = self._within_site(url, link, "gives its next page")
            else:
                return

    def _url(self, path: str, query: Mapping[str, str | int]) -> httpx.URL:
        try:
            return httpx.URL(f"{self._root}{path}", params=query)
        except (httpx.InvalidURL, UnicodeError) as error:
            raise BadInput(f"The address of {self._subject} is invalid: {error}.", "Copy it anew.") from error

    def _within_site(self, url: httpx.URL, link: str, how: str) -> httpx.URL:
        with suppress(httpx.InvalidURL):
            if origin(str(joined := url.join(link))) == origin(str(url)) and not joined.userinfo:
                return joined
        cause = f"{self.site.name} {how} at {origin(link) or 'an invalid address'}, where no request was sent."
        remedy = "If the site has moved, use its present address. If that is a login page"
        raise BadInput(cause, f"{remedy}: {self.site.how_to_set_token}.")

    def _ask(self, method: str, url: httpx.URL, body: object = None) -> _Answer:
        retrying = Retrying(
            retry=retry_if_exception_type(_Transient), wait=_pause, stop=_gives_up, sleep=sleep, reraise=True
        )
        try:
            return retrying(self._try, method, url, body)
        except _Transient as failure:
            raise failure.error from None

    def _try(self, method: str, url: httpx.URL, body: object) -> _Answer:
        # After a failed POST nobody knows whether it took effect, so it is not sent again blindly.
        repeatable = method == "GET"
        try:
            answer = self._follow_redirects(method, url, body)
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            cause = f"Cannot reach {self.site.name}: {self._clean(str(error)) or type(error).__name__}."
            unreachable = DependencyFailed(cause, "Check the address and the network.")
            if repeatable:
                raise _Transient(unreachable, tries=2, wait=0) from None
            raise unreachable from None
        if _status(answer) < 300:
            return answer
        wait = _rate_limit(answer)
        refusal = self._explain(answer, wait)
        if wait is not None or (repeatable and answer.response.status_code >= 500):
            raise _Transient(refusal, tries=_TRIES, wait=wait)
        raise refusal

    def _follow_redirects(self, method: str, url: httpx.URL, body: object) -> _Answer:
        answer = self._send(method, url, body)
        for _ in range(_REDIRECTS):
            response = answer.response
            keeps_method = method == "GET" or response.status_code in (307, 308)
            if not (response.has_redirect_location and keeps_method):
                break
            url = self._within_site(url, response.headers["location"], "points")
            answer = self._send(method, url, body)
        return answer

    def _send(self, method: str, url: httpx.URL, body: object) -> _Answer:
        """The client's time-out starts again with every byte, so the whole answer has a limit of its own."""
        deadline = time.monotonic() + 4 * _SECONDS
        content = bytearray()
        with self._client.stream(method, url, json=body) as response:
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > _LARGEST or time.monotonic() > deadline:
                    raise httpx.ReadError("its answer does not end")
        return _Answer(response, bytes(content))

    def _json(self, answer: _Answer) -> Any:
        try:
            return json.loads(answer.content)
        except (ValueError, RecursionError):
            cause = f"The answer for {self._subject} is not that of {self.site.name}: it is not JSON."
            raise BadInput(cause, f"Check the address. If it needs a login: {self.site.how_to_set_token}.") from None

    def _explain(self, answer: _Answer, wait: float | None) -> BadInput | DependencyFailed:
        site = self.site
        status = _status(answer)
        token = self.site.token
        said = self._clean(_message(answer.content))
        detail = f": {said}" if said else ""
        cause = f"{site.name} answered {status} for {self._subject}{detail}."
        if status != answer.response.status_code:
            cause = f"{site.name} did not accept the token for {self._subject}."
        if wait is not None:
            more = "" if token else f" {site.how_to_set_token} for a higher limit."
            return DependencyFailed(cause, f"That is a rate limit: try again in {wait / 60 + 0.5:.0f} min.{more}")
        if status >= 500 or status < 400:
            return DependencyFailed(cause, "The site is failing: try again later.")
        if status == 410:
            return Refused(status, cause, "It was moved or deleted.")
        if status not in (401, 403, 404):
            return Refused(status, cause, "Mend that, and try again.")
        if token is None:
            return Refused(status, cause, f"It is private, or the address is wrong. {site.how_to_set_token}.")
        if status == 401:
            cloud = _FOR_JIRA_CLOUD if site.kind == "jira" else ""
            return Refused(status, cause, f"{token.variable} is wrong or has expired: set a valid token.{cloud}")
        needed = self._clean(answer.response.headers.get("x-accepted-github-permissions", ""))
        if status == 403 and needed:
            return Refused(status, cause, f"Check that {token.variable} has this permission: {needed}.")
        return Refused(status, cause, f"Check the address, and that {token.variable} has access to it.")

    def _clean(self, text: str) -> str:
        redacted = self.site.redact(text)[:2000]
        shown = "".join(letter if letter.isprintable() else " " for letter in redacted)
        return " ".join(shown.split())[:300].rstrip(".")


def _status(answer: _Answer) -> int:
    """Jira answers a token that it refuses as it would a stranger, with 404 or an empty list. Only a header tells."""
    response = answer.response
    refused = "AUTHENTICATED_FAILED" in response.headers.get("x-seraph-loginreason", "")
    return 401 if refused and response.status_code in (200, 400, 404) else response.status_code


def _failure(state: RetryCallState) -> _Transient:
    failure = state.outcome.exception() if state.outcome else None
    assert isinstance(failure, _Transient)
    return failure


def _pause(state: RetryCallState) -> float:
    wait = _failure(state).wait
    return wait_exponential()(state) if wait is None else wait


def _gives_up(state: RetryCallState) -> bool:
    return state.attempt_number >= _failure(state).tries or state.upcoming_sleep > _LONGEST_WAIT


def _rate_limit(answer: _Answer) -> float | None:
    """The seconds to wait, if this is one. GitHub says so with 403 as well."""
    headers, status = answer.response.headers, answer.response.status_code
    spent = "0" in (headers.get("x-ratelimit-remaining"), headers.get("ratelimit-remaining"))
    hinted = spent or "retry-after" in headers or b"rate limit" in answer.content[:2000].lower()
    if status != 429 and not (status == 403 and hinted):
        return None
    if re.fullmatch(r"\d{1,9}(\.\d+)?", after := headers.get("retry-after", "")):
        return float(after)
    with suppress(ValueError):
        return max(parsedate_to_datetime(after).timestamp() - time.time(), 1)
    reset = headers.get("x-ratelimit-reset") or headers.get("ratelimit-reset") or ""
    if spent and re.fullmatch(r"\d{1,12}", reset):
        return max(int(reset) - time.time(), 0) + 1
    return 60


def _message(content: bytes) -> str:
    try:
        body = table(json.loads(content))
    except (ValueError, RecursionError):
        return ""
    parts = [body.get("message"), *items(body.get("message")), *items(body.get("errorMessages"))]
    parts += [body.get("error"), body.get("error_description")]
    parts += [table(error).get("message") for error in items(body.get("errors"))]
    return " ".join(filter(None, map(words, parts)))
