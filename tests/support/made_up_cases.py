"""A made-up machine that nothing slows, to plant causes in; and what the causes say of it."""

import struct

import msgspec

from nvmetune.causes.case import Case
from nvmetune.causes.catalog import CAUSES
from nvmetune.causes.evidence import Found
from nvmetune.causes.looking import Looker
from nvmetune.machine.target_lookup import target_to_check
from nvmetune.results.model import FORMAT, Point, Result, Stats
from tests.support.machines import CPU
from tests.support.made_up_volumes import add_device, add_mount

DISK = "sys/block/nvme0n1"
DRIVE = "sys/bus/pci/devices/0000:17:00.0"
PORT = "sys/bus/pci/devices/0000:16:02.0"
CLOCK = "sys/devices/system/clocksource/clocksource0"
GROUPS = "sys/fs/cgroup"
OWN_GROUP = "user.slice/session-1.scope"
TIMER_LINK = "etc/systemd/system/timers.target.wants/fstrim.timer"
UPTIME_S = 600
RATED = {"read": 7000, "write": 5000, "randread": 1e6, "randwrite": 8e5}
_STAT = {"reads": 0, "read_sectors": 2, "read_ms": 3, "writes": 4, "write_sectors": 6}
_STAT |= {"busy_ms": 9, "discards": 11, "discard_ms": 14}


def add_remedy_files(machine):
    """What the tunables that cure a cause work on, with the timer on."""
    machine.write("usr/lib/systemd/system/fstrim.timer", "[Timer]")
    machine.write(TIMER_LINK, "")
    machine.put("proc/sys/vm", dirty_ratio=20, dirty_background_ratio=10)
    machine.put("proc/sys/vm", dirty_bytes=0, dirty_background_bytes=0)
    for number in (0, 1):
        machine.put(f"{machine.disk(number)}/queue", read_ahead_kb=128)


class Patient:
    """Its folder lies on nvme0n1 once `mount` is called. Time passes only when it is told to."""

    def __init__(self, machine, folder):
        self.machine = machine
        self.folder = folder
        self.host = machine.host()
        #: Each is called with the seconds, whenever any pass.
        self.at_work = []
        self._now_s = UPTIME_S
        add_remedy_files(machine)
        for number in (0, 1):
            self.give_a_queue(f"nvme{number}n1", scheduler="[none] bfq", write_cache="write back")
            machine.write(f"sys/kernel/iommu_groups/{number}/type", "DMA-FQ")
        for cpu in range(4):
            policy = f"{CPU}/cpufreq/policy{cpu}"
            machine.put(policy, energy_performance_preference="balance_performance")
        machine.put(CLOCK, current_clocksource="tsc", available_clocksource="tsc hpet")
        machine.put(DRIVE, aer_dev_correctable="TOTAL_ERR_COR 0")
        machine.write("proc/self/cgroup", f"0::/{OWN_GROUP}")
        machine.put(f"{GROUPS}/{OWN_GROUP}")
        machine.write("dev/kmsg", "6,0,0,-;Linux version 6.12.9")
        self.log("nvme nvme0: pci function 0000:17:00.0", at_s=1)
        self.log("nvme nvme1: pci function 0000:02:00.0", at_s=1)

    def give_a_queue(self, name, **files):
        usual = {"discard_max_bytes": 1 << 30, "read_ahead_kb": 128, "logical_block_size": 4096}
        self.machine.put(f"sys/block/{name}/queue", **usual | files)
        self.machine.write(f"sys/block/{name}/stat", " ".join(["0"] * 17))
        return name

    def add_usb_disk(self, speed=5000, driver="uas"):
        device = "sys/devices/pci0000:00/0000:00:14.0/usb2/2-1"
        self.machine.put(device, speed=speed, idVendor="152d", idProduct="0578")
        self.machine.link(f"{device}/2-1:1.0/driver", f"sys/bus/usb/drivers/{driver}")
        self.machine.link("sys/block/sda", f"{device}/2-1:1.0/host6/target6:0:0/6:0:0:0/block/sda")
        return self.give_a_queue(add_device(self.machine, "sda"))

    def mount(self, device="nvme0n1", file_system="ext4", options="rw"):
        add_mount(self.machine, self.folder, file_system, device, options)
        if file_system == "btrfs":
            self.machine.write(f"sys/fs/btrfs/0123-4567/devices/{device}", "")

    def log(self, line, at_s=UPTIME_S - 60):
        records = self.machine.read("dev/kmsg").splitlines()
        records.append(f"4,{len(records)},{at_s * 10**6},-;{line}")
        self.machine.write("dev/kmsg", "\n".join(records))

    def count(self, name="nvme0n1", **added):
        fields = list(map(int, self.machine.read(f"sys/block/{name}/stat").split()))
        for field, amount in added.items():
            fields[_STAT[field]] += int(amount)
        self.machine.write(f"sys/block/{name}/stat", " ".join(map(str, fields)))

    def set_process(self, pid, name, read_bytes, group="user.slice/other.scope", parent=1):
        counts = f"read_bytes: {int(read_bytes)}\nwrite_bytes: 0\ncancelled_write_bytes: 0"
        stat = f"{pid} ({name}) S {parent} 0"
        self.machine.put(f"proc/{pid}", io=counts, stat=stat, cgroup=f"0::/{group}")

    def keep_reading(self, bytes_s, disk="nvme0n1", program=None, group=None):
        """From now on. Without a program or a group, nothing shows who reads."""
        total = 0

        def read(seconds):
            nonlocal total
            amount = bytes_s * seconds
            total += amount
            busy_ms = min(1, bytes_s / 1e8) * seconds * 1000
            self.count(disk, reads=amount / 65536, read_sectors=amount / 512, busy_ms=busy_ms)
            if program:
                self.set_process(4242, program, total)
            number = self.machine.read(f"sys/block/{disk}/dev")
            names = group.split("/") if group else []
            for depth in range(1, len(names) + 1):
                line = f"{number} rbytes={int(total)} wbytes=0"
                self.machine.write(f"{GROUPS}/{'/'.join(names[:depth])}/io.stat", line)

        read(0)
        self.at_work.append(read)

    def monotonic(self):
        return self._now_s

    def sleep(self, seconds):
        self._now_s += seconds
        for work in self.at_work:
            work(seconds)

    def examine(self, points=None, rated=None, during=None, watched=None):
        """Without points it only looks. `watched` gives the sources of a watch of 10 s."""
        seen = self.host.machine()
        target = target_to_check(self.host.system, seen, str(self.folder), self.host.captured)
        looker = Looker(self.host, seen, target, with_own_load=watched is None, clock=self)
        look = looker.first(idle_s=2 if watched is None else 0)
        if points or watched is not None:
            self.sleep(10)
            if during:
                during()
            look = looker.second(watched)
        result = Result(FORMAT, "why", True, self.host.summary(seen), points or [], look=look)
        result.rated = rated or {}
        return Said(msgspec.json.decode(msgspec.json.encode(result), type=Result))


class Said(dict):
    """What each cause that judges from the look says, after the result was stored and read."""

    def __init__(self, result):
        self.result = result
        mine = (each for each in CAUSES.values() if hasattr(each.judge, "__wrapped__"))
        super().__init__({cause.id: cause.judge(Case(result)) for cause in mine})

    @property
    def found(self):
        """Each one's certainty, as `why` would order them."""
        found = [(name, each) for name, each in self.items() if isinstance(each, Found)]
        found.sort(key=lambda pair: (not pair[1].certainty.counts, -pair[1].gravity))
        return {name: str(each.certainty) for name, each in found}


def grid(*caveats, read_us=60, write_us=15, **shares):
    """Points at these shares of `RATED`, and by default all of it. The deep reads get caveats."""
    rates = {name: rate * shares.get(name, 1) for name, rate in RATED.items()}
    deep_reads = _point("randread", 4096, 512, rates["randread"])
    deep_reads.add_caveats(*caveats)
    return [
        _point("read", 10**6, 8, rates["read"]),
        _point("write", 10**6, 8, rates["write"]),
        deep_reads,
        _point("randwrite", 4096, 512, rates["randwrite"]),
        _point("randread", 4096, 1, min(1e6 / read_us, rates["randread"])),
        _point("randwrite", 4096, 1, min(1e6 / write_us, rates["randwrite"])),
    ]


def _point(workload, block_size, depth, iops):
    stats = Stats(iops, iops * block_size / 2**20, 1e6 * depth / iops, 1000, {})
    return Point(
        label=f"{workload} {depth}",
        engine="io_uring",
        jobs=1,
        iodepth=depth,
        block_size=block_size,
        runs=1,
        workload=workload,
        **{workload.removeprefix("rand"): stats},
    )


def health_page(warning_bits=0, media_errors=0, throttlings=0):
    page = bytearray(512)
    page[0] = warning_bits
    struct.pack_into("<Q", page, 160, media_errors)
    struct.pack_into("<I", page, 216, throttlings)
    return bytes(page)
