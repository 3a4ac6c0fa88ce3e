"""The tunables of paging."""

from collections.abc import Sequence

from nvmetune_core.machine.drives import Route
from nvmetune_core.system import System
from nvmetune_core.tunables.controls import Attribute, Control
from nvmetune_core.tunables.tunable import Finder, Tunable

_THP = "/sys/kernel/mm/transparent_hugepage"


def _sysctl(name: str) -> Finder:
    return lambda system, _: [Attribute(system, f"/proc/sys/{name}")]


def _huge_pages(system: System, _: Sequence[Route]) -> list[Control]:
    def one_size(name: str) -> Control:
        """A size that has been turned on by itself ignores the main switch."""
        control = Attribute(system, f"{_THP}/{name}/enabled")
        spellings = {"never": "inherit" if control.read() == "inherit" else "never"}
        return Attribute(system, control.location, spellings=spellings)

    reserve = Attribute(system, "/proc/sys/vm/min_free_kbytes")  # The switch works it out anew.
    return [
        Attribute(system, f"{_THP}/defrag", spellings={"never": "never"}),
        Attribute(system, f"{_THP}/enabled", companions=[reserve]),
        *map(one_size, system.names(_THP, "hugepages-[0-9]+kB")),
    ]


MEMORY_TUNABLES = (
    Tunable("page-cluster", "Swap read-ahead", {"0"}, _sysctl("vm/page-cluster")),
    Tunable("thp", "Transparent huge pages", {"never", "always"}, _huge_pages),
    Tunable("numa-balancing", "NUMA balancing", {"0"}, _sysctl("kernel/numa_balancing")),
    Tunable("watermark", "Early reclaim", {"400"}, _sysctl("vm/watermark_scale_factor")),
)
