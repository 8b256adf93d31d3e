"""The guard on what a varied test may do. The events are only announced, so nothing is touched."""

import subprocess
import sys

import pytest

SCRIPT = """
import sys, tempfile
from redfirst.sandbox.guest.amplify.effects import Effects, Stopped

tempfile.tempdir = "/scratch/worker"
effects = Effects("/stage")
effects.learn()
sys.audit("subprocess.Popen", "/bin/sh", ["/bin/sh", "-c", "date"], None, None)
effects.guard_for(600)
try:
    sys.audit(*{event!r})
except Stopped:
    pass
effects.off()
print(effects.fault)
"""
FILES = "changes files outside a temporary folder"


@pytest.mark.parametrize(
    ("event", "fault"),
    [
        (("os.rename", "/scratch/draft", "/data/notes", -1, -1), FILES),
        (("os.rename", "/scratch/draft", "/scratch/notes", -1, -1), ""),
        (("os.truncate", "/data/notes", 0), FILES),
        (("os.symlink", "/scratch/draft", "/data/notes", -1), FILES),
        (("shutil.rmtree", "/data"), FILES),  # before Python 3.11
        (("sqlite3.connect", "/stage/app.db"), FILES),
        (("sqlite3.connect", "file:/scratch/app.db?mode=rw"), ""),
        (("os.remove", "notes", 5), ""),  # as `rmtree` does, once it has been allowed
        (("subprocess.Popen", "/bin/sh", ["/bin/sh", "-c", "make clean"], None, None), "starts a process"),
        (("subprocess.Popen", "/bin/sh", ["/bin/sh", "-c", "date"], None, None), ""),
    ],
)
def test_only_what_the_suite_does_or_what_stays_in_a_temporary_folder_is_allowed(event, fault):
    script = SCRIPT.format(event=event)
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == fault
