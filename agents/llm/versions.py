"""The versions that are installed where the tests run. A report was often written on others."""

import json
import re

from ..job import Job
from .render import fence

_MOST = 12
# It runs in the project's own Python, which may be old.
_SCRIPT = """
import json, platform, sys
try:
    __import__({package!r})
except BaseException:
    pass
loaded = {{name.partition(".")[0] for name in sys.modules}}
found = {{}}
try:
    from importlib.metadata import distributions
except ImportError:
    distributions = list
for each in distributions():
    modules = {{file.parts[0].partition(".")[0] for file in each.files or ()}}
    needs = [line for line in each.requires or () if "extra" not in line.partition(";")[2]]
    about = {{"version": each.version, "own": {package!r} in modules, "loaded": bool(modules & loaded), "needs": needs}}
    found.setdefault(each.metadata["Name"] or "", about)
print("\\n" + json.dumps([platform.python_version(), found]))
"""


def installed(job: Job) -> str:
    """Python, then pytest and the packages that the project loads or requires, or that the issue names."""
    if job.codebase.language != "python":
        return ""
    package = next(iter(job.codebase.packages), "sys")
    done = job.executor.run_script(job.start_tree, _SCRIPT.format(package=package), purpose="list the versions")
    try:
        python, found = json.loads(done.stdout.splitlines()[-1])
        words = [job.issue.text, "pytest"]
        for name, about in found.items():
            if about["own"] or _plain(name) == _plain(package):
                words += about["needs"]
        named = set(map(_plain, re.findall(r"[\w-]+", " ".join(words))))
        main = [name for name, about in found.items() if about["loaded"] or _plain(name) in named]
        shown = sorted(found if len(found) <= _MOST else main, key=lambda name: (_plain(name) not in named, name))
        listed = [f"Python {python}", *(f"{name} {found[name]['version']}" for name in shown[:_MOST])]
    except (IndexError, ValueError, TypeError, KeyError, AttributeError):  # the project's code can print anything
        return ""
    return f"Installed: {fence('versions', ', '.join(listed)[:600])}"


def _plain(name: str) -> str:
    return name.lower().replace("_", "-")
