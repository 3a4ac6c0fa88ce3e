"""Things that `status` should tell until the next restart."""

import contextlib
import os
import sys

from nvmetune_core.durable import replace_file
from nvmetune_core.system import System

RUN_FOLDER = "/run/nvmetune"
_FILE = f"{RUN_FOLDER}/notices"
_MOST = 20


class Notices:
    def __init__(self, system: System) -> None:
        self._path = system.path(_FILE)
        self.texts = system.lines(_FILE)

    def add(self, text: str) -> None:
        text = " ".join(text.split())
        print(text, file=sys.stderr, flush=True)
        self.withdraw(text)
        self.texts = [*self.texts, text][-_MOST:]
        self._save()

    def withdraw(self, text: str) -> None:
        if text in self.texts:
            self.texts.remove(text)
            self._save()

    def _save(self) -> None:
        with contextlib.suppress(OSError):
            os.makedirs(os.path.dirname(self._path), exist_ok=True)
            replace_file(self._path, "\n".join(self.texts).encode(), 0o644, "notices.partial")
