"""Puts a finished English text into the user's language, just before it is shown.

Texts come from the helper and from stored results too, and must stay English there. So they are
matched against the catalog's messages, in which `{0}`, `{1}` and so on stand for the varying parts.
`make messages` lists those messages.
"""

import functools
import gettext
import os
import re
from collections.abc import Mapping

LOCALE_FOLDER = os.path.join(os.path.dirname(__file__), "locale")
_PLACE = re.compile(r"\{([0-9]+)\}")
_SENTENCES, _LISTS = re.compile(r"(\n|(?<=[.?]) +)"), re.compile(r"( +· +| → |[;,] )")


class Translator:
    def __init__(self, messages: Mapping[str, str]) -> None:
        self._messages = messages
        templates = (message for message in messages if _PLACE.search(message))
        self._templates = [
            (re.compile("(.*?)".join(map(re.escape, _PLACE.split(each)[::2]))), messages[each])
            for each in sorted(templates, key=lambda each: -len(_PLACE.sub("", each)))
        ]
        self.translate = functools.lru_cache(4096)(self._translate)

    def _translate(self, text: str) -> str:
        if text in self._messages:
            return self._messages[text]
        parts = _SENTENCES.split(text)
        if len(parts) == 1:
            if whole := self._by_template(text):
                return whole
            if len(parts := _LISTS.split(text)) == 1:
                return text
        parts[::2] = map(self.translate, parts[::2])
        return "".join(parts)

    def _by_template(self, text: str) -> str | None:
        for pattern, translation in self._templates:
            if match := pattern.fullmatch(text):
                parts = [part if part == text else self.translate(part) for part in match.groups()]
                return _PLACE.sub(functools.partial(_part_for, parts), translation)
        return None


def _part_for(parts: list[str], place: re.Match[str]) -> str:
    return parts[int(place[1])] if int(place[1]) < len(parts) else ""


@functools.cache
def translator() -> Translator | None:
    catalog = gettext.translation("nvmetune", LOCALE_FOLDER, fallback=True)
    messages = {key: text for key, text in getattr(catalog, "_catalog", {}).items() if key}
    return Translator(messages) if messages else None


def tr(text: str) -> str:
    return each.translate(text) if (each := translator()) else text
