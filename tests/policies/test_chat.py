import pytest

from redfirst.policies.chat import ChatCall, judge_call


def reading(path):
    return {"tool": "read", "subjects": {"path": path}}


@pytest.mark.parametrize(
    ("facts", "rule"),
    [
        (reading("shop/prices.py"), None),
        (reading(".env.example"), None),
        (reading("shop/secrets.py"), None),
        (reading("deploy/.env"), "no-secrets"),
        (reading("./certs/Server.KEY"), "no-secrets"),
        (reading("shop/../../other"), "workspace"),
        (reading("/somewhere/else"), "workspace"),
        (reading(".git/config"), "workspace"),
        ({**reading("link"), "through_link": True}, "workspace"),
        ({"tool": "run_tests", "subjects": {"tests": ["tests", "../other::test_it"]}}, "workspace"),
        ({"tool": "approve"}, "allowed-tools"),
        ({"tool": "check", "arguments": ["base"]}, None),
        ({"tool": "check", "arguments": ["base", "allow"]}, "allowed-tools"),
        ({"tool": "read_run", "run_of_this_repo": True}, None),
        ({"tool": "read_run", "run_of_this_repo": False}, "workspace"),
        ({"tool": "read_run"}, "workspace"),
        ({"tool": "propose_run", "skips_red": False}, None),
        ({"tool": "propose_run", "skips_red": True}, "red-before-green"),
        ({"tool": "propose_run"}, "allowed-tools"),
    ],
)
def test_a_call(facts, rule):
    refusal = judge_call(ChatCall(**facts))
    assert (refusal and refusal.rule) == rule
