"""What is kept for the next boot works on however few CPUs that boot has."""

_GRUB_MENU = "/boot/grub/grub.cfg"


def test_a_boot_on_one_cpu_finds_its_drives(guest):
    guest.nvmetune("apply --persist --yes")
    guest.run(f"sed -i 's/mitigations=off/& nr_cpus=1/' {_GRUB_MENU}")
    try:
        guest.reboot()

        assert "nvme.poll_queues=" in guest.run("cat /proc/cmdline").out
        assert guest.run("cat /sys/devices/system/cpu/possible").out == "0"
        drives = guest.nvmetune("inspect --json").json["drives"]
        assert [len(drive["namespaces"]) for drive in drives] == [1, 1, 1, 1]
        guest.run(f"dd if={guest.disk('NODE0')} of=/dev/null bs=4k count=1 iflag=direct")
    finally:
        guest.run(f"sed -i 's/ nr_cpus=1//' {_GRUB_MENU}")
        guest.undo_everything()
        guest.reboot()
