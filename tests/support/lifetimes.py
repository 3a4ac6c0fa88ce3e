"""What happens to a made-up machine between commands: restarts, unplugging, other parts."""

import shutil

from tests.support.machines import IRQBALANCE


def reboot(bus, machine, at_boot, arguments=""):
    bus.kill_helper()
    for path, text in at_boot.items():
        if path.startswith(("sys/", "proc/")):
            machine.write(path, text)
    for folder in ("run/nvmetune", "run/requests"):
        shutil.rmtree(machine.root / folder, ignore_errors=True)
    machine.write("proc/cmdline", f"BOOT_IMAGE=/vmlinuz ro {arguments}")
    machine.new_boot_id()


def unplug(machine, address):
    """The controller goes, as when the kernel gives up on it. Its PCI function stays."""
    machine.host().system.write("/sys/bus/pci/drivers/nvme/unbind", address)


def plug_in(machine, address, at_boot):
    machine.host().system.write("/sys/bus/pci/drivers/nvme/bind", address)
    for path, text in at_boot.items():
        if f"{address}/nvme/" in path:
            machine.write(path, text)


def make_laptop(machine):
    machine.put("sys/class/power_supply/BAT0", type="Battery", status="Discharging")
    machine.write("sys/power/mem_sleep", "[s2idle] deep")


def start_service(machine, name):
    machine.put(IRQBALANCE.replace("irqbalance", name), **{"cgroup.procs": 800})
