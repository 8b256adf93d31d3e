"""The `redfirst` command."""


def main() -> None:
    from . import commands

    commands.main()
