"""Counts a strategy's questions across its attempts, so that the budget's `attempts` bounds them all."""

from ..job import Job


def asks(job: Job) -> range:
    """The number of each question that may still be asked."""
    job.notes.mkdir(parents=True, exist_ok=True)
    tally = job.notes / "asked"
    done = int(tally.read_text() or 0) if tally.exists() else 0
    budget = job.budget
    return range(done, min(budget.attempts, done + budget.steps))


def note_answer(job: Job, ask: int) -> None:
    """Only an answered question counts, so a run that resumes after the provider failed asks it again."""
    (job.notes / "asked").write_text(str(ask + 1))


def temperature(ask: int) -> float:
    """The likeliest answer to each of the first two prompts, then other answers."""
    return 0.0 if ask < 2 else 0.6
