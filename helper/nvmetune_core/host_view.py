"""The files that the checklist reads and Flatpak hides. Outside it, any user may read them."""

import glob
import os
import re
import stat

from nvmetune_core.machine.power import DEVICE_TREE_CHASSIS, MEM_SLEEP, SLEEP_STATES
from nvmetune_core.system import SYSTEM_PATH, System

#: In the sandbox these are missing, or are the sandbox's own.
HIDDEN = (
    *("/sys/module", "/sys/kernel", "/sys/fs", "/sys/power", "/sys/firmware", "/proc/sys/net"),
    *("/etc", "/boot", "/run", "/usr", "/sbin", "/bin"),
)
MOUNTS = "/proc/self/mountinfo"
_BOOT_TOOLS = ("update-grub", "grubby", "kernelstub", "rpm-ostree")
_REBUILDERS = ("update-initramfs", "dracut", "mkinitcpio")
_WHOLE = (
    *("/sys/module/nvme/parameters/poll_queues", "/sys/module/nvme/initstate"),
    *("/sys/module/pcie_aspm/parameters/policy", "/sys/module/zswap/parameters/enabled"),
    *("/sys/module/ice/taint", "/sys/power/resume*", "/sys/firmware/acpi/platform_profile*"),
    *("/sys/kernel/mm/transparent_hugepage/[de]*", "/sys/kernel/mm/transparent_hugepage/*/enabled"),
    *("/proc/sys/net/core/[bnrsw]*", "/proc/sys/net/ipv4/tcp_[mrw]*", "/etc/tuned/active_profile"),
    *("/etc/default/grub.d/zz-nvmetune-*", "/etc/modprobe.d/zz-nvmetune-*"),
    *("/etc/tuned/ppd.conf", "/usr/lib/tuned/profiles/*performance/tuned.conf"),
    *(MEM_SLEEP, SLEEP_STATES, DEVICE_TREE_CHASSIS),
)
_NAMES_ONLY = (
    *("/sys/fs/cgroup/system.slice/*.service", "/sys/fs/btrfs/*/devices/*", "/run/nvmetune/*"),
    *("/run/ostree-booted", "/etc/default/grub.d", "/etc/modprobe.d", "/etc/mkinitcpio.d/*"),
    *("/etc/kernelstub/configuration", "/etc/systemd/system/multi-user.target.wants/tlp.service"),
    *(f"{folder}/{n}" for folder in SYSTEM_PATH.split(":") for n in _BOOT_TOOLS + _REBUILDERS),
)


def read_host_view(system: System) -> dict[str, str]:
    def found(patterns: tuple[str, ...]) -> list[str]:
        paths = (p for each in patterns for p in glob.glob(glob.escape(system.path("")) + each))
        return [path[len(system.path("")) :] for path in paths if _is_public(path)]

    view = dict.fromkeys(found(_NAMES_ONLY), "")
    view |= {path: system.read(path) or "" for path in found(_WHOLE)}
    for path in found(("/boot/config-*",)):
        view[path] = "\n".join(re.findall(r"^.*CONFIG_RCU.*", system.read(path) or "", re.M))
    return view | {MOUNTS: system.read("/proc/1/mountinfo") or ""}


def _is_public(path: str) -> bool:
    try:
        return path.isprintable() and bool(os.stat(path).st_mode & stat.S_IROTH)
    except OSError:
        return False
