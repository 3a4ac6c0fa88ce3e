"""Whatever a study could leave behind, found without any of nvmetune's code."""

import contextlib
import uuid

_LISTING = (
    "ls -d /sys/kernel/config/nvmet/*/* /sys/devices/virtual/nvme-fabrics/ctl/nvme* || true",
    "cat /sys/block/dm-*/dm/name /proc/swaps | cut -d' ' -f1",
    "find /sys/fs/cgroup -name 'nvmetune-paging*'",
    "pgrep -f 'bin/fi[o]|spdk-[1]|nvmetune agen[t]|paging/progra[m]' || true",
    "ls /run/udev/rules.d | grep nvmetune || true",
    "ls /var/lib/nvmetune | grep journal || true",
)


@contextlib.contextmanager
def leaves_nothing(*guests):
    listing = f"({'; '.join(_LISTING)}) 2>/dev/null"
    befores = [guest.settings() for guest in guests]
    before_file = f"/run/before-{uuid.uuid4()}"
    for guest in guests:
        guest.run(f"{listing} > {before_file}")
    yield
    for guest, before in zip(guests, befores, strict=True):
        with contextlib.suppress(AssertionError):
            guest.wait_for(f"{listing} | cmp -s {before_file}", patience_s=150)
        guest.run(f"{listing} | diff {before_file} -")
        assert guest.settings() == before
