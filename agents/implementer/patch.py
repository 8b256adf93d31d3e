"""The implementer's strategy when the user brings the fix."""

from ...policies.errors import BadInput
from ...policies.text import decode
from ...sandbox.git.command import GitFailed
from ...sandbox.git.workspace import Workspace
from ..job import GiveUp, Job, Proposal

_WAYS_TO_APPLY = ((), ("-p0",), ("--recount", "--ignore-whitespace"))


def from_patch(job: Job) -> Proposal | GiveUp:
    already_refused = job.attempt > 0
    if already_refused or job.patch is None:
        return GiveUp(reason="The patch was not accepted.")
    patched = apply(job.workspace, job.start_tree, job.patch)
    job.workspace.restore(patched)
    return Proposal(summary="Apply the supplied patch")


def apply(workspace: Workspace, tree: str, patch: bytes) -> str:
    """Try the patch as it is, then as it was before an editor or a shell re-encoded it."""
    forms = [patch]
    if text := decode(patch):
        restored = text.removesuffix("\n").encode() + b"\n"
        if restored != patch:
            forms.append(restored)
    complaint = "it changes nothing"
    for options in _WAYS_TO_APPLY:
        for form in forms:
            try:
                patched = workspace.patched(tree, form, *options)
            except GitFailed as error:
                if not options:  # git's words about the plainest try are the most useful
                    complaint = error.stderr.partition("\n")[0].removeprefix("error: ")
                continue
            if patched != tree:
                return patched
    raise BadInput(f"The patch does not apply: {complaint}.", "Make it with `git diff` against the repo's HEAD.")
