"""How often chat, with no model, reads a message as its label does. No work is run, and no question is measured.

    python benchmarks/routing.py [FILE] [--repo REPO]

Each line of FILE is a JSON object:
  text          the message
  conversation  a number; lines that share one are one conversation, in order
  kind          "question" or "work"
  action        for work, a skill's name or check-patch; for a question, one of untested, affected, slow, last-run,
                check, mutants, help and other
  also_right    other actions that count as right
  target        a path, or null

Each earlier request for work is taken to have ended in a delivered run of its labelled skill. A question back about
the action or the target counts as "asked first". The default FILE and REPO are the sample project's.
"""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from redfirst.orchestrator.chat.acts import DIFF
from redfirst.orchestrator.chat.conversation import Conversation, Step
from redfirst.orchestrator.chat.intent import Intent, is_red_first, keep_in_mind
from redfirst.orchestrator.chat.parser import Parser
from redfirst.orchestrator.chat.runs import require_example
from redfirst.orchestrator.chat.session import Session
from redfirst.policies.errors import BadInput

CORPUS = Path(__file__).parent / "corpus" / "routing"
# Chat tells more kinds of question apart than the labels do.
ACTIONS = {
    "coverage": "untested",
    "mutate": "mutants",
    "written": "last-run",
    "refusal": "last-run",
    "diff": "last-run",
    "status": "last-run",
    "skills": "help",
    "failure": "other",
}
STARTS_WORK = ("work", "fix", "drop", "resume", "approve")


class Label(BaseModel):
    text: str
    conversation: int
    kind: str
    action: str
    also_right: list[str] = []
    target: str | None = None


@dataclass(frozen=True)
class Scored:
    label: Label
    intent: Intent
    action: str
    wants_example: bool  # the skill was chosen at once, but with no model it cannot begin without an example

    @property
    def verdict(self) -> str:
        if self.intent.question:
            return "asked first"
        return "right at once" if self.action in (self.label.action, *self.label.also_right) else "wrong"

    @property
    def started_work(self) -> bool:
        return self.label.kind == "question" and self.intent.act in STARTS_WORK and not self.intent.question

    @property
    def right_target(self) -> bool:
        return self.intent.place is not None and self.intent.place.path == (self.label.target or "").partition("::")[0]


def score(repo: Path, labels: list[Label]) -> Iterator[Scored]:
    with Session.open(str(repo), {}) as session:
        chat = session.context()
        first = session.parser(chat)
        conversations: dict[int, Conversation] = {}
        for label in labels:
            conversation = conversations.setdefault(label.conversation, Conversation.begin(repo))
            parser = Parser(first.skills, first.names, conversation, first.broken)
            try:
                intent = parser.read(label.text.strip())
            except BadInput:
                intent = Intent(act="other", text=label.text)
            wants_example = require_example(chat, intent).question != intent.question
            yield Scored(label, intent, action_of(intent, conversation), wants_example)
            keep_in_mind(conversation, intent)
            deliver(parser, label, intent)


def action_of(intent: Intent, conversation: Conversation) -> str:
    if intent.act in ("check", "fix") and DIFF.search(intent.text):
        return "check-patch"
    if intent.act == "fix" and conversation.steps:
        return conversation.steps[-1].skill
    return intent.skill.name if intent.skill else ACTIONS.get(intent.act, intent.act)


def deliver(parser: Parser, label: Label, intent: Intent) -> None:
    """Leaves the conversation as a run of the labelled skill would."""
    if (skill := parser.skill(label.action)) is None:
        return
    conversation = parser.conversation
    conversation.question, conversation.last_act, conversation.last_skill = None, "work", skill.name
    if label.target and label.target != conversation.target:
        conversation.target, conversation.symbol = label.target, ""
    is_red = is_red_first(skill) and intent.act != "fix"
    step = Step(
        run_id="",
        skill=skill.name,
        request=label.text,
        target=label.target,
        base="",
        tip="",
        branch="",
        outcome="reproduced" if is_red else "improved",
        tests=(),
        oracle=None,
    )
    conversation.steps.append(step)


def report(scores: list[Scored]) -> None:
    for each in scores:
        if each.verdict != "right at once" or (each.label.target and not each.right_target):
            question = each.intent.question
            got = f"{question.asked} {[x.partition(': ')[0] for x in question.options]}" if question else each.action
            print(f"{each.verdict}: {each.label.text[:140]!r}")
            print(f"  wanted {each.label.action} on {each.label.target}; got {got} on {each.intent.place}")
    verdicts = Counter(each.verdict for each in scores)
    print(f"\nOf {len(scores)} messages:")
    for verdict in ("right at once", "asked first", "wrong"):
        print(f"  {verdict}: {verdicts[verdict]} ({verdicts[verdict] / len(scores):.0%})")
    questions = sum(each.label.kind == "question" for each in scores)
    print(f"  questions that started work: {sum(each.started_work for each in scores)} of {questions}")
    aimed = [each for each in scores if each.label.target]
    print(f"  right targets: {sum(each.right_target for each in aimed)} of {len(aimed)}")
    right = [each for each in scores if each.verdict == "right at once"]
    print(f"  right, but then asked for an example to run: {sum(each.wants_example for each in right)}")
    for kind, title in (("work", "skills covered"), ("question", "kinds of question covered")):
        totals = Counter(each.label.action for each in scores if each.label.kind == kind)
        hits = Counter(each.label.action for each in right if each.label.kind == kind)
        print(f"  {title}: {', '.join(f'{name} {hits[name]}/{totals[name]}' for name in sorted(totals))}")


def sample_project(scratch: Path) -> Path:
    repo = shutil.copytree(CORPUS / "project", scratch / "repo")
    git = ["git", "-C", str(repo), "-c", "user.name=bench", "-c", "user.email=bench@example.org"]
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *words], check=True)
    return repo


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", nargs="?", type=Path, default=CORPUS / "bookshop.jsonl")
    parser.add_argument("--repo", type=Path)
    given = parser.parse_args()
    lines = given.file.read_text(encoding="utf-8-sig").split("\n")
    labels = [Label.model_validate(json.loads(line)) for line in lines if line.strip()]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["REDFIRST_HOME"] = os.environ["XDG_CONFIG_HOME"] = f"{scratch}/home"
        report(list(score(given.repo or sample_project(Path(scratch)), labels)))


if __name__ == "__main__":
    main()
