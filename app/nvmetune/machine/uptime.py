"""How long the machine has been up, with any time that it slept."""

import re

from nvmetune_core.system import System


def read_uptime_s(system: System) -> float | None:
    seconds = re.match(r"[0-9]{1,12}(\.[0-9]+)?", system.read("/proc/uptime") or "")
    return float(seconds[0]) if seconds else None
