"""The settings of the whole machine that bear on every drive."""

import re

from nvmetune.machine.look.model import DirtyLimits, Processor
from nvmetune.machine.look.reading import read_count
from nvmetune_core.machine.cpus import CPU_FOLDER, read_cpuinfo
from nvmetune_core.system import System

_CLOCK = "/sys/devices/system/clocksource/clocksource0"
#: With these drivers the processor chooses its own clock, under the governor `powersave` too.
_SELF_SCALING = ("intel_pstate", "amd-pstate-epp")


def read_processor(system: System) -> Processor:
    processor = Processor(
        clock_source=system.read(f"{_CLOCK}/current_clocksource"),
        clock_sources=(system.read(f"{_CLOCK}/available_clocksource") or "").split(),
    )
    cpuinfo = read_cpuinfo(system)
    if features := cpuinfo.get("flags") or cpuinfo.get("Features"):
        processor.has_aes = "aes" in features.split()
    for name in system.names(f"{CPU_FOLDER}/cpufreq", "policy[0-9]+"):
        policy = f"{CPU_FOLDER}/cpufreq/{name}"
        if not (governor := system.read(f"{policy}/scaling_governor")):
            continue
        preference = system.read(f"{policy}/energy_performance_preference")
        scales_itself = preference or system.read(f"{policy}/scaling_driver") in _SELF_SCALING
        if governor not in processor.governors:
            processor.governors.append(governor)
        if preference and preference not in processor.preferences:
            processor.preferences.append(preference)
        if preference == "power" or (governor == "powersave" and not scales_itself):
            processor.is_held_down = True
    return processor


def read_dirty_limits(system: System) -> DirtyLimits | None:
    def count(name: str) -> int | None:
        return read_count(system, f"/proc/sys/vm/dirty_{name}")

    if (ratio := count("ratio")) is None:
        return None
    return DirtyLimits(
        ratio=ratio,
        limit_bytes=count("bytes") or 0,
        background_ratio=count("background_ratio") or 0,
        background_bytes=count("background_bytes") or 0,
    )


def bounces_all_io(system: System) -> bool | None:
    if (arguments := system.read("/proc/cmdline")) is None:
        return None
    return re.search(r"(^| )swiotlb=([0-9,]*,)?force\b", arguments) is not None
