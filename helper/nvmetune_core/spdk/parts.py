"""The programs and plugins of an SPDK, in a build folder or an installation."""

import mmap
import os
import re
from typing import NamedTuple

OLDEST = (24, 9)
#: By the engine that each gives: its places in a build folder, and under an installation's prefix.
PLACES = {
    "spdk-perf": ("build/bin/spdk_nvme_perf", "bin/spdk_nvme_perf"),
    "spdk-bdevperf": ("build/examples/bdevperf", "bin/bdevperf", "bin/spdk_bdevperf"),
    "spdk-fio-nvme": ("build/fio/spdk_nvme", "lib/fio/spdk_nvme", "lib64/fio/spdk_nvme"),
    "spdk-fio-bdev": ("build/fio/spdk_bdev", "lib/fio/spdk_bdev", "lib64/fio/spdk_bdev"),
    "nvmf-target": ("build/bin/nvmf_tgt", "bin/nvmf_tgt"),
}
#: What fio calls each plugin's engine.
FIO_ENGINES = {"spdk-fio-nvme": "spdk", "spdk-fio-bdev": "spdk_bdev"}
_SHARED_PARTS = {"spdk-fio-bdev-batched": "spdk-fio-bdev"}
PREFIXES = ("/usr/local", "/usr")


class Part(NamedTuple):
    name: str
    #: Why it cannot be used; empty where it can.
    problem: str


class Spdk(NamedTuple):
    #: Empty where there is no SPDK.
    version: str
    parts: list[Part]

    def problem_with(self, name: str) -> str:
        return dict(self.parts).get(part_for(name), "This SPDK does not have it.")


def part_for(name: str) -> str:
    """Takes a part's name or an engine's."""
    return _SHARED_PARTS.get(name, name)


def find_parts(folder: str) -> dict[str, str]:
    paths = {name: [f"{folder}/{place}" for place in places] for name, places in PLACES.items()}
    found = {name: next(filter(os.path.isfile, each), None) for name, each in paths.items()}
    return {name: path for name, path in found.items() if path}


def version_in(path: str) -> str | None:
    """Read from the file, so that nothing has to be run to learn it."""
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
            found = re.search(rb"SPDK v([0-9]{2}\.[0-9]{2}(?:\.[0-9]{1,3})?(?:-pre)?)", content)
            return found[1].decode() if found else None
    except (OSError, ValueError):
        return None


def is_supported(version: str) -> bool:
    return (int(version[:2]), int(version[3:5])) >= OLDEST
