"""A capture with nothing personal. Outside sysfs, a file is in it only if it is named here."""

import os
import re
from collections.abc import Iterator

from nvmetune.bundle.file import Capture
from nvmetune.bundle.recording import Recorder, record
from nvmetune.host import Host
from nvmetune.machine.control_groups import GROUPS
from nvmetune.machine.trimming import read_trimming
from nvmetune_core.machine.blocks import BlockGraph, Mount, unescape
from nvmetune_core.machine.cpus import read_cpuinfo
from nvmetune_core.machine.programs_io import read_group

#: Attributes of sysfs that hold an identifier or a name, each with what it names.
_PRIVATE_ATTRIBUTES = {"serial": "serial", "wwid": "id", "name": "volume", "backing_file": "file"}
_PRIVATE_IN_PATHS = re.compile(r"(?<=/power_supply/)[^/]+|(?<=^/sys/fs/btrfs/)[^/]+|(?<=/md_)[^/]+")
_OF_THE_NETWORK = re.compile(r"/net(/|$)")
_KEPT_WHOLE = re.compile(
    r"/proc/(meminfo|uptime|xen/capabilities|sys/vm/[\w-]+|irq/\d+/(smp_)?affinity\w*"
    r"|sys/kernel/(osrelease|io_uring_disabled|numa_balancing))"
    r"|/etc/(default/grub|modprobe)\.d/zz-nvmetune-[\w.-]+"
)
_KEPT_BY_NAME = re.compile(
    r"/proc/irq/\d+(/nvme\d+q\d+)?|/run/ostree-booted|/usr/lib/systemd|/etc/systemd/system"
    r"|/etc/default/grub\.d|/etc/kernelstub/configuration|(/usr(/local)?)?/s?bin/[\w-]+"
    r"|/(etc|run|usr/lib|lib)/systemd/system/[\w-]+\.target\.wants/(fstrim\.timer|tlp\.service)"
)
#: An interrupt's handler can bear a network interface's name.
_OTHER_HANDLER = re.compile(r"(/proc/irq/\d+)/(?!nvme\d+q\d+$).+")
_USUAL_FOLDERS = re.compile(r"boot|efi|home|var|tmp|usr|srv|opt|mnt|media|run|log|lib|sysroot")
_USUAL_GROUPS = re.compile(
    r"(system|user|machine|app|session|background)\.slice|user-\d+\.slice|user@\d+\.service"
    r"|(init|session-\d+)\.scope|blkio|systemd|unified|(io|blkio\.throttle)\.[a-z_.]+|cgroup\.type"
)
_PLAIN_OPTION = re.compile(r"[a-z_0-9]+|(compress|compress-force|commit|data|discard)=[\w:-]+")
_BOOT_ARGUMENT = re.compile(
    r"(nvme|nvme_core|pcie_aspm|iommu|intel_iommu|amd_iommu|intel_pstate|amd_pstate|intel_idle"
    r"|processor|idle|swiotlb|rcu_nocbs|mitigations|clocksource|nosmt|nvmetune)([.=][\w.,=-]+)?"
)
_CPU_FIELDS = ("vendor_id", "model name", "microcode", "cpu MHz", "flags", "Features")


def capture(host: Host) -> Capture:
    recorder = record(host)
    hider = _Hider(recorder)
    captured = hider.sysfs()
    captured.files |= dict(hider.other_files())
    named = filter(_KEPT_BY_NAME.fullmatch, recorder.asked | recorder.listed)
    handlers = filter(None, map(_OTHER_HANDLER.fullmatch, recorder.listed))
    captured.folders += sorted({*named, *(f"{each[1]}/device" for each in handlers)})
    return captured


class _Hider:
    """One name always gets one stand-in, so the files still fit together."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._stand_ins: dict[tuple[str, str], str] = {}
        #: The checklist asks for its daemons by name. It only lists the user's own.
        self._daemons = {os.path.basename(p) for p in recorder.asked if p.endswith(".service")}

    def _stand_in(self, kind: str, name: str) -> str:
        return self._stand_ins.setdefault((kind, name), f"{kind}{len(self._stand_ins) + 1}")

    def sysfs(self) -> Capture:
        raw = self._recorder.of_sysfs()
        kept = {
            path: self._sysfs_path(path)
            for path in (*raw.folders, *raw.files, *raw.links, *raw.links.values())
            if path.startswith("/sys/") and not _OF_THE_NETWORK.search(path)
        }
        return Capture(
            folders=[kept[path] for path in raw.folders if path in kept],
            files={kept[p]: self._attribute(p, text) for p, text in raw.files.items() if p in kept},
            links={kept[p]: kept[to] for p, to in raw.links.items() if p in kept and to in kept},
        )

    def _sysfs_path(self, path: str) -> str:
        if path.startswith(f"{GROUPS}/"):
            return GROUPS + self._group(path.removeprefix(GROUPS))
        return _PRIVATE_IN_PATHS.sub(lambda found: self._stand_in("name", found[0]), path)

    def _attribute(self, path: str, text: str) -> str:
        name = os.path.basename(path)
        if name == "uuid":  # A mapped device's starts with its kind, such as CRYPT-LUKS2-.
            kind = re.match(r"CRYPT-[A-Z0-9]+-|LVM-|mpath-|", text)
            return f"{kind[0] if kind else ''}{self._stand_in('id', text)}"
        if name in _PRIVATE_ATTRIBUTES and text:
            return self._stand_in(_PRIVATE_ATTRIBUTES[name], text)
        return text

    def _group(self, group: str) -> str:
        def shown(name: str) -> str:
            is_usual = not name or name in self._daemons or _USUAL_GROUPS.fullmatch(name)
            return name if is_usual else self._stand_in("group", name)

        return "/".join(map(shown, group.split("/")))

    def _folder(self, folder: str) -> str:
        return "/".join(
            name if not name or _USUAL_FOLDERS.fullmatch(name) else self._stand_in("folder", name)
            for name in folder.split("/")
        )

    def _device(self, name: str) -> str:
        return self._sysfs_path(f"/dev/{name}")

    def other_files(self) -> Iterator[tuple[str, str]]:
        system = self._recorder
        texts = dict(system.texts)
        for path, text in texts.items():
            if _KEPT_WHOLE.fullmatch(path):
                yield path, text
            elif path.endswith("/systemd/system/fstrim.timer"):  # An empty one is masked.
                yield path, text and "[Timer]"
            elif path.startswith(("/boot/config-", "/usr/lib/modules/")):
                yield path, "\n".join(re.findall(r"^.*CONFIG_RCU.*", text, re.MULTILINE))
        cpu = read_cpuinfo(system)
        yield "/proc/cpuinfo", "\n".join(f"{key} : {cpu[key]}" for key in _CPU_FIELDS if key in cpu)
        if "/proc/cmdline" in texts:
            yield "/proc/cmdline", " ".join(_boot_arguments(texts["/proc/cmdline"]))
        if group := read_group(system):
            yield "/proc/self/cgroup", f"0::{self._group(group)}"
        if (trimming := read_trimming(system)) and trimming.by_cron:
            yield "/etc/crontab", "fstrim"
        blocks = BlockGraph(system)
        yield "/proc/self/mountinfo", "\n".join(self._mount(m, blocks) for m in blocks.mounts)
        if "/proc/swaps" in texts:
            heading, *areas = texts["/proc/swaps"].split("\n")
            yield "/proc/swaps", "\n".join([heading, *(self._swap(a, blocks) for a in areas)])
        if "/etc/fstab" in texts:
            rows = (line.split() for line in texts["/etc/fstab"].split("\n"))
            folders = (unescape(row[1]) for row in rows if len(row) > 1 and row[0][0] != "#")
            yield "/etc/fstab", "\n".join(f"none {self._folder(each)}" for each in folders)

    def _mount(self, mount: Mount, blocks: BlockGraph) -> str:
        devices = blocks.devices_of(mount)
        source = self._device(devices[0]) if devices else self._stand_in("source", mount.source)
        options = ",".join(filter(_PLAIN_OPTION.fullmatch, dict.fromkeys(mount.options))) or "rw"
        kind = mount.file_system.partition(".")[0]  # A FUSE program chooses what follows the dot.
        place = f"{mount.mount_id} {mount.parent_id} {mount.number} / {self._folder(mount.folder)}"
        return f"{place} {options.partition(',')[0]} - {kind} {source} {options}"

    def _swap(self, line: str, blocks: BlockGraph) -> str:
        path, *figures = line.split()
        device = blocks.named(unescape(path))
        return " ".join(
            [self._device(device) if device else self._folder(unescape(path)), *figures]
        )


def _boot_arguments(line: str) -> Iterator[str]:
    for word in line.split():
        if word.startswith("BOOT_IMAGE="):  # Only GRUB sets it.
            yield "BOOT_IMAGE=/vmlinuz"
        elif _BOOT_ARGUMENT.fullmatch(word):
            yield word
