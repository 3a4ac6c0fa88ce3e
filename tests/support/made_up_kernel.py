"""Gives a made-up machine's files the side effects that a real kernel's have.

Standard library only: it runs inside the helper.
"""

import errno
import json
import os
import re
import shutil
from pathlib import Path

from nvmetune_core.errors import Failed
from nvmetune_helper.root_system import RootSystem
from tests.support import faults
from tests.support.made_up_card import card_tool

_CPU = "/sys/devices/system/cpu"
_BASE_KHZ = 2400000
_TURBO_KHZ = 3600000
_SECOND_THREADS = (2, 3)
_FILE_TOOLS = ("mkdir", "install", "fallocate", "mkswap", "wipefs", "rm", "shred")


class MadeUpKernel(RootSystem):
    @property
    def confirm_within_s(self):
        return float(self.read("/confirm-within") or 600)

    def ask(self, command):
        return card_tool(self, command)

    def is_roots_alone(self, path):
        return True

    def read(self, path):
        cpu = re.match(rf"{_CPU}/cpufreq/policy([0-9]+)/", path)
        if cpu and super().read(f"{_CPU}/cpu{cpu[1]}/online") == "0":
            return None
        return super().read(path)

    def write(self, path, value):
        with faults.as_one_step(path):
            if path in self.lines("/refuses-writes") or self.read(path) is None:
                raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
            if path in self.lines("/bends-writes"):
                Path(self.path("/bends-writes")).unlink()
                value = "bent"
            if path not in self.lines("/ignores-writes"):
                folder, name = os.path.split(path)
                getattr(self, f"_set_{name}", self._store)(folder, name, value)

    def open_block(self, name, folder, flags=0):
        return os.open(self.path(f"/dev/{name}"), flags & ~os.O_EXCL)

    def load_driver(self, *names):
        pass

    def make_read_only(self, descriptor):
        pass

    def discard(self, descriptor, offset, length):
        if self.exists("/no-discard"):
            raise OSError(errno.EOPNOTSUPP, os.strerror(errno.EOPNOTSUPP))
        if not self.exists("/ignores-discard"):
            self.zero_out(descriptor, offset, length)
        self._store("/", "discarded", f"{offset} {length}")

    def zero_out(self, descriptor, offset, length):
        with faults.as_one_step("zeros"):
            os.pwrite(descriptor, bytes(length), offset)

    def drive_logs(self, namespace):
        pages = (Path(self.path(name)) for name in ("/health-log", "/identify-page"))
        return tuple(page.read_bytes() if page.exists() else b"" for page in pages)

    def drive_features(self, namespace, ids):
        return [self.read_int(f"/features/{feature_id}") for feature_id in ids]

    def run(self, command, timeout_s=60, check=True):
        if command[0] == "dmsetup":
            return self.read(f"/tables/{command[-1]}")
        device = os.path.basename(command[-1])
        if command[0] == "blkid":  # A file has no entry in a partition table.
            return self.read(f"/partition-entries/{device}") or ""
        if command[0] == "wipefs" and (signature := self.read(f"/signatures/{device}")):
            return json.dumps({"signatures": [{"type": signature, "uuid": None, "label": None}]})
        if command[0] == "udevadm":
            return ""
        if command[0] in ("ethtool", "tc"):
            with faults.as_one_step(str(command)):
                return card_tool(self, command)
        if command[0] != "systemctl":
            return super().run(command, timeout_s, check)
        if command[-1] == "fstrim.timer":
            return self._run_timer(command[1])
        if command[1] == "show":
            return self.read("/swap-units") or ""
        with faults.as_one_step(str(command)):
            group = f"/sys/fs/cgroup/system.slice/{command[-1]}"
            if command[1] == "stop":
                shutil.rmtree(self.path(group), ignore_errors=True)
            elif command[1] == "start":
                self._store(group, "cgroup.procs", 700)
        return ""

    def _run_timer(self, verb):
        if verb == "is-active":
            return "active" if self.exists("/run/fstrim.timer") else "inactive"
        files = ["/run/fstrim.timer"]
        if verb in ("enable", "disable"):
            files.append("/etc/systemd/system/timers.target.wants/fstrim.timer")
        with faults.as_one_step(f"{verb} fstrim.timer"):
            for path in files:
                if verb in ("enable", "start"):
                    self._store(*os.path.split(path), "")
                else:
                    Path(self.path(path)).unlink(missing_ok=True)
        return ""

    def run_boot_tool(self, command):
        with faults.as_one_step(str(command)):
            if command[0] in self.lines("/refuses-writes"):
                raise Failed(f"{command[0]} failed: no room")
            if command[0] in _FILE_TOOLS:
                words = [self.path(w) if re.match("/(?!dev/null)", w) else w for w in command]
                return super().run(words)
            return getattr(self, f"_run_{command[0].replace('-', '_')}")(*command[1:]) or ""

    def _run_blkid(self, *words):
        return f"uuid-of-{os.path.basename(words[-1])}"

    def _run_systemctl(self, verb, _, unit):
        """zram-generator's swap unit, which makes the device anew each time that it starts."""
        assert unit == "dev-zram0.swap"
        if verb == "stop":
            self._run_swapoff("/dev/zram0")
        else:
            self._add_swap("/dev/zram0", 100)

    def _run_swapon(self, *words):
        *options, path = words
        if path == "/dev/zram0" and self.exists("/swap-units"):
            raise Failed("swapon failed: read swap header failed")
        lowest = min([-1, *(int(line.split()[4]) for line in self.lines("/proc/swaps")[1:])])
        self._add_swap(path, options[0].partition("=")[2] if options else lowest - 1)

    def _add_swap(self, path, priority):
        kind = "partition" if path.startswith("/dev/") else "file"
        line = f"{path} {kind} 32764 0 {priority}"
        self._store("/proc", "swaps", "\n".join([*self.lines("/proc/swaps"), line]))

    def _run_swapoff(self, path):
        others = [line for line in self.lines("/proc/swaps") if line.split()[0] != path]
        self._store("/proc", "swaps", "\n".join(others))

    def _store(self, folder, name, value):
        os.makedirs(self.path(folder), exist_ok=True)
        Path(self.path(f"{folder}/{name}")).write_text(f"{value}\n")

    def _set_scheduler(self, folder, name, value):
        offered = (self.read(f"{folder}/{name}") or "").replace("[", "").replace("]", "").split()
        menu = dict.fromkeys([*(offered or ["none", "mq-deadline"]), value])
        self._store(folder, name, " ".join(f"[{n}]" if n == value else n for n in menu))
        self._store(folder, "nr_requests", 1023 if value == "none" else 256)

    def _set_dirty_limit(self, folder, name, value):
        """A write to one twin zeroes the other, and no limit in bytes can be 0."""
        stem, _, unit = name.rpartition("_")
        if unit == "bytes" and value == "0":
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
        self._store(folder, name, value)
        self._store(folder, f"{stem}_{'ratio' if unit == 'bytes' else 'bytes'}", 0)

    _set_dirty_bytes = _set_dirty_ratio = _set_dirty_limit
    _set_dirty_background_bytes = _set_dirty_background_ratio = _set_dirty_limit

    def _set_mtu(self, folder, name, value):
        """A VLAN is held under its card's, and stays there when that rises."""
        self._store(folder, name, value)
        for upper in self.names(folder, "upper_.+"):
            above = f"/sys/class/net/{upper.removeprefix('upper_')}"
            self._set_mtu(above, name, min(int(value), self.read_int(f"{above}/mtu")))

    def _set_nr_hugepages(self, folder, name, value):
        self._store(folder, name, value)
        self._store(folder, "free_hugepages", value)

    def _set_driver_override(self, folder, name, value):
        self._store(folder, name, value.strip() or "(null)")

    def _set_unbind(self, folder, _, address):
        function = Path(self.path(f"/sys/bus/pci/devices/{address}")).resolve()
        (function / "driver").unlink()
        if folder.endswith("/nvme"):
            (controller,) = (function / "nvme").iterdir()
            os.unlink(self.path(f"/sys/class/nvme/{controller.name}"))
            os.unlink(self.path(f"/sys/block/{controller.name}n1"))
            (function / "nvme").rename(self.path(f"/unbound-{address}"))

    def _set_bind(self, folder, _, address):
        function = Path(self.path(f"/sys/bus/pci/devices/{address}")).resolve()
        (function / "driver").symlink_to(self.path(folder))
        if folder.endswith("/nvme"):
            Path(self.path(f"/unbound-{address}")).rename(function / "nvme")
            (controller,) = (function / "nvme").iterdir()
            disk = controller / f"{controller.name}n1"
            os.symlink(controller, self.path(f"/sys/class/nvme/{controller.name}"))
            os.symlink(disk, self.path(f"/sys/block/{disk.name}"))
            self._set_scheduler(f"/sys/block/{disk.name}/queue", "scheduler", "none")

    def _set_l1_aspm(self, folder, name, value):
        self._store(folder, name, value)
        if value == "0":
            self._store(folder, "l1_1_aspm", 0)

    def _set_energy_performance_preference(self, folder, name, value):
        if self.read(f"{folder}/scaling_governor") == "performance" != value:
            raise OSError(errno.EBUSY, os.strerror(errno.EBUSY))
        self._store(folder, name, value)

    def _set_scaling_min_freq(self, folder, name, value):
        """Linux remembers the request, and shows it held under the highest frequency."""
        if not self.exists("/forgets-requests"):
            self._store("/run/requests", os.path.basename(folder), value)
        self._store(folder, name, min(int(value), self.read_int(f"{folder}/scaling_max_freq")))

    def _set_no_turbo(self, folder, name, value):
        self._store(folder, name, value)
        highest = _BASE_KHZ if value == "1" else _TURBO_KHZ
        for each in self.names(f"{_CPU}/cpufreq"):
            policy = f"{_CPU}/cpufreq/{each}"
            request = self.read(f"/run/requests/{os.path.basename(policy)}")
            lowest = int(request or super().read(f"{policy}/scaling_min_freq"))
            self._store(policy, "scaling_max_freq", highest)
            self._store(policy, "scaling_min_freq", min(lowest, highest))

    def _set_control(self, folder, name, value):
        self._store(folder, name, value)
        self._store(folder, "active", int(value == "on"))
        self._store(_CPU, "online", "0-3" if value == "on" else "0-1")
        for cpu in _SECOND_THREADS:
            self._store(f"{_CPU}/cpu{cpu}", "online", int(value == "on"))

    def _run_grub_mkconfig(self, _, draft):
        folder = "/etc/default/grub.d"
        drop_ins = " ".join(self.read(f"{folder}/{n}") for n in self.names(folder, r".*\.cfg"))
        words = ["linux /vmlinuz ro", *re.findall(r"(?:nvme\.|rcu_)\w+=[\w-]+", drop_ins)]
        self._store(*os.path.split(draft), " ".join(words))

    def _edit_arguments(self, add=None, remove=None):
        """As grubby does, an argument replaces an earlier one of its name."""
        name = f"{(add or remove).partition('=')[0]}="
        words = [w for w in self.read("/boot/arguments").split() if not w.startswith(name)]
        self._store("/boot", "arguments", " ".join([*words, add] if add else words))

    def _run_grubby(self, first, second=""):
        option, _, word = second.partition("=")
        if first == "--info=ALL":
            return f'args="{self.read("/boot/arguments")}"'
        return self._edit_arguments(**{{"--args": "add", "--remove-args": "remove"}[option]: word})

    def _run_rpm_ostree(self, _, change=""):
        option, _, word = change.partition("=")
        if not change:
            return self.read("/boot/arguments")
        action = {"--append-if-missing": "add", "--delete-if-present": "remove"}[option]
        return self._edit_arguments(**{action: word})

    def _run_kernelstub(self, option, word=""):
        if option == "--delete-options":  # It takes a difference of sets.
            options = sorted(set(self.read("/boot/arguments").split()) - {word})
        else:
            options = option.removeprefix("--options=").split()
        self._store("/boot", "arguments", " ".join(options))
        sections = {"default": {"kernel_options": ["quiet"]}, "user": {"kernel_options": options}}
        self._store("/etc/kernelstub", "configuration", json.dumps(sections))
