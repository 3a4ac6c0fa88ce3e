"""Takes away what terminals, logs, mail and web pages add to a program's output."""

import html
import json
import re
from typing import TextIO

from nvmetune.importing.entries import line_start

#: A log is tidied piece by piece, since a substitution keeps every fragment in memory.
_PIECE_CHARACTERS = 1 << 20
_MOST_PREFIXES = 64
_LONGEST_PREFIX = 200
_ESCAPE_CODE = re.compile(r"\x1b(?:\[[0-9;?]*[A-Za-z]|\][^\x07\n]{0,500}\x07)")
_BLANKS = "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{FIGURE SPACE}\t"
_INVISIBLE = "\N{ZERO WIDTH NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\0"
_LINE_BREAK_TAG = re.compile(r"<br ?/?>\n?|</p>\n?")
_TAG = re.compile(r"</?(?:pre|code|span|p|div|tt|b|blockquote|html|body)(?: [^<>\n]{0,200})?>")
_ENTITY = re.compile(r"&(?:lt|gt|amp|quot|nbsp|#[0-9]{1,6}|#x[0-9a-fA-F]{1,5});")
_MARKDOWN_ESCAPE = re.compile(r"\\([][_|<>])")
_JSON_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?')
#: These begin a line as it was printed, so whatever stands before them was added.
_LINE_BEGINNINGS = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"cpu +: usr=",
        r"Run status group \d",
        r'"fio version" ?: "[^"\n]*",?$',
        r"Device Information +:",
        r"Running I/O for \d",
        r"\[Read\]$",
        r"\* MB/s = 1,000,000",
    )
]
_PART_OF_PREFIX = re.compile(r"\d+|\s+|.")


def as_printed(text: TextIO) -> str:
    """Its lines keep no blanks at either end."""
    prefixes: set[str] = set()
    pieces = []
    while piece := text.read(_PIECE_CHARACTERS):
        pieces.append(_tidied(piece + text.readline(), prefixes))
    return "".join(pieces)


def _tidied(text: str, prefixes: set[str]) -> str:
    if "\\n" in text:
        text = "\n".join(map(_out_of_json_strings, text.split("\n")))
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = _ESCAPE_CODE.sub("", text)
    text = _TAG.sub("", _LINE_BREAK_TAG.sub("\n", text))
    if '"fio version"' not in text:  # In JSON these would be a job's own, and must stay.
        text = _ENTITY.sub(lambda found: html.unescape(found[0]), text)
        text = _MARKDOWN_ESCAPE.sub(r"\1", text)
    for blank in _BLANKS:
        text = text.replace(blank, " ")
    for invisible in _INVISIBLE:
        text = text.replace(invisible, "")
    text = _stripped(text)
    _learn_prefixes(text, prefixes)
    if prefixes:
        longest_first = sorted(prefixes, key=lambda prefix: (-len(prefix), prefix))
        text = _stripped(re.sub(f"(?m)^(?:{'|'.join(longest_first)})", "", text))
    return text


def _stripped(text: str) -> str:
    return "\n".join(map(str.strip, text.split("\n")))


def _out_of_json_strings(line: str) -> str:
    """Container logs, notebooks and Ansible keep a program's output in JSON strings."""
    if "\\n" not in line or '"fio version"' in line:
        return line
    outputs = []
    for literal in _JSON_STRING.finditer(line):
        if "\\n" in literal[0]:
            try:
                decoded = json.loads(literal[0], strict=False)
            except ValueError:
                continue
            if decoded.endswith("\n") or decoded.count("\n") > 3:
                outputs.append(decoded.removesuffix("\n"))
    return "\n".join(outputs) if outputs else line


def _learn_prefixes(text: str, prefixes: set[str]) -> None:
    """Adds the pattern of each prefix in the text. A clock's digits change from line to line."""
    added = {
        text[line_start(text, found.start()) : found.start()].rstrip()
        for beginning in _LINE_BEGINNINGS
        for found in beginning.finditer(text)
    }
    for prefix in sorted(added):
        is_json = prefix.endswith(("{", ",")) or prefix.startswith(("{", '"'))
        if 0 < len(prefix) <= _LONGEST_PREFIX and not is_json and len(prefixes) < _MOST_PREFIXES:
            prefixes.add("".join(map(_pattern_of, _PART_OF_PREFIX.findall(prefix))))


def _pattern_of(part: str) -> str:
    if part.isdecimal():
        return r"\d{1,20}(?!\d)"
    return " +" if part.isspace() else re.escape(part)
