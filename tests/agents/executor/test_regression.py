"""The search of a history, on histories written as one letter for each commit, the newest first."""

import pytest

from redfirst.agents.executor.regression import Search

COLOURS = {"g": "green", "r": "red", "?": "unknown"}


@pytest.mark.parametrize(
    ("history", "red", "green", "most_tries"),
    [
        ("rg", 0, 1, 1),
        ("r" * 700 + "g" * 300, 699, 700, 20),
        ("r" * 70 + "g" * 9 + "?" * 900, 69, 70, 17),  # every step misses the green ones
        ("r" * 10 + "g" * 5 + "r" * 3 + "g" * 9, 17, 18, 10),  # broken twice: the break that is found is a true one
        ("r?r?rr?rrgggg", 8, 9, 9),
        ("rrr???gggg", 2, 6, 8),
        ("r" + "?" * 5000, 0, None, 3),
        ("r" * 1000, 999, None, 11),
    ],
    ids=lambda value: str(value)[:14],
)
def test_the_search_finds_where_green_ends(history, red, green, most_tries):
    tried = []

    def colour_of(age):
        tried.append(age)
        return COLOURS[history[age]]

    search = Search(len(history) - 1, colour_of)
    search.run()
    assert (search.red, search.green) == (red, green)
    assert len(set(tried)) == len(tried) <= most_tries
