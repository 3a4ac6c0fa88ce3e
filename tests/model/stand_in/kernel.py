"""The made-up machine's files: the settings that a run obeys, and the counters that it moves."""

import os
import re

from tests.model.drives import Link
from tests.model.stand_in.world import Fault, overwrite

FIO = "usr/bin/fio"
CLOCK_FILE = "model/clock"
#: Long enough for an Optane drive to have settled.
BOOTED_S = 86_400
_SECTOR_BYTES = 512
_GLITCH_CELSIUS = 84


def _read(path):
    with open(path) as file:
        return file.read().strip()


class Settings:
    """Of one drive, as they are now."""

    def __init__(self, root, name):
        controller = f"{root}/sys/class/nvme/{name}"
        speed = _read(f"{controller}/device/current_link_speed").split()[0]
        self.link = Link(float(speed), int(_read(f"{controller}/device/current_link_width")))
        queue = f"{controller}/{name}n1/queue"
        self.has_poll_queues = _read(f"{queue}/io_poll") == "1"
        self.keeps_counts = _read(f"{queue}/iostats") == "1"
        self.scheduler = re.search(r"\[(.+)\]|^\S+$", _read(f"{queue}/scheduler"))[0].strip("[]")
        self.sends_flushes = _read(f"{queue}/write_cache") == "write back"
        self.wake_tolerance_us = int(_read(f"{controller}/power/pm_qos_latency_tolerance_us"))


def publish(root, world, names):
    """Of the drives, it shows only those named."""
    files = {CLOCK_FILE: _clock_text(world), "proc/stat": _cpu_times(world)}
    files["proc/interrupts"] = _interrupts(world)
    for name in names:
        state = world.drives[name]
        controller = f"sys/class/nvme/{name}"
        files[f"{controller}/{name}n1/stat"] = _disk_stat(state)
        celsius = _GLITCH_CELSIUS if world.clock_s < state.glitch_until_s else state.celsius
        # A drive reports whole kelvins.
        files[f"{controller}/hwmon{name[4:]}/temp1_input"] = str(round(celsius) * 1000 - 150)
    for path, text in files.items():
        overwrite(f"{root}/{path}", f"{text}\n".encode())
    world.save(root)


def _clock_text(world):
    """Of one width, so that a read during the write still finds a number."""
    return f"{world.clock_s:020.9f}"


def _cpu_times(world):
    ticks = os.sysconf("SC_CLK_TCK")

    def line(name, user_s, system_s, cpus=1):
        idle_s = (BOOTED_S + world.clock_s) * cpus - user_s - system_s
        return (
            f"{name} {user_s * ticks:.0f} 0 {system_s * ticks:.0f} {idle_s * ticks:.0f} 0 0 0 0 0 0"
        )

    lines = [line("cpu ", sum(world.user_s), sum(world.system_s), len(world.user_s))]
    for cpu, times in enumerate(zip(world.user_s, world.system_s, strict=True)):
        lines.append(line(f"cpu{cpu}", *times))
    return "\n".join(lines)


def _interrupts(world):
    """Each CPU has a queue of its own on each drive."""
    cpus = len(world.user_s)
    lines = [" ".join(f"CPU{cpu}" for cpu in range(cpus))]
    for state in world.drives.values():
        if Fault.INTERRUPTS_NOT_LISTED in state.faults:
            continue
        commands = f"{state.admin_commands}{' 0' * (cpus - 1)}"
        lines.append(f"{100 + len(lines)}: {commands} PCI-MSIX 0-edge {state.name}q0")
        for cpu in range(cpus):
            counts = f"{'0 ' * cpu}{state.interrupts.get(cpu, 0):.0f}{' 0' * (cpus - cpu - 1)}"
            lines.append(
                f"{100 + len(lines)}: {counts} PCI-MSIX {cpu + 1}-edge {state.name}q{cpu + 1}"
            )
    return "\n".join(lines)


def _disk_stat(state):
    """The 17 fields of /sys/block/DISK/stat."""
    fields = []
    for direction in ("read", "write"):
        sectors = state.counted_bytes[direction] / _SECTOR_BYTES
        fields += [state.requests[direction], 0, sectors, state.waited_s[direction] * 1e3]
    fields += [0, state.busy_s * 1e3, sum(state.waited_s.values()) * 1e3, 0, 0, 0, 0]
    fields += [state.requests["sync"], state.waited_s["sync"] * 1e3]
    return " ".join(f"{field:.0f}" for field in fields)
