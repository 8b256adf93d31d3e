"""The earlier revisions on which the code may have been fast. A workspace has no history, so they are copied in."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from ....policies.errors import BadInput
from ....policies.facts import Fact
from ....sandbox.git.command import GitFailed, git, text
from ....sandbox.git.repository import Repository
from ....sandbox.git.workspace import Workspace

_BEFORE_A_REVISION = re.compile(
    r"(?:\b(?:since|after|before|until|between|than|against|bisect\w* (?:it )?to|introduced (?:in|by)"
    r"|compared? (?:to|with)|(?:upgrad|updat|mov|go)\w* (?:\w+ )?(?:from|to)"
    r"|(?:fast|quick|fine|ok|okay|instant|regress)\w* (?:in|on|at|with))"
    r"(?: (?:in|on|at|with))?(?: the)? )",
    re.IGNORECASE,
)
_NO_VERSION = re.compile(
    r"python ?[\d.]+|\b\d[\d.]* ?(?:%|(?:[mµn]?s|sec\w*|milli\w+|min\w*|h|hours?|x|times|[kmg]i?b)\b)", re.IGNORECASE
)
_NAME = re.compile(r"\w[\w./+-]{0,60}(?<![./-])")
_WORSENED = re.compile(
    r"(?i)\b(?:got|gotten|became|become|now)\b.{0,30}\b(?:slow|takes)|\bslower\b|slow-?down|regress|used to|no longer"
)
_WORDS_AFTER = 4
_MOST_NAMED, _MOST_GUESSED = 4, 3
_LONGEST_REPORT = 50_000


class Revision(Fact):
    name: str
    commit: str
    named: bool  # by the user, so a test must pass on one of these


class _Revisions(Fact):
    version: Literal[1] = 1
    revisions: tuple[Revision, ...]


def remember_revisions(
    repository: Repository, workspace: Workspace, *, against: str | None, report: str, paths: Sequence[str]
) -> None:
    """`paths` are where the slow code seems to be."""
    base, report = workspace.base, report[:_LONGEST_REPORT]
    if against:
        found = [Revision(name=against, commit=repository.resolve(against), named=True)]
    else:
        found = list(_named(repository, base, report))
        if not found and _WORSENED.search(report):
            found = list(_guessed(repository, base, paths))
    firsts = {revision.commit: revision for revision in reversed(found)}
    kept = [revision for revision in found if firsts[revision.commit] is revision and revision.commit != base]
    kept = found if against else kept[:_MOST_NAMED]
    if kept:
        workspace.take(repository.pack([revision.commit for revision in kept]))
    saved = _Revisions(revisions=tuple(kept)).model_dump_json()
    (workspace.folder / "revisions.json").write_text(saved, encoding="utf-8")


def revisions(workspace: Workspace) -> tuple[Revision, ...]:
    """The likeliest to be fast first."""
    file = workspace.folder / "revisions.json"
    return _Revisions.model_validate_json(file.read_bytes()).revisions if file.exists() else ()


def with_source_of(workspace: Workspace, tree: str, revision: Revision) -> str:
    """The tree's tests and their configuration, on everything else as the revision had it."""
    old = workspace.tree_of(revision.commit)
    source = [change.path for change in workspace.changes(tree, old) if not change.kind.startswith("test")]
    return workspace.mix(tree, old, source)


def _named(repository: Repository, base: str, report: str) -> Iterator[Revision]:
    """A report may name the last fast revision or the first slow one, so what came before it is offered too."""
    tags = _ask(repository, "tag", "--merged", base).split()
    commits: dict[str, str] = {}
    for word, quoted in dict.fromkeys(_possible_names(report)):
        name = _spelling(word, quoted, tags)
        if name and (commit := _ancestor(repository, base, name)):
            commits[name] = commit
    for name, commit in commits.items():
        yield Revision(name=name, commit=commit, named=True)
    for name, commit in commits.items():
        describe = ("describe", "--tags", "--abbrev=0", "--match=*[0-9]*", f"{commit}^")
        release = _ask(repository, *describe) if name in tags else ""
        for older in filter(None, (release, f"{name}^")):
            if found := _ancestor(repository, base, older):
                yield Revision(name=older, commit=found, named=True)


def _possible_names(report: str) -> Iterator[tuple[str, bool]]:
    """The few words after each cue such as "since", and whether each is in backticks."""
    for cue in list(_BEFORE_A_REVISION.finditer(report))[:40]:
        following = re.split(r"\n|[.;!?] ", report[cue.end() : cue.end() + 200])[0]
        for word in _NAME.findall(_NO_VERSION.sub("", following))[:_WORDS_AFTER]:
            yield word, f"`{word}`" in following


def _spelling(word: str, quoted: bool, tags: Sequence[str]) -> str | None:
    """The tag or the commit that a word names. A tag that is a plain word must be quoted."""
    if word in tags and (quoted or not word.isalpha()):
        return word
    if number := re.fullmatch(r"v?(\d+(?:\.\d+)+\w*)", word):
        wanted = re.compile(rf"(?:[A-Za-z][\w-]*?[-_/]?)?(?<!\d){re.escape(number[1])}(?:\.0)?")
        return next((tag for tag in tags if wanted.fullmatch(tag)), None)
    return word if re.fullmatch(r"[0-9a-f]{7,64}", word) else None


def _guessed(repository: Repository, base: str, paths: Sequence[str]) -> Iterator[Revision]:
    """The code before each of its latest changes."""
    if not paths:
        return
    options = (
        "--first-parent",
        f"--max-count={_MOST_GUESSED}",
        "--diff-filter=M",
        "--no-show-signature",
        "--format=%P",
    )
    for parents in _ask(repository, "log", *options, base, "--", *paths).splitlines():
        for parent in parents.split()[:1]:
            yield Revision(name=parent[:12], commit=parent, named=False)


def _ancestor(repository: Repository, base: str, name: str) -> str | None:
    try:
        commit = repository.resolve(name)
    except BadInput:
        return None
    return commit if repository.contains(base, commit) else None


def _ask(repository: Repository, *arguments: str) -> str:
    try:
        return text(git(repository.path, *arguments))
    except GitFailed:
        return ""
