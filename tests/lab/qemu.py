"""The guest's hardware: two sockets, two NUMA nodes and four emulated NVMe drives."""

import os
import subprocess

DRIVE_BYTES = 256 << 20
#: By serial number: the port, the controller's options and the namespace's.
DRIVES = {
    "NODE0": ("port0", "", ""),
    "NODE1": ("port1", "", ""),
    "SWITCH": ("below-switch", ",subsys=subsystem", ",shared=on"),  # Multipath naming.
    "LBA4K": ("port3", "", ",logical_block_size=4096,physical_block_size=4096"),
}
_CPUS = 4


def command(image, kernel, folder, app_disk, neighbour=None):
    """Makes the guest's disks in `folder`, and returns the command that starts it.

    Its network card leads nowhere but to the guest in the folder `neighbour`.
    """
    overlay = ["-F", "raw", "-b", image / "base.img", folder / "root.qcow2"]
    subprocess.run(["qemu-img", "create", "-q", "-f", "qcow2", *overlay], check=True)
    # One thread: multi-threaded emulation can crash the guest when SMT is switched.
    accelerator = os.environ.get("LAB_ACCEL", "tcg,thread=single")
    words = f"""
        qemu-system-x86_64 -machine q35 -accel {accelerator} -cpu Nehalem -m 2G
        -nodefaults -nic none -display none -serial file:console.log -acpitable file=power.aml
        -smp sockets=2,cores=1,threads=2 -device intel-iommu,intremap=on
        -drive if=none,id=root,cache=unsafe,file=root.qcow2
        -device virtio-blk-pci,drive=root,bus=pcie.0
        -drive if=none,id=app,format=raw,readonly=on,file=app.img
        -device virtio-blk-pci,drive=app,bus=pcie.0
        -fsdev local,id=share,path=share,security_model=none
        -device virtio-9p-pci,fsdev=share,mount_tag=share,bus=pcie.0
        -chardev socket,id=agent,path=agent.sock,server=on,wait=off
        -device virtio-serial-pci,bus=pcie.0
        -device virtserialport,chardev=agent,name=org.qemu.guest_agent.0
        -qmp unix:monitor.sock,server=on,wait=off
        -device nvme-subsys,id=subsystem,nqn=lab
        -device pcie-root-port,id=port2,bus=pcie.0,chassis=3
        -device x3130-upstream,id=switch,bus=port2
        -device xio3130-downstream,id=below-switch,bus=switch,chassis=4
        -device pcie-root-port,id=port3,bus=pcie.0,chassis=5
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
    for serial, (port, controller, namespace) in DRIVES.items():
        with open(folder / f"{serial}.img", "wb") as file:
            file.truncate(DRIVE_BYTES)
        words += f"""
            -drive if=none,id={serial},format=raw,cache=unsafe,file={serial}.img
            -device nvme,id=nvme-{serial},serial={serial},bus={port}{controller}
            -device nvme-ns,drive={serial},bus=nvme-{serial}{namespace}
        """
    (folder / "app.img").symlink_to(app_disk)
    _write_power_table(folder)
    # QEMU before 8.1 drops memory barriers in that mode, so its drive can miss a doorbell and
    # stall for a minute. On one host CPU nothing is reordered.
    cpus = sorted(os.sched_getaffinity(0))
    pinned = ["taskset", "-c", str(cpus[(len(kernel) + bool(neighbour)) % len(cpus)])] * (
        "single" in accelerator
    )
    return [*pinned, *words.split(), "-kernel", str(image / f"grub-{kernel}.img")]


def _write_power_table(folder):
    """Declares P-states and C-states, so that the real acpi-cpufreq and acpi_idle load."""
    port = "ResourceTemplate() { Register(SystemIO, 8, 0, 0x80) }"
    halt = "ResourceTemplate() { Register(FFixedHW, 0, 0, 0) }"
    states = f"""
        Name(_PCT, Package() {{ {port}, {port} }})
        Name(_PSS, Package() {{
            Package() {{3000, 9000, 10, 10, 0, 0}}, Package() {{1200, 3000, 10, 10, 1, 1}} }})
        Name(_CST, Package() {{
            2, Package() {{{halt}, 1, 1, 1000}}, Package() {{{halt}, 1, 100, 100}} }})
    """
    cpus = (rf"\_SB.CPUS.C{number:03X}" for number in range(_CPUS))
    scopes = "".join(f"External({cpu}, ProcessorObj) Scope({cpu}) {{ {states} }}" for cpu in cpus)
    table = f'DefinitionBlock("", "SSDT", 2, "LAB", "POWER", 1) {{ {scopes} }}'
    (folder / "power.asl").write_text(table)
    subprocess.run(["iasl", "power.asl"], cwd=folder, check=True, capture_output=True)
