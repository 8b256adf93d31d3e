"""What chat's model may ask for. It looks, measures and proposes; only the user starts, approves or waives."""

from pathlib import PurePosixPath

from .facts import Fact
from .hook import Refusal
from .paths import matches

AGENT = "chat"
# A tool or an argument that is not here is refused, whatever the model was offered.
TOOLS: dict[str, tuple[str, ...]] = {
    "read": ("path", "symbol", "start", "end"),
    "search": ("pattern", "path", "literal"),
    "run_tests": ("tests",),
    "test_times": (),
    "coverage": ("path", "symbol"),
    "mutants": ("path",),
    "affected_tests": ("path", "symbol", "since"),
    "check": ("base", "head"),
    "list_runs": (),
    "read_run": ("run", "part"),
    "recall": ("words",),
    "propose_run": ("skill", "path", "request", "fix", "by_model", "afresh"),
    "propose_fix": (),
    "propose_drop": ("test",),
    "answer": ("text",),
}
_SECRETS = (
    *(".env", ".env.*", "*.env", ".envrc", ".netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", ".git-credentials"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.kdbx", "*.tfstate", "*.tfvars"),
    *("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "**/.ssh/**", "**/.aws/**", "**/.gnupg/**"),
    *(f"{stem}.{kind}" for stem in ("secrets", "credentials") for kind in ("json", "toml", "yaml", "yml", "ini")),
    *("!.env.example", "!.env.sample", "!.env.template"),
)
_ONLY_THE_USER = "Nothing that you call can edit, approve or waive. A run edits, and only the user approves or waives."


class ChatCall(Fact):
    tool: str
    arguments: tuple[str, ...] = ()  # their names
    subjects: dict[str, str | list[str]] = {}  # the arguments `path`, `tests`, `skill` and `run`, as they were given
    through_link: bool = False  # one of its paths is, or goes through, a symbolic link
    skips_red: bool | None = None  # whether its skill changes source with no failing test; None for no known skill
    run_of_this_repo: bool | None = None  # None for no known run

    @property
    def paths(self) -> list[str]:
        found: list[str] = []
        for name in ("path", "tests"):
            given = self.subjects.get(name, [])
            found += [given] if isinstance(given, str) else given
        return [each.strip().partition("::")[0] for each in found]


def is_secret(path: str) -> bool:
    """By the names under which keys and passwords are kept. What other files hold is redacted, as in logs."""
    return matches(path.lower(), _SECRETS)


def is_outside(path: str) -> bool:
    given = PurePosixPath(path)
    if given.is_absolute() or path.startswith("~") or "\\" in path or not path.isprintable():
        return True
    return any(part == ".." or part.lower().rstrip(". ") in (".git", "git~1") for part in given.parts)


def judge_call(call: ChatCall) -> Refusal | None:
    """None allows the call. A fact that is needed and is not known refuses it."""
    if call.tool not in TOOLS:
        return Refusal("allowed-tools", f"There is no tool {call.tool[:60]!r}. {_ONLY_THE_USER}")
    if unknown := [name for name in call.arguments if name not in TOOLS[call.tool]]:
        takes = ", ".join(TOOLS[call.tool]) or "nothing"
        return Refusal("allowed-tools", f"{call.tool} takes {takes}, and no {unknown[0][:60]!r}. {_ONLY_THE_USER}")
    for path in call.paths:
        if is_outside(path):
            return Refusal("workspace", f"{path[:200]!r} is not a file of the repo. Give a path from its root.")
        if is_secret(str(PurePosixPath(path))):
            return Refusal("no-secrets", f"{path[:200]} may hold secrets, so no model is shown it.")
    if call.through_link:
        return Refusal("workspace", "That path is, or goes through, a symbolic link. Use the real path.")
    if call.tool == "read_run" and not call.run_of_this_repo:
        return Refusal("workspace", "That is not the id of a run of this repo. list_runs has them.")
    if call.tool == "propose_run":
        return _judge_skill(call)
    return None


def _judge_skill(call: ChatCall) -> Refusal | None:
    name = str(call.subjects.get("skill", ""))[:60]
    if call.skips_red is None:
        return Refusal("allowed-tools", f"There is no skill {name!r}.")
    if call.skips_red:
        reason = f"`{name}` changes source with no failing test, so only the user may pick it: `/{name} REQUEST`."
        return Refusal("red-before-green", reason)
    return None
