"""A made-up desktop with model drives in it. The stand-in for fio runs on the same files."""

import contextlib
import os
import shlex
import shutil
import sys

from tests.model.drives import GEN3
from tests.model.stand_in import kernel
from tests.model.stand_in.costs import KERNEL_COSTS
from tests.model.stand_in.program import JOBS_FILE
from tests.model.stand_in.world import DriveState, Event, World
from tests.support.machines import CPU, MadeUpMachine
from tests.support.private_bus import CHECKOUT

_SYSTEM_DRIVE = 1
_SCHEDULERS = ("none", "mq-deadline", "kyber")
#: The shell answers the two questions, which spares a start of Python for each.
_PROGRAM = """#!/bin/sh
case $1 in
    --version) echo {version} ;;
    --enghelp) echo {engines} ;;
    *) exec {command} "$@" ;;
esac
"""
_START = "import sys; sys.path[:0] = {paths}; from tests.model.stand_in.program import main; main()"


class Installed:
    """A model drive in the machine. Its paths are as `machine.write` takes them."""

    def __init__(self, number, drive, folder):
        self.truth = drive
        self.name = f"nvme{number}"
        self.namespace = f"nvme{number}n1"
        self.serial = f"SERIAL{number}"
        #: None for a spare drive.
        self.folder = folder
        self.controller = f"sys/class/nvme/{self.name}"
        self.pci = f"{self.controller}/device"
        self.queue = f"{self.controller}/{self.namespace}/queue"


class ModelMachine(MadeUpMachine):
    """One socket of four cores or more. nvme0 is `drive`, and nvme1 holds the system."""

    def __init__(self, top, drive, *, spare=False, blank=False, cores=16, seed=0, fio="3.33"):
        super().__init__(os.path.realpath(top / "model-machine"))
        self._replace_cpus(cores)
        self.write("proc/uptime", f"{kernel.BOOTED_S}.0 1.0")
        self.write(JOBS_FILE, "")
        World(cores, seed, fio).save(self.root)
        self.drive = self._install(0, drive, spare, blank)
        self._install(_SYSTEM_DRIVE, GEN3, spare=True, blank=False)
        self._install_stand_in()

    @property
    def folder(self):
        return self.drive.folder

    @property
    def jobs(self):
        """The text of each job file that the stand-in was given."""
        return (self.root / JOBS_FILE).read_text().split("\f")[:-1]

    @property
    def now(self):
        """The World as it stands, to read."""
        return World.load(self.root)

    @property
    def written_bytes(self):
        return self.now.drives[self.drive.name].moved_bytes["write"]

    @contextlib.contextmanager
    def changing(self):
        """The World, to change between runs."""
        world = self.now
        yield world
        kernel.publish(self.root, world, world.drives)

    def add(self, drive, *, spare=False, blank=False):
        """Another drive, on CPU lanes of its own."""
        number = len(self.now.drives)
        port = f"pci0000:16/0000:16:{number + 8:02x}.0"
        self.add_bridge(port, 0x347A, "16.0", 4)
        self.add_drive(number, f"{port}/0000:{number + 0x20:02x}:00.0", "16.0")
        return self._install(number, drive, spare, blank)

    def rest(self, seconds):
        with self.changing() as world:
            world.pass_time(seconds)

    def plant(self, fault, drive=None):
        with self.changing() as world:
            world.drives[(drive or self.drive).name].faults.add(fault)

    def during(self, rw, *, after_s=0.1, drive=None, **what):
        """Plans an Event. The run that tries an engine ends before the usual `after_s`."""
        with self.changing() as world:
            world.events.append(Event(rw, after_s, (drive or self.drive).name, **what))

    def set_most_reports(self, most_reports):
        """For each run. A test that follows a run's course needs more than the usual few."""
        with self.changing() as world:
            world.most_reports = most_reports

    def set_scheduler(self, name, drive=None):
        menu = " ".join(f"[{each}]" if each == name else each for each in _SCHEDULERS)
        self.write(f"{(drive or self.drive).queue}/scheduler", menu)

    def turn_apst_off(self, drive=None):
        self.write(f"{(drive or self.drive).controller}/power/pm_qos_latency_tolerance_us", 0)

    def give_poll_queues(self):
        self.write("sys/module/nvme/parameters/poll_queues", 4)
        for name in self.now.drives:
            self.write(f"sys/class/nvme/{name}/{name}n1/queue/io_poll", 1)

    def _install_stand_in(self):
        start = _START.format(paths=[str(CHECKOUT), str(CHECKOUT / "helper")])
        command = shlex.join([sys.executable, "-ISc", start, str(self.root)])
        engines = " ".join(KERNEL_COSTS)
        self.write(
            kernel.FIO, _PROGRAM.format(version=self.now.version, engines=engines, command=command)
        )
        (self.root / kernel.FIO).chmod(0o755)

    def _install(self, number, drive, spare, blank):
        folder = None if spare else self.root.parent / f"on-nvme{number}"
        installed = Installed(number, drive, folder)
        self.put(installed.controller, model=drive.model)
        limit = round(drive.heat.limit_celsius) * 1000 - 150
        self.put(f"{installed.controller}/hwmon{number}", temp1_max=limit, temp1_alarm=0)
        self.put(self.disk(number), size=drive.capacity_bytes // 512)
        self.put(installed.queue, nr_requests=1023, write_cache="write back")
        self.set_scheduler("none", installed)
        os.truncate(self.root / "dev" / installed.namespace, drive.capacity_bytes)
        function = (self.root / installed.pci).resolve()
        self._set_link(function, drive.link, drive.link_in_slot)
        self._set_link(function.parent, drive.slot or drive.link, drive.link_in_slot)
        if folder:
            self._mount(number, folder)
        with self.changing() as world:
            state = DriveState(drive, installed.name, folder and str(folder), blank)
            world.drives[installed.name] = state
        return installed

    def _set_link(self, function, best, now):
        for kind, link in (("max", best), ("current", now)):
            self.write(f"{function}/{kind}_link_speed", f"{link.speed_gts} GT/s PCIe")
            self.write(f"{function}/{kind}_link_width", link.width)

    def _mount(self, number, folder):
        folder.mkdir()
        name = f"nvme{number}n1p1"
        device = f"259:{100 + number}"
        sectors = int(self.read(f"{self.disk(number)}/size")) - 2048
        self.put(f"{self.disk(number)}/{name}", dev=device, start=2048, size=sectors, partition=1)
        mount = f"{100 + number} 25 {device} / {folder} rw - ext4 /dev/{name} rw"
        self.write("proc/self/mountinfo", f"{self.read('proc/self/mountinfo')}\n{mount}")

    def _replace_cpus(self, cores):
        """Each core is a copy of the workstation's first."""
        cpus = self.root / CPU
        every = f"0-{cores - 1}"
        shutil.rmtree(self.root / "sys/devices/system/node/node1")
        self.write("sys/devices/system/node/node0/cpulist", every)
        self.put(CPU, online=every)
        self.put(f"{CPU}/smt", control="notsupported", active=0)
        for cpu in range(cores):
            own = cpus / f"cpu{cpu}"
            if not own.exists():
                shutil.copytree(cpus / "cpufreq/policy0", cpus / f"cpufreq/policy{cpu}")
                shutil.copytree(cpus / "cpu0", own, ignore=shutil.ignore_patterns("cpufreq"))
                self.link(f"{CPU}/cpu{cpu}/cpufreq", f"{CPU}/cpufreq/policy{cpu}")
            self.put(f"{CPU}/cpu{cpu}/topology", physical_package_id=0, thread_siblings_list=cpu)
            self.put(f"{CPU}/cpu{cpu}/thermal_throttle", package_throttle_count=0)
