"""Whether a run's flushes reach its drives. Those that do not are fast, and keep nothing safe."""

from nvmetune.machine.target import Target
from nvmetune.measure.samples import Sample
from nvmetune.results import flush_caveats
from nvmetune.results.caveats import Caveat
from nvmetune.units import join_words
from nvmetune_core.system import System

#: In a disk's `stat`, from Linux 5.5 on. It counts with `iostats` off too.
_FLUSHES_FIELD = 15
#: Writers share flushes, and a file system may skip one that has nothing to do.
_FEWEST_SHARE = 0.1


class FlushWatch:
    """Made before the run."""

    def __init__(self, system: System, target: Target) -> None:
        self._system = system
        #: Each disk's name, by its folder. A namespace has a folder for each path to it.
        self._disks = {route.namespace.path_folder: route.namespace.name for route in target.routes}
        self._disks |= {disk.folder: disk.name for disk in target.other_disks}
        self._before = {folder: self._flushes(folder) for folder in self._disks}

    def caveats(self, last: Sample, writers: int) -> list[Caveat]:
        if not last.sync:
            return []
        caches = {
            folder: self._system.read(f"{folder}/queue/write_cache") for folder in self._disks
        }
        if not caches or None in caches.values():
            return [flush_caveats.FLUSHES_UNSEEN()]
        volatile = [folder for folder, cache in caches.items() if cache == "write back"]
        found = []
        if unflushed := [folder for folder in caches if folder not in volatile]:
            found.append(flush_caveats.NO_FLUSHES_SENT(disks=self._names(unflushed)))
        counts = [self._flushes_since(folder) for folder in volatile]
        if None in counts:
            found.append(flush_caveats.FLUSHES_UNSEEN())
        elif counts and sum(filter(None, counts)) < _FEWEST_SHARE * last.sync.samples / writers:
            found.append(flush_caveats.FLUSHES_DROPPED(disks=self._names(volatile)))
        return found

    def _flushes(self, folder: str) -> int | None:
        fields = (self._system.read(f"{folder}/stat") or "").split()
        return int(fields[_FLUSHES_FIELD]) if len(fields) > _FLUSHES_FIELD else None

    def _flushes_since(self, folder: str) -> int | None:
        before = self._before[folder]
        now = self._flushes(folder)
        return None if before is None or now is None else now - before

    def _names(self, folders: list[str]) -> str:
        return join_words(dict.fromkeys(self._disks[folder] for folder in folders))
