"""The example app as a git repo, with any of its planted faults mended."""

import subprocess
from pathlib import Path

REPORTS = Path(__file__).parents[2] / "examples" / "fieldnotes-faults"
FAULTS = ("api", "security", "scenario", "accessibility", "performance")


def lay_out(folder, mended=()):
    """The tag `fast` is the commit before the slow one."""
    folder = Path(folder)
    folder.parent.mkdir(parents=True, exist_ok=True)
    if folder.exists():
        folder.rmdir()
    subprocess.run(["sh", REPORTS / "lay-out.sh", folder, *mended], check=True)
    return folder


def patch_for(fault):
    return REPORTS / f"{fault}.patch"
