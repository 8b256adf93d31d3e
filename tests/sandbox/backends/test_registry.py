import pytest

from redfirst.policies.errors import BadInput, DependencyFailed
from redfirst.sandbox.backends.registry import open_sandbox


def test_auto_takes_bubblewrap():
    assert open_sandbox("auto").name == "bubblewrap"


def test_auto_never_falls_back_to_none(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(DependencyFailed, match=r"No Docker engine answers.*apt install bubblewrap"):
        open_sandbox("auto")


@pytest.mark.parametrize("reason", ["no bubblewrap", "macOS", "an image"])
def test_auto_takes_docker(engine, monkeypatch, tmp_path, reason):
    with engine.client() as api:
        api.tag(engine.image, "python", "3.0")
    if reason == "no bubblewrap":
        monkeypatch.setenv("PATH", str(tmp_path))
    elif reason == "macOS":
        monkeypatch.setattr("sys.platform", "darwin")
    image = engine.image if reason == "an image" else None
    assert open_sandbox("auto", image=image, python="3.0").image == (image or "python:3.0")


def test_windows_is_sent_to_wsl(monkeypatch):
    import redfirst.sandbox.backends.docker  # noqa: F401

    monkeypatch.setattr("sys.platform", "win32")
    with pytest.raises(DependencyFailed, match="WSL 2"):
        open_sandbox("auto")


@pytest.mark.parametrize(
    ("complaint", "remedy"),
    [("No permissions to create new namespace", "user namespaces"), ("Unknown option --size", "0.8 or later")],
)
def test_a_bubblewrap_that_cannot_start_gets_a_remedy(monkeypatch, tmp_path, complaint, remedy):
    program = tmp_path / "bwrap"
    program.write_text(f"#!/bin/sh\necho 'bwrap: {complaint}' >&2\nexit 1\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(DependencyFailed) as caught:
        open_sandbox("auto")
    assert complaint in caught.value.cause and remedy in caught.value.remedy


def test_other_names():
    with pytest.raises(BadInput, match="bubblewrap"):
        open_sandbox("chroot")
