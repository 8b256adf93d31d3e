"""Which files can reach which through imports. Where a name could mean several files, it means them all."""

import sys
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping

from .readers import Links


class ImportGraph:
    def __init__(self, links: Mapping[str, Links], added: Iterable[str] = ()) -> None:
        """`added` are files that do not exist yet, and that an import which is already there may come to mean."""
        self.dynamic = [path for path, found in links.items() if found["dynamic"]]
        self._paths = {*links, *added}
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._children: dict[str, list[str]] = defaultdict(list)
        for path in self._paths:
            for name in self._names(path):
                self._by_name[name].append(path)
                self._children[name.rpartition(".")[0]].append(path)
        self._users: dict[str, set[str]] = defaultdict(set)
        for path, found in links.items():
            for used in self._used_by(path, found["modules"]):
                self._users[used].add(path)

    def distances(self, targets: Iterable[str]) -> dict[str, int]:
        """Every file that leads to one of the targets, with the number of imports on the way."""
        found = dict.fromkeys(targets, 0)
        waiting = deque(found)
        while waiting:
            path = waiting.popleft()
            for user in self._users[path] - found.keys():
                found[user] = found[path] + 1
                waiting.append(user)
        return found

    def _names(self, path: str) -> Iterator[str]:
        """Any folder may be on `sys.path`, but a package's `types.py` is not what `import types` means."""
        parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
        for start, first in enumerate(parts):
            packaged = start > 0 and "/".join([*parts[:start], "__init__.py"]) in self._paths
            if not (packaged and first in sys.stdlib_module_names):
                yield ".".join(parts[start:])

    def _used_by(self, path: str, modules: list[str]) -> Iterator[str]:
        folders = path.split("/")[:-1]
        for depth in range(len(folders) + 1):
            yield "/".join([*folders[:depth], "__init__.py"])
            yield "/".join([*folders[:depth], "conftest.py"])
        for module in modules:
            level = len(module) - len(module.lstrip("."))
            parts = (folders[: max(len(folders) - level + 1, 0)] if level else []) + module[level:].split(".")
            yield from self._meant_by(parts)
            if parts[-1] == "*":  # `__all__` may list submodules
                yield from self._children.get(".".join(parts[:-1]), ())

    def _meant_by(self, parts: list[str]) -> Iterator[str]:
        """In `tests.factories`, which is a file, `tests` is a package, and not each app's `tests.py`."""
        found = False
        for count in range(len(parts), 0, -1):
            files = self._by_name.get(".".join(parts[:count]), ())
            yield from (path for path in files if not (found and self._is_module_of_a_package(path)))
            found = found or bool(files)

    def _is_module_of_a_package(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        return name != "__init__.py" and f"{folder}/__init__.py" in self._paths
