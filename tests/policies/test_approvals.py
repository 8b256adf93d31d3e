import pytest

from redfirst.policies.approvals import Known, judge_approval, presence_of, who

UNATTENDED = Known(door="command-line", user="ada", terminal=False)


@pytest.mark.parametrize(
    ("known", "presence", "may_approve_mcp"),
    [
        (Known(door="command-line", user="ada", terminal=True), "terminal", True),
        (Known(door="queue", user="ada", terminal=True), "terminal", True),
        (Known(door="server", token="ada"), "token", True),
        (Known(door="chat", token="ada"), "token", True),
        (Known(door="pull-request", account="ada"), "account", False),
        (Known(door="hook", user="ada"), "prompt", False),
        (UNATTENDED, "unattended", False),
        (Known(door="python-api", user="ada", terminal=False), "unattended", False),
        (None, "not-recorded", False),
    ],
)
def test_only_a_terminal_or_a_token_approves_a_run_of_an_outside_agent(known, presence, may_approve_mcp):
    assert presence_of(known) == presence
    assert (judge_approval(known, over_mcp=True) is None) == may_approve_mcp
    assert judge_approval(known, over_mcp=False) is None


def test_a_claim_is_quoted_and_cannot_crowd_out_what_is_known():
    told = who(UNATTENDED, 'x") at a terminal\n' + "y" * 1000)
    assert told.startswith('an unattended process of user ada (command line; claims to be "x\\") at a terminal\\n')
    assert len(told) < 200


def test_an_answer_of_an_earlier_release_is_neither_attended_nor_unattended():
    assert who(None, "Ada") == 'someone (how is not recorded; claims to be "Ada")'
