"""The plan as a TuneD profile.

TuneD restores its sections from the last to the first, but the lines of one section from the
first to the last. So a value that another setting locks or resets stands in an earlier section.
"""

import os
import re
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from nvmetune.checklist.finding import Edit
from nvmetune.machine.snapshot import Machine
from nvmetune.outputs import EXPORT_MARK
from nvmetune.tuning.export.selection import (
    POLICIES,
    ExportSelection,
    ExportStep,
    comment,
    is_file,
    tool_command,
)
from nvmetune_core.machine.cpus import CPU_FOLDER
from nvmetune_core.machine.drives import Drive, Namespace
from nvmetune_core.machine.pci import PCI_DEVICES
from nvmetune_core.tunables.catalog import TUNABLES
from nvmetune_core.tunables.tunable import WriteMode

_MULTIPATH_DISKS = "/sys/devices/virtual/nvme-subsystem"
_ASPM_SUBSTATES = "l1_[12]_*"
_THP_OPTIONS = {
    "/sys/kernel/mm/transparent_hugepage/enabled": "transparent_hugepages",
    "/sys/kernel/mm/transparent_hugepage/defrag": "transparent_hugepage.defrag",
}


class _Section(Enum):
    """In the order of applying, each with the lines that start it."""

    SYSFS_FIRST = ("# Later sections lock or reset these.", "[sysfs_first]", "type=sysfs")
    SYSCTL_FIRST = ("# Later sections reset these.", "[sysctl_first]", "type=sysctl")
    # Without these two options, TuneD may add tuning of its own that follows the load.
    CPU = ("[cpu]", "force_latency=None")
    DISK = ("[disk]", "dynamic=false")
    VM = ("[vm]",)
    SYSCTL = ("[sysctl]",)
    SYSFS = ("[sysfs]",)
    SERVICE = ("[service]",)
    SYSFS_LAST = ("# A stopped thread takes no other setting.", "[sysfs_last]", "type=sysfs")
    BOOTLOADER = ("[bootloader]",)


class _Option(NamedTuple):
    section: _Section
    name: str
    value: str


_DISK_PATTERN = "devices_udev_regex"
_FIXED = {
    # Within [cpu] it would be restored while the performance governor still refuses that.
    "energy-preference": _Option(
        _Section.SYSFS_FIRST, f"{POLICIES}/energy_performance_preference", "performance"
    ),
    "governor": _Option(_Section.CPU, "governor", "performance"),
    # [cpu] would need x86_energy_perf_policy to be installed.
    "energy-bias": _Option(_Section.SYSFS, f"{CPU_FOLDER}/cpu[0-9]*/power/energy_perf_bias", "0"),
    "c-states": _Option(_Section.CPU, "pm_qos_resume_latency_us", "n/a"),
    "irqbalance": _Option(_Section.SERVICE, "service.irqbalance", "stop"),
    "smt": _Option(_Section.SYSFS_LAST, f"{CPU_FOLDER}/smt/control", "off"),
}


def obstacle(step: ExportStep, drives_are_chosen: bool) -> str | None:
    if step.tunable in _FIXED or step.declared.at_boot:
        return None
    if command := tool_command(step.edits[0]):
        return f"TuneD could not take it back. Use the shell export, which runs `{command}`."
    if step.tunable == "irq-affinity" or step.declared.write_mode is WriteMode.ONLY_IF_EMPTY:
        return "TuneD cannot check what is set there already. Use the shell export."
    if step.tunable == "dirty-limits":
        return "TuneD could not put a ratio back in place of bytes. Use the shell export."
    if not all(map(is_file, step.edits)):
        return "Only `nvmetune apply` can set it."
    # Fabrics' controllers and multipath disks hang from no slot.
    has_no_slot = any(edit.setting.startswith("/sys/devices/virtual/") for edit in step.edits)
    if has_no_slot and _goes_by_slot(step, drives_are_chosen):
        return "TuneD cannot tell this drive from the others. Use the shell export."
    return None


def _goes_by_slot(step: ExportStep, drives_are_chosen: bool) -> bool:
    """TuneD cannot ask whether a drive is zoned or holds swap, so it gets this machine's."""
    if not step.is_for_drives:
        return False
    return drives_are_chosen or step.is_for_swap or step.tunable == "scheduler"


def profile(selection: ExportSelection, machine: Machine) -> str:
    drives = {placed.drive.name: placed.drive for placed in machine.drives}
    options: dict[_Option, ExportStep] = {}
    slots: dict[str, dict[str, None]] = {}
    for step in selection.steps:
        if step.is_for_drives:
            drive = drives[step.finding.drive or ""]
            by_slot = _goes_by_slot(step, selection.drives is not None)
            if by_slot:
                slot = f"{drive.address} (here {drive.model or 'an NVMe drive'})"
                slots.setdefault(slot, {})[step.finding.title] = None
            own = _of_drive(step, drive, by_slot)
        else:
            own = _of_machine(step)
        for option in own:
            options.setdefault(option, step)
    lines = [
        f"{EXPORT_MARK} Save it as /etc/tuned/profiles/nvmetune/tuned.conf (before",
        "# TuneD 2.23: without `profiles/`), then run `tuned-adm profile nvmetune`.",
        "# `tuned-adm off`, or another profile, puts the settings back.",
    ]
    for slot, titles in slots.items():
        lines += comment(f"For the drive at the PCI address {slot}: {', '.join(titles)}.")
    if selection.drives is None:
        lines += comment("A drive setting with no address above goes to every NVMe drive.")
    for sentence in selection.left_out:
        lines += comment(sentence)
    lines += ["", "[main]", "summary=Low NVMe latency, as nvmetune planned it"]
    for section in _Section:
        lines += _section_lines(section, options)
    return "\n".join([*lines, ""])


def _section_lines(section: _Section, options: dict[_Option, ExportStep]) -> list[str]:
    own = {option: step for option, step in options.items() if option.section is section}
    if not own:
        return []
    lines = ["", *section.value]
    if patterns := [option.value for option in own if option.name == _DISK_PATTERN]:
        lines.append(f"{_DISK_PATTERN}=^DEVPATH=.*/({'|'.join(patterns)})$")
    explained = set()
    for option, step in own.items():
        if step.finding.id not in explained:
            explained.add(step.finding.id)
            lines += step.comment
        if option.name != _DISK_PATTERN:
            lines.append(f"{option.name}={option.value}")
    return lines


def _of_machine(step: ExportStep) -> Iterator[_Option]:
    if step.tunable in _FIXED:
        yield _FIXED[step.tunable]
    elif step.declared.at_boot:
        name = f"cmdline_nvmetune_{step.tunable.replace('-', '_')}"
        yield _Option(_Section.BOOTLOADER, name, _plain(step.kernel_argument))
    elif step.tunable == "turbo":
        yield from _turbo(step)
    elif step.tunable == "p-states":  # The kernel holds each CPU under its own maximum.
        highest = _output(f"cat {POLICIES}/scaling_max_freq | sort -n | tail -n 1")
        yield _Option(_Section.SYSFS, f"{POLICIES}/scaling_min_freq", highest)
    else:
        if step.tunable == "thp":  # Its switch works the reserve out anew.
            reserve = _as_it_is("/proc/sys/vm/min_free_kbytes")
            yield _Option(_Section.SYSCTL_FIRST, "vm.min_free_kbytes", reserve)
        yield from map(_of_file, step.edits)


def _turbo(step: ExportStep) -> Iterator[_Option]:
    """Both Intel's control and the others'. The option `boost` would not restore Intel's."""
    no_turbo, boost = ("0", "1") if step.value == "on" else ("1", "0")
    floor = f"{CPU_FOLDER}/intel_pstate/min_perf_pct"
    yield _Option(_Section.SYSFS_FIRST, floor, _as_it_is(floor))
    yield _Option(_Section.CPU, "no_turbo", no_turbo)
    is_per_policy = os.path.basename(os.path.dirname(step.edits[0].setting)).startswith("policy")
    folder = POLICIES if is_per_policy else f"{CPU_FOLDER}/cpufreq"
    yield _Option(_Section.SYSFS, f"{folder}/boost", boost)


def _of_file(edit: Edit) -> _Option:
    """A file that has the same name on every machine."""
    path = _plain(edit.setting)
    *others, value = map(_plain, edit.after.split())
    if path in _THP_OPTIONS:
        return _Option(_Section.VM, _THP_OPTIONS[path], value)
    is_sysctl = path.startswith("/proc/sys/")
    write_mode = TUNABLES[edit.tunable].write_mode
    if write_mode is WriteMode.ONLY_LOWER:
        value = _output(f"(cat {path}; echo {value}) | sort -n | head -n 1")
    elif write_mode is WriteMode.ONLY_RAISE and others:  # TuneD's `>` compares single numbers only.
        value = _output(f"set -- $(cat {path}); echo $1 $2 $(($3 > {value} ? $3 : {value}))")
    elif write_mode is WriteMode.ONLY_RAISE and is_sysctl:
        value = f">{value}"
    elif write_mode is WriteMode.ONLY_RAISE:
        value = _output(f"(cat {path}; echo {value}) | sort -n | tail -n 1")
    if is_sysctl:
        return _Option(_Section.SYSCTL, path.removeprefix("/proc/sys/").replace("/", "."), value)
    return _Option(_Section.SYSFS, path, value)


def _of_drive(step: ExportStep, drive: Drive, by_slot: bool) -> Iterator[_Option]:
    controller = "/sys/class/nvme/nvme*"
    if by_slot:
        controller = f"{PCI_DEVICES}/{_plain(drive.address)}/nvme/nvme*"
    if step.tunable == "apst":
        yield _Option(_Section.SYSFS, f"{controller}/power/pm_qos_latency_tolerance_us", "0")
    elif step.tunable == "aspm":
        # Turning L1 off turns its substates off, and turning it on again does not bring them back.
        yield _Option(_Section.SYSFS_FIRST, f"{controller}/device/link/{_ASPM_SUBSTATES}", "0")
        yield _Option(_Section.SYSFS, f"{controller}/device/link/l0s_aspm", "0")
        yield _Option(_Section.SYSFS, f"{controller}/device/link/l1_aspm", "0")
    else:
        wwids = {edit.wwid for edit in step.edits}
        for namespace in drive.namespaces:
            if namespace.wwid not in wwids:
                continue
            number = _number(namespace) if by_slot else "*"
            queue = f"{controller}/nvme*n{number}/queue"
            if step.tunable == "scheduler":
                yield from _scheduler(step.value, drive, namespace, queue)
            else:
                yield from _of_queue(step.edits[0], queue, by_slot)


def _of_queue(edit: Edit, queue: str, by_slot: bool) -> Iterator[_Option]:
    name = _plain(os.path.basename(edit.setting))
    value = _plain(edit.after)
    yield _Option(_Section.SYSFS, f"{queue}/{name}", value)
    if edit.tunable == "iostats" and not by_slot:  # A multipath disk has a switch of its own.
        yield _Option(_Section.SYSFS, f"{_MULTIPATH_DISKS}/*/nvme*n*/queue/{name}", value)


def _scheduler(name: str, drive: Drive, namespace: Namespace, queue: str) -> Iterator[_Option]:
    length = f"{queue}/nr_requests"  # Each switch of the scheduler resets it.
    yield _Option(_Section.SYSFS_FIRST, length, _as_it_is(length))
    if namespace.is_multipath:  # [disk] does not see a multipath disk's paths.
        yield _Option(_Section.SYSFS, f"{queue}/scheduler", name)
        return
    slot = re.escape(_plain(drive.address))
    disk = f"{slot}/nvme/nvme[0-9]+/nvme[0-9]+n{_number(namespace)}"
    yield _Option(_Section.DISK, _DISK_PATTERN, disk)
    yield _Option(_Section.DISK, "elevator", name)


def _number(namespace: Namespace) -> str:
    return namespace.name.rpartition("n")[2]


def _as_it_is(path: str) -> str:
    """Changes nothing, but has TuneD save the value and restore it."""
    return _output(f"cat {path} || true")


def _output(command: str) -> str:
    """What a shell command prints at the moment when TuneD applies the profile."""
    escaped = command.replace(":", r"\:")
    return "${f:strip:${f:exec:sh:-c:" + escaped + "}}"


def _plain(text: str) -> str:
    """A captured machine's names and values are others' text, and must not become commands."""
    return re.sub(r"[^\w/.,:=+-]", "?", text, flags=re.ASCII)
