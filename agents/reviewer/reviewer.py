"""The reviewer sees only work that the policy has allowed. It can send that back, and nothing more."""

from ...policies.gates.gate import Trait
from ...policies.gates.registry import has_trait
from ..job import Review, Submission
from ..llm.fallback import by_model_with_tools
from ..outside import OUTSIDE
from ..registry import STRATEGIES


def review(submission: Submission) -> Review:
    return by_model_with_tools(
        submission.job, lambda: _by_model(submission), otherwise=lambda: _without_tools(submission)
    )


def _by_model(submission: Submission) -> Review:
    from . import model  # LangChain is slow to import

    return model.review(submission)


def _without_tools(submission: Submission) -> Review:
    """With no model, or one that cannot use tools. `rules.py` then looks for the usual mistakes of a small model."""
    phase = submission.job.phase
    if submission.strategy == OUTSIDE and submission.doubts:
        # The model has only now turned out not to call tools. Next time the policy knows, and asks a person.
        return Review(approved=False, reason=f"No model could review this. {' '.join(submission.doubts)}")
    written_by_a_model = STRATEGIES[phase.agent][submission.strategy].needs == "model"
    if not written_by_a_model:
        return Review(approved=True, reason="No model that can review is set; this rests on the gates alone.")
    # The rules compare a test with its report, so they can say nothing of a test that has none.
    if phase.agent == "test-writer" and not has_trait(phase.gates, Trait.REPORTED):
        return Review(approved=True, reason="This model cannot review such tests; this rests on the gates alone.")
    from . import rules

    return rules.review(submission)
