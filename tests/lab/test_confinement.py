"""The kernel keeps a load to its lease, and the helper's tools need no descriptor on the bus."""

import contextlib

import pytest

from tests.lab.descriptors import passes_no_descriptor

REFUSED = "Operation not permitted"
#: In place of fio: a load that ignores its job, and says how each attempt went.
STRAY_LOAD = """#!/bin/sh
case $1 in --version|--enghelp) exec /usr/bin/fio "$@";; --enghelp=*) exit;; esac
attempt() { name=$1; shift; said=$("$@" 2>&1) && said=done; echo "$name:" $said >&2; }
"""
ON_BLOCK_DEVICES = """leased=$(sed -n 's/^filename=//p')
attempt read dd if=$leased of=/dev/null count=1
attempt write dd if=/dev/urandom of=$leased count=8 conv=fsync
attempt command nvme write-zeroes $leased --start-block=0 --block-count=7
attempt other dd if={other} of=/dev/null count=1
attempt system dd if={system} of=/dev/null count=1
"""
UNDER_SPDK = """echo "plugin: $LD_PRELOAD" >&2
attempt container dd of=/dev/vfio/vfio count=0 conv=notrunc,nocreat
attempt group dd of=/dev/vfio/{group} count=0 conv=notrunc,nocreat
attempt other dd if={other} of=/dev/null count=1
"""
#: The real one takes half a minute here. `test_reboots.py` runs it.
QUICK_MENU_MAKER = """#!/bin/sh
if [ -e /run/no-room ]; then echo No room here >&2; exit 1; fi
for file in /etc/default/grub.d/*.cfg; do [ ! -e $file ] || . $file; done
echo "linux /vmlinuz $GRUB_CMDLINE_LINUX $GRUB_CMDLINE_LINUX_DEFAULT" > $2
"""


@contextlib.contextmanager
def in_place_of(guest, program, script):
    """/usr/local comes first on root's path."""
    (guest.share / program).write_text(script)
    guest.run(f"install /share/{program} /usr/local/bin/")
    try:
        yield
    finally:
        guest.run(f"rm /usr/local/bin/{program}")


def test_a_load_can_open_only_its_drive_and_write_only_once_that_is_confirmed(guest):
    disk = guest.disk("NODE0")
    guest.run(f"dd if=/dev/urandom of={disk} count=8 conv=fsync")
    before = guest.checksum("NODE0")
    system = guest.run("findmnt -no SOURCE /").out
    attempts = ON_BLOCK_DEVICES.format(other=guest.disk("NODE1"), system=system)

    with in_place_of(guest, "fio", STRAY_LOAD + attempts):
        reading = guest.script("run_load", disk, "read", "", user="admin").json
        assert guest.checksum("NODE0") == before
        writing = guest.script("run_load", disk, "write", "NODE0", user="admin").json

    assert (reading["read"], writing["write"]) == ("done", "done")
    assert REFUSED in reading["write"]
    assert "Permission denied" in reading["command"]
    assert all(REFUSED in each[name] for each in (reading, writing) for name in ("other", "system"))
    assert guest.checksum("NODE0") != before


def test_a_boot_edit_passes_no_descriptor_and_its_tools_failure_is_told(guest):
    menu = "/boot/grub/grub.cfg"
    guest.run(f"cp -p {menu} /run/menu")
    try:
        with (
            in_place_of(guest, "grub-mkconfig", QUICK_MENU_MAKER),
            passes_no_descriptor(guest, "Apply", "StartTransientUnit"),
        ):
            guest.script("apply", "poll-queues,1", user="admin")
            assert "nvme.poll_queues=1" in guest.run(f"cat {menu}").out
            guest.run("touch /run/no-room")
            assert "failed: No room here" in guest.nvmetune("undo", status=3).out
            guest.run("rm /run/no-room")
            guest.nvmetune("undo")
    finally:
        guest.run(f"rm -f /run/no-room; cp -p /run/menu {menu}")


@pytest.mark.full
def test_a_load_of_spdks_can_open_only_its_drives_iommu_group(guest):
    function = f"/sys/bus/pci/devices/{guest.address('NODE1')}"
    group = guest.run(f"basename $(readlink {function}/iommu_group)").out
    attempts = UNDER_SPDK.format(group=group, other=guest.disk("NODE0"))
    plugin = "/tmp/plugin/build/fio/spdk_nvme"
    guest.run(f"install -D /usr/lib/*/libz.so.1 {plugin}; echo SPDK v26.05 >> {plugin}")
    try:
        with in_place_of(guest, "fio", STRAY_LOAD + attempts):
            guest.nvmetune("spdk use /tmp/plugin")
            said = guest.script("run_load", guest.disk("NODE1"), "rebind", "NODE1").json
    finally:
        guest.nvmetune("spdk forget")
        guest.run("systemctl stop nvmetune-helper; udevadm settle")

    assert said["plugin"].endswith("/spdk-fio-nvme")
    assert (said["container"], said["group"]) == ("done", "done")
    assert REFUSED in said["other"]


@pytest.mark.full
def test_a_swapoff_that_takes_long_holds_up_no_status_and_ends_with_its_caller(guest):
    disk = guest.disk("NODE0")
    guest.run(f"mkswap {disk}; swapon {disk}")
    tool_runs = "systemctl is-active -q nvmetune-boot-tool"
    try:
        with in_place_of(guest, "swapoff", "#!/bin/sh\nexec sleep 800\n"):
            guest.start(f"nvmetune swap off {disk} --hibernation-too", "off")
            guest.wait_for(tool_runs)
            guest.nvmetune("status")
            guest.run(f"{tool_runs}; kill -9 $(cat /tmp/off.pid)")

            guest.wait_for(f"! {tool_runs} && test ! -e /var/lib/nvmetune/journal.json")
        assert disk in guest.run("cat /proc/swaps").out
    finally:
        guest.run(f"swapoff {disk}; wipefs -a {disk}")
