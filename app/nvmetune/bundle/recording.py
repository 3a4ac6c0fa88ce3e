"""Finds which of a machine's files nvmetune reads, by having it read them."""

import contextlib
import os
from collections.abc import Sequence

from nvmetune.bundle.file import Capture
from nvmetune.checklist import profiles
from nvmetune.host import Host
from nvmetune.measure.request import StudyRequest
from nvmetune.studies import asking_why
from nvmetune.studies.why import WHY
from nvmetune.use_case import UseCase
from nvmetune_core.errors import Error
from nvmetune_core.system import System


class Recorder(System):
    """Answers as another System does, and remembers the answers."""

    def __init__(self, inner: System) -> None:
        super().__init__(inner.path("/"))
        self._inner = inner
        self.sees_mounts = inner.sees_mounts
        self.texts: dict[str, str] = {}
        #: Those that were asked for by name, and are there.
        self.asked: set[str] = set()
        self.listed: set[str] = set()

    def exists(self, path: str) -> bool:
        if is_there := self._inner.exists(path):
            self.asked.add(path)
        return is_there

    def read(self, path: str) -> str | None:
        if (text := self._inner.read(path)) is not None:
            self.texts[path] = text
        return text

    def names(self, folder: str, pattern: str = ".*") -> list[str]:
        names = self._inner.names(folder, pattern)
        self.listed.update(f"{folder}/{name}" for name in names)
        return names

    def resolve(self, path: str) -> str | None:
        self.exists(path)
        return self._inner.resolve(path)

    def link_name(self, path: str) -> str | None:
        self.exists(path)
        return self._inner.link_name(path)

    def ask(self, command: Sequence[str]) -> None:
        """What a program says is in no file."""

    def of_sysfs(self) -> Capture:
        """Each file once, at its real place, with the links that lead there."""
        capture = Capture()
        places = set()
        for path in sorted({*self.texts, *self.asked, *self.listed}):
            if path.startswith("/sys/") and (real := self._follow(path, capture.links)):
                places.add(real)
                if path in self.texts:
                    capture.files[real] = self.texts[path]
        capture.folders = sorted(places - capture.files.keys())
        return capture

    def _follow(self, path: str, links: dict[str, str]) -> str | None:
        place = ""
        for name in os.path.normpath(path).split("/")[1:]:
            place = f"{place}/{name}"
            if os.path.islink(self.path(place)):
                if not (target := self._inner.resolve(place)):
                    return None
                links[place] = target
                place = target
        return place


def record(host: Host) -> Recorder:
    """Of `inspect`, of `check` for drives and swap, and of `why --no-load` on each drive."""
    recorder = Recorder(host.system)
    recording = Host(recorder)
    recording.captured = True
    machine = recording.machine()
    recording.summary(machine)
    for name, profile in profiles.PROFILES.items():
        if profile.use_case != UseCase.NETWORK:
            profiles.check(recording, machine, name, machine.drives)
    blocks = machine.blocks
    targets = [mount.folder for mount in blocks.mounts if blocks.devices_of(mount)]
    targets += [f"/dev/{space.name}" for each in machine.drives for space in each.drive.namespaces]
    for target in dict.fromkeys(targets):
        with contextlib.suppress(Error):  # Such as a dead drive, which `inspect` has recorded.
            asking_why.only_look(recording, StudyRequest(WHY.name, (target,)))
    return recorder
