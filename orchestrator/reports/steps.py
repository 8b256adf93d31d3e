"""A refusal, a waiver or a give-up in words."""

from ...policies.audit.steps import Step, StepKind

_SENTENCES: dict[StepKind, str] = {
    "refused-step": "{who} was refused by {rules}",
    "refused-tool": "{who} had a tool call refused by {rules}",
    "waiver": "{who} had a finding of {rules} waived",
    "give-up": "{who} gave up",
}


def headline(step: Step) -> str:
    """The model is the run's, and the strategy tells whether it made this piece of work."""
    who = f"{step.agent} ({step.strategy})" if step.strategy else step.agent
    sentence = "{who} was held for review by {rules}" if step.review else _SENTENCES[step.kind]
    told = sentence.format(who=who, rules=", ".join(step.rules) or "the policy")
    return f"{told}, in a run on {step.model}." if step.model else f"{told}."
