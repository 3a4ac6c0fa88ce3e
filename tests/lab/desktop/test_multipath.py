"""Under native multipath a drive has two disks in sysfs, and each has its own settings."""


def counted_reads(guest, disk):
    guest.run(f"dd if={disk} of=/dev/null bs=4k count=200 iflag=direct")
    stats = guest.run(f"cat /sys/block/{disk.removeprefix('/dev/').replace('n1', '*n1')}/stat").out
    return sum(int(line.split()[0]) for line in stats.splitlines())


def test_iostats_off_stops_the_accounting_of_both_disks(desktop):
    disk = desktop.disk("MULTIPATH")
    assert counted_reads(desktop, disk) < counted_reads(desktop, disk)

    desktop.nvmetune("apply --profile throughput --only iostats --yes")

    assert counted_reads(desktop, disk) == counted_reads(desktop, disk)
    desktop.nvmetune("undo")
    assert counted_reads(desktop, disk) < counted_reads(desktop, disk)
