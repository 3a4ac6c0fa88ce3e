"""Other programs' loads on a made-up machine, which move its counters as time passes."""

import functools
from collections import Counter, defaultdict

from nvmetune.cli import watching
from nvmetune.measure.watching.watch import Watch

#: The fields of a block device's `stat`. The others stay at 0.
_PLACES = {
    **{"reads": 0, "read_sectors": 2, "read_ms": 3, "writes": 4, "write_sectors": 6},
    **{"write_ms": 7, "busy_ms": 9, "queue_ms": 10, "discards": 11, "discard_sectors": 13},
    **{"discard_ms": 14, "flushes": 15, "flush_ms": 16},
}
#: For each second: 4 KiB reads of 200 µs, 16 KiB writes of 1 ms, and flushes of 2 ms.
DATABASE = {
    **{"reads": 1000, "read_sectors": 8000, "read_ms": 200},
    **{"writes": 250, "write_sectors": 8000, "write_ms": 250},
    **{"flushes": 50, "flush_ms": 100, "discards": 2, "discard_sectors": 4096, "discard_ms": 10},
    **{"queue_ms": 560, "busy_ms": 400},
}
DATABASE_BYTES_S = 8000 * 512


class OtherLoads:
    """It is the watch's clock too, so that no test waits."""

    def __init__(self, machine):
        self._machine = machine
        self._now_s = 0.0
        self._rates = {}
        self._counts = defaultdict(Counter)
        self._events = []
        self.waiting_share = 0
        self._waited_us = 0
        for number in (0, 1):
            self.on(machine.disk(number))

    def on(self, folder, **rates):
        self._rates["device", folder] = rates
        self.advance(0)

    def by(self, pid, name, unit="session-1.scope", read_bytes=0, write_bytes=0):
        group = f"0::/system.slice/{unit}"
        self._machine.put(f"proc/{pid}", stat=f"{pid} ({name}) S 1 1 1", cgroup=group)
        self._rates["process", pid] = {"read": read_bytes, "write": write_bytes}
        self.advance(0)

    def at(self, seconds, action):
        self._events.append((seconds, action))

    def time_the_command_line(self, monkeypatch):
        monkeypatch.setattr(watching, "Watch", functools.partial(Watch, clock=self))

    def monotonic(self):
        return self._now_s

    def sleep(self, seconds):
        self._now_s += max(seconds, 1e-9)
        self.advance(seconds)
        for event in [each for each in self._events if each[0] <= self._now_s]:
            self._events.remove(event)
            event[1]()

    def remove(self, folder):
        del self._rates["device", folder]

    def advance(self, seconds):
        for (kind, place), rates in list(self._rates.items()):
            counts = self._counts[kind, place]
            counts.update({name: rate * seconds for name, rate in rates.items()})
            if kind == "device":
                fields = [0] * 17
                for name, count in counts.items():
                    fields[_PLACES[name]] = round(count)
                self._replace(f"{place}/stat", " ".join(map(str, fields)))
            else:
                moved = f"read_bytes: {counts['read']:.0f}\nwrite_bytes: {counts['write']:.0f}"
                self._replace(f"proc/{place}/io", f"{moved}\ncancelled_write_bytes: 0")
        self._waited_us += self.waiting_share * seconds * 1e6
        self._replace("proc/pressure/io", f"some avg10=0.00 total={self._waited_us:.0f}")

    def _replace(self, path, text):
        """Whole, since another thread or process may be reading it."""
        self._machine.write(f"{path}.new", text)
        (self._machine.root / f"{path}.new").replace(self._machine.root / path)
