"""SPDK for tests: a real build where one is named, and a stand-in that does nothing."""

import os
from pathlib import Path

import pytest

REAL = os.environ.get("NVMETUNE_SPDK_DIR")
WHY_NOT = "NVMETUNE_SPDK_DIR names no SPDK build."
needs_spdk = pytest.mark.skipif(not REAL, reason=WHY_NOT)


def stand_in(folder, version="26.05", edit=lambda program: program):
    """Its perf ends at once and with success, as the real one does when it finds no drive."""
    perf = Path(folder, "build/bin/spdk_nvme_perf")
    perf.parent.mkdir(parents=True, exist_ok=True)
    perf.write_bytes(edit(Path("/bin/true").read_bytes()) + f"SPDK v{version}\0".encode())
    return folder
