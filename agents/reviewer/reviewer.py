"""The reviewer sees only work that the policy has allowed. It can send that back, and nothing more."""

from ...policies.gates.gate import Trait
from ...policies.gates.registry import has_trait
from ..job import Review, Submission
from ..llm.fallback import with_tools
from ..registry import STRATEGIES


def review(submission: Submission) -> Review:
    return with_tools(submission.job, lambda: _by_model(submission), lambda: _by_rule(submission))


def _by_model(submission: Submission) -> Review:
    from . import model  # LangChain is slow to import

    return model.review(submission)


def _by_rule(submission: Submission) -> Review:
    if STRATEGIES[submission.job.phase.agent][submission.strategy].needs != "model":
        return Review(approved=True, reason="No model that can review is set; this rests on the gates alone.")
    if submission.job.phase.agent == "test-writer" and not has_trait(submission.job.phase.gates, Trait.REPORTED):
        return Review(approved=True, reason="This model cannot review such tests; this rests on the gates alone.")
    from . import rules

    return rules.review(submission)
