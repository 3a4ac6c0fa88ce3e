"""No change can keep a machine from booting, and undo touches only our word."""

import json

import pytest

from nvmetune_core.errors import InvalidRequest
from nvmetune_core.tunables.tunable import Change


def test_a_boot_gets_the_one_poll_queue_that_every_count_of_cpus_allows(tune, bus, machine):
    tune("apply", "--persist", "--yes")

    assert machine.read("boot/grub/grub.cfg").endswith(" nvme.poll_queues=1")
    with bus.client() as helper, pytest.raises(InvalidRequest):
        helper.apply([Change("poll-queues", "2")])


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (["usr/sbin/update-initramfs"], "update-initramfs -u -k all"),
        (["usr/bin/dracut", "usr/bin/mkinitcpio"], "dracut --force --regenerate-all"),
        (["usr/bin/dracut", "usr/bin/mkinitcpio", "etc/mkinitcpio.d/a.preset"], "mkinitcpio -P"),
    ],
)
def test_a_new_initramfs_is_advice_with_its_command(tune, machine, files, command):
    for path in ("proc/cmdline", "sys/module/nvme/initstate", "etc/modprobe.d/a.conf", *files):
        machine.write(path, "")
    before = machine.state()

    findings = tune("check", "--json").json["findings"]

    polling = next(finding for finding in findings if finding["id"] == "polling")
    assert (polling["status"], f"`sudo {command}`" in polling["advice"]) == ("manual", True)
    assert "options nvme poll_queues=1" in polling["advice"]
    tune("apply", "--only", "polling", "--yes")
    assert machine.state() == before


@pytest.mark.parametrize(
    "options",
    [
        "hugepagesz=2M hugepages=512 hugepagesz=1G hugepages=16 console=tty0 console=tty0",
        "quiet nvme.poll_queues=0 splash",
        "",
    ],
)
def test_kernelstub_keeps_the_users_options_in_their_order(tune, machine, options):
    sections = {
        "default": {"kernel_options": ["quiet"]},
        "user": {"kernel_options": options.split()},
    }
    machine.write("etc/kernelstub/configuration", json.dumps(sections))
    machine.write("usr/sbin/kernelstub", "")
    machine.write("boot/arguments", options)
    before = machine.state()

    assert tune("apply", "--only", "polling", "--yes").status == 0
    assert "nvme.poll_queues=1" in machine.read("boot/arguments").split()

    assert tune("undo").status == 0
    assert machine.state() == before


def test_a_users_own_value_comes_back_whole(bus, machine):
    machine.write("usr/sbin/grubby", "")
    machine.write("boot/arguments", "ro rcu_nocbs=1-7:1/2")

    with bus.client() as helper:
        helper.apply([Change("rcu-nocbs", "0-3")])
        helper.undo()

    assert machine.read("boot/arguments") == "ro rcu_nocbs=1-7:1/2"


def test_a_boot_tool_that_fails_is_run_again_by_undo_and_not_by_each_start(tune, bus, machine):
    before = machine.state()
    tune("apply", "--only", "polling", "--yes")
    machine.write("refuses-writes", "grub-mkconfig")
    assert tune("undo").status == 3
    machine.write("refuses-writes", "")
    bus.kill_helper()

    assert "cut off" not in tune("status").out
    assert "poll_queues" in machine.read("boot/grub/grub.cfg")

    assert tune("undo").status == 0
    assert machine.state() == before
