"""One patient: a folder on a set-up, with whatever was planted in it.

Scripts get these variables:

    DISK, DISK2   the two drives' namespaces, such as /dev/nvme0n1
    CONTROLLER    the first one's controller, such as nvme0
    ADDRESS       its PCI address
    TOP           the device that holds the file system
    FOLDER        where that is mounted
    GROUP         a cgroup's folder. `why` runs in a group below it, so a cap there binds it
    KEY           the key file of a LUKS layer
"""

import contextlib

FOLDER = "/mnt/clinic"
SERIALS = ("NODE0", "NODE1")
_GROUP = "/sys/fs/cgroup/clinic"
_LIBRARY = "/tmp/clinic-library"


class Bed:
    def __init__(self, guest):
        self.guest = guest
        #: The last one, for a cure that follows its advice.
        self.answer = None
        self._disks = [guest.disk(serial) for serial in SERIALS]
        self._address = guest.address(SERIALS[0])
        self._top = "$DISK"
        self._built = contextlib.ExitStack()

    def run(self, script, status=0):
        variables = (
            f"DISK={self._disks[0]}; DISK2={self._disks[1]}; ADDRESS={self._address}; "
            f"CONTROLLER=$(ls /sys/bus/pci/devices/$ADDRESS/nvme); TOP={self._top}; "
            f"FOLDER={FOLDER}; GROUP={_GROUP}; KEY=/tmp/clinic.key"
        )
        return self.guest.run(f"{variables}\n{script}", status=status)

    def do(self, step, status=0):
        if callable(step):
            step(self)
        elif step:
            self.run(step, status)

    def build(self, setup, plants=()):
        """A healthy machine trims, and has no scheduler on its NVMe drives."""
        self.clear()
        self._top = "$DISK"
        self._at_the_end(
            f"rm -rf {_LIBRARY}; rmdir $GROUP/why $GROUP; wipefs -qa $DISK $DISK2; "
            "blkdiscard -f $DISK; blkdiscard -f $DISK2; udevadm settle"
        )
        # Timeouts that an earlier test caused would rightly be named.
        self.run("dmesg -C; journalctl -q --rotate --vacuum-time=1s")
        self.run(
            "wipefs -qa $DISK $DISK2; mkdir -p $GROUP/why; "
            "echo +io > /sys/fs/cgroup/cgroup.subtree_control; "
            "echo +io > $GROUP/cgroup.subtree_control; "
            "for disk in $DISK $DISK2; do "
            "echo none > /sys/block/${disk#/dev/}/queue/scheduler; done"
        )
        for layer in (*(plant.layer for plant in plants if plant.layer), *setup.layers):
            self._at_the_end(f"udevadm settle; {layer.remove}")
            self.run(layer.make)
            self._top = layer.device
        options = ",".join(
            ["rw", *(plant.mount_options for plant in plants if plant.mount_options)]
        )
        self._at_the_end("umount $FOLDER; rmdir $FOLDER; btrfs device scan --forget")
        self.run(
            f"{setup.make_file_system}; mkdir -p $FOLDER; mount -o {options} $TOP $FOLDER; "
            "chown admin $FOLDER; sync; udevadm settle"
        )

    def plant(self, plant):
        self._built.callback(self.do, plant.clean_up, None)
        self.do(plant.plant)

    def clear(self):
        self._built.close()

    def forget_earlier_results(self):
        self.run(f"rm -rf {_LIBRARY}")

    def why(self, *options):
        """As `admin`, with a library of its own."""
        done = self.run(
            "echo $$ > $GROUP/why/cgroup.procs; cd /home/admin; "
            "exec setpriv --reuid=admin --regid=admin --init-groups "
            f"env HOME=/home/admin XDG_DATA_HOME={_LIBRARY} "
            f"nvmetune why --target $FOLDER --json {' '.join(options)}"
        )
        assert "Traceback" not in done.err
        self.answer = done.json
        print(_in_short(self.answer))
        return self.answer

    def throttle(self, **limits):
        """In QEMU, where the guest cannot see it. Without limits, it is lifted."""
        none = dict.fromkeys(("bps", "bps_rd", "bps_wr", "iops", "iops_rd", "iops_wr"), 0)
        self.guest.monitor("block_set_io_throttle", device=SERIALS[0], **none | limits)

    def _at_the_end(self, script):
        self._built.callback(self.run, f"set +e; {script}", None)


def _in_short(answer):
    causes = [f"  {c['id']} ({c['certainty']}): {c['evidence']}" for c in answer["causes"]]
    unchecked = ", ".join(each["id"] for each in answer["not_checked"])
    lead = f"{answer['verdict']}: {answer['headline']} {answer['standing']}"
    return "\n".join([lead, *causes, f"  not checked: {unchecked}"])
