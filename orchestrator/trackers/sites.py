"""Which token was set for which site. A token is read from the environment when needed, and never stored."""

import os
from base64 import b64encode
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urlsplit

from ...policies.errors import BadInput
from ...policies.facts import Fact

Kind = Literal["github", "gitlab", "jira"]
NAMES: dict[Kind, str] = {"github": "GitHub", "gitlab": "GitLab", "jira": "Jira"}
GITHUB, GITLAB = "https://github.com", "https://gitlab.com"
GATEWAY = "https://api.atlassian.com/ex/jira"  # each site of Jira Cloud is below it, by its id
# Each token's variable, the variables that can name its site, and its site when none does.
_TOKENS: tuple[tuple[Kind, str, tuple[str, ...], str | None], ...] = (
    ("github", "GH_ENTERPRISE_TOKEN", ("GH_HOST",), None),
    ("github", "GITHUB_ENTERPRISE_TOKEN", ("GH_HOST",), None),
    ("github", "GH_TOKEN", ("GITHUB_SERVER_URL",), GITHUB),
    ("github", "GITHUB_TOKEN", ("GITHUB_SERVER_URL",), GITHUB),
    ("gitlab", "GITLAB_TOKEN", ("GITLAB_HOST", "CI_SERVER_URL"), GITLAB),
    ("jira", "JIRA_API_TOKEN", ("JIRA_URL",), None),
)


class Destination(Fact):
    """Where `--pr` sends the branch. It holds no token."""

    forge: Literal["github", "gitlab"]
    site: str
    project: str
    remote: str
    target: str


@dataclass(frozen=True)
class Token:
    variable: str
    value: str = field(repr=False)


@dataclass(frozen=True)
class Site:
    kind: Kind
    url: str  # with the path below which it is installed, and no slash at the end
    # Of Jira, as `jira.connect` finds them.
    cloud: bool = False
    gateway: str = ""  # where its API is asked, if not at the site

    @property
    def name(self) -> str:
        return f"{NAMES[self.kind]} at {urlsplit(self.url).netloc}"

    @property
    def api(self) -> str:
        host = urlsplit(self.url).hostname or ""
        if self.kind == "github":
            return f"https://api.{host}" if self.url == GITHUB or host.endswith(".ghe.com") else f"{self.url}/api/v3"
        if self.kind == "gitlab":
            return f"{self.url}/api/v4"
        return f"{self.gateway or self.url}/rest/api/{3 if self.is_cloud else 2}"

    @property
    def is_cloud(self) -> bool:
        return self.cloud or is_gateway(self.url) or origin(self.url).endswith(".atlassian.net")

    @property
    def token(self) -> Token | None:
        for kind, variable, site in _settings():
            value = os.environ.get(variable, "").strip()
            if value and kind == self.kind and self._is(site):
                if not (value.isascii() and value.isprintable()) or " " in value:
                    raise BadInput(f"{variable} holds characters that no token has.", "Set it to the token alone.")
                return Token(variable, value)
        return None

    def _is(self, named: str) -> bool:
        if is_gateway(named):  # its host serves every customer
            return named == (self.gateway or self.url)
        return origin(named) == origin(self.url)

    @property
    def api_authorization(self) -> str | None:
        if (token := self.token) is None:
            return None
        user = os.environ.get("JIRA_EMAIL", "").strip() if self.kind == "jira" else ""
        return _basic(user, token.value) if user else f"Bearer {token.value}"

    @property
    def git_authorization(self) -> str | None:
        if self.kind == "jira" or (token := self.token) is None:
            return None
        user = "x-access-token" if self.kind == "github" else "oauth2"
        return _basic(user, token.value)

    @property
    def how_to_set_token(self) -> str:
        if self.url in (GITHUB, GITLAB):
            return f"Set {'GITHUB_TOKEN' if self.url == GITHUB else 'GITLAB_TOKEN'} to a token for {self.url}"
        return {
            "github": f"Set GH_HOST={self.url} and GH_ENTERPRISE_TOKEN",
            "gitlab": f"Set GITLAB_HOST={self.url} and GITLAB_TOKEN",
            "jira": f"Set JIRA_URL={self.url} and JIRA_API_TOKEN (and JIRA_EMAIL, for Jira Cloud)",
        }[self.kind]

    def redact(self, text: str) -> str:
        secrets = [header.split()[1] for header in (self.api_authorization, self.git_authorization) if header]
        if token := self.token:
            secrets.append(token.value)
        for secret in secrets:
            text = text.replace(secret, "[redacted]")
        return text


def known() -> list[Site]:
    """Those that the user has named, then the public ones."""
    named = [Site(kind, site) for kind, _, site in _settings()]
    return list(dict.fromkeys([*named, Site("github", GITHUB), Site("gitlab", GITLAB)]))


def named_jira() -> Site | None:
    return next((site for site in known() if site.kind == "jira"), None)


def is_gateway(url: str) -> bool:
    return url.startswith(f"{GATEWAY}/")


def serving(url: str) -> Site | None:
    """The known site that an address lies in. One host can serve several, below different paths."""
    path = f"{urlsplit(url).path}/"
    around = (s for s in known() if origin(s.url) == origin(url) and path.startswith(f"{urlsplit(s.url).path}/"))
    return max(around, key=lambda site: len(site.url), default=None)


def origin(url: str) -> str:
    """The scheme and the port count: a token for https://host does not go to http://host, or to another port."""
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port
    except ValueError:
        return ""
    if not host:
        return ""
    if ":" in host:
        host = f"[{host}]"
    default_port = {"http": 80, "https": 443}.get(parts.scheme)
    if port in (None, default_port):
        return f"{parts.scheme}://{host}"
    return f"{parts.scheme}://{host}:{port}"


def _settings() -> list[tuple[Kind, str, str]]:
    found: list[tuple[Kind, str, str]] = []
    for kind, variable, namers, default in _TOKENS:
        namer = next((name for name in namers if os.environ.get(name, "").strip()), None)
        if given := os.environ[namer].strip() if namer else default:
            url = given if "://" in given else f"https://{given}"
            if not origin(url).startswith(("https://", "http://")):
                raise BadInput(f"{namer} is not a host or a web address.", "Set it like https://tracker.example.org.")
            found.append((kind, variable, _root(url)))
    # As in `gh`, the tokens for github.com also serve a site below ghe.com.
    for kind, _, site in list(found):
        if kind == "github" and origin(site).endswith(".ghe.com"):
            found.append(("github", "GH_TOKEN", site))
            found.append(("github", "GITHUB_TOKEN", site))
    return found


def _root(url: str) -> str:
    """Atlassian's pages give the gateway's address with the API's path after it."""
    root = origin(url) + urlsplit(url).path.rstrip("/")
    return root.partition("/rest/api/")[0] if is_gateway(root) else root


def _basic(user: str, password: str) -> str:
    return f"Basic {b64encode(f'{user}:{password}'.encode(errors='replace')).decode()}"
