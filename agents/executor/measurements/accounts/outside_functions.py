"""Accounts for edits to modules and classes themselves, by what their names hold on each side after import."""

import ast
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from .....policies.gates.accounts import GONE, Account, Difference
from ....code.syntax import Definition, Import, calls_in
from ...project import Project
from ..compare.subjects import is_private
from .change import SourceChange, code_edits
from .decorators import are_alike, may_register
from .edit import CodeEdit, Edit, account
from .needs import names_bound
from .new_code import new_functions
from .same_code import changed_literals
from .usage import Usage, is_of_python, mentioning_files, words_of
from .values import Imported, Value

_BINDINGS = (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Import, ast.ImportFrom, Definition, ast.Pass)


@dataclass(frozen=True)
class Follow:
    """The edit is judged by running the code that it holds, and the functions that use these names."""

    names: set[str] = field(default_factory=set[str])
    otherwise: Account | None = None  # stands, unless that finds an input on which the sides differ
    unless_explained: bool = False  # or shows that the edit makes no difference


def names_of(edit: CodeEdit) -> set[str]:
    """The qualified names whose values tell what the edit does."""
    names = {edit.scope + name for name in names_bound([*edit.old, *edit.new])}
    return names | {edit.scope.removesuffix(".")} - {""}


class OutsideFunctions:
    def __init__(
        self,
        project: Project,
        change: SourceChange,
        loose: Collection[Edit],
        imported: tuple[Mapping[str, Imported], Mapping[str, Imported]],
        releases: tuple[str, str] | None,
    ) -> None:
        self._project = project
        self._change = change
        self._users = Counter(word for edit in code_edits(change.edits) for word in words_of(edit, edit.new))
        self._replaced = {word for edit in code_edits(loose) if edit.function for word in words_of(edit, edit.old)}
        self._used_before = {path: Usage(file) for path, file in change.old.items()}
        self._used = {path: Usage(file) for path, file in change.new.items()}
        self._old, self._new = imported
        self._releases = releases or self._moved_version()

    def judge(self, edit: CodeEdit) -> Account | Follow:
        old, new = self._old.get(edit.path), self._new.get(edit.path)
        if old is None or new is None or old.error or new.error:
            why = (new.error or old.error) if old and new else ""
            return account([edit], "not-run", f"No test pins it, and its module could not be imported. {why}".strip())
        if not all(_only_binds(node) for node in (*edit.old, *edit.new)):
            return account([edit], "not-run", "It acts when its module is imported, and no test pins what it does.")
        if _changes_a_registration(edit):
            return account([edit], "not-run", "A decorator may register or alter this, and no test pins that.")
        owner = edit.scope.removesuffix(".")
        if owner and (changed := self._changed_class(edit, owner, old, new)):
            return changed
        verdicts = [self._name(edit, name, old, new) for name in sorted(names_of(edit) - {owner})]
        accounts = [verdict for verdict in verdicts if isinstance(verdict, Account)]
        follows = [verdict for verdict in verdicts if isinstance(verdict, Follow)]
        if doubts := [each for each in accounts if not each.holds]:
            return doubts[0]
        if follows:
            strictest = next((each for each in follows if each.otherwise), follows[0])
            return replace(strictest, names={name for each in follows for name in each.names})
        return accounts[0] if accounts else _holds(edit, "It binds no name and does nothing.")

    def _changed_class(self, edit: CodeEdit, owner: str, old: Imported, new: Imported) -> Account | None:
        """A field changes how its class is made."""
        before, after = old.values.get(owner), new.values.get(owner)
        is_field = not any(isinstance(node, Definition) for node in (*edit.old, *edit.new))
        if is_field and before and after and before.parts != after.parts:
            return self._differs(edit, owner, before, after)
        return None

    def _name(self, edit: CodeEdit, name: str, old: Imported, new: Imported) -> Account | Follow:
        before, after = old.values.get(name), new.values.get(name)
        if before is None and after is None:
            if all(isinstance(node, ast.AnnAssign) and not node.value for node in (*edit.old, *edit.new)):
                return _holds(edit, "It only declares a type, and its class is made as before.")
            return account([edit], "not-run", "It is in a branch that does not run here.")
        if before is None:
            return self._added(edit, name)
        if after is None:
            return self._removed(edit, name, before)
        if before.parts == after.parts and not _runs_for_sure(edit, self._change):
            return account([edit], "not-run", "It is in a branch that may not run here.")
        if before.parts == after.parts and (before.is_opaque or after.is_opaque) and _has_another_value(edit):
            return account([edit], "not-run", "No test pins it, and what it holds cannot be compared.")
        if before.parts == after.parts and not _defines_members(edit):
            return _holds(edit, f"After import, `{name}` is the same on both sides.")
        return self._changed(edit, name, before, after)

    def _changed(self, edit: CodeEdit, name: str, before: Value, after: Value) -> Account | Follow:
        word = name.rpartition(".")[2]
        if self._releases and (_digits(before.shown), _digits(after.shown)) == tuple(map(_digits, self._releases)):
            return _holds(edit, "It is the release's number, or moves in step with it.")
        if word == "__all__" and set(before.members or ()) <= set(after.members or ()):
            return _holds(edit, "It only exports more names.")
        if edit.is_header and self._gains_a_new_base(edit, before, after):
            return _holds(edit, "It gains a base class that the change brings, whose code is judged where it stands.")
        has_readers = self._has_readers(edit, word)
        is_import = all(isinstance(node, Import) for node in (*edit.old, *edit.new))
        if is_import and not edit.path.endswith("__init__.py") and word not in self._used[edit.path].at_import:
            return Follow({word}) if has_readers else _holds(edit, f"Only type hints use `{word}`.")
        if before.parts == after.parts:
            return account([edit], "not-run", "It takes the place of another definition, and no test pins it.")
        differs = self._differs(edit, name, before, after)
        if not has_readers:
            return differs
        has_same_members = before.members is not None and before.members == after.members
        # Where only its text changed, the comparison itself asks whether that is log text or a query.
        literals = list(changed_literals(edit))
        is_text = bool(literals) and all(isinstance(value, str) for pair in literals for value in pair)
        return Follow({word}, None if has_same_members else differs, unless_explained=is_text)

    def _gains_a_new_base(self, edit: CodeEdit, before: Value, after: Value) -> bool:
        others = [{key: part for key, part in value.parts.items() if key != "bases"} for value in (before, after)]
        old, new = (set(re.findall(r"\w+", value.parts.get("bases", ""))) for value in (before, after))
        added = [node for other in code_edits(self._change.edits) if not other.old for node in other.new]
        brought = {node.name for node in added if isinstance(node, ast.ClassDef)}
        return others[0] == others[1] and old < new and new - old <= {*brought, "ABC"}

    def _added(self, edit: CodeEdit, name: str) -> Account | Follow:
        word = name.rpartition(".")[2]
        node = edit.new[0]
        is_used = self._users[word] > (word in words_of(edit, edit.new))
        if new_functions(edit):
            if is_used:
                return Follow()
            if is_private(name) and not getattr(node, "decorator_list", None) and not self._is_named(word, edit):
                return _holds(edit, "It is private, and nothing refers to it.")
            return account([edit], "not-run", "No test runs this new code.")
        if isinstance(node, ast.ClassDef) and not is_used and not self._used[edit.path].is_inert(node):
            return account([edit], "not-run", "No test pins this new class, which a framework may find by itself.")
        # It may hide a built-in name, or mend a NameError.
        if not edit.scope and word in self._used_before[edit.path].unbound:
            return Follow({word})
        is_used = word != "_" and (is_used or self._used[edit.path].mentions[word] > 1)
        if not is_used and not isinstance(node, Definition) and calls_in(node):
            return account([edit], "not-run", "It acts when its module is imported, and no test pins what it does.")
        is_special = word.startswith("__")  # Python itself reads such a name of a class
        is_passive = isinstance(node, Import | Definition) or is_used or is_private(name) or is_special
        if is_passive and not (edit.scope and is_special):
            return _holds(edit, f"It only adds the name `{word}`. What uses that is judged where it stands.")
        return account([edit], "not-run", f"No test pins the new `{name}`, and no edit uses it.")

    def _removed(self, edit: CodeEdit, name: str, before: Value) -> Account | Follow:
        word = name.rpartition(".")[2]
        if self._has_readers(edit, word):
            return Follow({word}, account([edit], "not-run", f"`{word}` is gone, and code still names it."))
        is_import = isinstance(edit.old[0], Import)
        if before.is_own_module and word not in self._used_before[edit.path].anywhere:
            return account([edit], "not-run", f"`{word}` may have been imported for what that does.")
        is_exported = edit.path.endswith("__init__.py") and not is_of_python(edit.old[0])
        if not is_private(f"{edit.path}/{name}") and (is_exported or not is_import):
            difference = Difference(input=self._full(edit, name), old=before.shown, new=GONE, certain=False)
            return account([edit], "unpinned", "A public name is gone.", difference=difference)
        if not is_import and (users := mentioning_files(self._project, self._change.tree, edit)):
            return account([edit], "not-run", f"`{word}` is gone, and {users[0]} still names it.")
        if word in self._replaced and isinstance(edit.old[0], Definition):
            return Follow()
        return _holds(edit, f"Nothing refers to `{word}` any more.")

    def _differs(self, edit: CodeEdit, name: str, before: Value, after: Value) -> Account:
        old, new = before.shown, after.shown
        if old == new:
            path = min(key for key in {*before.parts, *after.parts} if before.parts.get(key) != after.parts.get(key))
            old, new = (f"{path.strip('.')}: {value.parts.get(path, 'none')}" for value in (before, after))
        difference = Difference(input=self._full(edit, name), old=old, new=new, certain=False)
        return account([edit], "unpinned", "It has another value, and no test says so.", difference=difference)

    def _full(self, edit: CodeEdit, name: str) -> str:
        return f"{self._project.codebase.module_name(edit.path)}.{name}"

    def _has_readers(self, edit: CodeEdit, word: str) -> bool:
        """Whether a function of the same file uses the name when it runs."""
        used = self._used[edit.path]
        return word in (used.with_attributes if edit.scope else used.in_functions)

    def _is_named(self, word: str, edit: CodeEdit) -> bool:
        files = self._project.workspace.grep(self._change.tree, word)
        return any(path.endswith(".py") and path != edit.path for path in files) or self._has_readers(edit, word)

    def _moved_version(self) -> tuple[str, str] | None:
        """`__version__` is Python's own name for the number of a release."""
        for path, new in self._new.items():
            old = self._old.get(path)
            before, after = old and old.values.get("__version__"), new.values.get("__version__")
            if before and after and before.shown != after.shown:
                return before.shown, after.shown
        return None


def _holds(edit: CodeEdit, evidence: str) -> Account:
    return account([edit], "no-difference", evidence)


def _only_binds(node: ast.stmt) -> bool:
    if isinstance(node, ast.If | ast.Try | ast.ExceptHandler):
        return all(_only_binds(part) for part in ast.iter_child_nodes(node) if isinstance(part, ast.stmt))
    if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
        parts = [part for part in ast.walk(node) if isinstance(part, ast.Attribute | ast.Subscript)]
        return not any(isinstance(part.ctx, ast.Store) for part in parts)
    if isinstance(node, Import):
        return node.names[0].name != "*"
    return isinstance(node, _BINDINGS)


def _changes_a_registration(edit: CodeEdit) -> bool:
    if edit.is_header:
        return not are_alike(edit.old[0], edit.new[0]) and any(map(may_register, (*edit.old, *edit.new)))
    return any(map(may_register, edit.old))


def _has_another_value(edit: CodeEdit) -> bool:
    values = [[ast.dump(getattr(node, "value", None) or ast.Pass()) for node in side] for side in (edit.old, edit.new)]
    return values[0] != values[1] and any(isinstance(node, ast.Assign | ast.AnnAssign) for node in edit.new)


def _runs_for_sure(edit: CodeEdit, change: SourceChange) -> bool:
    """Whether it stands directly in its module or class, and not under a condition."""
    module = change.new[edit.path].module
    owners = [module, *(node for node in ast.walk(module) if isinstance(node, ast.ClassDef))]
    return any(owner.body is edit.block for owner in owners)


def _defines_members(edit: CodeEdit) -> bool:
    """The description of a class does not cover its methods."""
    return not edit.is_header and bool(edit.old) and any(isinstance(node, ast.ClassDef) for node in edit.new)


def _digits(text: str) -> list[str]:
    return re.findall(r"\d+", text)
