"""Numbers in messages."""


def counted(count: int, one: str, several: str = "") -> str:
    """As in "1 test" and "2 tests". Give `several` where adding an s is not enough, as for "test fails"."""
    if count == 1:
        return f"1 {one}"
    return f"{count} {several or one + 's'}"
