"""Whose approval of a pull request counts."""

import pytest
from fake_tracker import FakeTracker, forget_tokens, review

from redfirst.orchestrator import BadInput, check
from redfirst.orchestrator.trackers.reviews import PullRequest

HEAD, OLD = "a" * 40, "b" * 40
ANN = review("ann", "APPROVED", HEAD)
COMMENT = review("ann", "COMMENTED", HEAD)


@pytest.mark.parametrize(
    ("reviews", "approver"),
    [
        ([], None),
        ([ANN], "ann"),
        ([COMMENT, COMMENT, COMMENT, ANN, COMMENT], "ann"),
        ([review("ann", "APPROVED", OLD)], None),
        ([review("ann", "CHANGES_REQUESTED", OLD), ANN], "ann"),
        ([ANN, review("ann", "CHANGES_REQUESTED", HEAD)], None),
        ([ANN, review("ann", "DISMISSED", HEAD)], None),
        ([ANN, review("bob", "CHANGES_REQUESTED", OLD)], None),
        ([ANN, review("triager", "CHANGES_REQUESTED", HEAD)], "ann"),
        ([review("triager", "APPROVED", HEAD)], None),
        ([review("stranger", "APPROVED", HEAD)], None),
        ([review("helper", "APPROVED", HEAD, "Bot")], None),
        ([{**ANN, "user": None}], None),
    ],
)
def test_only_a_maintainers_standing_approval_of_the_head_counts(monkeypatch, reviews, approver):
    forget_tokens(monkeypatch)
    with FakeTracker("github", private=True) as github:
        github.log_in(monkeypatch)
        github.reviews = reviews
        github.permissions = {"ann": "maintain", "bob": "admin", "triager": "triage", "helper": "write"}
        assert PullRequest.at(f"{github.url}/acme/shop/pull/8").approver(HEAD) == approver


@pytest.mark.parametrize("url", ["8", "https://github.com/acme/shop/issues/8", "https://example.invalid/a/b/pull/8"])
def test_an_address_of_anything_else_is_refused(monkeypatch, url):
    forget_tokens(monkeypatch)
    with pytest.raises(BadInput, match="not the address of a pull request"):
        PullRequest.at(url)


def test_an_approval_cannot_cover_uncommitted_work(tmp_path):
    with pytest.raises(BadInput, match="needs --head"):
        check(tmp_path, base="main", pull_request="https://example.invalid/a/b/pull/8")
