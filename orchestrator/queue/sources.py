"""How a repo gets to a worker, by its URL or as a pack through Redis, and how the commits come back."""

import re
from pathlib import Path

from ...policies.audit.reader import event_of, records
from ...policies.errors import BadInput
from ...policies.events import Delivered
from ...policies.facts import Fact
from ...sandbox.git.command import git, text
from ...sandbox.git.repository import Repository
from ..runs.store import RunFolder
from ..trackers import clones
from .model import Origin

COMMITS = "commits.pack"
LARGEST_PACK = 100_000_000
LARGEST_HISTORY = 20_000_000
_RECENT = 50


class _Label(Fact):
    whole: bool = True
    cut: tuple[str, ...] = ()  # the commits whose parents are not there
    tags: dict[str, str] = {}


def identity(folder: Path) -> tuple[str, str]:
    name, email = (text(git(folder, "config", "--default", "", "--get", f"user.{x}")) for x in ("name", "email"))
    return name or "redfirst", email or "redfirst@localhost"


def pin(repo: str, *, pr: bool, against: str | None) -> Origin:
    if clones.is_url(repo):
        url, branch, base = clones.head_of(repo)
        branch = branch.removeprefix("refs/heads/")
        return Origin(repo=url, url=url, branch=branch, base=base, against=against, author=identity(Path("/")))
    repository = Repository(Path(repo))
    against = repository.resolve(against) if against else None
    origin = Origin(repo=str(repository.path), base=repository.resolve(), against=against, author=repository.identity())
    if not pr:
        return origin
    name, url, branch = clones.upstream(repository)
    if not (clones.is_url(url) and branch and repository.contains(f"refs/remotes/{name}/{branch}", origin.base)):
        cause = "With --pr the workers take the repo from its remote, and its last commit is not known to be there."
        raise BadInput(cause, "Check out a branch, and push it; if it is there already, run `git fetch`.")
    return origin.model_copy(update={"url": clones.checked(url), "branch": branch})


def pack(origin: Origin) -> bytes:
    """A line that describes it, then a git pack. Some skills read the history, so a small one goes whole."""
    repo = Path(origin.repo)
    tips = [*filter(None, (origin.base, origin.against))]
    whole = int(git(repo, "rev-list", "--objects", "--disk-usage", *tips)) <= LARGEST_HISTORY
    depth = () if whole else ("--first-parent", f"-{_RECENT}")
    listed = (line for tip in tips for line in text(git(repo, "rev-list", "--parents", *depth, tip)).splitlines())
    parents = {commit: rest for commit, *rest in map(str.split, listed)}
    for merged in {x for rest in parents.values() for x in rest[1:]} - parents.keys():
        parents[merged] = []  # a merge with a parent missing would end the history
    cut = [commit for commit, rest in parents.items() if not (rest and parents.keys() >= {*rest})]
    objects = git(repo, "rev-list", "--objects", "--no-walk", "--stdin", stdin="\n".join(parents).encode() + b"\n")
    data = git(repo, "pack-objects", "--stdout", "--quiet", stdin=objects)
    if len(data) > LARGEST_PACK:
        cause = f"The repo takes {len(data):,} bytes, and at most {LARGEST_PACK:,} go through Redis."
        raise BadInput(cause, "Push it, and give its URL.")
    tags = {name: commit for name, commit in _tags(repo, origin.base).items() if commit in parents}
    return _Label(whole=whole, cut=tuple(cut), tags=tags).model_dump_json().encode() + b"\n" + data


def _tags(repo: Path, base: str) -> dict[str, str]:
    listed = git(
        repo, "for-each-ref", f"--merged={base}", "--format=%(refname) %(objectname) %(*objectname)", "refs/tags"
    )
    return {words[0].decode(errors="replace"): words[-1].decode() for words in map(bytes.split, listed.splitlines())}


def check_out(origin: Origin, packed: bytes | None, folder: Path) -> tuple[Repository, tuple[str, ...]]:
    """A bare repo for one attempt, so that what a worker delivers late reaches nobody; and what it lacks."""
    kind = "sha256" if len(origin.base) == 64 else "sha1"
    git(folder.parent, "init", "--bare", "--quiet", "--template=", f"--object-format={kind}", str(folder))
    branch = f"refs/heads/{origin.branch or 'main'}"
    against = origin.against
    if origin.url:
        if not clones.is_url(origin.url):
            raise BadInput("The job's repo is no URL.", "Cancel the run, and submit it again.")
        clone = Repository(clones.local(origin.url))
        if not clone.contains(origin.base, origin.base):
            cause = f"{origin.url} no longer has the commit {origin.base[:12]}."
            raise BadInput(cause, "Cancel the run, and submit it again.")
        (folder / "objects/info/alternates").write_text(f"{clone.git_path('objects')}\n")
        git(folder, "config", "--", "remote.origin.url", origin.url)
        label = _Label(tags=_tags(clone.path, origin.base))
        against = against and clone.resolve(against)
    else:
        line, _, data = (packed or b"").partition(b"\n")
        try:
            label = _Label.model_validate_json(line)
        except ValueError as error:
            raise BadInput("The run's repo in Redis is lost or damaged.", "Cancel it, and submit it again.") from error
        (folder / "shallow").write_text("".join(f"{commit}\n" for commit in label.cut))
        git(folder, "index-pack", "--stdin", stdin=data)
    refs = {**label.tags, branch: origin.base, **({"refs/against": against} if against else {})}
    git(folder, "update-ref", "-z", "--stdin", stdin="".join(f"create {x}\0{to}\0" for x, to in refs.items()).encode())
    git(folder, "symbolic-ref", "HEAD", branch)
    for name, value in zip(("user.name", "user.email"), origin.author, strict=True):
        git(folder, "config", "--", name, value)
    note = f"The history is large, so only its last {_RECENT} commits were sent. A URL gives the workers all of it."
    return Repository(folder), () if label.whole else (note,)


def keep_commits(repository: Repository, base: str, delivery: Delivered, folder: RunFolder) -> None:
    wanted = f"{delivery.commits[-1]}\n^{base}\n".encode()
    folder.write(folder.path / COMMITS, git(repository.path, "pack-objects", "--stdout", "-q", "--revs", stdin=wanted))


def bring_commits(folder: RunFolder, repository: Repository) -> Delivered | None:
    """Put the run's last delivery on its branch. Doing it again changes nothing."""
    logged = records(folder.audit) if folder.audit.exists() else ()
    events = [event_of(folder.audit, record) for record in logged if record.kind in ("started", "delivery")]
    deliveries = [event for event in events if isinstance(event, Delivered)]
    if not deliveries:
        return None
    branch = deliveries[-1].branch
    tip = deliveries[-1].commits[-1]
    base = getattr(events[0], "base", "")
    named = re.fullmatch(r"redfirst[/-][\w-]+", branch) and re.fullmatch(r"[0-9a-f]+ [0-9a-f]+", f"{tip} {base}")
    if not (named and (folder.path / COMMITS).exists()):
        raise BadInput(f"The delivery of run {folder.id} is damaged.", "Submit it again, with --again.")
    if not repository.contains(base, base):
        cause = f"{repository.path} lacks the commit {base[:12]}, on which the run began."
        raise BadInput(cause, "Run `git fetch` there, or name a clone of the run's repo with --repo.")
    current = repository.branch_tip(branch)
    if current and repository.contains(current, tip):
        return deliveries[-1]
    own = {commit for delivery in deliveries for commit in delivery.commits}
    if current and (current not in own or repository.is_checked_out(branch)):
        cause = f"The branch {branch} is checked out, or has commits of your own."
        raise BadInput(cause, "Switch away from it, or rename it, and fetch again.")
    repository.receive((folder.path / COMMITS).read_bytes(), branch, tip, replacing=current)
    return deliveries[-1]
