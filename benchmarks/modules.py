"""Lay out eight modules of real releases as git repos, for the benchmarks of coverage and mutation.

    modules.py FOLDER [MODULE...] [--no-tests]    print each module's name, repo and path in it

Run it with the Python of `make setup`. Downloads are kept where bugs.py keeps them.
"""

import argparse
import shutil
from dataclasses import dataclass
from pathlib import Path

from bugs import release, sh

_TESTS = ("tests", "test", "test.py", "test_*.py", "conftest.py")


@dataclass(frozen=True)
class Module:
    name: str
    package: str
    version: str
    path: str
    branches: int  # by coverage.py

    @property
    def import_root(self) -> str:
        return "src" if self.path.startswith("src/") else "."

    def repo(self, folder: Path, *, tests: bool = True) -> Path:
        """The release as one commit, in a folder that does not exist yet."""
        left_out = shutil.ignore_patterns("__pycache__", *(() if tests else _TESTS))
        shutil.copytree(release(self.package, self.version), folder, ignore=left_out)
        identity = ["-c", "user.name=dev", "-c", "user.email=dev@example.org"]
        for step in (["init", "-b", "main"], ["add", "-Af"], [*identity, "commit", "-m", "Import"]):
            sh("git", "-C", folder, *step, check=True)
        return folder


MODULES = {
    module.name: module
    for module in (
        Module("humanize.number", "humanize", "4.9.0", "src/humanize/number.py", 72),
        Module("humanize.filesize", "humanize", "4.9.0", "src/humanize/filesize.py", 14),
        Module("slugify.slugify", "python-slugify", "8.0.4", "slugify/slugify.py", 50),
        Module("semver.version", "semver", "3.0.2", "src/semver/version.py", 94),
        Module("isodate.isoduration", "isodate", "0.6.1", "src/isodate/isoduration.py", 24),
        Module("boltons.strutils", "boltons", "24.0.0", "boltons/strutils.py", 158),
        Module("inflection", "inflection", "0.5.1", "inflection/__init__.py", 22),
        Module("cachetools", "cachetools", "5.3.3", "src/cachetools/__init__.py", 86),
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("modules", nargs="*", metavar="MODULE", help=", ".join(MODULES))
    parser.add_argument("--no-tests", action="store_true")
    args = parser.parse_intermixed_args()
    for name in args.modules or MODULES:
        print(name, MODULES[name].repo(args.folder / name, tests=not args.no_tests), MODULES[name].path)


if __name__ == "__main__":
    main()
