"""Picks from the kernel's log what is about a target's own drives."""

import re
from collections.abc import Iterator

from nvmetune.machine.look.model import Log, LoggedTrouble, Look
from nvmetune_core.machine.kernel_log import Events, KernelLog, Trouble


def log_about(look: Look, log: KernelLog, now_s: float, is_only_drive: bool) -> Log | None:
    """`now_s` is on the log's clock, which stands still while the machine sleeps."""
    if log.this_boot is None:
        return None
    troubles = []
    for events in log.this_boot:
        ago_s = max(0, now_s - events.last_s)
        names = _drives_in_this_boot(look, events)
        troubles += [LoggedTrouble(events.trouble, name, events.times, ago_s) for name in names]
    for events in log.last_boot or ():
        names = _drives_in_any_boot(look, events, is_only_drive)
        troubles += [LoggedTrouble(events.trouble, name, events.times, None) for name in names]
    return Log(troubles, has_last_boot=log.last_boot is not None)


def with_later(earlier: Log, later: Log) -> Log:
    """The later log of this boot, with what is new in it marked, and the last boot as it was."""

    def times(log: Log, like: LoggedTrouble) -> int:
        same = (each for each in log.troubles if each.ago_s is not None)
        return sum(t.times for t in same if (t.trouble, t.drive) == (like.trouble, like.drive))

    for trouble in later.troubles:
        trouble.new = min(trouble.times, max(0, times(later, trouble) - times(earlier, trouble)))
    last_boot = [each for each in earlier.troubles if each.ago_s is None]
    return Log([*later.troubles, *last_boot], earlier.has_last_boot)


def _drives_in_this_boot(look: Look, events: Events) -> Iterator[str]:
    yield from _drives_in_any_boot(look, events, is_only_drive=False)
    yield from (drive.name for drive in look.drives if drive.name == events.device)
    for disk in look.disks:
        if disk.usb and events.device in (disk.usb.port, disk.usb.scsi_address):
            yield disk.name


def _drives_in_any_boot(look: Look, events: Events, is_only_drive: bool) -> Iterator[str]:
    """A slot and a port with its product mean the same after a restart. A name does not."""
    for drive in look.drives:
        is_link = events.trouble is Trouble.LINK_ERROR
        addresses = drive.pci_addresses if is_link else drive.pci_addresses[-1:]
        is_its_name = is_only_drive and re.fullmatch("nvme[0-9]+", events.device)
        if events.device in addresses or is_its_name:
            yield drive.name
    for disk in look.disks:
        if disk.usb and events.device == f"{disk.usb.port} {disk.usb.product}":
            yield disk.name
