"""From the elements that fail on each page to distinct faults. One line of a template or a stylesheet is one fault."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ....policies.facts import Fact

KEYBOARD = {
    "unreachable": "Everything that can be clicked must be within reach of the keyboard",
    "traps": "The focus must be able to leave every element",
}
_WHITE_AND_BLACK = ("#ffffff", "#000000")


class Element(Fact):
    rule: str  # one of axe's, or of KEYBOARD
    help: str = ""
    selector: str  # for it and its like
    place: str  # its kind, and the tags above it
    html: str
    problem: str
    colours: tuple[str, ...] = ()  # of the text and behind it
    chosen: bool = True


class Page(Fact):
    path: str
    user: str | None
    faults: tuple[Element, ...]


class Crawl(Fact):
    pages: tuple[Page, ...]
    unchecked: dict[str, str]
    left: int
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Fault:
    seen: tuple[tuple[Page, Element], ...]

    @property
    def first(self) -> Element:
        return self.seen[0][1]

    @property
    def help(self) -> str:
        return self.first.help or KEYBOARD[self.first.rule]

    @property
    def pages(self) -> list[Page]:
        return list({(page.user, page.path): page for page, _ in self.seen}.values())

    @property
    def selectors(self) -> list[str]:
        return list(dict.fromkeys(element.selector for _, element in self.seen))

    def alone_on(self, page: Page) -> bool:
        """Whether nothing else on the page breaks the same rule."""
        ours = sum(where is page for where, _ in self.seen)
        return ours == sum(element.rule == self.first.rule for element in page.faults)


def distinct(pages: Sequence[Page], most: int) -> list[Fault]:
    """Beyond `most`, the faults of one rule are put together, starting with the rule that has the most."""
    seen = [(page, element) for page in pages for element in page.faults]
    elements = [element for _, element in seen]
    groups = _group_by_cause(elements)
    rules = Counter(elements[group[0]].rule for group in groups)
    for rule, _ in rules.most_common():
        if len(groups) <= most:
            break
        same_rule = [group for group in groups if elements[group[0]].rule == rule]
        groups = [group for group in groups if group not in same_rule]
        groups.append([index for group in same_rule for index in group])
    faults: list[Fault] = []
    for group in sorted(groups, key=min):
        faults.append(Fault(tuple(seen[index] for index in sorted(group))))
    return faults


def _group_by_cause(elements: Sequence[Element]) -> list[list[int]]:
    """Groups of indexes into `elements`."""
    groups: list[tuple[set[tuple[str, ...]], list[int]]] = []
    for index, element in enumerate(elements):
        keys = set(_cause_keys(element))
        members = [index]
        overlapping = [group for group in groups if group[0] & keys]
        for other_keys, other_members in overlapping:
            groups.remove((other_keys, other_members))
            keys |= other_keys
            members += other_members
        groups.append((keys, members))
    return [members for _, members in groups]


def _cause_keys(element: Element) -> Iterator[tuple[str, ...]]:
    """Elements that share a key have the same cause."""
    yield element.rule, element.selector
    if not element.colours:
        yield element.rule, element.place
    elif element.colours[0] in _WHITE_AND_BLACK:  # then it is the background that was chosen badly
        yield element.rule, *element.colours
    else:
        yield element.rule, element.colours[0]
