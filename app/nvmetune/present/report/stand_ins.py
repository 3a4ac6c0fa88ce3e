"""Replaces paths, names and addresses in text, each by a numbered stand-in such as `[path 1]`."""

import ipaddress
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

_IN_PATH = r"""[^\s'"`\\,;:()\[\]<>]"""
#: A full stop after a path ends the sentence.
_REST_OF_PATH = rf"{_IN_PATH}*(?:(?!\.){_IN_PATH})"
#: Neither the slash of `MB/s`, nor that of `</b>`.
_BEFORE_PATH = r"(?<![\w/.)\]}*%])(?!(?<=<)/\w+>)"
#: These are the same on everybody's machine.
_SYSTEM_PATH = re.compile(
    r"/(?:sys|proc|etc|boot)/.*|/dev/(?:nvme\w+|dm-\d+|md\d+(?:p\d+)?|zram\d+|null)"
)

_IDENTIFIERS = {
    "name": r"\bnqn\.\d{4}-\d\d\.[\w.:-]*\w|(?<![\w.-])[A-Za-z_][\w.-]*@[\w.-]*\w",
    "id": r"\b(?:eui|nvme)\.[0-9a-f-]{16,}|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
    "card": r"\b(?:enx|wlx)[0-9a-f]{12}\b",  # Named after its hardware address.
}
_ADDRESS = re.compile(
    r"(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?![\w-]|\.\d)"
    r"|(?<!\w)(?:[0-9A-Fa-f]{0,4}:){2,7}[0-9A-Fa-f]{1,4}(?!\w)"
)
_DOMAIN_NAME = re.compile(r"(?<![\w./-])(?:[a-z0-9-]+\.){2,}[a-z]{2,}\b")
#: A name that could as well be a word or a figure of a sentence.
_ORDINARY = re.compile(r"[A-Z]?[a-z]+|[0-9]{1,7}|.{1,2}", re.DOTALL)


class StandIns:
    """The same text always gets the same stand-in and no other does, so labels still pair up."""

    def __init__(self, paths: Iterable[str], names: Mapping[str, str]) -> None:
        """`names` gives the kind of each name, which its stand-in then shows."""
        self._numbers: dict[str, dict[str, int]] = defaultdict(dict)
        self._kinds = names
        known = [path for path in paths if path not in ("", "/")]
        self._known_paths = set(known)
        # Only a known path can be followed through its spaces and punctuation.
        self._paths = re.compile(
            rf"{_BEFORE_PATH}(?:(?:{_any_of(known)})(?:{_REST_OF_PATH})?|~?/(?!/){_REST_OF_PATH})"
        )
        self._distinctive = _words(name for name in names if not _ORDINARY.fullmatch(name))
        self._ordinary = _words(name for name in names if _could_be_a_word(name))

    def of(self, kind: str, text: str) -> str:
        numbers = self._numbers[kind]
        return f"[{kind} {numbers.setdefault(text, len(numbers) + 1)}]"

    def of_path(self, path: str) -> str:
        if path == "/" or (path not in self._known_paths and _SYSTEM_PATH.fullmatch(path)):
            return path
        return self.of("path", path)

    def in_code(self, text: str) -> str:
        """For a value that programs compare, such as an engine. A like name there is chance."""
        return self._paths.sub(lambda match: self.of_path(match[0]), text)

    def in_own_words(self, text: str) -> str:
        """For nvmetune's own sentences, which a host called `cache` must leave whole."""
        text = self.in_code(text)
        for kind, pattern in _IDENTIFIERS.items():
            text = self._replace(re.compile(pattern), kind, text)
        text = _ADDRESS.sub(self._of_address, text)
        return self._distinctive.sub(self._of_name, text)

    def in_any_words(self, text: str) -> str:
        """For what can quote a user, another program or another machine."""
        text = self._replace(_DOMAIN_NAME, "host", self.in_own_words(text))
        return self._ordinary.sub(self._of_name, text)

    def _replace(self, pattern: re.Pattern[str], kind: str, text: str) -> str:
        return pattern.sub(lambda match: self.of(kind, match[0]), text)

    def _of_name(self, match: re.Match[str]) -> str:
        return self.of(self._kinds[match[0]], match[0])

    def _of_address(self, match: re.Match[str]) -> str:
        try:
            ipaddress.ip_address(match[0])
        except ValueError:  # A time of day, or a place on the PCI bus.
            return match[0]
        return self.of("address", match[0])


def _could_be_a_word(name: str) -> bool:
    return bool(_ORDINARY.fullmatch(name)) and not name.isdecimal()


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"


def _words(names: Iterable[str]) -> re.Pattern[str]:
    is_stand_in = r"(?<=\[)[a-z]+ [0-9]+\]"
    return re.compile(rf"(?<![A-Za-z0-9])(?!{is_stand_in})(?:{_any_of(names)})(?![A-Za-z0-9])")
