"""The parts of GitHub's event payloads that say which change a job is about."""

import os
from pathlib import Path

from pydantic import BaseModel, ValidationError

from ...policies.errors import BadInput


class Branch(BaseModel):
    ref: str
    sha: str


class Label(BaseModel):
    name: str


class PullRequest(BaseModel):
    base: Branch
    head: Branch
    labels: list[Label] = []


class MergeGroup(BaseModel):
    base_sha: str
    head_sha: str
    head_ref: str


class Commit(BaseModel):
    id: str


class Repo(BaseModel):
    default_branch: str = ""


class Payload(BaseModel):
    pull_request: PullRequest | None = None
    merge_group: MergeGroup | None = None
    repository: Repo = Repo()
    before: str = ""
    deleted: bool = False
    commits: list[Commit] = []  # those that were pushed, the oldest first


class Event(BaseModel):
    name: str
    ref: str
    sha: str
    repo_url: str
    payload: Payload


def read_event() -> Event:
    try:
        return Event(
            name=os.environ["GITHUB_EVENT_NAME"],
            ref=os.environ.get("GITHUB_REF", ""),
            sha=os.environ["GITHUB_SHA"],
            repo_url=f"{os.environ['GITHUB_SERVER_URL']}/{os.environ['GITHUB_REPOSITORY']}",
            payload=Payload.model_validate_json(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes()),
        )
    except (KeyError, OSError, ValidationError) as error:
        remedy = "Outside GitHub Actions, run `redfirst check` with --base and --head."
        raise BadInput(f"The job's event cannot be read: {error}.", remedy) from error
