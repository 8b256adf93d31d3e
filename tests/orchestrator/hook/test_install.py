import json
import subprocess

import pytest
from shop import cli, make_shop

from redfirst.orchestrator import BadInput
from redfirst.orchestrator.hook import install as installing

OWN = {"type": "command", "command": "echo redfirst hook is near"}
SETTINGS = {
    "permissions": {"allow": ["Bash(ls:*)"]},
    "env": {"NAME": "Zoë"},
    "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [OWN]}], "Notification": []},
}


def install(file, skill=None):
    installing.install(file, shared=False, skill=skill, seconds=60)


def test_the_installed_command_works_and_goes_again(tmp_path):
    repo = make_shop(tmp_path)
    file = repo / ".claude/settings.local.json"
    assert cli("hook", "install", repo, "--skill", "nothing").returncode == 2 and not file.exists()
    assert cli("hook", "install", cwd=repo).returncode == 0
    group = json.loads(file.read_text())["hooks"]["PreToolUse"][0]
    event = {"session_id": "s", "cwd": str(repo), "hook_event_name": "PreToolUse", "tool_name": "Edit"}
    payload = json.dumps({**event, "tool_input": {"file_path": str(repo / "shop/prices.py")}})
    done = subprocess.run(group["hooks"][0]["command"], shell=True, input=payload, capture_output=True, text=True)
    assert json.loads(done.stdout)["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert cli("hook", "uninstall", repo).returncode == 0
    assert json.loads(file.read_text()) == {}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_other_settings_are_kept(tmp_path, encoding):
    real, file = tmp_path / "dotfile.json", tmp_path / "settings.json"
    text = json.dumps(SETTINGS, indent=4, ensure_ascii=False) + "\n"
    real.write_text(text, encoding=encoding)
    real.chmod(0o600)
    file.symlink_to(real)
    install(file, "fix-bug")
    install(file)
    hooks = json.loads(file.read_text(encoding="utf-8"))["hooks"]
    assert [len(hooks[event]) for event in ("PreToolUse", "Stop")] == [3, 1]
    assert "--skill" not in hooks["Stop"][0]["hooks"][0]["command"]
    assert installing.uninstall(file) and not installing.uninstall(file)
    assert (real.read_text(encoding="utf-8"), real.stat().st_mode & 0o777, file.is_symlink()) == (text, 0o600, True)


@pytest.mark.parametrize(
    "text", ["{,}", "[]", '{"hooks": []}', '{"hooks": {"Stop": [1]}}', '{"a": 1, "a": 2}', '// note\n{"a": 1}']
)
def test_a_file_that_cannot_be_understood_is_left_alone(tmp_path, text):
    file = tmp_path / "settings.json"
    file.write_text(text)
    with pytest.raises(BadInput, match="left as it is"):
        install(file)
    assert file.read_text() == text
