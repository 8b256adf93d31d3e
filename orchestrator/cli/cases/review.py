"""`cases review`, `accept`, `reject` and `edit`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from ....policies.errors import BadInput
from ....policies.wording import counted
from .. import options
from .exchange import LibraryOption, library_at
from .output import finish, show_case

if TYPE_CHECKING:
    from ....agents.cases.library import Library

app = Typer()
Ids = Annotated[list[str] | None, Argument(metavar="[ID]...", help="Drafts, as `cases review` lists them.")]


@app.command()
def review(
    only_list: Annotated[bool, Option("--list", help="Show the drafts, and ask nothing.")] = False,
    by: options.By = None,
    library: LibraryOption = None,
    as_json: options.Json = False,
) -> None:
    """Go through the drafts, and accept, edit or reject each."""
    from ....agents.cases.drafts import Drafts
    from ...commands.cases.decide import uncovered
    from ...commands.cases.results import CasesResult

    store = library_at(library)
    drafts = Drafts(store)
    asks = sys.stdin.isatty() and not (only_list or as_json)
    if asks:
        _ask_about_each(store, by)
    waiting = tuple(drafts.waiting())
    result = CasesResult(
        outcome="answered",
        reason=f"{counted(len(waiting), 'draft waits', 'drafts wait')}.",
        cases=() if asks else waiting,
        uncovered=uncovered(drafts),
        exit_code=0,
    )
    finish(result, as_json=as_json, then="redfirst cases accept|edit|reject ID" if waiting else None)


def _ask_about_each(library: Library, by: str | None) -> None:
    from ....agents.cases.drafts import Drafts
    from ...commands.cases import decide as deciding
    from ...commands.cases import edit as editing
    from ...reports.screen import printable

    drafts = Drafts(library)
    for case in drafts.waiting():
        show_case(case)
        while (choice := _choice()) == "e":
            try:
                show_case(case := drafts.edit(case.id, editing.in_editor(case)))
            except BadInput as error:
                print(printable(str(error)))
        if choice == "q":
            return
        if choice != "s":
            print(printable(deciding.decide(library, [case.id], accept=choice == "a", by=by).reason))


def _choice() -> str:
    while True:
        try:
            typed = input("\n[a]ccept, [e]dit, [r]eject, [s]kip or [q]uit? ")
        except EOFError:
            return "q"
        choice = typed.strip()[:1].lower()
        if choice in ("a", "e", "r", "s", "q"):
            return choice


@app.command()
def accept(
    ids: Ids = None,
    unflagged: Annotated[bool, Option("--unflagged", help="Every draft that has no flag.")] = False,
    reason: options.Reason = "",
    by: options.By = None,
    library: LibraryOption = None,
    as_json: options.Json = False,
) -> None:
    """Move drafts into the library."""
    from ....agents.cases.drafts import Drafts
    from ....agents.cases.flags import flags_of
    from ...commands.cases.decide import decide

    store = library_at(library)
    names = [*(ids or ()), *(case.id for case in Drafts(store).waiting() if unflagged and not flags_of(case))]
    if not (ids or unflagged):
        raise BadInput("No draft was named.", "Give its id, or --unflagged.")
    finish(decide(store, names, accept=True, by=by, reason=reason), as_json=as_json)


@app.command()
def reject(
    ids: Ids = None,
    every: Annotated[bool, Option("--all", help="Every draft that waits.")] = False,
    reason: options.Reason = "",
    by: options.By = None,
    library: LibraryOption = None,
    as_json: options.Json = False,
) -> None:
    """Set drafts aside."""
    from ....agents.cases.drafts import Drafts
    from ...commands.cases.decide import decide

    store = library_at(library)
    if not (ids or every):
        raise BadInput("No draft was named.", "Give its id, or --all.")
    names = [*(ids or ()), *(case.id for case in Drafts(store).waiting() if every)]
    finish(decide(store, names, accept=False, by=by, reason=reason), as_json=as_json)


@app.command()
def edit(
    name: Annotated[str, Argument(metavar="ID", help="A draft.")],
    file: Annotated[
        str | None,
        Option("--from", metavar="FILE|-", help="The fields to change, as YAML or JSON; else $EDITOR opens."),
    ] = None,
    library: LibraryOption = None,
    as_json: options.Json = False,
) -> None:
    """Change a draft."""
    from ....agents.cases.drafts import Drafts
    from ...commands.cases import edit as editing
    from ...commands.cases.results import CasesResult

    drafts = Drafts(library_at(library))
    [case] = drafts.named([name])
    edited = drafts.edit(name, editing.from_file(case, file) if file else editing.in_editor(case))
    finish(CasesResult(outcome="answered", reason="The draft is saved.", cases=(edited,), exit_code=0), as_json=as_json)
