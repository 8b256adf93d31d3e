"""Ended runs with refusals in their logs, in the state folder or in the team's Redis."""

import json
import shutil
import time
from contextlib import closing

from logs import begin, decision, model_call, rewrite, seal, transition
from repos import write

from redfirst.orchestrator.queue.client import Team
from redfirst.orchestrator.queue.model import Card
from redfirst.orchestrator.queue.transfer import Transfer
from redfirst.orchestrator.runs.store import RunFolder
from redfirst.policies import events

ODD_MODEL = "openai:a&b=c #1 <img src=x onerror=alert(1)>"


def refused(agent):
    """By `allowed-edits`."""
    return decision(kind="source", agent=agent)


def tool_refused(agent, rule, result="That file is not yours to change."):
    return events.ToolCalled(agent=agent, tool="edit", arguments={}, result=result, refused_by=rule)


def ended(store, title, *happened, outcome="fixed", day=None, skill="fix-bug", model=None, sealed=True):
    """`store` is the options that choose it. Gives the run's id."""
    log = begin(*happened, skill=skill, model=model)
    folder = RunFolder(log.path.parent)
    waits = outcome == "waiting"
    if sealed:
        seal(log, outcome, final=not waits)
    if day:
        rewrite(folder.audit, lambda records: records[0].update(time=f"{day}T12:00:00+00:00"))
    head = json.loads(folder.audit.read_text().splitlines()[-1])["hash"]
    result = {"outcome": outcome, "reason": "", "skill": skill, "audit_head": head, "exit_code": 4 if waits else 0}
    order = {"repo": "/code/shop", "issue": {"title": title}}
    write(folder.path, {"result.json": json.dumps(result), "order.json": json.dumps(order), "work/a": ""})
    if store:
        told = {"title": title, "skill": skill, "outcome": outcome, "status": "waiting" if waits else "finished"}
        _hand_in(store["redis"], folder, told)
    return folder.id


def _hand_in(url, folder, told):
    """As a worker does."""
    card = Card(run_id=folder.id, submitted=time.time(), updated=time.time(), repo="/code/shop", **told)
    transfer = Transfer(folder, card.revision)
    with closing(Team(url)) as team, team.board.reached() as redis:
        pipe = redis.pipeline()
        team.board.move(pipe, None, card.model_copy(update=transfer.send(pipe, card, transfer.pack())))
        pipe.execute()
    shutil.rmtree(folder.path)


def a_month(store):
    """Runs that differ in each thing that the pages count by. Gives their ids, by title."""
    frozen = tool_refused("implementer", "frozen-intact")
    judged = refused("implementer")
    waived = events.Answered(approved=True, subject="", by="Ada", reason="Meant", finding=judged.findings[0].id)
    gave_up = events.Acted(agent="implementer", action="gave-up", strategy="model", summary="It is too hard.")
    asked = model_call("implementer", 100, 0.5)
    plans = {
        "rounding twice": ([asked, refused("implementer"), refused("implementer"), decision()], {"model": "big"}),
        # The rule, the agent and the model all occur here, but in no one refusal.
        "rounding apart": ([refused("test-writer"), frozen], {"model": "big", "outcome": "not-fixed"}),
        "rounding odd": ([refused("implementer"), gave_up], {"model": ODD_MODEL, "outcome": "error"}),
        "tax waived": ([judged, waived], {"skill": "tidy", "day": "2024-01-01"}),
        "tax waits": ([transition("planner", "policy")], {"outcome": "waiting", "day": "2024-01-02"}),
        "tax clean": ([decision(), transition()], {"skill": "tidy", "model": "big", "day": "2024-06-01"}),
        "cut short": ([refused("implementer")], {"model": "big", "sealed": False}),
    }
    return {title: ended(store, title, *happened, **more) for title, (happened, more) in plans.items()}
