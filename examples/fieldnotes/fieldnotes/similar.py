"""Finds notes that were probably written twice."""


def duplicates(titles: list[str]) -> list[str]:
    """The titles that repeat an earlier one, whatever their case and spacing."""
    return [title for index, title in enumerate(titles) if any(_same(title, other) for other in titles[:index])]


def _same(one: str, other: str) -> bool:
    return _plain(one) == _plain(other)


def _plain(title: str) -> str:
    return " ".join(title.casefold().split())
