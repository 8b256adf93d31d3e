"""What a project ships: the files and the entry points of its wheel."""

from ...policies.facts import Fact


class Shipment(Fact):
    name: str = ""
    has_build: bool = True
    failure: str = ""  # why the wheel did not build
    files: tuple[str, ...] = ()  # by their path in the wheel
    roots: tuple[str, ...] = ()  # the folders of the repo that those paths start from
    modules: tuple[str, ...] = ()
    entry_points: tuple[tuple[str, str, str], ...] = ()  # group, name and target; without a wheel, as declared

    @property
    def built(self) -> bool:
        return self.has_build and not self.failure
