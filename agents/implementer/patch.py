"""The implementer's strategy when the user brings the fix."""

from ...policies.errors import BadInput
from ...policies.text import decode
from ...sandbox.git.command import GitFailed
from ...sandbox.git.workspace import Workspace
from ..job import GiveUp, Job, Proposal


def from_patch(job: Job) -> Proposal | GiveUp:
    if job.attempt or job.patch is None:
        return GiveUp(reason="The patch was not accepted.")
    job.workspace.restore(apply(job.workspace, job.start_tree, job.patch))
    return Proposal(summary="Apply the supplied patch")


def apply(workspace: Workspace, tree: str, patch: bytes) -> str:
    """Try the patch as it is, then as it was before an editor or a shell re-encoded it."""
    text = decode(patch)
    forms = [patch, *([text.encode() if text.endswith("\n") else f"{text}\n".encode()] if text else [])]
    complaints: list[str] = []
    for options in ((), ("-p0",), ("--recount", "--ignore-whitespace")):
        for form in dict.fromkeys(forms):
            try:
                patched = workspace.patched(tree, form, *options)
            except GitFailed as error:
                complaints.append(error.stderr)
            else:
                if patched != tree:
                    return patched
    said = (
        complaints[len(set(forms)) - 1].splitlines()[0].removeprefix("error: ") if complaints else "it changes nothing"
    )
    raise BadInput(f"The patch does not apply: {said}.", "Make it with `git diff` against the repo's HEAD.")
