"""Prints every text that a user may see, as a gettext template for `nvmetune/translation.py`."""

import ast
import json
import re
from collections.abc import Iterator
from pathlib import Path

_CHECKOUT = Path(__file__).resolve().parent.parent
_HEADER = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n'
_PROSE = re.compile(r"[A-Z&].*[a-z]|.*[a-z,] +[a-z{]|.*\} [a-z]{2}")
_CODE = re.compile(r"\\|\(\?|\[[0-9A-Za-z]-|^/|://|^org\.|\{\{|; \w+:.*;")


def _texts(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return  # A docstring.
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif isinstance(node, ast.JoinedStr):
        yield "".join(str(p.value) if isinstance(p, ast.Constant) else "\0" for p in node.values)
        children = [part.value for part in node.values if isinstance(part, ast.FormattedValue)]
    elif isinstance(node, ast.Call) and getattr(node.func, "id", "") == "count":
        nouns = [str(each.value) for each in node.args[1:] if isinstance(each, ast.Constant)]
        yield from (f"\0 {noun}" for noun in nouns + [f"{noun}s" for noun in nouns[:1]])
    for child in children:
        yield from _texts(child)


def messages() -> dict[str, str]:
    """Each sentence by itself, with the first file that has it."""
    found: dict[str, str] = {}
    for file in sorted([*_CHECKOUT.glob("app/**/*.py"), *_CHECKOUT.glob("helper/**/*.py")]):
        for text in _texts(ast.parse(file.read_text())):
            for part in re.split(r"\n|(?<=[.?]) +", text):
                first, *rest = part.strip().split("\0")
                message = first + "".join(f"{{{n}}}{piece}" for n, piece in enumerate(rest))
                if _PROSE.match(message) and not _CODE.search(message):
                    found.setdefault(message, str(file.relative_to(_CHECKOUT)))
    return found


if __name__ == "__main__":
    print(_HEADER)
    for message, place in messages().items():
        print(f'#: {place}\nmsgid {json.dumps(message, ensure_ascii=False)}\nmsgstr ""\n')
