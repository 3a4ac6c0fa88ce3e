"""The guests' hardware. Each function makes the disks in `folder`, and returns QEMU's command."""

import os
import struct
import subprocess

DRIVE_BYTES = 256 << 20
#: By serial number: the port, the controller's options and the namespace's.
_SERVER_DRIVES = {
    "NODE0": ("port0", "", ""),
    "NODE1": ("port1", "", ""),
    "SWITCH": ("below-switch", ",subsys=subsystem", ",shared=on"),  # Multipath naming.
    "LBA4K": ("port3", "", ",logical_block_size=4096,physical_block_size=4096"),
}
_LAPTOP_DRIVES = {
    "FIRST": ("port0", "", ""),
    "SECOND": ("port1", "", ""),
    "MULTIPATH": ("port2", ",subsys=subsystem", ",shared=off"),
}

# With these ACPI objects the real acpi-cpufreq, acpi_idle and battery drivers load.
_PORT = "ResourceTemplate() { Register(SystemIO, 8, 0, 0x80) }"
_HALT = "ResourceTemplate() { Register(FFixedHW, 0, 0, 0) }"
_P_STATES = f"""
    Name(_PCT, Package() {{ {_PORT}, {_PORT} }})
    Name(_PSS, Package() {{
        Package() {{3000, 9000, 10, 10, 0, 0}}, Package() {{1200, 3000, 10, 10, 1, 1}} }})
"""
_C_STATES = f"""
    Name(_CST, Package() {{
        2, Package() {{{_HALT}, 1, 1, 1000}}, Package() {{{_HALT}, 1, 100, 100}} }})
"""
_DISCHARGING_BATTERY = r"""
    Device(\_SB.BAT0) {
        Name(_HID, EisaId("PNP0C0A"))
        Name(_STA, 0x1F)
        Name(_BIF, Package() {
            0, 50000, 50000, 1, 12000, 5000, 2000, 100, 100, "Lab", "1", "LION", "Lab" })
        Name(_BST, Package() { 1, 8000, 40000, 12000 })
    }
"""


def server(image, kernel, folder, neighbour=None):
    """Two sockets, two NUMA nodes, an IOMMU, four drives and an empty USB 2 port.

    Its network card leads nowhere but to the guest in the folder `neighbour`.
    """
    words = """
        -smp sockets=2,cores=1,threads=2 -device intel-iommu,intremap=on
        -device nvme-subsys,id=subsystem,nqn=lab
        -device pcie-root-port,id=port2,bus=pcie.0,chassis=3
        -device x3130-upstream,id=switch,bus=port2
        -device xio3130-downstream,id=below-switch,bus=switch,chassis=4
        -device pcie-root-port,id=port3,bus=pcie.0,chassis=5
        -device usb-ehci,id=usb2,bus=pcie.0
    """
    if neighbour:
        (folder / "cable.sock").symlink_to(neighbour / "cable.sock")
    listens, mac = ("off", "52:54:00:00:00:02") if neighbour else ("on", "52:54:00:00:00:01")
    words += f"""
        -netdev stream,id=cable,server={listens},addr.type=unix,addr.path=cable.sock
        -device virtio-net-pci,id=card,netdev=cable,bus=pcie.0,speed=1000,romfile=,mac={mac}
    """
    for node in (0, 1):  # Only a device under an expander bridge gets a NUMA node.
        words += f"""
            -object memory-backend-ram,id=memory{node},size=1G
            -numa node,nodeid={node},memdev=memory{node} -numa cpu,node-id={node},socket-id={node}
            -device pxb-pcie,id=bridge{node},bus=pcie.0,bus_nr={64 * (node + 1)},numa_node={node}
            -device pcie-root-port,id=port{node},bus=bridge{node},chassis={node + 1}
        """
    words += _drives(folder, _SERVER_DRIVES)
    _write_acpi_table(folder, _in_each_cpu(4, _P_STATES + _C_STATES))
    host_cpu = 1 if neighbour else 0
    return [*_machine(image, folder, host_cpu, words), "-kernel", image / f"grub-{kernel}.img"]


def laptop(image, folder):
    """Two cores, a battery and three drives. Its only kind of sleep is suspend-to-idle."""
    words = """
        -smp sockets=1,cores=2,threads=1 -global ICH9-LPC.disable_s3=1 -smbios file=chassis.bin
        -device pcie-root-port,id=port0,bus=pcie.0,chassis=1
        -device pcie-root-port,id=port1,bus=pcie.0,chassis=2
        -device pcie-root-port,id=port2,bus=pcie.0,chassis=3
        -device nvme-subsys,id=subsystem,nqn=lab
    """
    words += _drives(folder, _LAPTOP_DRIVES)
    _write_acpi_table(folder, _in_each_cpu(2, _C_STATES) + _DISCHARGING_BATTERY)
    _write_notebook_chassis(folder)
    return [
        *_machine(image, folder, host_cpu=1, devices=words),
        *("-kernel", image / "vmlinuz", "-initrd", image / "initrd.img"),
        *("-append", "root=/dev/vda rw console=ttyS0 mitigations=off quiet"),
    ]


def _machine(image, folder, host_cpu, devices):
    overlay = ["-F", "raw", "-b", image / "base.img", folder / "root.qcow2"]
    subprocess.run(["qemu-img", "create", "-q", "-f", "qcow2", *overlay], check=True)
    # One thread: multi-threaded emulation can crash the guest when SMT is switched.
    accelerator = os.environ.get("LAB_ACCEL", "tcg,thread=single")
    command = f"""
        qemu-system-x86_64 -machine q35 -accel {accelerator} -cpu Nehalem -m 2G
        -nodefaults -nic none -display none -serial file:console.log -acpitable file=power.aml
        {devices}
        -drive if=none,id=root,cache=unsafe,file=root.qcow2
        -device virtio-blk-pci,drive=root,bus=pcie.0
        -fsdev local,id=share,path=share,security_model=none
        -device virtio-9p-pci,fsdev=share,mount_tag=share,bus=pcie.0
        -chardev socket,id=agent,path=agent.sock,server=on,wait=off
        -device virtio-serial-pci,bus=pcie.0
        -device virtserialport,chardev=agent,name=org.qemu.guest_agent.0
        -qmp unix:monitor.sock,server=on,wait=off
    """.split()
    if "single" not in accelerator:
        return command
    # QEMU before 8.1 drops memory barriers in that mode, so its drive can miss a doorbell and
    # stall for a minute. On one host CPU nothing is reordered.
    cpus = sorted(os.sched_getaffinity(0))
    return ["taskset", "-c", str(cpus[host_cpu % len(cpus)]), *command]


def _drives(folder, drives):
    words = ""
    for serial, (port, controller, namespace) in drives.items():
        with open(folder / f"{serial}.img", "wb") as file:
            file.truncate(DRIVE_BYTES)
        words += f"""
            -drive if=none,id={serial},format=raw,cache=unsafe,discard=unmap,file={serial}.img
            -device nvme,id=nvme-{serial},serial={serial},bus={port}{controller}
            -device nvme-ns,drive={serial},bus=nvme-{serial}{namespace}
        """
    return words


def _in_each_cpu(count, objects):
    cpus = (rf"\_SB.CPUS.C{number:03X}" for number in range(count))
    return "".join(f"External({cpu}, ProcessorObj) Scope({cpu}) {{ {objects} }}" for cpu in cpus)


def _write_acpi_table(folder, objects):
    table = f'DefinitionBlock("", "SSDT", 2, "LAB", "POWER", 1) {{ {objects} }}'
    (folder / "power.asl").write_text(table)
    subprocess.run(["iasl", "power.asl"], cwd=folder, check=True, capture_output=True)


def _write_notebook_chassis(folder):
    """An SMBIOS 2.0 enclosure record, whose one string is its maker. QEMU has no option for it."""
    header = struct.pack("<BBH", 3, 9, 0x300)  # The record's type, length and handle.
    maker_string = 1
    notebook = 10
    fields = bytes([maker_string, notebook, 0, 0, 0])
    (folder / "chassis.bin").write_bytes(header + fields + b"Lab\0\0")
