"""redfirst as users get it: installed outside the checkout."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import uv
from repos import git, make_repo

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parent.parent
FOLDERS = ("agents", "orchestrator", "policies", "sandbox", "skills")


def run(*words, cwd=None):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, cwd=cwd)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    copy = tmp_path / "source"
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__", ".*_cache"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    return make_repo(copy, {})


def install(folder, requirement):
    run(uv.find_uv_bin(), "venv", "--python", sys.executable, folder)
    run(uv.find_uv_bin(), "pip", "install", "--python", folder, "-c", ROOT / "constraints.txt", requirement)


def packaged_files(source):
    return {f"redfirst/{path}" for path in git(source, "ls-files", *FOLDERS).splitlines()}


def test_the_wheel_has_every_file_under_one_name_and_its_demo_passes(source, tmp_path):
    run(uv.find_uv_bin(), "build", "--wheel", "--python", sys.executable, "--out-dir", tmp_path / "dist", source)
    [wheel] = (tmp_path / "dist").glob("*.whl")
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == packaged_files(source)
    install(tmp_path / "env", wheel)
    result = json.loads(run(tmp_path / "env/bin/redfirst", "demo", "--json", cwd=tmp_path / "env"))
    assert (result["outcome"], result["made_by"]) == ("fixed", {"red": "from-report", "green": "patch"})
    assert "bundled with the demo" in result["notes"][0]


def test_a_git_url_installs_the_same_files_and_the_command(source, tmp_path):
    install(tmp_path / "env", f"git+{source.as_uri()}")
    [packages] = (tmp_path / "env").glob("lib/*/site-packages")
    files = [path for path in packages.glob("redfirst/**/*") if path.is_file()]
    assert {str(path.relative_to(packages)) for path in files} == packaged_files(source)
    assert run(tmp_path / "env/bin/redfirst", "--version", cwd=tmp_path / "env").startswith("redfirst ")
