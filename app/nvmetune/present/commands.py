"""Advice puts its commands between backticks, which only a terminal should show."""

import re
import shlex

_COMMAND = re.compile(r"(?<![^\s(])`([^`]+)`(?![^\s.,;:)])")


def split_commands(advice: str) -> list[str]:
    """Every second piece is a command. Where a name in one has a backtick, nothing is split."""
    pieces = _COMMAND.split(advice)
    if any("`" in piece for piece in pieces):
        return [advice]
    try:
        for command in pieces[1::2]:
            shlex.split(command)
    except ValueError:
        return [advice]
    return pieces


def with_quoted_commands(advice: str) -> str:
    pieces = enumerate(split_commands(advice))
    return "".join(f"“{piece}”" if place % 2 else piece for place, piece in pieces)
