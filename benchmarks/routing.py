"""How often chat reads a request as its label does, with no model. Nothing is run.

    python benchmarks/routing.py [REQUESTS.jsonl] [--project FOLDER]

Each line is {"request": ..., "skill": ..., "target": ...}. `skill` is a skill's name; or coverage, mutate, failure,
refusal or check for a question; or none. `target` is a path, with "::Symbol" if that must be found too; or null if
there is none, and then chat must name none. Either may be a list of answers that are all right. A TOML file holds
the same keys in [[requests]] tables, and leaves out a null. A question back, about the skill or a labelled target,
counts as a miss.
"""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
import tomllib
from pathlib import Path
from typing import Any

from redfirst.orchestrator.chat.parser import Intent
from redfirst.orchestrator.chat.session import Session

CORPUS = Path(__file__).parent / "corpus" / "routing"


def labelled(file: Path) -> list[dict[str, Any]]:
    text = file.read_text(encoding="utf-8-sig")
    if file.suffix == ".toml":
        return tomllib.loads(text)["requests"]
    return [json.loads(line) for line in text.split("\n") if line.strip()]


def read_all(project: Path, requests: list[str]) -> list[Intent]:
    """Each as the first message of a conversation."""
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["REDFIRST_HOME"] = os.environ["XDG_CONFIG_HOME"] = f"{scratch}/home"
        repo = shutil.copytree(project, f"{scratch}/repo")
        git = ["git", "-C", repo, "-c", "user.name=bench", "-c", "user.email=bench@example.org"]
        for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start"]):
            subprocess.run([*git, *words], check=True)
        with Session.open(repo, {}) as session:
            parser = session.parser(session.context())
            return [parser.read(request.strip()) for request in requests]


def skill_of(intent: Intent) -> str:
    if intent.question and intent.question.wants == "skill":
        return "(asks)"
    return intent.skill.name if intent.skill else "none" if intent.act == "work" else intent.act


def answers(label: str | list[str | None] | None) -> list[str | None]:
    return label if isinstance(label, list) else [label]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("requests", nargs="?", type=Path, default=CORPUS / "tuned.jsonl")
    parser.add_argument("--project", type=Path, default=CORPUS / "project")
    given = parser.parse_args()
    cases = labelled(given.requests)
    skills = targets = both = 0
    for case, intent in zip(cases, read_all(given.project, [case["request"] for case in cases]), strict=True):
        place = intent.place
        found = {place.path, str(place)} if place else {None}
        right_skill = skill_of(intent) in answers(case["skill"])
        right_target = not found.isdisjoint(answers(case.get("target")))
        skills, targets, both = skills + right_skill, targets + right_target, both + (right_skill and right_target)
        if not (right_skill and right_target):
            asked = f" ({intent.question.asked})" if intent.question else ""
            print(f"{case['request'][:110]!r}\n  wanted {case['skill']} {case.get('target')}")
            print(f"  got    {skill_of(intent)} {place}{asked}")
    print(f"Of {len(cases)}: skill {skills}, target {targets}, both {both} ({both / len(cases):.0%})")


if __name__ == "__main__":
    main()
