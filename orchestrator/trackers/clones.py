"""A repo that is given by its URL. Its clone is kept, since the run's branch is delivered there."""

import hashlib
import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock

from ...policies.audit.secrets import Redactor
from ...policies.errors import BadInput, DependencyFailed, RedfirstError
from ...sandbox.git.command import GitFailed, beside_inherited, git, text
from ...sandbox.git.repository import Repository
from .. import folders
from . import sites

_URL = re.compile(r"(?:https?|ssh|git|file)://.+", re.IGNORECASE | re.DOTALL)
SCP = re.compile(r"(?:\w[\w.-]*@)?(?P<host>\w[\w-]*(?:\.[\w-]+)+|(?<=@)\w[\w-]*):(?!//)(?P<path>[^\s\\]+)")
_DENIED = re.compile(
    r"not found|could not read (Username|Password)|Authentication failed|denied|error: 40[134]"
    r"|not appear to be a git|not a git repository|not valid: is this a git",
    re.IGNORECASE,
)
# Branches keep their names, for `check --base main`; those that runs delivered here are never overwritten.
_REFSPECS = (
    "+refs/heads/*:refs/heads/*",
    "^refs/heads/redfirst/*",
    "^refs/heads/redfirst-*",
    "+refs/tags/*:refs/tags/*",
)


def is_url(repo: str | Path) -> bool:
    return isinstance(repo, str) and bool(_URL.fullmatch(repo) or (SCP.fullmatch(repo) and not os.path.lexists(repo)))


def local(repo: str | Path) -> Path:
    """The repo itself, or its clone, brought up to date."""
    if not is_url(repo):
        return Path(repo)
    (url, branch, commit), folder = head_of(str(repo)), folder_for(str(repo))
    with FileLock(f"{folder}.lock"):
        _clear_locks(folder)
        kind = f"--object-format={'sha256' if len(commit) == 64 else 'sha1'}"
        git(folder.parent, "init", "--bare", "--quiet", "--template=", kind, str(folder))
        git(folder, "config", "remote.origin.url", url)
        over_network(folder, url, "fetch", "--quiet", "--no-auto-gc", "--no-recurse-submodules", url, *_REFSPECS)
        git(folder, "symbolic-ref", "HEAD", branch)
    return folder


def head_of(repo: str) -> tuple[str, str, str]:
    """The URL as it may be stored, its default branch, and that branch's last commit."""
    url = checked(repo)
    folders.clones().mkdir(mode=0o700, parents=True, exist_ok=True)
    listed = over_network(folders.clones(), url, "ls-remote", "--symref", url, "HEAD")
    head = re.match(r"ref: (refs/heads/\S+)\tHEAD\n([0-9a-f]+)\t", listed)
    if head is None:
        raise BadInput(f"{url} has no commits on a default branch.", "Push the project first.")
    return url, head[1], head[2]


def upstream(repository: Repository, asker: str = "--pr") -> tuple[str, str, str | None]:
    """The name and the address of the current branch's remote, and what the branch is called there."""
    branch = repository.branch
    name = (repository.setting(f"branch.{branch}.remote") if branch else "").strip(".") or "origin"
    url = without_user(repository.setting(f"remote.{name}.pushurl") or repository.setting(f"remote.{name}.url"))
    if not url:
        raise BadInput(
            f"{asker} needs a remote, and the repo has no `{name}`.", f"Add it: `git remote add {name} URL`."
        )
    return name, url, repository.setting(f"branch.{branch}.merge").removeprefix("refs/heads/") or branch


def for_check(repo: str | Path, head: str | None) -> Path:
    if is_url(repo) and head is None:
        raise BadInput("A repo that is given by its URL has no working tree to check.", "Name the change with --head.")
    return local(repo)


def folder_for(url: str) -> Path:
    same = without_user(url).rstrip("/").removesuffix(".git")
    name = re.sub(r"[^\w-]+", "-", re.split(r"[/:]", same)[-1])[:40]
    return folders.clones() / f"{name}-{hashlib.sha256(same.encode(errors='replace')).hexdigest()[:10]}.git"


def without_user(url: str) -> str:
    """In a web address the user's name is often a token."""
    return re.sub(r"(?i)^(https?://)[^/]*@", r"\1", url)


def over_network(cwd: Path, url: str, *arguments: str, objects: Path | None = None) -> str:
    """Git gets the token in its environment, for this one site, and then follows no redirect."""
    site = sites.serving(url) if url.lower().startswith(("http://", "https://")) else None
    settings = {"http.lowSpeedLimit": "1", "http.lowSpeedTime": "120"}
    if site and (authorization := site.git_authorization):
        scope = f"http.{sites.origin(url)}/"
        settings |= {f"{scope}.extraHeader": f"Authorization: {authorization}", f"{scope}.followRedirects": "false"}
    env = {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file", "GIT_TRACE_REDACT": "1"}
    env["GIT_CEILING_DIRECTORIES"] = str(cwd.parent)
    env |= beside_inherited(settings)
    try:
        return text(git(cwd, *arguments, env=env | ({"GIT_OBJECT_DIRECTORY": str(objects)} if objects else {})))
    except GitFailed as error:
        raise _explain(arguments[0], url, site, error.stderr) from None


def _explain(verb: str, url: str, site: sites.Site | None, stderr: str) -> RedfirstError:
    said = " ".join(Redactor(os.environ).text(site.redact(stderr) if site else stderr).split())[:500].rstrip(".")
    cause = f"Cannot {'push to' if verb == 'push' else 'read'} {url}: {said}."
    if re.search(r"error: 30\d", stderr):
        return BadInput(cause, "The repo has moved, and a token follows no redirect: use its present address.")
    if not _DENIED.search(stderr):
        return DependencyFailed(cause, "Check the address, the network and the server's rules, and try again.")
    if site and site.token:
        return BadInput(cause, f"Check the address, and what {site.token.variable} may do there.")
    how = site.how_to_set_token if site else "Give git your credentials for it"
    return BadInput(cause, f"Check the address. {how}, if it is private.")


def checked(url: str) -> str:
    if "://" not in url:
        return url
    try:
        parts = urlsplit(url)
        secret = parts.password or parts.query
    except ValueError as error:
        raise BadInput(f"The repo's URL cannot be read: {error}.", "Give it as `git clone` takes it.") from error
    if secret:
        remedy = "Leave that out, and set GITHUB_TOKEN or GITLAB_TOKEN, or use a credential helper of git."
        raise BadInput("The repo's URL holds a password or a query, which would be stored with the clone.", remedy)
    return without_user(url.partition("#")[0])


def _clear_locks(folder: Path) -> None:
    """Those of a fetch that was killed. Another run may be delivering, so its branch's lock stays."""
    for lock in (*folder.glob("*.lock"), *folder.glob("refs/**/*.lock")):
        if not lock.relative_to(folder).as_posix().startswith("refs/heads/redfirst"):
            lock.unlink(missing_ok=True)
